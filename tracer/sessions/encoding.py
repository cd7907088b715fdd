"""Records as lines of JSON, and the keys that sessions are stored under."""

import hashlib
import json
import re

import msgspec

from tracer.records import Step
from tracer.stores.base import UNREADABLE

_SURROGATE = re.compile("[\ud800-\udfff]")
_encode = msgspec.json.Encoder().encode
_decode_step = msgspec.json.Decoder(Step).decode


def encode(record: object) -> bytes:
    try:
        return _encode(record)
    except UnicodeEncodeError:
        # A lone surrogate has no UTF-8, and JSON's escape for one is refused by decoders. So it is spelled out.
        text = json.dumps(msgspec.to_builtins(record), ensure_ascii=False)
        return _encode(json.loads(_SURROGATE.sub(lambda found: rf"\\u{ord(found[0]):04x}", text)))


def decode_page(page: bytes) -> list[Step | None]:
    """A page's steps, with None for each line that is torn or corrupt."""
    steps: list[Step | None] = []
    for line in filter(None, page.split(b"\n")):
        try:
            steps.append(_decode_step(line))
        except UNREADABLE:
            steps.append(None)
    return steps


def session_key(project: str, session: str) -> str:
    """Ids are any text, and keys must be safe as file names and in every server."""
    name = f"{len(project)}:{project}{session}"
    return hashlib.blake2b(name.encode("utf-8", "surrogatepass"), digest_size=16).hexdigest()
