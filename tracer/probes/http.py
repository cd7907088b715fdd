"""What the probes of HTTP clients share: a call's event, and its bodies as values."""

from collections.abc import Mapping

from tracer.exchange.bodies import HEAD, body_value
from tracer.probes.seam import Passage
from tracer.probes.text import plain
from tracer.recording import Recording
from tracer.records import Event, Value


def call(library: str, method: object, url: object, sent: Value) -> Event:
    return Event("http", f"{method} {url}", library, sent)


def body(content: object, headers: Mapping[str, object], *, is_decoded: bool = False) -> Value:
    """The value of a body that is already in memory. A stream is the app's to read, so it has none."""
    if isinstance(content, str):
        content = content.encode(errors="replace")
    if not isinstance(content, bytes):
        return None
    encoding = "" if is_decoded else headers.get("content-encoding", "")
    return body_value(content[:HEAD], len(content), str(headers.get("content-type", "")), plain(encoding))


def learn(recording: Recording, headers: Mapping[str, object]) -> None:
    """Headers are not recorded, but a key that went out in one must be masked wherever else it appears."""
    for name, value in headers.items():
        recording.secrets.learn(plain(name), value)


def answered(passage: Passage, status: int, redirected_to: object) -> None:
    passage.event.result = int(status)
    if redirected_to:
        passage.event.fields = {"redirected_to": plain(redirected_to)}


def received(event: Event, content: object, headers: Mapping[str, object]) -> None:
    if (value := body(content, headers, is_decoded=True)) is not None:
        event.fields = {**(event.fields or {}), "response": value}
