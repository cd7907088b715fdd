import asyncio
import contextvars
import importlib
import queue
import shlex
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import greenlet
import pytest
from fastapi import FastAPI
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

import whatran
from tests.driving import client_of, names, stored, visit

pytestmark = pytest.mark.usefixtures("project")
IN_FLIGHT = 200


def shared(number):
    if number < 0:
        return -number
    return number


def tracing(handler, **settings):
    app = FastAPI()
    app.get("/")(handler)
    return whatran.SessionTracer(app, code=__file__, **settings)


def side_by_side(app, *paths):
    async def play():
        async with client_of(whatran.SessionTracer(app, code=__file__)) as client:
            await asyncio.gather(*map(client.get, paths))

    asyncio.run(play())
    return stored("visit").steps


def ran_of(step, function):
    [ran] = [ran for ran in step.ran if ran.qualname == function.__qualname__]
    return ran


def offsets(step, function):
    """The lines that ran, from the function's first, in the order in which they last did."""
    ran = ran_of(step, function)
    return [line - ran.first_line for line in sorted(ran.lines, key=ran.lines.get)]


@pytest.mark.parametrize("detail", ["calls", "full"])
def test_with_200_in_flight_each_step_holds_exactly_its_own_functions(detail, project, monkeypatch):
    if sys.version_info >= (3, 12):
        monkeypatch.setattr("tracer.capture.silence.PATIENCE", 600)  # however slow the machine, no step is idle
    (project / f"own_{detail}.py").write_text("".join(f"def own_{n}():\n    return {n}\n" for n in range(IN_FLIGHT)))
    own = vars(importlib.import_module(f"own_{detail}"))
    app, everyone, pool = FastAPI(), asyncio.Barrier(IN_FLIGHT), ThreadPoolExecutor(3)

    def work(number):
        own[f"own_{number}"]()
        return shared(-1) if number % 2 else None

    async def later(number):
        await asyncio.sleep(0.001)
        work(number)

    @app.get("/sync/{number}")
    def sync(number: int):
        time.sleep(0.002)
        work(number)

    @app.get("/task/{number}")
    async def task(number: int):
        await asyncio.create_task(later(number))

    @app.get("/executor/{number}")
    async def executor(number: int):
        await asyncio.get_running_loop().run_in_executor(pool, work, number)

    @app.get("/stream/{number}")
    async def stream(number: int):
        def chunks():
            yield "a"
            work(number)

        return StreamingResponse(chunks())

    @app.get("/hot/{number}")
    def hot(number: int):
        for count in range(100_000):
            shared(count)
        work(number)

    async def together(scope, receive, send):
        await everyone.wait()
        await app(scope, receive, send)

    async def play():
        async with client_of(whatran.SessionTracer(together, code=[__file__, project], detail=detail)) as client:
            kinds = ["sync", "task", "executor", "stream", "task"]
            paths = [f"/{kinds[number % 5] if number else 'hot'}/{number}" for number in range(IN_FLIGHT)]
            await asyncio.gather(*map(client.get, paths))

    asyncio.run(play())
    steps = stored("visit").steps
    assert len(steps) == IN_FLIGHT
    for step in steps:
        _, kind, number = step.path.split("/")
        expected = {"together", kind, "work", f"own_{number}"}
        expected |= {"task": {"later"}, "stream": {"chunks"}, "hot": {"shared"}}.get(kind, set())
        assert names(step) == expected | ({"shared"} if int(number) % 2 else set())
        if detail == "full" and "shared" in names(step):
            assert sorted(offsets(step, shared)) == ([1, 3] if kind == "hot" else [1, 2])


def test_lines_are_in_the_order_in_which_they_last_ran():
    def handler():
        for number in (1, -1):
            if number < 0:
                break
            shared(number)
        return number

    [step] = visit(tracing(handler), "GET /")
    assert offsets(step, handler) == [4, 1, 2, 3, 5] and offsets(step, shared) == [1, 3]


def test_a_function_s_first_line_is_placed_at_its_latest_run():
    def drain(numbers):
        while numbers:
            shared(numbers.pop())

    def handler():
        drain([-1, 1])
        for _ in range(3):
            shared(1)

    for step in visit(tracing(handler), "GET /", "GET /"):
        assert offsets(step, drain) == [2, 1] and offsets(step, shared) == [2, 1, 3]


