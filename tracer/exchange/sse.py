"""Server-sent events, taken from a response as it passes, however it is split into chunks."""

import re
from collections.abc import Iterator

from tracer.exchange.bodies import TEXT_BYTES, message_value
from tracer.records import Event
from tracer.redaction.masks import held

BLANK_LINE = re.compile(rb"\r\n\r\n|\n\r?\n|\r\r")
LINE_END = re.compile(r"\r\n?|\n")
OVERLAP = 3
"""A blank line may begin this many bytes before the chunk that ends it."""


class EventStream:
    def __init__(self) -> None:
        self._open = b""
        self._missing = 0

    def feed(self, chunk: bytes) -> Iterator[Event]:
        """The events that this chunk completes."""
        data, start = self._open + chunk, 0
        for blank in BLANK_LINE.finditer(data, max(0, len(self._open) - OVERLAP)):
            end = min(blank.start(), start + TEXT_BYTES)
            if event := _event(data[start:end], self._missing + blank.start() - end):
                yield event
            start, self._missing = blank.end(), 0
        if (excess := len(data) - start - TEXT_BYTES - 1 - OVERLAP) > 0:
            # The dot keeps the two ends from making a blank line between them.
            self._open = data[start : start + TEXT_BYTES] + b"." + data[-OVERLAP:]
            self._missing += excess
        else:
            self._open = data[start:]


def _event(block: bytes, missing: int) -> Event | None:
    lines, fields = [], {}
    for line in LINE_END.split(block.decode(errors="replace")):
        name, _, value = line.partition(":")
        if name == "data":
            lines.append(value.removeprefix(" "))
        elif name in ("event", "id"):
            fields[name] = value.removeprefix(" ")
    if not lines and not fields:
        return None
    data = "\n".join(lines)
    return Event(
        "message", "sent", "sse", result=held(data, missing) if missing else message_value(data), fields=fields or None
    )
