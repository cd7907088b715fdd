import os
import re
import subprocess
import sys

import pytest

import whatran
from tests.driving import cli, eventually, stored, stored_ids
from tests.goose import Goose
from tests.installing import GOOSE_PLUGIN, install_goose_plugin


@pytest.fixture
def goose(project, tmp_path, monkeypatch):
    install_goose_plugin(tmp_path / "site")
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    agent = Goose(tmp_path / "data #1" / "goose" / "sessions" / "sessions.db")
    agent.begin("one", "Fix the cart")
    yield agent
    agent.database.close()


def tools(step):
    return [(event.text, event.label, event.result) for event in step.events if event.kind == "tool"]


def test_turns_become_steps_with_calls_paired_to_results(goose):
    goose.says("user", "Why is the total wrong?\nIt should be 28.")
    goose.says("assistant", "I'll look.")
    goose.calls("a", "shell", command="pytest")
    goose.calls("b", "read", path="cart.py")
    goose.answers("b", "def total(): ...")
    goose.now += 3
    goose.answers("a", "1 failed", is_error=True)
    goose.says("assistant", "The discount is applied twice.")
    goose.says("user", "Thanks")
    assert whatran.import_file(goose.path).added == 2
    session = stored("goose-one")
    first, second = session.steps
    assert (session.title, first.path, second.path) == ("Fix the cart", "Why is the total wrong?", "Thanks")
    assert tools(first) == [("shell", "error", "1 failed"), ("read", "ok", "def total(): ...")]
    assert (first.events[1].arguments, first.events[1].duration_ms) == ({"command": "pytest"}, 3000)
    assert (first.request.body[-3:], first.response.body) == ("28.", "The discount is applied twice.")
    assert "1 failed" in str(whatran.assemble())


def test_a_result_that_comes_in_a_later_import_finds_its_call(goose):
    goose.says("user", "Run it")
    goose.calls("a", "shell", command="make")
    whatran.import_file(goose.path)
    assert [(step.state, tools(step)) for step in stored().steps] == [("unfinished", [("shell", "", None)])]
    goose.answers("a", "done")
    assert whatran.import_file(goose.path).added == 1
    assert [(step.state, tools(step)) for step in stored().steps] == [("finished", [("shell", "ok", "done")])]


def test_a_turn_that_the_user_interrupted_is_cancelled(goose):
    goose.says("user", "Run it")
    goose.calls("a", "shell")
    whatran.import_file(goose.path)
    goose.says("user", "Stop")
    whatran.import_file(goose.path)
    assert [step.state for step in stored().steps] == ["cancelled", "finished"]


def test_a_second_import_reads_only_sessions_with_new_messages(goose):
    goose.says("user", "First")
    goose.begin("two")
    goose.says("user", "Second")
    assert len(whatran.import_file(goose.path).sessions) == 2
    assert whatran.import_file(goose.path).sessions == []
    goose.says("user", "Third")
    assert [(each.session_id, each.added) for each in whatran.import_file(goose.path).sessions] == [("goose-two", 1)]


def test_a_cleared_session_comes_back_and_the_others_gain_nothing(goose):
    goose.says("user", "First")
    goose.begin("two")
    goose.says("user", "Second")
    whatran.import_file(goose.path)
    with whatran.Sessions() as sessions:
        sessions.clear("goose-one")
    assert whatran.import_file(goose.path).added == 1
    assert stored_ids() == ["goose-one", "goose-two"]


def test_a_database_made_anew_is_read_from_its_start(goose):
    goose.says("user", "Old")
    whatran.import_file(goose.path)
    goose.database.executescript("DELETE FROM messages; DELETE FROM sqlite_sequence")
    goose.now += 60
    goose.says("user", "New")
    goose.says("user", "Newer")
    assert whatran.import_file(goose.path).added == 2


def test_a_rewritten_conversation_is_not_doubled_and_equal_prompts_keep_their_order(goose):
    for _ in range(2):
        goose.database.execute("DELETE FROM messages")
        for number in range(12):
            goose.says("user", "go on")
            goose.says("assistant", str(number))
        whatran.import_file(goose.path)
    assert [step.response.body for step in stored().steps] == [str(number) for number in range(12)]


