"""Jobs sent to Celery, and those that it runs on the spot."""

from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

from tracer.probes.calls import arguments_of
from tracer.probes.jobs import ORIGIN, TRANSPORT, origin_of
from tracer.probes.probe import Probe
from tracer.probes.seam import Passage, enclosing
from tracer.probes.text import plain
from tracer.recording import Recording
from tracer.records import Event

Args = Sequence[object] | None
Kwargs = Mapping[str, object] | None


def attach(probe: Probe, base: ModuleType) -> None:
    probe.wrap(base.Celery, "send_task", "job", _begin, _end, covers=TRANSPORT)
    base.signals.before_task_publish.connect(probe.guarded(_publishing), weak=False)


def attach_eager(probe: Probe, task: ModuleType) -> None:
    probe.wrap(task.Task, "apply", "job", _begin_eager, _end_eager)


def _begin(
    recording: Recording,
    app: Any,
    name: str,
    args: Args = None,
    kwargs: Kwargs = None,
    *rest: object,
    **options: object,
) -> Event:
    # Asking `app.tasks` would finalise the app before its time.
    return _job(recording, name, app._tasks.get(name), args, kwargs)


def _begin_eager(
    recording: Recording, task: Any, args: Args = None, kwargs: Kwargs = None, *rest: object, **options: object
) -> Event:
    return _job(recording, task.name, task, args, kwargs, "eager")


def _job(recording: Recording, name: str, task: Any, args: Args, kwargs: Kwargs, queue: str = "") -> Event:
    return Event("job", plain(name), queue, arguments_of(recording, task and task.run, args or (), kwargs or {}))


def _publishing(headers: dict[str, object], routing_key: str | None = None, **more: object) -> None:
    if (passage := enclosing()) and passage.event.kind == "job":
        passage.event.label = plain(routing_key or "")
        headers[ORIGIN] = origin_of(passage.recording)


def _end(passage: Passage, result: Any) -> None:
    passage.event.link = plain(result.id)


def _end_eager(passage: Passage, result: Any) -> None:
    if result.failed():
        passage.event.failure = passage.recording.failure(result.result)
        passage.recording.keep(passage.event)
