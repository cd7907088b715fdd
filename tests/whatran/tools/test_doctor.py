import json

import pytest

import whatran
from tests.driving import cli, free_port

TRACED = "import whatran\nraise SystemExit('the app was imported')\napp.add_middleware(whatran.SessionTracer{})\n"


@pytest.fixture
def app(project):
    (file := project / "main.py").write_text(TRACED.format(""))
    return file


def said(*, problems=False, **arguments):
    return "\n".join(check.text for check in whatran.diagnose(**arguments) if check.is_problem or not problems)


def record(project="demo", store=None, **fields):
    step = whatran.Step("a1", "visit", project, 1.8e9, "GET", "/", "header", **{"detail": "requests"} | fields)
    with whatran.Sessions(store) as sessions:
        sessions.add(whatran.Session("visit", project, "", [step]))


def test_a_working_set_up_has_no_problems(app):
    record()
    output = cli("doctor").stdout
    assert all(words in output for words in ("holds 1 session", "1 Python file", "main.py:3", "sqlalchemy", "o200k"))
    assert output.endswith("Nothing is wrong.\n")


def test_each_setting_is_shown_with_its_origin(app, monkeypatch):
    (app.parent / "pyproject.toml").write_text("[tool.whatran]\nbudget = 500\n")
    monkeypatch.setenv("WHATRAN_DETAIL", "calls")
    output = said(code="main.py")
    assert all(line in output for line in ("500  (pyproject.toml)", "calls  (WHATRAN_DETAIL)", "main.py  (argument)"))


def test_a_store_that_is_down_is_a_problem_and_no_secret_is_printed(app):
    env = {"WHATRAN_TOKEN": "canary1", "WHATRAN_REDACT": "canary2"}
    done = cli("doctor", "--json", "--store", f"redis://:canary3@127.0.0.1:{free_port()}", env=env, check=False)
    assert [check["topic"] for check in json.loads(done.stdout) if check["is_problem"]] == ["Store"]
    assert (done.returncode, "canary" in done.stdout + done.stderr) == (1, False)


def test_it_creates_nothing(app):
    assert "Nothing of demo has been recorded" in said(problems=True)
    assert sorted(file.name for file in app.parent.iterdir()) == ["main.py", "pyproject.toml"]


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("ENABLED", "no", "Remove WHATRAN_ENABLED"),
        ("SAMPLE", "0", "`sample` is 0"),
        ("EXCLUDE_PATHS", "/", "every path starts with"),
        ("STORE", "memory://", "one process"),
        ("STROE", "memory://", "Did you mean WHATRAN_STORE?"),
        ("STORE", "nowhere", "no store URL"),
        ("DETAIL", "all", "WHATRAN_DETAIL is wrong"),
        ("CODE", "nowhere", "code names 'nowhere'"),
        ("ENCODING", "nothing", "no encoding"),
    ],
)
def test_a_setting_that_stops_recording_is_a_problem(app, monkeypatch, variable, value, words):
    monkeypatch.setenv(f"WHATRAN_{variable}", value)
    assert words in said(problems=True)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("# app.add_middleware(whatran.SessionTracer)", "The code has no SessionTracer"),
        (TRACED.format(", store=URL"), "main.py:3 sets `store`, which commands can't see"),
        ("from whatran import SessionTracer\napp = SessionTracer(app, project='x')", "main.py:2 sets `project`"),
    ],
)
def test_the_source_explains_an_empty_store(app, source, words):
    app.write_text(source)
    assert words in said()


def test_sessions_under_another_name_or_in_another_store_are_pointed_out(app):
    (backend := app.parent / "backend").mkdir()
    app.rename(backend / "main.py")
    record(project="app")
    record(store=f"sqlite:///{backend}/.whatran/sessions.db")
    assert "sessions of app" in said()
    assert f"--store sqlite:///{backend / '.whatran' / 'sessions.db'}" in said()


def test_a_session_in_which_no_code_ran_or_that_is_paused_is_a_problem(app):
    record(detail="full", status=500)
    with whatran.Sessions() as sessions:
        sessions.pause()
    assert "None of the app's code ran" in said(problems=True)
    assert "whatran resume" in said(problems=True)


def test_a_folder_without_code_and_a_module_that_hides_ours_are_problems(project):
    assert "No Python file" in said(problems=True)
    (project / "indexer.py").touch()
    assert "indexer.py hides" in said(problems=True)
