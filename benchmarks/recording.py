"""CPU that each recorder adds to a request, with its writer or exporter included.

Recorders patch libraries for the whole process, so each has a process of its own. They take short turns, and each
figure is the median over the turns of the difference from the bare app's neighbouring turn. One process can be
a tenth slower than its twin for all its life, so there are several rounds, each with new ones.
"""

import argparse
import asyncio
import importlib
import multiprocessing
import os
import platform
import statistics
import tempfile
import time
from contextlib import ExitStack

from benchmarks.recorders import RECORDERS, available
from benchmarks.timing import table

HEADERS = [
    (b"host", b"localhost:8000"),
    (b"user-agent", b"Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"),
    (b"accept", b"application/json, text/plain, */*"),
    (b"accept-language", b"en-GB,en;q=0.5"),
    (b"accept-encoding", b"gzip, deflate, br"),
    (b"content-type", b"application/json"),
    (b"origin", b"http://localhost:8000"),
    (b"connection", b"keep-alive"),
]
REQUESTS_PER_TURN = {"trivial": 2000, "realistic": 200}
PEER = {"trivial": "OpenTelemetry, Starlette's middleware", "realistic": "OpenTelemetry, FastAPI and SQLAlchemy"}


def scope_for(number, method, path, query):
    token = f"Bearer {number * 2654435761:032x}".encode()
    return {
        "type": "http",
        "asgi": {"version": "3.0", "spec_version": "2.3"},
        "http_version": "1.1",
        "scheme": "http",
        "method": method,
        "path": path,
        "raw_path": path.encode(),
        "root_path": "",
        "query_string": query,
        "headers": [*HEADERS, (b"authorization", token)],
        "client": ("127.0.0.1", 50000),
        "server": ("127.0.0.1", 8000),
    }


async def play(app, requests):
    async def receive():
        return {"type": "http.request", "body": body}

    async def send(message):
        assert message.get("status", 200) == 200, message

    for scope, body in requests:  # noqa: B007
        await app(scope, receive, send)


def serve(pipe, app_name, recorder):
    """Play a turn whenever asked, and answer with its CPU seconds per request."""
    module = importlib.import_module(f"benchmarks.apps.{app_name}")
    with tempfile.TemporaryDirectory() as folder, asyncio.Runner() as runner:
        app, settle = RECORDERS[recorder](module.build(), os.path.dirname(module.__file__), folder)
        count, first = REQUESTS_PER_TURN[app_name] // (20 if recorder == "Kolo" else 1), 0  # it is that much slower
        while pipe.recv():
            plans = {number: module.request(number) for number in range(first, first + count)}
            first += count
            requests = [(scope_for(number, *plan[:3]), plan[3]) for number, plan in plans.items()]
            began = time.process_time()
            runner.run(play(app, requests))
            settle()
            pipe.send((time.process_time() - began) / count)


def take_turns(app_name, recorders, turns):
    """Microseconds per request in each turn, by recorder, from one set of processes."""
    spawn, pipes = multiprocessing.get_context("spawn"), {}
    with ExitStack() as stack:
        for name in ("bare", *recorders):
            pipes[name], theirs = spawn.Pipe()
            process = spawn.Process(target=serve, args=(theirs, app_name, name))
            process.start()
            theirs.close()
            stack.callback(process.join)
            stack.callback(pipes[name].send, False)
        samples = {name: [] for name in pipes}
        for _ in range(turns + 2):
            for name, pipe in pipes.items():
                pipe.send(True)
                samples[name].append(pipe.recv() * 1e6)
    return {name: times[2:] for name, times in samples.items()}  # the first turns warm up


def measure(app_name, recorders, turns, rounds):
    """Microseconds per request: the bare app's, and what each recorder adds."""
    runs = [take_turns(app_name, recorders, turns) for _ in range(rounds)]
    samples = {name: [us for run in runs for us in run[name]] for name in runs[0]}
    bare = samples["bare"]
    added = {name: [ours - base for ours, base in zip(samples[name], bare, strict=True)] for name in recorders}
    return statistics.median(bare), {name: statistics.median(differences) for name, differences in added.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--app", choices=list(PEER), action="append")
    parser.add_argument("--only", default="", metavar="TEXT", help="the recorders whose name has this, and the peer")
    parser.add_argument("--turns", type=int, default=6)
    parser.add_argument("--rounds", type=int, default=4, help="how often to start new processes")
    options = parser.parse_args()
    for app_name in options.app or PEER:
        peer = PEER[app_name]
        recorders = [name for name in available(app_name) if options.only in name or name == peer]
        bare, added = measure(app_name, recorders, options.turns, options.rounds)
        table(
            f"Recording the {app_name} app ({bare:.0f} µs bare), Python {platform.python_version()}",
            ["Recorder", "Added µs", "Request takes", f"Share of {peer}"],
            ([name, f"{us:.1f}", f"{1 + us / bare:.2f}x", f"{us / added[peer]:.2f}"] for name, us in added.items()),
        )


if __name__ == "__main__":
    main()
