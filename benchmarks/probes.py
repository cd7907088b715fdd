"""CPU that a probe adds to one call of its library, inside a step and outside one.

Each turn runs the same calls with the probes in place and with the libraries' own functions put back.
"""

import logging
import os
import platform
import sqlite3
import statistics
import tempfile
import time
from contextlib import contextmanager, nullcontext

import httpx
import sqlalchemy

import whatran
from benchmarks.timing import table
from tracer import probes
from tracer.probes.sqlite3 import put_in_builtin

CALLS_PER_STEP, STEPS_PER_TURN, TURNS = 20, 25, 31
QUERY = "SELECT id, name FROM items WHERE shelf = :shelf AND name > :name"


@contextmanager
def unprobed():
    seams = [(owner, name) for probe in probes._probes.values() for (_, name), (owner, _) in probe._seams.items()]
    wrappers = [(owner, name, vars(owner)[name]) for owner, name in seams]
    for owner, name, wrapper in wrappers:
        put_in_builtin(owner, name, wrapper.__wrapped__)
    yield
    for owner, name, wrapper in wrappers:
        put_in_builtin(owner, name, wrapper)


def shelves():
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE items (id INTEGER PRIMARY KEY, shelf INTEGER, name TEXT)")
    database.executemany("INSERT INTO items (shelf, name) VALUES (?, ?)", [(n, f"item {n}") for n in range(20)])
    return database


def by_sqlalchemy(*events):
    engine, statement = sqlalchemy.create_engine("sqlite://", creator=shelves), sqlalchemy.text(QUERY)
    for event in events:
        sqlalchemy.event.listen(engine, event, lambda *_: None)
    connection = engine.connect()
    return lambda n: connection.execute(statement, {"shelf": n, "name": "a"}).all()


def calls():
    database, logger = shelves(), logging.Logger("shop")
    logger.addHandler(logging.FileHandler(os.devnull))
    client = httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(200, json={"paid": True})))
    return {
        "sqlite3 query": lambda n: database.execute(QUERY, {"shelf": n, "name": "a"}).fetchall(),
        "SQLAlchemy query on sqlite3": by_sqlalchemy(),
        "log line": lambda n: logger.warning("shelf %d is low", n),
        "httpx call, no network": lambda n: client.post("http://bank.test/charge", json={"amount": n}),
    }


def turn(call, *, in_step):
    """Microseconds per call: on the calling thread, and in the whole process."""
    began = time.thread_time(), time.process_time()
    for _ in range(STEPS_PER_TURN):
        with whatran.step("benchmark") if in_step else nullcontext():
            for n in range(CALLS_PER_STEP):
                call(n)
    own = time.thread_time()
    whatran.flush(60)
    scale = 1e6 / CALLS_PER_STEP / STEPS_PER_TURN
    return (own - began[0]) * scale, (time.process_time() - began[1]) * scale


def added(call, *, in_step):
    """The medians of the call's own time, what the probe adds to it, and that with the writer's share."""
    samples = []
    for _ in range(TURNS):
        with unprobed():
            bare = turn(call, in_step=in_step)
        probed = turn(call, in_step=in_step)
        samples.append((bare[0], probed[0] - bare[0], probed[1] - bare[1]))
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def listeners_cost():
    plain, listening = by_sqlalchemy(), by_sqlalchemy("before_cursor_execute", "after_cursor_execute")
    with unprobed():
        turns = [(turn(listening, in_step=False), turn(plain, in_step=False)) for _ in range(TURNS)]
    return statistics.median(slow[0] - fast[0] for slow, fast in turns)


def main():
    with tempfile.TemporaryDirectory() as folder:
        whatran.SessionTracer(None, store=f"sqlite:///{folder}/sessions.db", code=[os.path.dirname(__file__)])
        rows = []
        for name, call in calls().items():
            (bare, outside, _), (_, inside, written) = added(call, in_step=False), added(call, in_step=True)
            rows.append([name, *(f"{us:.1f}" for us in (bare, outside, inside, written))])
        rows.append(["For scale: two empty SQLAlchemy event listeners", "", f"{listeners_cost():.1f}", "", ""])
    header = ["Call", "Bare µs", "Added outside a step", "Added in a step", "The same with the writer"]
    table(f"Probes, Python {platform.python_version()}", header, rows)


if __name__ == "__main__":
    main()
