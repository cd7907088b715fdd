"""The headers, bodies and messages of one request, as they pass. Little is done until the writer thread asks."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import starmap

from msgspec import Struct
from starlette.types import Message, Scope

from tracer.exchange.bodies import HEAD, body_value, format_of, media_type, message_value
from tracer.exchange.multipart import Multipart
from tracer.exchange.sse import EventStream
from tracer.records import Event, Payload, quick_to_set

Headers = list[tuple[bytes, bytes]]

JOINTS = {"cookie": "; ", "set-cookie": "\n"}


@quick_to_set
class Side(Struct, gc=False):
    """What passes in one direction."""

    headers: Headers
    head: bytes = b""
    size: int = 0
    is_open: bool = False
    form: Multipart | None = None
    stream: EventStream | None = None

    def take(self, message: Message) -> None:
        self.is_open = message.get("more_body", False)
        if not (chunk := message.get("body")):
            return
        before, head = self.size, self.head
        self.size = size = before + len(chunk)
        if size <= HEAD:
            self.head = head + chunk
            return
        if before <= HEAD:
            self.head = head + chunk[: HEAD - before]
            # It won't all be held, so a form has to be read from here on.
            self.form = self._read_form(head)
        if self.form:
            self.form.feed(bytes(chunk))

    def events_in(self, message: Message) -> Iterable[Event]:
        """The server-sent events that a part of a response completes. Ask before it is taken."""
        if not self.size and self.format() == "events":
            self.stream = EventStream()
        return self.stream.feed(message.get("body", b"")) if self.stream else ()

    def format(self) -> str:
        headers = _decoded(self.headers)
        is_plain = headers.get("content-encoding", "identity") == "identity"
        return format_of(media_type(headers.get("content-type", ""))) if is_plain else "binary"

    def payload(self) -> Payload:
        """All that has passed so far, not yet redacted."""
        headers = _decoded(self.headers)
        if not self.size or self.stream:
            return Payload(headers)
        kind = headers.get("content-type", "")
        if "oundary" in kind and (form := self.form or self._read_form(self.head)) and (fields := form.value()):
            return Payload(headers, fields)
        encoding = headers.get("content-encoding", "")
        return Payload(headers, body_value(self.head, self.size, kind, encoding, is_open=self.is_open))

    def _read_form(self, start: bytes) -> Multipart | None:
        if self.format() != "multipart":
            return None
        form = Multipart(_decoded(self.headers)["content-type"].encode("latin-1"))
        form.feed(start)
        return form


def side_of(opening: Scope | Message) -> Side:
    """Outer layers change a list of headers in place. Any other iterable may be readable only once, by the server."""
    headers = opening.get("headers")
    return Side([*headers] if type(headers) is list or isinstance(headers, list | tuple) else [])


def websocket_event(direction: str, message: Message) -> Event:
    text = message.get("text")
    value = message_value(bytes(message.get("bytes") or b"") if text is None else text)
    return Event("message", direction, "websocket", result=value)


@lru_cache(maxsize=256)
def _header(name: bytes, value: bytes) -> tuple[str, str]:
    """Most headers repeat from request to request, and a string that is used again need not be hashed again."""
    return name.decode("latin-1").lower(), value.decode("latin-1")


def _decoded(headers: Headers) -> dict[str, str]:
    try:
        decoded = dict(starmap(_header, headers))
    except (AttributeError, TypeError, ValueError):
        return {}  # They are malformed, which is for the server to refuse.
    if len(decoded) < len(headers):
        repeated: dict[str, list[str]] = {}
        for name, value in starmap(_header, headers):
            repeated.setdefault(name, []).append(value)
        return {name: JOINTS.get(name, ", ").join(values) for name, values in repeated.items()}
    return decoded
