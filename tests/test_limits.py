"""Far past each limit, with memory capped, a request leaves a small step that can be shown."""

import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

import whatran
from tests.driving import stored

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


@pytest.mark.parametrize("excess", ACCOUNTS)
def test_the_step_is_small_and_accounts_for_what_was_cut(project, excess, monkeypatch):
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")  # or glibc reserves 64 MB of address space for each thread
    script = shutil.copy(Path(__file__).with_name("excesses.py"), project)
    subprocess.run([sys.executable, script, excess], check=True, timeout=240)
    (step,) = stored("visit").steps
    assert len(msgspec.json.encode(step)) < 500_000
    assert ACCOUNTS[excess](step)
    assert whatran.assemble("visit", budget=2000).token_count <= 2000