def test_only_hidden_sessions_are_skipped(goose):
    for session, kind in (("scratch", "hidden"), ("novel", "some_new_type"), ("untyped", None)):
        goose.begin(session, kind=kind)
        goose.says("user", "Hello")
    goose.session = "orphan"
    goose.says("user", "Hello")
    whatran.import_file(goose.path)
    assert stored_ids() == ["goose-novel", "goose-orphan", "goose-untyped"]


def test_odd_messages_are_read_or_counted(goose):
    goose.says("user", "Go")
    goose.write("assistant", {"type": "thinking"}, {"type": "toolRequest", "id": "a", "toolCall": {"error": "bad"}})
    goose.write("user", {"type": "toolResponse", "id": "a", "toolResult": {"status": "error", "error": "no tool"}})
    old = {"status": "success", "value": [{"type": "text", "text": "old"}]}
    goose.write("user", {"type": "toolResponse", "id": "lost", "toolResult": old})
    goose.database.execute("INSERT INTO messages VALUES (NULL, 'one', 'user', '[{', 0)")
    assert whatran.import_file(goose.path).notes == ["Message 5 is not in goose's format, and was left out."]
    assert tools(stored().steps[0]) == [("(unreadable call)", "error", "no tool"), ("(unknown)", "ok", "old")]


def test_secrets_are_masked(goose):
    goose.begin("two", "Log in with password=plum-orchard-77")
    goose.says("user", "Log in with password=plum-orchard-77")
    goose.calls("a", "login", api_key="quince-meadow-88")
    goose.answers("a", "refused quince-meadow-88")
    whatran.import_file(goose.path)
    assert not re.search("plum-orchard|quince-meadow", repr(stored()))


def test_the_database_is_only_read_and_a_writer_is_not_waited_for(goose):
    goose.says("user", "Committed")
    goose.database.execute("BEGIN IMMEDIATE")
    goose.says("user", "Not yet")
    before = goose.path.read_bytes()
    assert whatran.import_file(goose.path).added == 1
    assert goose.path.read_bytes() == before


@pytest.mark.parametrize(("variable", "up"), [("GOOSE_DB_PATH", None), ("GOOSE_HOME", 1), ("XDG_DATA_HOME", 2)])
def test_it_finds_the_database_where_goose_keeps_it(goose, monkeypatch, variable, up):
    goose.says("user", "Hello")
    monkeypatch.delenv("GOOSE_DB_PATH", raising=False)
    monkeypatch.delenv("GOOSE_HOME", raising=False)
    monkeypatch.setenv(variable, str(goose.path if up is None else goose.path.parents[up]))
    assert whatran.import_file(importer="goose").added == 1


def test_another_database_is_refused(goose):
    goose.database.execute("DROP TABLE messages")
    with pytest.raises(whatran.WhatranError, match="not a kind of file"):
        whatran.import_file(goose.path)
    with pytest.raises(whatran.WhatranError, match="no such table: messages"):
        whatran.import_file(goose.path, importer="goose")


def test_the_command_follows_a_live_database(goose):
    assert "nothing new" in cli("import", str(goose.path)).stderr
    with subprocess.Popen([sys.executable, "-m", "whatran", "import", goose.path, "--follow"]) as following:
        try:
            goose.says("user", "Run it")
            goose.calls("a", "shell")
            eventually(lambda: tools(stored().steps[0]))
            goose.answers("a", "done")
            assert eventually(lambda: tools(stored().steps[0]) == [("shell", "ok", "done")])
        finally:
            following.terminate()


def test_it_needs_only_public_names():
    source = "".join(file.read_text("utf-8") for file in GOOSE_PLUGIN.glob("whatran_goose/*.py"))
    assert set(re.findall(r"\bwhatran\.(\w+)", source)) <= set(dir(whatran))
    assert not re.search(r"(from|import) (tracer|indexer|renderers)|from whatran\b", source)
