"""Capture must not change what the app does, whatever the app and its other tools get up to."""

import asyncio
import subprocess
import sys
import threading
import traceback

import anyio.to_thread
import pytest

import whatran
from tests.driving import exchange, http_scope, names, stored
from tracer.capture.code import OUR_FOLDERS
from tracer.records import Call

pytestmark = pytest.mark.usefixtures("project")


def run_traced(handler):
    async def app(scope, receive, send):
        handler()

    asyncio.run(exchange(whatran.SessionTracer(app, code=__file__), http_scope()))
    return stored().steps[-1]


@pytest.mark.parametrize("arguments", [{"a"}, iter("a"), {"a": 1}])
def test_a_thread_s_arguments_may_be_any_iterable(arguments):
    seen = []

    def handler():
        thread = threading.Thread(target=seen.append, args=arguments)
        thread.start()
        thread.join()

    run_traced(handler)
    assert seen == ["a"]


def test_reading_a_closure_s_arguments_does_not_undo_another_thread_s_work(monkeypatch):
    count = 0

    def add_one():
        nonlocal count
        count += 1

    def read(_argument):
        return count

    def interrupted(*fields):
        if "_argument" in (call := Call(*fields)).arguments:
            add_one()  # as another thread may at this moment
        return call

    monkeypatch.setattr("tracer.capture.callbacks.Call", interrupted)
    run_traced(lambda: read(0))
    assert count == 1


def test_endless_recursion_is_the_app_s_to_catch_and_the_next_step_is_whole():
    def descend(depth):
        return descend(depth + 1)

    def handler():
        with pytest.raises(RecursionError):
            descend(0)

    def calm():
        pass

    assert "descend" in names(run_traced(handler))
    step = run_traced(calm)
    assert "calm" in names(step) and not step.partial


BESIDE_SENTRY = """
import asyncio, sys, threading
import sentry_sdk, whatran
from sentry_sdk.integrations.threading import ThreadingIntegration

def in_thread():
    print("ran")

async def answer(scope, receive, send):
    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()

for tool in sys.argv[1:]:
    if tool == "sentry":
        sentry_sdk.init(default_integrations=False, integrations=[ThreadingIntegration()])
    else:
        app = whatran.SessionTracer(answer)
asyncio.run(app({"type": "http", "method": "GET", "path": "/", "headers": []}, None, None))
"""


@pytest.mark.parametrize("order", [("sentry", "whatran"), ("whatran", "sentry")])
def test_a_thread_runs_and_is_followed_beside_sentry(project, order):
    (project / "script.py").write_text(BESIDE_SENTRY)
    assert subprocess.check_output([sys.executable, "script.py", *order], text=True) == "ran\n"
    assert "in_thread" in names(stored().steps[0])


def refuse():
    raise KeyError("no")


def afterwards():
    pass


@pytest.mark.parametrize("library", ["asyncio", "trio"])
def test_a_pool_s_job_can_fail_be_cancelled_or_be_a_task_and_capture_goes_on(library):
    released, files = threading.Event(), []

    async def app(scope, receive, send):
        with pytest.raises(KeyError) as caught:
            await anyio.to_thread.run_sync(refuse)
        files.extend(frame.filename for frame in traceback.extract_tb(caught.tb))
        with anyio.move_on_after(0.01) as limit:
            await anyio.to_thread.run_sync(released.wait, abandon_on_cancel=True)
        assert limit.cancelled_caught
        async with anyio.create_task_group() as group:
            group.start_soon(anyio.to_thread.run_sync, released.set)
        assert await anyio.to_thread.run_sync(abs, -2) == 2
        afterwards()

    anyio.run(exchange, whatran.SessionTracer(app, code=__file__), http_scope(), backend=library)
    assert files and not [file for file in files if file.startswith(OUR_FOLDERS)]
    step = stored().steps[-1]
    assert {"refuse", "afterwards"} <= set(names(step)) and not (step.partial or step.failure)
