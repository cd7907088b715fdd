"""Runs a piece of a test as the handler of a real traced request, here or in a fresh interpreter."""

import asyncio
import inspect
import linecache
import subprocess
import sys
import textwrap
import uuid
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response
from starlette.routing import Route

import whatran
from tests.driving import exchange, http_scope, stored

TESTS = Path(__file__).parent.parent

SERVE = """
import asyncio, whatran

def serve(work, traced=True, **settings):
    async def app(scope, receive, send):
        await asyncio.to_thread(work)
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body"})

    async def ignore(message=None):
        pass

    scope = {"type": "http", "method": "GET", "path": "/", "query_string": b"", "client": ("127.0.0.1", 1)}
    scope["headers"] = [(b"x-trace-session", b"visit")]
    asyncio.run((whatran.SessionTracer(app, **settings) if traced else app)(scope, ignore, ignore))
"""


def traced(work, **settings):
    """An app whose one handler calls `work`. The tests are its code."""

    async def handler(request):
        result = await (work() if inspect.iscoroutinefunction(work) else run_in_threadpool(work))
        return result if isinstance(result, Response) else Response()

    return whatran.SessionTracer(Starlette(routes=[Route("/", handler)]), code=[TESTS], **settings)


async def request(app, session):
    await exchange(app, http_scope(headers={"x-trace-session": session}))


def step_of(work, **settings):
    session = uuid.uuid4().hex
    asyncio.run(request(traced(work, **settings), session))
    (step,) = stored(session).steps
    return step


def events_of(work, kind=None):
    return [event for event in step_of(work).events if event.kind == kind or (not kind and event.kind != "exception")]


def line_of(event):
    """The text of the line in the tests that an event is placed at."""
    (path,) = TESTS.rglob(Path(event.place.file).name)
    return linecache.getline(str(path), event.place.line).strip()


def run_script(source, *arguments):
    """Run a script in the current project. It can `from serving import serve`, to make a request of a function."""
    Path("serving.py").write_text(SERVE)
    Path("script.py").write_text(textwrap.dedent(source))
    done = subprocess.run([sys.executable, "script.py", *arguments], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done


def recorded(kind):
    """The events of one kind in the session that `serve` records."""
    return [event for step in stored("visit").steps for event in step.events if event.kind == kind]
