"""Each example, under a real server, read back with the CLI and no settings."""

import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from websockets.sync.client import connect

from tests.driving import cli, eventually, served, under_uvicorn

EXAMPLES = Path(__file__).parent.parent / "examples"
buy_a_lamp = runpy.run_path(str(EXAMPLES / "shop/visit.py"))["buy_a_lamp"]


@pytest.fixture
def example(tmp_path):
    def copy(name):
        return shutil.copytree(EXAMPLES / name, tmp_path / name, ignore=shutil.ignore_patterns(".whatran"))

    return copy


def timeline(folder, count):
    """The route, handler and status of each step, once `count` of them have been answered."""

    def steps():
        shown = cli("show", "--format", "json", "--budget", "100000", cwd=folder, check=False)
        found = [] if shown.returncode else json.loads(shown.stdout)["steps"]
        return len(found) == count and all(step["status"] for step in found) and found

    return [(step["route"], step["handler"], step["status"]) for step in eventually(steps)]


def test_the_shop_s_document_shows_the_cause_two_requests_before_the_symptom(example):
    shop = example("shop")
    subprocess.run([sys.executable, "visit.py"], cwd=shop, check=True)
    assert timeline(shop, 4) == [
        ("/login", "shop.auth:login", 200),
        ("/orders", "shop.orders:create", 201),
        ("/orders/{order_id}/delivery", "shop.orders:set_delivery", 204),
        ("/orders/{order_id}/pay", "shop.orders:pay", 500),
    ]
    document = cli("show", cwd=shop / "shop").stdout
    for evidence in ("amount must be positive", "-27900", "return total - total * percent", "INSERT INTO orders"):
        assert evidence in document
    assert "open sesame 42" not in document


def test_starlette(example):
    notes = example("starlette_notes")
    with under_uvicorn("notes:app", cwd=notes) as client:
        client.headers["X-Trace-Session"] = "notes"
        client.post("/books/diary/notes", json={"text": "rain all day"})
        client.get("/books/diary/notes/1")
        url = str(client.base_url.copy_with(scheme="ws", path="/count"))
        with connect(url, additional_headers={"X-Trace-Session": "notes"}) as socket:
            socket.send("one two")
            assert json.loads(socket.recv()) == {"words": 2}
    assert timeline(notes, 3) == [
        ("/books/{book}/notes", "notes:add_note", 201),
        ("/books/{book}/notes/{number}", "notes:read_note", 500),
        ("/count", "notes:live_count", 101),
    ]
    assert "IndexError" in cli("show", cwd=notes).stdout


@pytest.mark.parametrize("detail", ["requests", "full"])
def test_django(example, detail):
    library = example("django_library")
    with under_uvicorn("library.asgi:application", cwd=library, env={"WHATRAN_DETAIL": detail}) as client:
        client.get("/books/")
        client.post("/books/2/loan/", data={"from": "2026-03-20"})
        assert timeline(library, 2) == [
            ("/books/", "library.views:catalogue", 200),
            ("/books/{number}/loan/", "library.views:Loan.post", 500),
        ]
    document = cli("show", cwd=library).stdout
    assert "ValueError" in document and "lent.day + LOAN_DAYS" in document and "only-for-this-example" not in document


SERVERS = {
    "uvicorn, asyncio": "uvicorn tasks:app --port {port} --loop asyncio",
    "uvicorn, uvloop, two workers": "uvicorn tasks:app --port {port} --loop uvloop --workers 2",
    "hypercorn, trio": "hypercorn tasks:app --bind 127.0.0.1:{port} --worker-class trio",
    "granian": "granian --interface asgi --port {port} tasks:app",
    "daphne": "daphne --port {port} tasks:app",
    "gunicorn, preload": "gunicorn tasks:app --bind 127.0.0.1:{port} --preload --workers 2 --worker-class asgi",
}


@pytest.mark.parametrize("server", SERVERS)
def test_litestar_under_each_server(example, server):
    tasks = example("litestar_tasks")
    with served(*SERVERS[server].split(), cwd=tasks) as client:
        client.post("/lists/home", json={"title": "sweep"})
        client.get("/lists/work/progress")
        assert timeline(tasks, 2) == [
            ("/lists/{name}", "tasks:Lists.add", 201),
            ("/lists/{name}/progress", "tasks:Lists.progress", 500),
        ]
    document = cli("show", cwd=tasks).stdout
    assert "ZeroDivisionError" in document and "/ len(tasks)" in document


def test_http2(example):
    notes = example("starlette_notes")
    with served("hypercorn", "notes:app", "--bind", "127.0.0.1:{port}", cwd=notes) as plain:
        with type(plain)(base_url=plain.base_url, http1=False, http2=True, timeout=60) as client:
            reply = client.post("/books/diary/notes", json={"text": "rain"}, headers={"cookie": "sid=f00dfacade1234"})
        assert reply.http_version == "HTTP/2"
        assert timeline(notes, 1) == [("/books/{book}/notes", "notes:add_note", 201)]


def test_the_document_shows_what_ran_after_an_edit_and_with_no_checkout(example, tmp_path):
    shop = example("shop")
    with under_uvicorn("shop.app:app", cwd=shop) as client:
        assert buy_a_lamp(client).status_code == 500
    pricing = shop / "shop/pricing.py"
    original = pricing.read_text()
    assert "checkout" not in cli("show", cwd=shop).stdout.lower()
    for edited in (original.replace("* percent", "* percent // 100"), original.replace("apply_discount", "cut"), ""):
        pricing.write_text(edited)
        document = cli("show", cwd=shop).stdout
        assert "return total - total * percent\n" in document and "checkout" in document.lower()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    store = f"sqlite:///{shutil.move(shop / '.whatran', tmp_path / 'kept')}/sessions.db"
    shutil.rmtree(shop)
    [session] = json.loads(cli("sessions", "--json", "--store", store, cwd=elsewhere).stdout)
    assert (
        "return total - total * percent\n" in cli("show", session["session_id"], "--store", store, cwd=elsewhere).stdout
    )
