"""Throughput and p99 latency of real uvicorn under wrk, on loopback, with each recorder."""

import argparse
import importlib
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from benchmarks.recorders import RECORDERS, available
from benchmarks.timing import table
from tests.driving import under_uvicorn

ROOT = Path(__file__).parent.parent
CONNECTIONS = {"trivial": 8, "realistic": 1}
"""The realistic app has one SQLite connection, which two threads can't use at once."""
MILLISECONDS = {"us": 0.001, "ms": 1, "s": 1000}
SCRIPT = """
wrk.method = "{method}"
wrk.body = [[{body}]]
wrk.headers["Content-Type"] = "application/json"
wrk.headers["Authorization"] = "Bearer 0123456789abcdef"
"""


def recorded_app():
    """What uvicorn serves: the app and the recorder that the environment names."""
    module = importlib.import_module(f"benchmarks.apps.{os.environ['BENCHMARK_APP']}")
    recorder = RECORDERS[os.environ["BENCHMARK_RECORDER"]]
    app, settle = recorder(module.build(), os.path.dirname(module.__file__), os.environ["BENCHMARK_SCRATCH"])

    def keep_memory_flat():
        while True:
            time.sleep(1)
            settle(checks=False)

    threading.Thread(target=keep_memory_flat, daemon=True).start()
    return app


def under_load(app_name, recorder, seconds):
    """Requests a second, and the 99th percentile in milliseconds."""
    method, path, _, body = importlib.import_module(f"benchmarks.apps.{app_name}").request(1)
    with tempfile.TemporaryDirectory() as scratch:
        script = Path(scratch, "request.lua")
        script.write_text(SCRIPT.format(method=method, body=body.decode() + " " * bool(body)))
        env = {"BENCHMARK_APP": app_name, "BENCHMARK_RECORDER": recorder, "BENCHMARK_SCRATCH": scratch}
        options = ("--factory", "--no-access-log", "--log-level", "warning")
        with under_uvicorn(f"{__spec__.name}:recorded_app", *options, cwd=ROOT, env=env) as client:
            for duration in (1, seconds):  # the first warms up
                command = ["wrk", "-t1", f"-c{CONNECTIONS[app_name]}", f"-d{duration}s", "--latency", "-s", script]
                report = subprocess.check_output([*command, f"{client.base_url}{path}"], text=True)
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    p99, unit = re.search(r"99%\s+([\d.]+)(\w+)", report).groups()
    return float(re.search(r"Requests/sec:\s+([\d.]+)", report)[1]), float(p99) * MILLISECONDS[unit]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if not shutil.which("wrk"):
        print("\nSkipped the load benchmark, which needs wrk.")
        return
    for app_name in CONNECTIONS:
        # Kolo records one request at a time, and would pass over the others.
        runs = {recorder: [] for recorder in ("bare", *available(app_name)) if recorder not in ("Kolo", "Idle hooks")}
        for _ in range(options.rounds):
            for recorder, results in runs.items():
                results.append(under_load(app_name, recorder, options.seconds))
        medians = {
            name: [statistics.median(column) for column in zip(*results, strict=True)] for name, results in runs.items()
        }
        table(
            f"uvicorn under wrk, the {app_name} app, connections: {CONNECTIONS[app_name]}",
            ["Recorder", "Requests a second", "Share of bare", "p99 ms"],
            (
                [name, f"{rate:,.0f}", f"{rate / medians['bare'][0]:.2f}", f"{p99:.1f}"]
                for name, (rate, p99) in medians.items()
            ),
        )


if __name__ == "__main__":
    main()
