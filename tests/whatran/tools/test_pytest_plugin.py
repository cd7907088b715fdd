import os
import re
import subprocess
import sys

import pytest

from tests.driving import cli, names, stored, stored_ids

APP = """
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route, WebSocketRoute

def total():
    return -5

def cart(request):
    return JSONResponse({"total": total(), "member": "number-4711"})

async def chat(socket):
    await socket.accept()
    await socket.send_text("hello")
    await socket.close()

app = Starlette(routes=[Route("/cart", cart), WebSocketRoute("/chat", chat)])
"""
STARLETTE_TESTS = """
import asyncio, httpx, pytest
from starlette.testclient import TestClient
from cart_app import app

client = TestClient(app)

def test_wrong_total():
    client.get("/cart")
    assert client.get("/cart").json()["total"] > 0

@pytest.mark.parametrize("password", ["plum-orchard", "quince-meadow"])
def test_socket(password):
    with TestClient(app) as own, own.websocket_connect("/chat") as socket:
        assert socket.receive_text() == "hello"
        assert own.app is app

def test_httpx(caplog):
    async def ask():
        transport = httpx.ASGITransport(app)
        assert transport.app.routes == app.routes
        async with httpx.AsyncClient(transport=transport, base_url="https://shop.example") as client:
            return await client.get("/cart", headers={"X-Trace-Session": "mine"})
    assert asyncio.run(ask()).status_code == 200
    assert not caplog.records

def test_no_requests():
    assert False
"""
DJANGO_TESTS = """
import asyncio, django
from django.conf import settings
from django.http import JsonResponse
from django.test import AsyncClient, Client
from django.urls import path

settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"])
django.setup()

def pay(request, number):
    return JsonResponse({"each": int(request.POST["amount"]) / number})

urlpatterns = [path("pay/<int:number>", pay)]

def test_async():
    client = AsyncClient(raise_request_exception=False)
    assert asyncio.run(client.post("/pay/2?by=card", {"amount": 8})).json() == {"each": 4}
    assert asyncio.run(client.post("/pay/0", {"amount": 8})).status_code == 500

def test_sync():
    client = Client(raise_request_exception=False)
    assert client.post("/pay/2?by=card", {"amount": 8}).json() == {"each": 4}
    assert client.post("/pay/0", {"amount": 8}).status_code == 500
"""
LITESTAR_TESTS = """
from litestar import Litestar, get
from litestar.testing import TestClient

@get("/")
async def home() -> str:
    return "hello"

def test_home():
    with TestClient(Litestar([home])) as client:
        assert client.get("/").text == "hello"
"""


@pytest.fixture
def run(project):
    def pytest_on(tests, *options, app=APP, env=None):
        (project / "cart_app.py").write_text(app)
        (project / "test_it.py").write_text(tests)
        command = [sys.executable, "-m", "pytest", "-p", "whatran.pytest_plugin", "-p", "xdist.plugin", *options]
        environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""} | (env or {})
        done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
        return done.stdout + done.stderr

    return pytest_on


@pytest.mark.parametrize("options", [(), ("-n", "2")])
def test_each_test_is_a_session_and_a_failure_says_how_to_show_it(run, options):
    output = run(STARLETTE_TESTS, "--whatran", *options)
    assert "2 failed, 3 passed" in output
    assert "Recorded 4 tests" in output
    ((session),) = re.findall(r"test_it.py::test_wrong_total\n +whatran show (\S+)", output)
    assert [name[:-7] for name in stored_ids()] == ["test_httpx", "test_socket", "test_socket", "test_wrong_total"]
    assert [names(step) for step in stored(session).steps] == [{"cart", "total"}] * 2
    assert stored("test_httpx").steps[0].status == 200
    document = cli("show", session).stdout
    assert "return -5" in document
    assert 'failed at line 10: assert client.get("/cart").json()["total"] > 0' in document


def test_a_failure_outlives_many_passing_tests_and_is_the_latest(run):
    passing = "@pytest.mark.parametrize('n', range(30))\ndef test_fine(n):\n    client.get('/cart'); whatran.flush()\n"
    run(f"import whatran\n{STARLETTE_TESTS}{passing}", "--whatran", env={"WHATRAN_MAX_SESSIONS": "5"})
    assert stored().id.startswith("test_wrong_total")
    assert len(stored().steps) == 2


def test_an_app_with_its_own_tracer_is_recorded_once_and_keeps_its_secrets(run):
    app = APP + "import whatran\napp.add_middleware(whatran.SessionTracer, redact=['member'], exclude_paths=['/chat'])"
    run(STARLETTE_TESTS, "--whatran", "-k", "total or socket", app=app)
    assert len(stored_ids()) == 1
    assert len(stored().steps) == 2
    assert "number-4711" not in repr(stored().steps)


def test_djangos_clients_are_recorded(run):
    assert "2 passed" in run(DJANGO_TESTS, "--whatran")
    for test in ("test_async", "test_sync"):
        good, bad = stored(test).steps
        assert (good.route, good.query, good.handler.qualname) == ("/pay/{number}", "by=card", "pay")
        assert (good.request.body, good.response.body) == ({"amount": "8"}, {"each": 4})
        assert (bad.status, bad.failure.type) == (500, "ZeroDivisionError")


def test_litestars_client_is_recorded(run):
    assert "1 passed" in run(LITESTAR_TESTS, "--whatran")
    assert stored("test_home").steps[0].handler.qualname == "home"


def test_it_says_when_no_test_made_a_request(run):
    assert "nothing was recorded" in run("def test_it(): pass", "--whatran")


def test_a_wrong_setting_stops_the_run(run):
    assert "ERROR: whatran: WHATRAN_DETAIL is wrong" in run("", "--whatran", env={"WHATRAN_DETAIL": "all"})


def test_without_the_flag_nothing_more_is_loaded(run, project):
    loaded = "{name for name in sys.modules if name.startswith(('whatran', 'tracer', 'msgspec', 'starlette'))}"
    expected = {"whatran", "whatran.shadows", "whatran.pytest_plugin"}
    output = run(f"import sys\ndef test_it():\n    assert {loaded} == {expected}")
    assert "1 passed" in output
    assert not (project / ".whatran").exists()
