"""Full load on four uvicorn workers for ten minutes, while their Redis store is restarted and one of them is killed.

It checks that every response is right, that memory stays flat, and that for each worker that survives, the steps
stored, trimmed by retention and counted as dropped add up to the requests that it served. It needs wrk, redis-server
and ps, uses loopback only, and exits with 1 if a check fails.
"""

import argparse
import itertools
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route

import whatran
from benchmarks.timing import table
from tests.driving import eventually, free_port, under_uvicorn

WORKERS = 4
GROWTH_ALLOWED = 1.15
CHECKING_SCRIPT = """
local threads = {}
function setup(thread) table.insert(threads, thread) end
wrong, count = 0, 0
function request() count = count + 1; return wrk.format("GET", "/double/" .. count) end
function response(status, headers, body)
  local number, double = body:match("^(%d+) (%d+)$")
  if status ~= 200 or not number or number * 2 ~= double + 0 then wrong = wrong + 1 end
end
function done() print("wrong: " .. threads[1]:get("wrong")) end
"""


def counting_app():
    """Each worker has a session of its own, and leaves its count of requests in a file when it stops."""
    served, mine = itertools.count(), Path(os.environ["SOAK_FOLDER"], f"{os.getpid()}.worker")

    async def double(request):
        next(served)
        return PlainTextResponse(f"{request.path_params['number']} {request.path_params['number'] * 2}")

    @asynccontextmanager
    async def lifespan(app):
        mine.touch()
        yield
        mine.write_text(str(next(served)))

    app = Starlette(routes=[Route("/double/{number:int}", double)], lifespan=lifespan)
    return whatran.SessionTracer(app, code=__file__, session_id=lambda scope: f"worker-{mine.stem}.")


def megabytes(pid):
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", pid])) / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600)
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        folder, port = Path(scratch), free_port()
        store = f"redis://127.0.0.1:{port}"

        def start_redis():
            command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--dir", scratch, "--save", "3600 1"]
            server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
            stack.callback(server.terminate)
            return server

        redis, memory = start_redis(), []
        (folder / "check.lua").write_text(CHECKING_SCRIPT)
        options = ("--factory", "--workers", str(WORKERS), "--no-access-log", "--log-level", "warning")
        env = {"SOAK_FOLDER": scratch, "WHATRAN_STORE": store}
        with under_uvicorn(f"{__spec__.name}:counting_app", *options, cwd=Path(__file__).parents[1], env=env) as client:
            eventually(lambda: len(list(folder.glob("*.worker"))) == WORKERS)
            victim, *survivors = (file.stem for file in folder.glob("*.worker"))
            for tenth in range(10):
                if tenth == 2:
                    redis.terminate()
                elif tenth == 3:
                    start_redis()
                # A new wrk each time spreads its connections over the workers anew.
                command = ["wrk", "-t1", "-c64", f"-d{seconds // 10}s", "--timeout", "30s", "-s", folder / "check.lua"]
                with subprocess.Popen([*command, str(client.base_url)], stdout=subprocess.PIPE, text=True) as wrk:
                    if tenth == 5:
                        time.sleep(seconds / 20)
                        os.kill(int(victim), signal.SIGKILL)
                    report = wrk.communicate()[0]
                wrong = int(re.search(r"wrong: (\d+)", report)[1]) + (tenth != 5 and "Socket errors" in report)
                memory.append((max(map(megabytes, survivors)), re.search(r"Requests/sec:\s+(\d+)", report)[1], wrong))
        client.process.wait()
        rows = []
        with whatran.Sessions(store) as sessions:
            for file in sorted(folder.glob("*.worker")):
                if file.stem != victim and (served := int(file.read_text())):
                    found = sessions.find(f"worker-{file.stem}.")
                    counts = (found.request_count, found.losses.trimmed, found.losses.dropped)
                    rows.append((served, *counts, served - sum(counts)))
    notes = {2: "store down", 3: "store back", 5: "a worker killed"}
    header = ["Tenth", "Largest worker, MB", "Requests a second", "Wrong responses"]
    table("Soak", header, ([f"{n + 1} {notes.get(n, '')}", f"{mb:.0f}", *rest] for n, (mb, *rest) in enumerate(memory)))
    table("Each surviving worker", ["Served", "Stored", "Trimmed", "Dropped", "Unaccounted"], rows)
    is_flat = memory[-1][0] <= memory[3][0] * GROWTH_ALLOWED
    if not is_flat or any(row[-1] for row in (*rows, *memory)):
        sys.exit("The soak test failed.")


if __name__ == "__main__":
    main()