def test_a_generator_that_began_in_an_earlier_step_shows_only_what_ran_in_this_one():
    def count():
        number = 0
        while True:
            yield number
            number += 1

    numbers = count()
    first, second = visit(tracing(lambda: next(numbers)), "GET /", "GET /")
    assert sorted(offsets(first, count)) == [1, 2, 3] and sorted(offsets(second, count)) == [2, 3, 4]


def test_a_query_is_placed_at_its_own_line_wherever_it_was_made_before():
    def ask(database):
        database.execute("SELECT 1")

    def handler():
        with closing(sqlite3.connect(":memory:")) as database:
            contextmanager(database.execute)("SELECT 1")  # from under a library's frames
            ask(database)
            database.execute("SELECT 1")
            ask(database)

    for step in visit(tracing(handler), "GET /", "GET /"):
        places = [
            (event.place.qualname.rpartition(".")[2], event.place.line - event.place.first_line)
            for event in step.events
        ]
        assert places == [("handler", 2), ("ask", 1), ("handler", 4), ("ask", 1)]


def test_past_the_limit_of_functions_only_their_values_are_left_out(monkeypatch):
    for module in ("tracer.capture.trail", "tracer.recording"):
        monkeypatch.setattr(f"{module}.FUNCTIONS_WITH_VALUES", 1)
    [step] = visit(tracing(lambda: shared(shared(1))), "GET /")
    assert [len(ran.calls) for ran in step.ran] == [1, 0] and offsets(step, shared) == [1, 3]
    assert step.cuts == {"functions' values": 1}


@pytest.mark.parametrize(("text", "shown"), [("plain", "plain"), ("lone \ud800", "lone ?")])
def test_a_call_keeps_any_text_but_a_secret_that_is_learnt_later(text, shown):
    def take(first, second):
        pass

    def handler():
        take(text, "Zq9vXk7wm2")
        whatran.note(password="Zq9vXk7wm2")

    [step] = visit(tracing(handler), "GET /")
    assert ran_of(step, take).calls[0].arguments == {"first": shown, "second": "[masked: password]"}


def test_a_hot_loop_leaves_a_small_step_and_takes_nothing_from_the_next():
    async def handler():
        for number in range(1_000_000 if sys.version_info >= (3, 12) else 50_000):
            shared(number)
        shared(-1)

    for step in visit(tracing(handler), "GET /", "GET /"):
        assert sorted(offsets(step, shared)) == [1, 2, 3]
        assert [call.result for call in ran_of(step, shared).calls] == [0, 1]


@pytest.mark.skipif(sys.version_info < (3, 12), reason="only sys.monitoring silences hot loops")
def test_an_idle_step_loses_its_vote_but_not_its_code(monkeypatch):
    monkeypatch.setattr("tracer.capture.silence.PATIENCE", 0)
    app, waiting, done = FastAPI(), asyncio.Event(), asyncio.Event()

    @app.get("/idle")
    async def idle():
        waiting.set()
        shared(await done.wait())

    @app.get("/hot")
    async def hot():
        await waiting.wait()
        for number in range(50_000):
            shared(number)
        done.set()

    idle_step, hot_step = side_by_side(app, "/idle", "/hot")
    assert ran_of(hot_step, shared).hot and ran_of(hot_step, shared).count < 5000
    assert offsets(idle_step, shared) == [1, 3] and "hot loop" in idle_step.partial[0]


@pytest.mark.skipif(sys.version_info < (3, 12), reason="only sys.monitoring silences hot loops")
@pytest.mark.parametrize("pool", [run_in_threadpool, asyncio.to_thread])
def test_a_step_keeps_its_vote_while_a_pool_s_thread_works_for_it(pool, monkeypatch):
    monkeypatch.setattr("tracer.capture.silence.PATIENCE", 0)
    app, waiting, done = FastAPI(), threading.Event(), threading.Event()

    def wait():
        shared(waiting.set() or done.wait(30))

    @app.get("/waiting")
    async def in_pool():
        await pool(wait)

    @app.get("/hot")
    def hot():
        waiting.wait(30)
        for number in range(20_000):
            shared(number)
        done.set()

    waited, _ = side_by_side(app, "/waiting", "/hot")
    assert offsets(waited, shared) == [1, 3] and not waited.partial


def test_the_first_calls_and_the_one_that_raised_keep_their_values():
    def share(total, people=1):
        return total // people

    def handler():
        return [share(12, people) for people in (4, 3, 2, 1, 1, 0)]

    [step] = visit(tracing(handler), "GET /")
    ran = ran_of(step, share)
    assert ran.count == 6
    assert [(call.arguments["people"], call.result, call.raised) for call in ran.calls] == [
        *[(4, 3, ""), (3, 4, "")],
        (0, None, "ZeroDivisionError"),
    ]


