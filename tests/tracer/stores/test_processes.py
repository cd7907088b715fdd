"""Several processes on one store: writing together, forking, exiting and being killed."""

import os
import subprocess
import sys
import textwrap

import pytest

from tests.driving import eventually
from tests.storing import CHILD_ENVIRONMENT, SHARED, only, paths, record, step
from tracer.records import Losses

# Not tests.storing, whose imports take longer than the work.
PRELUDE = """
import itertools, os, sys, time, whatran
from tracer.settings import Settings
from tracer.writer import Writer

url, name = sys.argv[1:]
writer = Writer(whatran.open_store(url), Settings.load(max_steps=1_000_000), {}.get)

class Pending:
    def __init__(self, path, session="s", **fields):
        self.session, self.began = session, time.perf_counter()
        self.step = whatran.Step(path, session, "demo", time.time(), "GET", path, "header", "requests", **fields)
    def to_step(self):
        return self.step
"""
forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")


def start(url, program, name=""):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(program), url, name]
    return subprocess.Popen(command, env=os.environ | CHILD_ENVIRONMENT)


@only(*SHARED)
def test_four_processes_write_25000_steps_each_and_exactly_those_come_back_in_order(url, sessions):
    program = """
        for n in range(25_000):
            writer.finish(Pending(f"/{name}/{n}", f"shared{n % 5}"))
            assert n % 1000 or whatran.flush(120)
        assert whatran.flush(120)
    """
    tail, tailed = sessions.tail(), []
    workers = [start(url, program, name) for name in "abcd"]
    eventually(lambda: tailed.extend(one.id for one in tail.poll()) or all(w.poll() is not None for w in workers), 240)
    assert [worker.returncode for worker in workers] == [0] * 4
    for shared in range(5):
        session = sessions.load(f"shared{shared}")
        assert (len(session.steps), session.losses) == (20_000, Losses())
        assert sessions.find(session.id).request_count == 20_000
        for name in "abcd":
            expected = [f"/{name}/{n}" for n in range(shared, 25_000, 5)]
            assert [path for path in paths(session) if path[1] == name] == expected
    tailed += [one.id for one in tail.poll()]
    assert len(tailed) == len(set(tailed)) == 100_000


@only(*SHARED)
def test_killing_a_writer_in_the_middle_of_a_batch_damages_no_other_step(url, sessions):
    record(url, step(path="/before"))
    program = """
        from tracer.sessions.drafts import Draft
        for n in range(4):
            writer.finish(Pending(f"/whole/{n}"))
        assert whatran.flush(60)

        def dying(function, calls):
            count = itertools.count(1)
            def call(*arguments, **options):
                result = function(*arguments, **options)
                if next(count) == calls:
                    os.kill(os.getpid(), 9)
                return result
            return call

        store = writer.store
        method, calls = next(p for p in [("_put", 4), ("_run_for", 6), ("_heads", 1)] if hasattr(store, p[0]))
        setattr(store, method, dying(getattr(store, method), calls))
        for session in ("new", "s", "newer"):
            writer.finish(Pending("/killed", session))
        whatran.flush(60)
    """
    assert start(url, program).wait(120) == (9 if sys.platform == "win32" else -9)
    record(url, step(path="/after"))
    session = sessions.load("s")
    assert (paths(session), session.losses) == (["/before", *(f"/whole/{n}" for n in range(4)), "/after"], Losses())
    assert [one.path for one in sessions.tail("s", cursor="").poll()] == paths(session)
    sessions.clear(everything=True)
    assert list(sessions.store.scan()) == []


@forks
@only(*SHARED)
def test_a_forked_child_stores_its_own_steps_and_not_its_parents(url, sessions):
    program = """
        writer.finish(Pending("/connected"))
        assert whatran.flush(60)
        writer.finish(Pending("/queued"))
        if not (child := os.fork()):
            writer.finish(Pending("/child"))
            sys.exit()
        assert os.waitpid(child, 0)[1] == 0
        writer.finish(Pending("/parent"))
    """
    assert start(url, program).wait(120) == 0
    assert paths(sessions.load()) == ["/connected", "/queued", "/child", "/parent"]
    assert sessions.find().request_count == 4


@forks
@only("sqlite")
def test_finished_and_open_steps_are_stored_at_exit_even_by_a_multiprocessing_child(url, sessions):
    program = """
        import multiprocessing
        child = multiprocessing.get_context("fork").Process(target=lambda: writer.finish(Pending("/child")))
        child.start()
        child.join()
        writer.finish(Pending("/finished"))
        writer.begin(Pending("/open", state="unfinished"))
    """
    assert start(url, program).wait(120) == 0
    assert paths(sessions.load()) == ["/child", "/finished", "/open"]
