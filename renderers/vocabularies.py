"""Makes tiktoken's encodings from a cache of their parsed vocabularies, since parsing is half of the time to load."""

from pathlib import Path
from typing import Any

import tiktoken
from msgspec import msgpack
from tiktoken_ext import openai_public  # type: ignore[import-untyped]

from renderers import cache


def load(name: str, folder: Path) -> tiktoken.Encoding:
    """The same as `tiktoken.get_encoding(name)`. Only tiktoken's own encodings are kept, as a plugin's may change."""
    if name not in openai_public.ENCODING_CONSTRUCTORS:
        return tiktoken.get_encoding(name)
    file = folder / f"{name}.msgpack"
    # That module gives each encoding's pattern and the hash of its vocabulary, so an upgrade counts.
    origin = name.encode() + Path(openai_public.__file__).read_bytes()
    if packed := cache.read(file, origin):
        return tiktoken.Encoding(**msgpack.decode(packed))
    definition: dict[str, Any] = openai_public.ENCODING_CONSTRUCTORS[name]()
    cache.write(file, origin, msgpack.encode(definition))
    return tiktoken.Encoding(**definition)
