"""Background tasks of Starlette, FastAPI and Litestar, which run in the request's own step after its response."""

from types import ModuleType
from typing import Any

from tracer.probes.calls import arguments_of, name_of
from tracer.probes.probe import Probe
from tracer.recording import Recording
from tracer.records import Event


def attach_starlette(probe: Probe, background: ModuleType) -> None:
    probe.wrap(background.BackgroundTask, "__call__", "job", lambda recording, task: _job(recording, task, task.func))


def attach_litestar(probe: Probe, background: ModuleType) -> None:
    probe.wrap(background.BackgroundTask, "__call__", "job", _begin_litestar)


def _begin_litestar(recording: Recording, task: Any) -> Event:
    is_adapter = type(task.fn).__module__.startswith("litestar.")  # which makes a sync function awaitable
    return _job(recording, task, task.fn.func if is_adapter else task.fn)


def _job(recording: Recording, task: Any, function: object) -> Event:
    return Event("job", name_of(function), "background", arguments_of(recording, function, task.args, task.kwargs))
