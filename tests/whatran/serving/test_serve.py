"""`whatran serve` as a program and as an HTTP server: its guards, and what it says when something is wrong."""

import signal
import socket
import subprocess
import sys

import httpx
import pytest

import whatran
from tests.driving import cli, eventually
from tests.whatran.serving.riding import viewing
from whatran.viewer.app import Viewer


@pytest.fixture(scope="module")
def url(recorded_bikes):
    with viewing(cwd=recorded_bikes) as viewer:
        yield httpx.URL(viewer.url)


def at(url, path, **query):
    return url.copy_with(path=path).copy_merge_params(query)


@pytest.mark.parametrize("token", [None, "", "wrong", "é"])
def test_no_route_answers_without_the_token(url, bikes, token):
    with whatran.Sessions() as sessions:
        routes = Viewer(sessions, None, "").app().app.routes
    for route in routes:
        target = at(url, route.path, id="fails", token=token)
        target = target.copy_remove_param("token") if token is None else target
        response = httpx.request(min(route.methods), target, timeout=60)
        assert response.status_code == 403
        assert url.params["token"] not in response.text


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000"}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "example.com"}, 403),
        ({"Host": "127.0.0.1.example.com"}, 403),
        ({"Host": "example.com", "Origin": "http://example.com"}, 403),
        ({"Origin": "http://example.com"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_must_be_its_own(url, headers, status):
    assert httpx.get(url, headers=headers, timeout=60).status_code == status


def test_every_answer_has_a_strict_policy_and_sets_no_cookie(url):
    for target in (url, at(url, "/session", id="fails"), at(url, "/nothing"), url.copy_remove_param("token")):
        headers = httpx.get(target, timeout=60).headers
        assert headers["content-security-policy"].startswith("default-src 'none'")
        assert "frame-ancestors 'none'" in headers["content-security-policy"]
        assert "unsafe" not in headers["content-security-policy"]
        assert (headers["cache-control"], headers.get("set-cookie")) == ("no-store", None)


@pytest.mark.parametrize(
    ("path", "query", "status", "words"),
    [
        ("/session", {"id": "fai"}, 404, "no session 'fai'"),
        ("/session", {"id": "fails", "project": "other"}, 404, "no session"),
        ("/session/step", {"id": "fails", "step": "7"}, 400, "from 1 to 3"),
        ("/session/llm", {"id": "fails", "budget": "lots"}, 400, "budget"),
        ("/session/llm", {"id": "fails", "budget": "200001"}, 400, "200000"),
        ("/session/llm", {"id": "fails", "budget": "5"}, 400, "too small"),
        ("/session/llm", {"id": "fails", "depth": "-1"}, 400, "depth"),
        ("/sessions", {"since": "teatime"}, 400, "is no time"),
        ("/session/archive", {"id": "fails"}, 405, "Not Allowed"),
    ],
)
def test_a_bad_query_is_explained(url, path, query, status, words):
    response = httpx.get(at(url, path, **query), timeout=60)
    assert (response.status_code, words in response.text) == (status, True)


def test_a_port_in_use_is_explained(bikes):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("serve", "--port", str(taken.getsockname()[1]), check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "Give another --port" in done.stderr


@pytest.mark.parametrize(("command", "package", "extra"), [("serve", "uvicorn", "server"), ("mcp", "mcp", "mcp")])
def test_a_missing_extra_is_named(command, package, extra):
    program = f"import sys; sys.modules[{package!r}] = None; from whatran.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", program, command], capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert f"whatran[{extra}]" in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell script and SIGINT")
def test_it_opens_a_browser_and_stops_quietly(bikes, tmp_path, monkeypatch, url):
    browser, opened = tmp_path / "browser", tmp_path / "opened"
    browser.write_text(f'#!/bin/sh\necho "$1" > {opened}\n')
    browser.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(browser))
    with viewing("--open", stderr=subprocess.PIPE) as viewer:
        assert eventually(lambda: opened.exists() and opened.read_text().strip()) == viewer.url
        assert httpx.get(viewer.url, timeout=60).status_code == 200
        viewer.send_signal(signal.SIGINT)
        _, said = viewer.communicate(timeout=60)
    assert viewer.returncode == 0
    assert "Traceback" not in said
    assert httpx.URL(viewer.url).params["token"] not in (url.params["token"], *said.split("="))
