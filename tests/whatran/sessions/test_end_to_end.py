"""From a real app, through a store, to a document."""

import importlib
import re
import sys

import pytest
from starlette.testclient import TestClient

import whatran
from tests import servers
from tests.storing import only
from tracer.sessions.encoding import session_key
from tracer.stores.blobs import page_name

APP = """
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route

def greet(request):
    return PlainTextResponse("hello " + request.path_params["name"])

app = Starlette(routes=[Route("/{name}", greet)])
"""


@pytest.fixture
def visit(project):
    (project / "greeter.py").write_text(APP)

    def client(url):
        traced = whatran.SessionTracer(importlib.import_module("greeter").app, store=url)
        return TestClient(traced, headers={"X-Trace-Session": "visit"})

    yield client
    sys.modules.pop("greeter", None)


def test_a_colleague_with_no_checkout_reads_the_code_that_ran(url, sessions, visit, tmp_path, monkeypatch):
    visit(url).get("/ada")
    assert whatran.flush(60)
    sessions.export("visit", tmp_path / "visit.json")
    ours = str(whatran.assemble("visit", store=url))
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    whatran.import_file(tmp_path / "visit.json")
    theirs = str(whatran.assemble("visit"))
    for line in ("GET /ada", 'return PlainTextResponse("hello " + request.path_params["name"])'):
        assert line in ours
        assert line in theirs


@only("memcached")
def test_what_a_cache_evicted_shows_in_the_document(url, sessions, visit):
    client = visit(url)
    for name in ("ada", "bob"):
        client.get(f"/{name}")
        assert whatran.flush(60)
    sessions.store._cache.delete(f"whatran:{page_name(session_key('demo', 'visit'), 0)}")
    assert re.search(r"\b1 .*evict|evict.* 1\b", str(whatran.assemble("visit", store=url)))


def test_the_app_answers_while_its_store_hangs_and_every_step_arrives_afterwards(visit):
    with servers.Redis() as server:
        client = visit(server.url)
        with server.frozen():
            assert [client.get(f"/{n}").text for n in range(20)] == [f"hello {n}" for n in range(20)]
            assert not whatran.flush(0.2)
        assert whatran.flush(60)
        with whatran.Sessions(server.url) as sessions:
            assert sessions.find("visit").request_count == 20
