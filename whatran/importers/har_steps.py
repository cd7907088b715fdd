"""One HAR entry as a step. Headers and bodies go through the tracer's own parsers, so they read as if recorded."""

import base64
from collections.abc import Iterator
from urllib.parse import SplitResult, unquote

from tracer.events import Events
from tracer.exchange.bodies import CHARSET, add_field, media_type, message_value, named
from tracer.exchange.sse import EventStream
from tracer.exchange.tap import Side
from tracer.records import TYPE, Event, Failure, Payload, Step, Value
from whatran.importers.har_file import Body, Entry, Half, Request, Response

BINARY_OPCODE = 2
FROM_CACHE = "The browser answered this from its cache, so the app did not see it."


def method_of(entry: Entry, url: SplitResult) -> str:
    is_socket = url.scheme in ("ws", "wss") or (entry.response and entry.response.status == 101)
    return "WS" if is_socket else entry.request.method.upper() or "GET"


def path_of(url: SplitResult) -> str:
    return unquote(_utf8(url.path)) or "/"


def host_of(url: SplitResult) -> str:
    return url.netloc.rpartition("@")[2].lower()


def step_of(entry: Entry, url: SplitResult, step_id: str, started: float) -> Step:
    request, response = entry.request, entry.response or Response()
    step = Step(step_id, "", "", started, method_of(entry, url), path_of(url), "import", "requests", query=url.query)
    step.kind = "websocket" if step.method == "WS" else "http"
    step.duration_ms = round(max(entry.time or 0.0, 0.0), 3)
    step.request, step.request_bytes, _ = _payload(request, request.post_data or Body(), "cookie")
    step.request.headers.setdefault("host", host_of(url))
    stream = b""
    if (response.status or 0) > 0:
        step.status = response.status
        step.response, step.response_bytes, stream = _payload(response, response.content or Body(), "set-cookie")
    error = response.error or response.playwright_error or ""
    if any(word in error.lower() for word in ("abort", "cancel")):
        step.state = "disconnected" if step.status is None else "finished"
    elif error or step.status is None:
        step.state = "unfinished" if step.status is None else "disconnected"
        step.failure = Failure("NetworkError", error) if error else None
    events = Events([])
    for tick, event in enumerate(_events(entry, started, stream), 1):
        event.tick = tick
        events.add(event)
    step.events, step.cuts = events.kept()
    return step


def _payload(half: Half, body: Body, cookie_header: str) -> tuple[Payload, int, bytes]:
    """Also gives the body's size, and the body itself if it is a stream of events."""
    headers = _headers(half, cookie_header)
    kind, content = headers.get("content-type") or body.mime_type or "", _content(body)
    declared = headers.get("content-length", "")[:15] if isinstance(half, Request) else ""
    size = len(content) or int(max(body.size or 0, half.body_size or 0, int(declared) if declared.isdecimal() else 0))
    if not content:
        fields: dict[str, Value] = {}
        for pair in body.params or ():
            upload = {TYPE: "file", "filename": pair.file_name, "type": pair.content_type or ""}
            add_field(fields, unquote(pair.name or ""), upload if pair.file_name else pair.text)
        return Payload(headers, fields or (named(size, media_type(kind)) if size else None)), size, b""
    # Whatever its headers say, a body in a HAR file is no longer compressed, and text is no longer in its charset.
    side = Side([(b"content-type", _utf8(kind if body.encoding == "base64" else CHARSET.sub("", kind)))])
    if side.format() == "events":
        return Payload(headers), size, content
    side.take({"body": content})
    return Payload(headers, side.payload().body), size, b""


def _headers(half: Half, cookie_header: str) -> dict[str, str]:
    pairs = [(pair.name.lower(), pair.text) for pair in half.headers or () if pair.name and pair.name[0] != ":"]
    if half.cookies and all(name != cookie_header for name, _ in pairs):
        pairs += [(cookie_header, f"{cookie.name}={cookie.text}") for cookie in half.cookies]
    return Side([(_latin1(name), _latin1(value)) for name, value in pairs]).payload().headers


def _content(body: Body) -> bytes:
    return _from_base64(body.text or "") if body.encoding == "base64" else _utf8(body.text or "")


def _events(entry: Entry, started: float, stream: bytes) -> Iterator[Event]:
    def since_start(time: float | None) -> float:
        return round(max((time or 0) - started, 0) * 1000, 3)

    if entry.chrome_cache or (entry.safari_source or "").endswith("Cache"):
        yield Event("note", FROM_CACHE)
    for message in entry.socket_messages or ():
        if message.type in ("send", "receive"):
            data = _from_base64(message.data or "") if message.opcode == BINARY_OPCODE else message.data or ""
            direction = "received" if message.type == "send" else "sent"  # the file has the browser's point of view
            yield Event("message", direction, "websocket", result=message_value(data), at_ms=since_start(message.time))
    if stream:
        yield from EventStream().feed(stream)
        return
    for sent in entry.server_events or ():
        fields = None if sent.event_name in (None, "", "message") else {"event": sent.event_name}
        result = message_value(sent.data or "")
        yield Event("message", "sent", "sse", result=result, fields=fields, at_ms=since_start(sent.time))


def _from_base64(text: str) -> bytes:
    """Sanitisers put words where a body was, and Firefox cuts a long one anywhere. Neither makes a file broken."""
    try:
        return base64.b64decode(text)
    except ValueError:
        return b""


def _utf8(text: str) -> bytes:
    return text.encode(errors="replace")


def _latin1(text: str) -> bytes:
    return text.encode("latin-1", "backslashreplace")
