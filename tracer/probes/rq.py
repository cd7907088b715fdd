"""Jobs sent to RQ."""

import sys
from types import ModuleType
from typing import Any

from tracer.probes.calls import arguments_of
from tracer.probes.jobs import ORIGIN, TRANSPORT, origin_of
from tracer.probes.probe import Probe
from tracer.probes.seam import Passage, enclosing
from tracer.probes.text import plain
from tracer.recording import Recording
from tracer.records import Event


def attach(probe: Probe, queue: ModuleType) -> None:
    for name in ("enqueue_job", "schedule_job"):
        probe.wrap(queue.Queue, name, "job", _begin, _end, covers=TRANSPORT)
    probe.wrap(queue.Queue, "enqueue_many", end=_sent_many, covers=TRANSPORT)
    probe.after(queue.Job, "to_dict", _saving)
    # A queue with is_async=False runs the job inside `enqueue_job`, and what the job does is no mere transport.
    probe.wrap(queue.Job, "perform", covers=())


def _function_of(job: Any) -> object:
    """The job's function, if its module is loaded. `job.func` would import it."""
    module, _, name = job.func_name.rpartition(".")
    return vars(sys.modules[module]).get(name) if sys.modules.get(module) else None


def _begin(recording: Recording, queue: Any, job: Any, *rest: object, **options: object) -> Event:
    arguments = arguments_of(recording, _function_of(job), job.args, job.kwargs)
    return Event("job", plain(job.func_name), plain(queue.name), arguments)


def _end(passage: Passage, job: Any) -> None:
    # Not sooner: asking for the id makes one up, which RQ would take for the app's choice.
    passage.event.link = plain(job.id)


def _sent_many(passage: Passage, jobs: list[Any]) -> None:
    for job in jobs:
        event = _begin(passage.recording, passage.arguments[0], job)
        event.link = plain(job.id)
        passage.recording.add(event)


def _saving(recording: Recording, saved: dict[str, object], args: tuple[Any, ...]) -> None:
    # A field of its own, which RQ passes over. The job's `meta` is the app's.
    if (sending := enclosing()) and sending.covers is TRANSPORT:
        saved[ORIGIN] = origin_of(recording)
