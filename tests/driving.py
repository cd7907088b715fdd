"""Ways to drive a traced app: in this process, or under a real server."""

import asyncio
import itertools
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import httpx
import pytest

import whatran


def not_on_windows(reason):
    return pytest.mark.skipif(sys.platform == "win32", reason=f"on Windows, {reason}")


def http_scope(path="/", *, method="GET", headers=(), client=("127.0.0.1", 50000), **more):
    pairs = headers.items() if isinstance(headers, dict) else headers
    encoded = [tuple(part if isinstance(part, bytes) else part.encode() for part in pair) for pair in pairs]
    scope = {"type": "http", "asgi": {"version": "3.0"}, "http_version": "1.1", "scheme": "http", "method": method}
    return scope | {"path": path, "root_path": "", "query_string": b"", "headers": encoded, "client": client} | more


async def exchange(app, scope, incoming=({"type": "http.request"},)):
    """Call an app as a server would, and return the messages that it sent."""
    inbox, sent = list(incoming), []

    async def receive():
        return inbox.pop(0) if inbox else await asyncio.Future()

    async def send(message):
        sent.append(message)

    await app(scope, receive, send)
    return sent


def client_of(app, session="visit"):
    transport = httpx.ASGITransport(app, raise_app_exceptions=False)
    return httpx.AsyncClient(transport=transport, base_url="http://testserver", headers={"X-Trace-Session": session})


def visit(app, *requests, session="visit"):
    """Make requests such as "GET /orders" in turn, and return the session's steps."""

    async def play():
        async with client_of(app, session) as client:
            for request in requests:
                await client.request(*request.split())

    asyncio.run(play())
    return stored(session).steps


def stored(session=None):
    assert whatran.flush(60)
    with whatran.Sessions() as sessions:
        return sessions.load(session)


def stored_ids():
    assert whatran.flush(60)
    with whatran.Sessions() as sessions:
        return sorted(summary.session_id for summary in sessions.list(limit=None))


def names(step):
    """The short names of the functions that ran in a step, less comprehensions and lambdas."""
    return {name for ran in step.ran if "<" not in (name := ran.qualname.rpartition(".")[2])}


def eventually(answer, seconds=60):
    """Ask until the answer is true, and return it."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if found := answer():
                return found
        except (whatran.WhatranError, httpx.TransportError):
            if time.monotonic() > deadline:
                raise
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def _own_ports(block=200):
    """A port that the system chose may be given out again before our server binds it, or while that restarts.

    So these are below the system's range, in a block that this process claims by holding the first of them.
    """
    for first in range(20_000, 32_000, block):
        with suppress(OSError), socket.create_server(("127.0.0.1", first)):
            for port in itertools.cycle(range(first + 1, first + block)):
                with suppress(OSError):
                    socket.create_server(("127.0.0.1", port)).close()
                    yield port


free_port = _own_ports().__next__


@contextmanager
def running(*command, cwd=None, env=None, python=sys.executable, stop=subprocess.Popen.kill):
    """Run `python -m COMMAND` for as long as the block lasts."""
    with subprocess.Popen([python, "-m", *command], cwd=cwd, env=os.environ | (env or {})) as process:
        try:
            yield process
        finally:
            stop(process)


@contextmanager
def served(*command, **where):
    """Run `python -m COMMAND`, with {port} filled in. Yields a client that also has the server's `process`."""
    port = free_port()
    with running(*(part.format(port=port) for part in command), stop=subprocess.Popen.terminate, **where) as process:

        def is_up():
            assert process.poll() is None, "the server stopped"
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        eventually(is_up)
        # No connection is reused, because a server closes one after an error.
        limits = httpx.Limits(max_keepalive_connections=0)
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, limits=limits) as client:
            client.process = process
            yield client


def under_uvicorn(app, *options, **where):
    return served("uvicorn", app, "--port", "{port}", *options, **where)


def cli(*arguments, cwd=None, env=None, check=True):
    done = subprocess.run(
        [sys.executable, "-m", "whatran", *arguments],
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        encoding="utf-8",
        stdin=subprocess.DEVNULL,
    )
    assert not (check and done.returncode), done.stderr
    return done