def test_swallowed_exceptions_are_events_and_a_loop_of_them_is_counted():
    class Lazy:
        def __getattr__(self, name):
            raise AttributeError(name)

    async def handler():
        hasattr(Lazy(), "anything")
        await asyncio.sleep(0.001)
        for text in ["twelve"] * 100:
            try:
                int(text)
            except ValueError:
                continue

    [step] = visit(tracing(handler), "GET /")
    caught = [event for event in step.events if event.kind == "exception"]
    assert [event.failure.type for event in caught] == ["ValueError"] * 3 and step.failure is None
    assert caught[0].place.line == handler.__code__.co_firstlineno + 5 and step.cuts["caught exceptions"] == 97


def test_a_large_value_is_shown_for_one_swallowed_exception_and_in_every_frame_of_a_failure():
    settings = {f"option_{number}": number for number in range(20)}

    def look_up(table):
        return table["missing"]

    def handler():
        table = settings
        for _ in range(2):
            with suppress(KeyError):
                look_up(table)
        look_up(table)

    [step] = visit(tracing(handler), "GET /")
    first, second = ([frame.locals["table"] for frame in event.failure.frames] for event in step.events)
    assert first == [{"+": 20}, settings] and second == [{"+": 20}] * 2
    assert [frame.locals["table"] for frame in step.failure.frames[-2:]] == [settings] * 2


def test_threads_and_greenlets_are_followed_with_no_other_contextvar():
    mine, seen = contextvars.ContextVar("mine", default="unset"), []

    def in_thread():
        for key in "ab":
            {}.get(key)

    def in_pool():
        seen.append(mine.get())

    def in_greenlet():
        seen.append(mine.get())

    async def handler():
        mine.set("set")
        thread = threading.Thread(target=in_thread, daemon=True)
        thread.start()
        thread.join()
        await asyncio.get_running_loop().run_in_executor(None, in_pool)
        greenlet.greenlet(in_greenlet).switch()

    [step] = visit(tracing(handler), "GET /")
    assert names(step) == {"handler", "in_thread", "in_pool", "in_greenlet"} and seen == ["unset", "unset"]


def test_a_thread_that_serves_a_queue_belongs_to_no_step():
    jobs = queue.Queue()

    def serve():
        while job := jobs.get():
            job(1)

    def handler():
        thread = threading.Thread(target=serve)
        thread.start()
        jobs.put(shared), jobs.put(None)
        thread.join()

    [step] = visit(tracing(handler), "GET /")
    assert names(step) == {"handler"} and "not followed" in step.partial[0]


def test_a_task_that_outlives_its_request_adds_nothing():
    go, tasks = asyncio.Event(), []

    async def afterwards():
        await go.wait()
        shared(1)

    async def handler():
        tasks.append(asyncio.create_task(afterwards()))

    async def play():
        async with client_of(tracing(handler)) as client:
            await client.get("/")
        go.set()
        await tasks[0]

    asyncio.run(play())
    assert "shared" not in names(stored("visit").steps[0])


SCRIPT = """
import asyncio, sys, whatran

def double(number):
    return number * 2

async def app(scope, receive, send):
    double(await asyncio.to_thread(double, 2))

async def play():
    await whatran.SessionTracer(app)({"type": "http", "method": "GET", "path": "/", "headers": []}, None, None)

asyncio.run(play())
"""


@pytest.mark.parametrize("tool", ["coverage run", "pdb -c 'break 13' -c continue -c continue"])
def test_it_works_beside_coverage_and_a_debugger(tool, project):
    (project / "script.py").write_text(SCRIPT)
    subprocess.run([sys.executable, "-m", *shlex.split(tool), "script.py"], input=b"quit\n", check=True)
    step = stored().steps[0]
    [double] = [ran for ran in step.ran if ran.qualname == "double"]
    assert [call.result for call in double.calls] == [4, 8]
    if sys.version_info >= (3, 12):
        assert list(double.lines) == [5] and not step.partial
    else:
        assert "Lines" in step.partial[0]
        assert not double.lines or tool.startswith("pdb")  # which holds only the main thread's hook
    if tool.startswith("coverage"):
        report = [sys.executable, "-m", "coverage", "report", "--format=total", "script.py"]
        assert subprocess.check_output(report, text=True).strip() == "100"
