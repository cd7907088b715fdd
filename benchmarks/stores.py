"""Each store through the writer, beside the plain way of one commit, RPUSH or write for each step; and reading."""

import os
import random
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import msgspec
import psycopg
import pymemcache

import whatran
from benchmarks.timing import compare, table
from tests import servers
from tracer.records import Place, Step
from tracer.settings import Settings
from tracer.writer import Writer

Plain = Callable[[Step], object]
STEPS, PLAIN_STEPS = 30_000, 1000
ROUNDS = 9
"""A round in which a file first takes up new memory can take twice as long, so a median needs many."""
encode = msgspec.json.Encoder().encode


class Finished:
    """A step that is already made, so that only the writer and the store are timed."""

    def __init__(self, step: Step) -> None:
        self.session, self.began, self._step = step.session, 0.0, step

    def to_step(self) -> Step:
        return self._step


class DurablePostgres(servers.Postgres):
    options = ()


def timeline(count: int, sessions: int, prefix: str = "visit") -> list[Step]:
    pick, handler = random.Random(1), Place("shop/orders.py", "read", 40, 41)
    return [
        Step(
            *(os.urandom(6).hex(), f"{prefix}-{n % sessions}", "bench", time.time()),
            *(pick.choice(["GET", "GET", "POST"]), f"/orders/{pick.randrange(9999)}", "header", "requests"),
            route="/orders/{id}",
            handler=handler,
            status=pick.choices([200, 404, 500], [97, 2, 1])[0],
            duration_ms=round(pick.uniform(1, 30), 3),
            response_bytes=pick.randrange(4000),
            files={handler.file: "3f2a9c41d07be655"},
        )
        for n in range(count)
    ]


def new_writer(url: str, **limits: int) -> Writer:
    settings = Settings.load(project="bench", **limits)
    return Writer(whatran.open_store(url), settings, lambda _: "def read(id): ...\n" * 100)


def write(writer: Writer, steps: list[Finished], flush_every: int = STEPS) -> None:
    for start in range(0, len(steps), flush_every):
        for pending in steps[start : start + flush_every]:
            writer.begin(pending)
            writer.finish(pending)
        assert writer.flush(120)


def write_plainly(plain: Plain, steps: list[Step]) -> None:
    for step in steps:
        plain(step)


@contextmanager
def stores(folder: Path) -> Iterator[dict[str, tuple[str, Plain]]]:
    """Each store's URL, with the plain way to write one step to the same backend."""
    with ExitStack() as stack:
        redis, postgres, memcached = map(stack.enter_context, (servers.Redis(), DurablePostgres(), servers.Memcached()))
        sqlite = sqlite3.connect(folder / "plain.db", isolation_level=None)
        sqlite.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        database = stack.enter_context(psycopg.connect(postgres.url, autocommit=True))
        for db in (sqlite, database):
            db.execute("CREATE TABLE steps (session TEXT, body BYTEA)")
            db.execute("CREATE INDEX by_session ON steps (session)")
        pusher, cache = redis.client(), pymemcache.Client(("127.0.0.1", memcached.port), default_noreply=False)

        def insert(db: sqlite3.Connection | psycopg.Connection, marks: str, step: Step) -> None:
            db.execute(f"INSERT INTO steps VALUES ({marks})", (step.session, encode(step)))

        def append(step: Step) -> None:
            with open(folder / f"{step.session}.jsonl", "ab") as file:
                file.write(encode(step) + b"\n")

        yield {
            "SQLite": (f"sqlite:///{folder}/store.db", partial(insert, sqlite, "?, ?")),
            "files": ((folder / "store").as_uri(), append),
            "Redis": (redis.url, lambda step: pusher.rpush(step.session, encode(step))),
            "PostgreSQL": (postgres.url, partial(insert, database, "%s, %s")),
            "memcached": (memcached.url, lambda step: cache.set(step.id, encode(step))),
        }


def throughput(name: str, url: str, plain: Plain, sessions: int) -> list[str]:
    steps, writer = timeline(STEPS, sessions), new_writer(url, max_steps=1_000_000)
    ours = partial(write, writer, list(map(Finished, steps)))
    took = compare({"ours": ours, "plain": partial(write_plainly, plain, steps[:PLAIN_STEPS])}, rounds=ROUNDS)
    with whatran.Sessions(url) as stored:
        assert sum(found.request_count for found in stored.list(limit=None)) == ROUNDS * STEPS
        stored.clear(everything=True)
    fast, slow = STEPS / took["ours"], PLAIN_STEPS / took["plain"]
    return [name, f"{sessions:,}", f"{fast:,.0f}", f"{slow:,.0f}", f"{fast / slow:.1f}x"]


def processor_time(url: str, sessions: int, batch: int) -> list[str]:
    """A session for each step, as `sample` gives, is the dearest case: each also pushes an old session out."""
    count = STEPS if sessions else STEPS // 10
    writer, steps = new_writer(url), list(map(Finished, timeline(count, sessions or count)))
    write(writer, steps)
    took = compare({"ours": partial(write, writer, steps, batch)}, rounds=5, clock=time.process_time)
    return [str(sessions or "one for each step"), f"{batch:,}", f"{took['ours'] / count * 1e6:.1f}"]


def reading(name: str, url: str) -> list[str]:
    writer, took = new_writer(url, max_sessions=10_000), []
    with whatran.Sessions(url, "bench") as stored:
        for prefix, count in (("first", 1000), ("more", 9000)):
            write(writer, list(map(Finished, timeline(3 * count, count, prefix))))
            asks = {"list": partial(stored.list, limit=20), "read": partial(stored.load, "first-500")}
            took.append(compare(asks, rounds=101))
        stored.clear(everything=True)
    return [name, *(f"{size[ask] * 1000:.2f}" for ask in ("list", "read") for size in took)]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, stores(Path(folder)) as found:
        table(
            "Timeline steps a second, stored and none trimmed",
            ["Store", "Sessions", "Through the writer", "The plain way", "Ratio"],
            (throughput(name, *store, sessions) for name, store in found.items() for sessions in (1, 50, 500)),
        )
        table(
            "The writer's CPU with SQLite, with retention at its default limits",
            ["Sessions", "Steps in a batch", "Microseconds a step"],
            (
                processor_time(f"sqlite:///{folder}/cap.db", *load)
                for load in ((1, 5000), (1, 500), (20, 2000), (0, 500))
            ),
        )
        table(
            "Milliseconds to read, by the number of sessions in the store",
            ["Store", "List 20 of 1,000", "of 10,000", "Read one of 1,000", "of 10,000"],
            (reading(name, url) for name, (url, _) in found.items()),
        )


if __name__ == "__main__":
    main()
