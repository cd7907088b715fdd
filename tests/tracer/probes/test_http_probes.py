import gzip
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import aiohttp
import httpx
import httpx2
import pytest
import requests

import whatran
from tests.tracer.probes.inside import events_of, line_of, step_of

pytestmark = pytest.mark.usefixtures("project")

KEY = "correct-horse-battery"


class Bank(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.heard.append((self.path, sorted(self.headers.items()), body))
        content = gzip.compress(json.dumps({"error": "declined", "access_token": "staple-staple-staple"}).encode())
        self.answer(402, content, {"content-type": "application/json", "content-encoding": "gzip"})

    def do_GET(self):
        if self.path == "/old":
            self.answer(302, b"", {"location": "/large"})
        else:
            self.answer(200, b"lamp " * 1_000_000, {"content-type": "text/plain"})

    def answer(self, status, content, headers):
        self.send_response(status)
        for name, value in (headers | {"content-length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def bank():
    with ThreadingHTTPServer(("127.0.0.1", 0), Bank) as server:
        server.heard, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def by_httpx(library):
    async def fetch(method, url, **options):
        return library.request(method, url, follow_redirects=True, **options).text

    return fetch


def by_async_httpx(library):
    async def fetch(method, url, **options):
        async with library.AsyncClient(follow_redirects=True) as client:
            return (await client.request(method, url, **options)).text

    return fetch


async def by_requests(method, url, **options):
    return requests.request(method, url, **options).text


async def by_aiohttp(method, url, **options):
    async with aiohttp.ClientSession() as session, session.request(method, url, **options) as response:
        return await response.text()


clients = pytest.mark.parametrize(
    ("library", "fetch"),
    [
        *[(library.__name__, by(library)) for library in (httpx, httpx2) for by in (by_httpx, by_async_httpx)],
        ("requests", by_requests),
        ("aiohttp", by_aiohttp),
    ],
)


@clients
def test_a_call_has_its_url_bodies_status_and_line_and_goes_out_unchanged(bank, library, fetch):
    async def work():
        options = {"params": {"v": "2"}, "json": {"amount": 5}, "headers": {"Authorization": f"Bearer {KEY}"}}
        assert "declined" in await fetch("POST", f"{bank.url}/charge", **options)
        whatran.note(f"used {KEY}")

    step_of(work, detail="requests")
    call, note = events_of(work)
    assert (call.text, call.label, call.result) == (f"POST {bank.url}/charge?v=2", library, 402)
    assert (call.arguments, call.fields["response"]["error"]) == ({"amount": 5}, "declined")
    assert call.fields["response"]["access_token"].startswith("[masked")
    assert ".request(" in line_of(call)
    assert KEY not in note.text
    assert bank.heard[-1] == bank.heard[-2]


@clients
def test_a_redirect_is_one_call_and_a_large_answer_is_clipped(bank, library, fetch):
    async def work():
        assert len(await fetch("GET", f"{bank.url}/old")) == 5_000_000

    (call,) = events_of(work)
    assert (call.text, call.result, call.fields["redirected_to"]) == (f"GET {bank.url}/old", 200, f"{bank.url}/large")
    assert len(call.fields["response"]) < 2100


@clients
def test_a_call_that_cannot_connect_keeps_the_failure(library, fetch):
    async def work():
        with pytest.raises(Exception, match=r"(?i)connect"):
            await fetch("GET", url)

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/"
        (call,) = events_of(work, "http")
    assert (call.text, call.result) == (f"GET {url}", None)
    assert "Connect" in call.failure.type


def test_aiohttp_forms_give_away_no_secret(bank):
    async def work():
        for form in ({"password": KEY}, aiohttp.FormData({"password": KEY[::-1]})):
            await by_aiohttp("POST", bank.url, data=form)

    plain, built = events_of(work)
    assert plain.arguments["password"].startswith("[masked")
    assert built.arguments is None


def test_streams_are_left_for_the_app_to_read(bank):
    def work():
        with httpx.stream("GET", f"{bank.url}/large") as response:
            assert sum(map(len, response.iter_raw())) == 5_000_000
        with requests.get(f"{bank.url}/large", stream=True) as response:
            assert len(response.raw.read()) == 5_000_000
        httpx.post(f"{bank.url}/upload", content=iter([b"a", b"b"]), headers={"content-length": "2"})

    events = events_of(work)
    assert [(call.result, call.arguments) for call in events] == [(200, None), (200, None), (402, None)]
    assert [call.fields for call in events[:2]] == [None, None]
    assert bank.heard[-1][2] == b"ab"
