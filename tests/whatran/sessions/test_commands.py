import json
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

import whatran
from tests.driving import not_on_windows
from tests.storing import ids, only, record, step
from tracer.records import Failure
from whatran.cli import app


@pytest.fixture
def run(url):
    def command(*arguments, answer=None):
        result = CliRunner().invoke(app, [*arguments, "--store", url], input=answer, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return command


def lines(output):
    return [json.loads(line) for line in output.splitlines()]


def test_a_sessions_life_from_the_command_line(url, sessions, run):
    record(url, step("checkout", "/cart"), step("other"))
    run("pause", "check", "--reason", "lunch")
    assert "[paused] GET /cart" in run("sessions")
    run("resume", "check")
    run("mark", "about to pay", "check")
    run("rename", "check", "The pay bug")
    run("archive", "check")
    assert "pay bug" not in run("sessions")
    assert "pay bug" in run("sessions", "--archived")
    assert [(p["project"], p["session_count"], p["archived_count"]) for p in json.loads(run("projects", "--json"))] == [
        ("demo", 1, 1)
    ]
    run("unarchive", "check")
    before = sessions.load("checkout")
    run("export", "check", "-o", "out.json")
    run("clear", "check", "--yes")
    assert ids(sessions.list()) == ["other"]
    run("import", "out.json")
    assert sessions.load("checkout") == before
    assert [one["path"] for one in lines(run("tail", "check", "--from-start", "--no-follow", "--json"))] == ["/cart"]


@only("memory")
def test_the_table_lines_up_and_recorded_text_stays_text(url, run):
    record(url, step("会话", "/\x1b[2J\n[bold]", status=500), step("x" * 200))
    assert [line.replace(line[122:131], "LAST STEP") for line in run("sessions").splitlines()[:2]] == [
        f"SESSION{' ' * 113}  LAST STEP  STEPS  ERRORS  TITLE",
        f"{'x' * 119}…  LAST STEP      1       -  GET /",
    ]
    assert run("sessions").endswith("GET /\\x1b[2J\\n[bold] failed: 500\n")
    assert "\x1b" not in run("tail", "--from-start", "--no-follow")


@only("memory")
def test_the_json_list_has_its_fields_and_is_empty_for_an_empty_store(url, run):
    assert json.loads(run("sessions", "--json")) == []
    with pytest.raises(whatran.WhatranError, match="add_middleware"):
        run("sessions")
    record(url, step("a"), step("b", started=4e9), step("b", started=4e9 + 1))
    (found,) = json.loads(run("sessions", "--json", "--limit", "1"))
    assert (found["session_id"], found["request_count"]) == ("b", 2)
    assert (found["first_request"], found["last_request"]) == ("2096-10-02T07:06:40Z", "2096-10-02T07:06:41Z")
    with pytest.raises(whatran.WhatranError, match="No session fits"):
        run("sessions", "--errors")


@only("memory")
def test_clear_asks_first_and_takes_only_this_project_unless_told(url, sessions, run):
    record(url, step("a"), step("b", project="second"), step("c", project="third"))
    for answer in ("n\n", ""):
        with pytest.raises(whatran.WhatranError, match="--yes"):
            run("clear", answer=answer)
    with pytest.raises(whatran.WhatranError, match="of the project 'demo'"):
        run("clear", "a", "--project", "second", "--yes")
    run("clear", answer="y\n")
    assert ids(sessions.list()) == ["c", "b"]
    run("clear", "--project", "second", "--yes")
    assert ids(sessions.list()) == ["c"]
    run("clear", "--all", "--yes")
    assert sessions.list() == []


@only("memory")
def test_tail_goes_on_from_a_lines_cursor_or_a_file(url, run):
    record(url, step(path="/1"), step(path="/2", status=500, failure=Failure("KeyError", "'sku'")), step(path="/3"))
    first, *rest = lines(run("tail", "--from-start", "--no-follow", "--json"))
    assert lines(run("tail", "--cursor", first["cursor"], "--no-follow", "--json")) == rest
    saving = ("tail", "--from-start", "--no-follow", "--cursor-file", "cursor")
    assert run(*saving, "--errors").endswith("  s  GET /2 500 (0 ms)  KeyError: 'sku'\n")
    assert run(*saving) == ""


@not_on_windows("SIGTERM is a kill")
@only("sqlite")
def test_a_tail_that_is_stopped_mid_backlog_resumes_exactly(url, project, run):
    record(url, *(step(path=f"/{n}") for n in range(5000)), max_steps=9000)
    arguments = ("tail", "--json", "--from-start", "--cursor-file", "cursor")
    with subprocess.Popen(
        [sys.executable, "-m", "whatran", *arguments, "--store", url], stdout=subprocess.PIPE
    ) as tail:
        printed = tail.stdout.readline()
        tail.send_signal(signal.SIGTERM)
        printed += tail.stdout.read()
    record(url, step(path="/5000"), max_steps=9000)
    both = lines(printed) + lines(run(*arguments, "--no-follow"))
    assert [one["path"] for one in both] == [f"/{n}" for n in range(5001)]
