"""Bodies as values: JSON and forms as data, other text as text, and anything else by its type and size."""

import codecs
import re
from functools import lru_cache
from typing import Literal
from urllib.parse import parse_qsl

import msgspec

from tracer.records import TEXT, TYPE, Value
from tracer.redaction.masks import KEPT, held
from tracer.values.readers import BINARY

HEAD = 64 * 1024
"""The bytes of a body that are held. A longer one is shown as the text of its start."""

TEXT_BYTES = 4 * KEPT
"""Enough for KEPT characters."""

Format = Literal["json", "form", "multipart", "events", "text", "binary"]
TEXTUAL = re.compile(r"^text/|xml|javascript|graphql|yaml|toml|csv|sql|json|^$")
CHARSET = re.compile(r"charset=\"?([\w-]{1,30})")

LAST_WORD = re.compile(r"""[^\s"<>&,{}]++""")

_decode_json = msgspec.json.Decoder().decode


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()[:100]


@lru_cache(maxsize=256)
def format_of(media: str) -> Format:
    if media == "application/json" or media.endswith("+json"):
        return "json"
    if media == "application/x-www-form-urlencoded":
        return "form"
    if media == "multipart/form-data":
        return "multipart"
    if media == "text/event-stream":
        return "events"
    return "text" if TEXTUAL.search(media) and "openxml" not in media else "binary"


def body_value(head: bytes, size: int, content_type: str, encoding: str = "", *, is_open: bool = False) -> Value:
    """A body of `size` bytes, of which `head` is the start. `encoding` is its Content-Encoding.

    It `is_open` if more was still to come.
    """
    if not size:
        return None
    media = content_type if content_type == "application/json" else media_type(content_type)
    form = format_of(media)
    if encoding and encoding != "identity":
        return named(size, media, encoding[:40])
    # Clients often send JSON under another type, or under none.
    if len(head) == size and form != "binary" and (form == "json" or head.startswith((b"{", b"["))):
        try:
            return _decode_json(head)
        except (ValueError, RecursionError):
            pass
    charset = _charset(content_type)
    if form in ("binary", "multipart") or (charset == "utf-8" and BINARY.search(head, 0, KEPT)):
        return named(size, media)
    if (
        form == "form"
        and len(head) == size
        and not is_open
        and b"=" in head
        and not head.startswith((b"{", b"[", b"<"))
    ):
        return _form(head.decode(charset, "replace"), charset)
    start = head[:TEXT_BYTES]
    text = start.decode(charset, "replace")
    if is_open and len(text) <= KEPT and size == len(start) and (torn := LAST_WORD.match(text[::-1])):
        # It may be the first half of a secret.
        return f"{text[: -torn.end()]}[+{torn.end()} chars]"
    return held(text, size - len(start))


def message_value(data: str | bytes) -> Value:
    """A WebSocket message, or the data of a server-sent event."""
    if isinstance(data, bytes):
        return body_value(data[:HEAD], len(data), "")
    if len(data) <= KEPT and data.startswith(("{", "[")):
        try:
            return _decode_json(data)
        except (ValueError, RecursionError):
            pass
    return held(data)


def named(size: int, *labels: str) -> Value:
    return {TYPE: "bytes", TEXT: ", ".join((f"{size} bytes", *filter(None, labels)))}


def add_field(fields: dict[str, Value], name: str, value: Value) -> None:
    """Add a field to a form, where a name that repeats has a list."""
    if name not in fields:
        fields[name] = value
    elif type(fields[name]) is list:
        fields[name].append(value)
    else:
        fields[name] = [fields[name], value]


def _form(text: str, charset: str) -> Value:
    fields: dict[str, Value] = {}
    for name, value in parse_qsl(text, keep_blank_values=True, encoding=charset):
        add_field(fields, name, value)
    return fields


def _charset(content_type: str) -> str:
    try:
        name = codecs.lookup(found[1]).name if (found := CHARSET.search(content_type)) else "utf-8"
        b"a".decode(name, "replace")
    except (LookupError, ValueError):
        return "utf-8"
    return name
