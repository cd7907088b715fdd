"""Reads a file of either sort into the form in which the index stores it."""

import re
import sys
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from msgspec import msgpack
from msgspec.structs import astuple

from indexer.discovery import Source
from indexer.extraction import UNREADABLE, Extraction
from indexer.facts import Definition, Facts, Symbol
from indexer.symbols import field_handles, handle_of

TEMPLATE_TAG = re.compile(r"(?:\{%[-+]?\s*(?:extends|include|import|from)\s|<%(?:inherit|include|namespace)\s)([^%>]*)")
OUR_PAGE = b'<meta name="generator" content="whatran">'
QUOTED = re.compile(r"""["']([^"'\n]+)["']""")


class Reading(NamedTuple):
    """One file's contribution to the index."""

    digest: int
    units: list[tuple[object, ...]]
    """The rows of its definitions, less the file."""
    fields: list[str]
    """The handles of the fields that its classes have."""
    symbols: bytes
    facts: bytes
    problem: str


def read(source: Source) -> Reading:
    digest, problem = -1, ""
    definitions: list[Definition] = []
    symbols: dict[str, Symbol] = {}
    facts = Facts()
    try:
        digest = crc32(content := Path(source.location).read_bytes())
        if source.path.endswith(".html") and OUR_PAGE in content[:2000]:
            pass  # a saved report quotes the code, and is none of it
        elif source.is_template:
            definitions, facts = read_template(source.path, content.decode("utf-8-sig", "replace"))
        else:
            extraction = Extraction(source, decode_source(content))
            definitions, symbols, facts = extraction.definitions, extraction.symbols, extraction.facts
    except OSError as error:
        problem = error.strerror or "unreadable"
    except (*UNREADABLE, LookupError) as error:
        problem = _problem(error)
    units = [(*astuple(definition), handle_of(definition)) for definition in definitions]
    return Reading(digest, units, field_handles(symbols), msgpack.encode(symbols), msgpack.encode(facts), problem)


def read_template(path: str, text: str) -> tuple[list[Definition], Facts]:
    facts, line, position = Facts(), 1, 0
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    for tag in TEMPLATE_TAG.finditer(text):
        line += text.count("\n", position, tag.start())
        position = tag.start()
        facts.templates += [(path, name, line) for name in QUOTED.findall(tag[1])]
    return [Definition(path, "template", "template", path, 1, text.rstrip("\n").count("\n") + 1, "")], facts


def _problem(error: BaseException) -> str:
    if isinstance(error, RecursionError | MemoryError):
        return "nested too deeply"
    if isinstance(error, SyntaxError) and error.lineno:
        return f"line {error.lineno} is not valid in Python {sys.version_info[0]}.{sys.version_info[1]}: {error.msg}"
    return f"not readable as Python source: {error}"
