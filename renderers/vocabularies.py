"""Makes tiktoken's encodings from a cache of their parsed vocabularies, since parsing is half of the time to load."""

from contextlib import suppress
from pathlib import Path
from typing import Any
from zlib import crc32

import tiktoken
from msgspec import msgpack
from tiktoken_ext import openai_public  # type: ignore[import-untyped]

CHECKSUM_BYTES = 4


def load(name: str, folder: Path) -> tiktoken.Encoding:
    """The same as `tiktoken.get_encoding(name)`. Only tiktoken's own encodings are kept, as a plugin's may change."""
    if name not in openai_public.ENCODING_CONSTRUCTORS:
        return tiktoken.get_encoding(name)
    file = folder / f"{name}.msgpack"
    with suppress(OSError):
        kept = file.read_bytes()
        if kept[:CHECKSUM_BYTES] == _checksum(name, packed := kept[CHECKSUM_BYTES:]):
            return tiktoken.Encoding(**msgpack.decode(packed))
    definition: dict[str, Any] = openai_public.ENCODING_CONSTRUCTORS[name]()
    # No lock is needed: a file that is half written fails its checksum, like one that is damaged.
    with suppress(OSError):
        packed = msgpack.encode(definition)
        folder.mkdir(parents=True, exist_ok=True)
        file.write_bytes(_checksum(name, packed) + packed)
    return tiktoken.Encoding(**definition)


def _checksum(name: str, packed: bytes) -> bytes:
    """It covers the module that gives each encoding's pattern and the hash of its vocabulary, so upgrades count."""
    origin = name.encode() + Path(openai_public.__file__).read_bytes()
    return crc32(packed, crc32(origin)).to_bytes(CHECKSUM_BYTES)
