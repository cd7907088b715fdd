"""Jobs sent to arq."""

from types import ModuleType
from typing import Any

from tracer.probes.calls import arguments_of
from tracer.probes.jobs import TRANSPORT
from tracer.probes.probe import Probe
from tracer.probes.seam import Passage
from tracer.probes.text import plain
from tracer.recording import Recording
from tracer.records import Event

OPTIONS = frozenset({"_job_id", "_queue_name", "_defer_until", "_defer_by", "_expires", "_job_try"})


def attach(probe: Probe, connections: ModuleType) -> None:
    probe.wrap(connections.ArqRedis, "enqueue_job", "job", _begin, _end, covers=TRANSPORT)


def _begin(recording: Recording, pool: Any, /, function: str, *args: object, **kwargs: object) -> Event:
    arguments = arguments_of(recording, None, args, {key: kwargs[key] for key in kwargs if key not in OPTIONS})
    return Event("job", plain(function), plain(kwargs.get("_queue_name") or pool.default_queue_name), arguments)


def _end(passage: Passage, job: Any) -> None:
    if job is None:
        passage.event.result = "not sent: a job with this id exists"
    else:
        passage.event.link = plain(job.job_id)
