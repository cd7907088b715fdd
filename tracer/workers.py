"""Hooks for Celery and RQ workers. Each records a job's run as a step in the session of the step that sent it."""

import importlib
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import cache, wraps
from types import ModuleType
from typing import Any

from tracer.errors import WhatranError
from tracer.probes.jobs import ORIGIN, Origin, read_origin
from tracer.probes.probe import Probe
from tracer.probes.text import plain
from tracer.recorder import Recorder
from tracer.recording import Recording, current
from tracer.records import Event
from tracer.settings import Settings
from tracer.stores import open_store
from tracer.tracebacks import hide_wrapper
from tracer.writer import flush

_settings: dict[str, Settings] = {}
"""By library, from the latest call of its hook."""


def trace_celery(app: object = None, /, **settings: object) -> None:
    """Record the jobs that this process's Celery workers run. `settings` are those of SessionTracer.

    `app` only shows where the call belongs, beside the Celery app: the hook holds for every app in the process.
    """
    if isinstance(app, str):
        raise WhatranError("trace_celery takes the Celery app. Name a store by keyword: trace_celery(app, store=...).")
    signals = _library("celery.signals")
    _settings["celery"] = Settings.load(**settings)
    # The web app imports this call too, so nothing starts until a job arrives. A wrong URL shouldn't wait for that.
    open_store(_settings["celery"].store)
    _hook_celery(signals)


def trace_rq(**settings: object) -> None:
    """Record the jobs that this process's RQ workers run. `settings` are those of SessionTracer."""
    rq = _library("rq")
    _settings["rq"] = Settings.load(**settings)
    Recorder.shared(_settings["rq"])  # now, or the process that is forked for each job would have to build it again
    _hook_rq(rq)


def _library(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        package = name.partition(".")[0]
        raise WhatranError(f"trace_{package} needs {package}. Install it with `pip install {package}`.") from error


def _job_step(
    library: str, origin: Origin, name: str, job_id: str, function: object
) -> AbstractContextManager[Recording]:
    recorder = Recorder.shared(_settings[library])
    return recorder.work(name, session=origin.session, kind="job", handler=function, parent=origin.step, link=job_id)


@cache
def _hook_celery(signals: ModuleType) -> None:
    running: dict[int, tuple[AbstractContextManager[Recording], Recording]] = {}

    def starting(task: Any, task_id: str, **more: object) -> None:
        request = task.request
        # An eager job is part of the step that asked for it.
        if not request.is_eager and (origin := read_origin((request.headers or {}).get(ORIGIN))):
            work = _job_step("celery", origin, plain(task.name), plain(task_id), task.run)
            running[id(request)] = work, work.__enter__()

    def failed(sender: Any, exception: BaseException, **more: object) -> None:
        if run := running.get(id(sender.request)):
            run[1].fail(exception, escaped=True)

    def retrying(request: object, reason: BaseException, **more: object) -> None:
        if run := running.get(id(request)):
            run[1].fail(getattr(reason, "exc", None) or reason, escaped=False)
            run[1].add(Event("note", "Celery will retry this job"))

    def finished(task: Any, **more: object) -> None:
        if run := running.pop(id(task.request), None):
            run[0].__exit__(None, None, None)

    probe = Probe("celery worker")
    signals.task_prerun.connect(probe.guarded(starting), weak=False)
    signals.task_failure.connect(probe.guarded(failed), weak=False)
    signals.task_retry.connect(probe.guarded(retrying), weak=False)
    signals.task_postrun.connect(finished, weak=False)  # even if the probe is off by now
    # A process of the pool leaves through os._exit, which runs no exit handler.
    signals.worker_process_shutdown.connect(lambda **more: flush(), weak=False)


@cache
def _hook_rq(rq: ModuleType) -> None:
    worker_class = next(cls for cls in reversed(rq.Worker.__mro__) if "perform_job" in vars(cls))
    perform, perform_job = rq.job.Job.perform, worker_class.perform_job
    redis_error = importlib.import_module("redis").RedisError

    @wraps(perform)
    def perform_as_step(job: Any) -> Any:
        origin = None
        if current.get() is None:  # else a sync queue is running it, inside the step that sent it
            with suppress(redis_error):  # RQ will say so itself
                origin = read_origin(job.connection.hget(job.key, ORIGIN))
        try:
            if origin is None:
                return perform(job)
            name, function = plain(job.func_name), None
            with ExitStack() as stack:
                try:
                    function = job.func  # An import is no part of the step, unless it fails.
                finally:
                    stack.enter_context(_job_step("rq", origin, name, plain(job.id), function))
                return perform(job)
        except BaseException as error:
            hide_wrapper(error)
            raise

    @wraps(perform_job)
    def perform_job_and_flush(worker: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return perform_job(worker, *args, **kwargs)
        finally:
            if worker.is_horse:  # which is about to leave through os._exit
                flush()

    rq.job.Job.perform, worker_class.perform_job = perform_as_step, perform_job_and_flush
