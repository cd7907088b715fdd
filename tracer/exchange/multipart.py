"""The fields of a multipart form, and the names and sizes of its files, read as it passes. No file is held."""

import logging
from dataclasses import dataclass, field

from python_multipart.multipart import MultipartParser, parse_options_header

from tracer.exchange.bodies import TEXT_BYTES, add_field, body_value
from tracer.records import MORE, TYPE, Value

PARTS = 100
HEADER_BYTES = 1024

# The parser warns about a malformed form, which is the app's own parser's business.
SILENT = logging.Logger("whatran.multipart", logging.CRITICAL + 1)


@dataclass
class Part:
    headers: dict[bytes, bytes] = field(default_factory=dict)
    head: bytes = b""
    size: int = 0


class Multipart:
    def __init__(self, content_type: bytes) -> None:
        self._parts: list[Part] = []
        self._part = Part()
        self._count = 0
        self._header = [b"", b""]
        self._is_file = False
        self._parser: MultipartParser | None = None
        self._boundary = parse_options_header(content_type)[1].get(b"boundary", b"")

    def feed(self, chunk: bytes) -> None:
        if not self._boundary:
            return
        try:
            (self._parser or self._start()).write(chunk)
        except ValueError:
            self._boundary = b""

    def value(self) -> dict[str, Value]:
        """The parts that have passed so far."""
        fields: dict[str, Value] = {}
        for part in self._parts.copy():
            options = parse_options_header(part.headers.get(b"content-disposition"))[1]
            kind = part.headers.get(b"content-type", b"").decode("latin-1")
            if (filename := options.get(b"filename")) is None:
                value = body_value(part.head, part.size, kind, is_open=part is self._part)
            else:
                value = {TYPE: "file", "filename": filename.decode(errors="replace"), "type": kind, "size": part.size}
            add_field(fields, options.get(b"name", b"").decode(errors="replace"), "" if value is None else value)
        return fields | {MORE: self._count - PARTS} if self._count > PARTS else fields

    def _start(self) -> MultipartParser:
        self._parser = MultipartParser(
            self._boundary,
            {
                "on_header_field": lambda data, start, end: self._extend(0, data[start:end]),
                "on_header_value": lambda data, start, end: self._extend(1, data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_content,
                "on_part_data": self._content,
                "on_part_end": self._end_part,
            },
        )
        self._parser.logger = SILENT
        return self._parser

    def _extend(self, half: int, piece: bytes) -> None:
        self._header[half] = (self._header[half] + piece)[:HEADER_BYTES]

    def _end_header(self) -> None:
        name, value = self._header
        self._header = [b"", b""]
        if name.lower() in (b"content-disposition", b"content-type"):
            self._part.headers[name.lower()] = value

    def _begin_content(self) -> None:
        self._count += 1
        self._is_file = b"filename" in parse_options_header(self._part.headers.get(b"content-disposition"))[1]
        if self._count <= PARTS:
            self._parts.append(self._part)

    def _content(self, data: bytes, start: int, end: int) -> None:
        part = self._part
        if not self._is_file:
            part.head += data[start : min(end, start + TEXT_BYTES - len(part.head))]
        part.size += end - start

    def _end_part(self) -> None:
        self._part = Part()
