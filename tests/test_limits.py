"""Far past each limit, with memory capped, a request leaves a small step that can be shown."""

import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import msgspec
import pytest

import whatran
from tests.driving import stored
from tests.mailing import mailbox  # noqa: F401

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")


def kept_and_cut(step, kind):
    return sum(event.kind == kind for event in step.events) + step.cuts[f"{kind} events"]


def calls_of(step, name):
    return next(ran.calls for ran in step.ran if ran.qualname == name)


ACCOUNTS = {
    "transfer": lambda step: step.request_bytes == step.response_bytes == 200_000_000,
    "calls": lambda step: [call.result for call in calls_of(step, "take")] == [0, 1],
    "queries": lambda step: kept_and_cut(step, "sql") == 10_000,
    "caught_exceptions": lambda step: len(step.events) + step.cuts["caught exceptions"] == 20_000,
    "long_logs": lambda step: step.events[-1].text.endswith("[+4998000 chars]"),
    "secrets": lambda step: kept_and_cut(step, "note") == 20_000,
    "tool_fields": lambda step: len(step.events[0].fields) + kept_and_cut(step, "note") == 20_000,
    "values": lambda step: len(calls_of(step, "take")) == 2,
    "stack": lambda step: len(step.failure.frames) + step.failure.frames_cut > 20_000,
    "causes": lambda step: "20000" in step.failure.message,
}


def small_step(project, *arguments):
    script = shutil.copy(Path(__file__).with_name("excesses.py"), project)
    arenas = {"MALLOC_ARENA_MAX": "1"}  # or glibc reserves 64 MB of address space for each thread
    subprocess.run([sys.executable, script, *map(str, arguments)], check=True, timeout=240, env=os.environ | arenas)
    (step,) = stored("visit").steps
    assert len(msgspec.json.encode(step)) < 500_000
    assert whatran.assemble("visit", budget=2000).token_count <= 2000
    return step


@pytest.mark.parametrize("excess", ACCOUNTS)
def test_the_step_is_small_and_accounts_for_what_was_cut(project, excess):
    assert ACCOUNTS[excess](small_step(project, excess))


class Echo(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)


def test_large_calls_out_are_cut_and_counted(project, redis_url, mailbox):  # noqa: F811
    with HTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        step = small_step(project, "calls_out", redis_url, server.server_port, mailbox.port)
    command, pipeline, call, mail = (event for event in step.events if event.kind != "log")
    assert (command.arguments[20:], command.result) == ([{"+": 199_981}], 200_000)
    assert pipeline.arguments[20:] == [{"+": 19_980}]
    assert call.arguments.endswith("[+20998001 chars]") and call.fields["response"] == call.arguments
    assert (mail.text, len(mailbox)) == ("", 1)
