"""Requests that go far past a limit. `python excesses.py NAME` records one, with memory capped."""

import asyncio
import logging
import resource
import smtplib
import sqlite3
import sys
from contextlib import closing, suppress

import httpx
import redis

import whatran

ROOM = 400_000_000
"""How much address space recording may take, threads' stacks and the app's own data included."""
MEGABYTE = 1_000_000


def take(value):
    return value


def calls():
    for number in range(1_000_000):
        take(number)


def queries():
    with closing(sqlite3.connect(":memory:")) as database:
        for number in range(10_000):
            database.execute(f"SELECT ? AS column{number}", [number]).fetchall()


def caught_exceptions():
    for number in range(20_000):
        with suppress(KeyError):
            raise KeyError(number)


def long_logs():
    logging.getLogger().addHandler(logging.NullHandler())
    for number in range(120):
        logging.getLogger("shop").error(f"{number:x<{5 * MEGABYTE}}")


def secrets():
    for number in range(20_000):
        whatran.note("signed in", password=f"password{number}")


@whatran.tool
def tool_fields():
    for number in range(20_000):
        whatran.note(**{f"field{number}": number})


def values():
    deep, wide = [], []
    for _ in range(50_000):
        deep = [deep]
    for _ in range(100):
        wide = [wide] * 10
    take([deep, wide, 1 << MEGABYTE])
    take(["x" * 50 * MEGABYTE, dict.fromkeys(range(200_000))])


def stack(depth=20_000):
    sys.setrecursionlimit(30_000)
    if not depth:
        raise LookupError
    stack(depth - 1)


def causes():
    error = None
    for number in range(20_000):
        error, error.__cause__ = LookupError(number), error
    raise ExceptionGroup("many", [error] * 20_000)


def calls_out():
    """The servers' addresses are on the command line."""
    redis_url, http_port, mail_port = sys.argv[2:]
    with redis.Redis.from_url(redis_url) as client:
        client.rpush("numbers", *range(200_000))
        pipeline = client.pipeline()
        for number in range(20_000):
            pipeline.incr(f"counter{number}")
        pipeline.execute()
    httpx.post(f"http://127.0.0.1:{http_port}/", json=["word"] * 3 * MEGABYTE, timeout=60)
    with smtplib.SMTP("127.0.0.1", int(mail_port), "localhost") as server:
        server.sendmail("a@shop.test", "b@shop.test", "X-Padding: word\r\n" * 5000 + "Subject: late\r\n\r\n")


def transfer():
    """The request and the response are large, and the handler does nothing."""


def chunks(kind, count):
    """Each is a new object, so that holding on to it would show."""
    yield from ({"type": kind, "body": b"%*d" % (MEGABYTE, n), "more_body": True} for n in range(count))
    yield {"type": kind}


async def request(work):
    count = 200 if work is transfer else 0
    incoming = chunks("http.request", count)

    async def app(scope, receive, send):
        while (await receive()).get("more_body"):
            pass
        work()
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"text/plain")]})
        for chunk in chunks("http.response.body", count):
            await send(chunk)

    async def receive():
        return next(incoming)

    async def discard(message):
        pass

    headers = [(b"x-trace-session", b"visit"), (b"content-type", b"application/json")]
    scope = {"type": "http", "method": "POST", "path": "/", "query_string": b"", "headers": headers}
    with suppress(LookupError, ExceptionGroup):
        await whatran.SessionTracer(app)(scope | {"client": ("127.0.0.1", 1)}, receive, discard)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (ROOM, ROOM))
    asyncio.run(request(globals()[sys.argv[1]]))
    assert whatran.flush(120)
