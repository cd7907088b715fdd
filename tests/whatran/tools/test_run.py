import itertools

import pytest

from tests.driving import cli, eventually, names, served, stored, stored_ids

APP = """
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

def answer():
    return 1

async def home(request):
    return JSONResponse({"answer": answer(), "member": "number-4711"})

def build():
    return Starlette(routes=[Route("/", home)])

def wsgi(environ, start_response):
    start_response("200 OK", [])
    return [b"%d" % answer()]

app = build()
"""


@pytest.fixture
def source(project):
    (file := project / "site_app.py").write_text(APP)
    return file


def running(source, *options, **where):
    return served("whatran", "run", "--port", "{port}", *options, cwd=source.parent, **where)


def first_step():
    return eventually(lambda: (step := stored().steps[0]).state != "unfinished" and step)


@pytest.mark.parametrize(
    "options", [("site_app:app",), ("--factory", "site_app:build"), ("site_app:wsgi", "--interface", "wsgi")]
)
def test_an_unchanged_app_is_recorded(source, options):
    with running(source, *options) as client:
        assert client.get("/").status_code == 200
        assert "answer" in names(first_step())


def test_our_flags_reach_every_worker(source, monkeypatch):
    options = ("site_app:app", "--workers", "2", "--detail", "calls", "--store", "sqlite:///elsewhere.db")
    with running(source, *options, env={"WHATRAN_ENABLED": "false"}) as client:
        for _ in range(6):
            client.get("/")
        monkeypatch.setenv("WHATRAN_STORE", "sqlite:///elsewhere.db")
        eventually(lambda: len(stored().steps) == 6)
    assert {step.detail for step in stored().steps} == {"calls"}


def test_it_records_after_a_reload(source):
    with running(source, "site_app:app", "--reload") as client:
        assert client.get("/").json()["answer"] == 1

        def has_reloaded():
            if next(tries) % 200 == 0:  # again now and then, since the watcher may not have looked yet
                source.write_text(APP.replace("return 1", "return 22"))
            return client.get("/").json()["answer"] == 22

        tries = itertools.count()
        eventually(has_reloaded)
        assert eventually(lambda: any(step.response.body["answer"] == 22 for step in stored().steps))


@pytest.mark.parametrize(
    "line",
    [
        "app.add_middleware(whatran.SessionTracer, redact=['member'])",
        "app = whatran.SessionTracer(app, redact=['member'], enabled=False)",
    ],
)
def test_an_app_with_its_own_tracer_is_recorded_once_and_keeps_its_secrets(source, line):
    source.write_text(f"{APP}import whatran\n{line}\n")
    with running(source, "site_app:app") as client:
        client.get("/")
        assert "number-4711" not in repr(first_step())
    assert len(stored().steps) == 1


def test_an_installed_app_counts_as_the_code(source, tmp_path):
    (site := tmp_path / "site-packages").mkdir()
    source.rename(site / source.name)
    with running(source, "site_app:app", "--app-dir", str(site)) as client:
        client.get("/")
        assert "answer" in names(first_step())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("nowhere:app",), 'Could not import module "nowhere"'),
        (("site_app:app", "--prot", "1"), "--prot"),
        (("site_app:app", "--reload", "--detail", "all"), "detail is wrong"),
        (("site_app:app", "--code", "nowhere"), "code names 'nowhere'"),
        ((), "Missing argument"),
    ],
)
def test_a_mistake_stops_it_with_the_cause(source, options, words):
    done = cli("run", "--port", "0", *options, check=False)
    assert (bool(done.returncode), words in done.stderr, "Traceback" in done.stderr) == (True, True, False)
    assert stored_ids() == []


def test_a_crash_on_import_shows_the_apps_traceback(source):
    source.write_text("len(5)")
    assert 'site_app.py", line 1' in cli("run", "site_app:app", "--port", "0", check=False).stderr


def test_a_module_of_the_apps_that_ours_would_hide_is_named(source):
    (folder := source.parent / "src").mkdir()
    (folder / "tracer.py").touch()
    assert "tracer.py hides" in cli("run", "main:app", "--app-dir", "src", check=False).stderr


def test_without_uvicorn_it_says_what_to_install(source):
    (source.parent / "uvicorn.py").write_text("raise ModuleNotFoundError(name='uvicorn')")
    assert "pip install uvicorn" in cli("run", "site_app:app", check=False).stderr
