import os
import subprocess
import sys

import pytest

import whatran
from tests.driving import eventually, running, stored, stored_ids
from tests.tracer.probes.inside import recorded, run_script

pytestmark = pytest.mark.usefixtures("project")
forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="this worker needs fork")

CELERY_TASKS = """
import os, celery, whatran

app = celery.Celery("tasks", broker=os.environ["BROKER"])
whatran.trace_celery(app)

@app.task
def receipt(order):
    whatran.note("sent", order=order)
    return order - 7

@app.task
def divide(by):
    return 1 / by

@app.task(bind=True)
def flaky(self):
    if not self.request.retries:
        raise self.retry(exc=OSError("busy"), countdown=0)
"""

RQ_TASKS = """
import whatran

def receipt(order):
    whatran.note("sent", order=order)

def divide(by):
    return 1 / by
"""

RQ_HOOK = """
import rq, whatran

whatran.trace_rq()

class Spawning(rq.SpawnWorker):
    pass
"""


@pytest.fixture(autouse=True)
def broker(redis_url, monkeypatch):
    monkeypatch.setenv("BROKER", redis_url)
    return redis_url


def runs_by_link():
    return {step.link: step for step in stored("visit").steps if step.kind == "job" and step.state == "finished"}


@pytest.mark.parametrize(
    "pool", [pytest.param(["prefork", "--max-tasks-per-child=1"], marks=forks), ["threads"]], ids=lambda pool: pool[0]
)
def test_a_celery_worker_adds_each_run_to_the_session_that_sent_it(project, pool):
    (project / "tasks.py").write_text(CELERY_TASKS)
    script = """
        from serving import serve
        from tasks import divide, flaky, receipt

        receipt.delay(0)
        serve(lambda: [(receipt.s(7) | divide.s()).delay(), flaky.delay()])
    """
    run_script(script)
    quietly = ("--without-gossip", "--without-mingle", "--without-heartbeat")
    worker = ("celery", "-A", "tasks", "worker", "--concurrency=2", *quietly, "--pool", *pool)
    with running(*worker, stop=subprocess.Popen.terminate):  # A kill would leave the pool's processes running.
        eventually(lambda: sum(step.state == "finished" for step in stored("visit").steps) == 5)

    request, *runs = stored("visit").steps
    divide, tried, retried, receipt = sorted(runs, key=lambda step: step.path)
    assert (receipt.kind, receipt.path, receipt.parent) == ("job", "tasks.receipt", request.id)
    assert (receipt.link, receipt.handler.qualname) == (request.events[0].link, "receipt")
    assert receipt.events[0].fields == {"order": 7}
    assert (divide.parent, divide.failure.type, divide.escaped) == (receipt.id, "ZeroDivisionError", True)
    assert (tried.failure.message, tried.escaped) == ("busy", False)
    assert (retried.parent, retried.failure) == (tried.id, None)
    assert stored_ids() == ["visit"]


@pytest.mark.parametrize(
    "worker", [pytest.param("rq.Worker", marks=forks), "rq.SimpleWorker", pytest.param("hook.Spawning", marks=forks)]
)
def test_an_rq_worker_adds_each_run_to_the_session_that_sent_it(project, broker, worker):
    (project / "tasks.py").write_text(RQ_TASKS)
    (project / "hook.py").write_text(RQ_HOOK)
    script = """
        import os, redis, rq
        from serving import serve

        def work():
            first = queue.enqueue("tasks.receipt", 7)
            queue.enqueue("tasks.divide", 0, depends_on=first)
            queue.enqueue("tasks.missing")

        queue = rq.Queue(connection=redis.Redis.from_url(os.environ["BROKER"]))
        queue.enqueue("tasks.receipt", 0)
        serve(work)
    """
    run_script(script)
    with running("rq.cli", "worker", "--burst", "-u", broker, "-c", "hook", "-w", worker):
        eventually(lambda: len(runs_by_link()) == 3)

    request, *runs = stored("visit").steps
    receipt, divide, missing = (runs_by_link()[job.link] for job in recorded("job"))
    assert {step.parent for step in runs} == {request.id}
    assert (receipt.path, receipt.handler.qualname) == ("tasks.receipt", "receipt")
    assert [event.fields for event in receipt.events] == [{"order": 7}]
    assert (divide.failure.type, divide.escaped) == ("ZeroDivisionError", True)
    assert "missing" in missing.failure.message
    assert stored_ids() == ["visit"]


@pytest.mark.parametrize("hook", ["trace_celery", "trace_rq"])
@pytest.mark.parametrize("wrong", [{"store": "nonsense://"}, {"detial": "full"}])
def test_a_wrong_setting_stops_the_worker_from_starting(hook, wrong):
    with pytest.raises(whatran.WhatranError, match=r"nonsense|Did you mean detail"):
        getattr(whatran, hook)(**wrong)


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rq", None)
    with pytest.raises(whatran.WhatranError, match="pip install rq"):
        whatran.trace_rq()
