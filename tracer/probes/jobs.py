"""What the job probes share: the origin that travels with a job, so that a worker can record its run."""

import msgspec

from tracer.recording import Recording

ORIGIN = "whatran"
"""The name of the message header, or of the field in Redis, that holds a job's Origin."""
TRANSPORT = frozenset({"redis", "sql", "http"})
"""How a job gets to its broker. That traffic only repeats the job's arguments, in a form that can't be masked."""


class Origin(msgspec.Struct):
    """The step that sent a job."""

    session: str
    step: str


def origin_of(recording: Recording) -> str:
    return msgspec.json.encode(Origin(recording.session, recording.id)).decode()


def read_origin(text: object) -> Origin | None:
    """None for a job that no recorded step sent."""
    try:
        return msgspec.json.decode(text, type=Origin) if isinstance(text, str | bytes) else None
    except (msgspec.DecodeError, UnicodeError):
        return None
