"""The export file: one session with its source texts, as one JSON object."""

import os
from pathlib import Path

import msgspec
from msgspec import Struct

from tracer.errors import WhatranError
from tracer.records import Session
from tracer.sessions.encoding import encode
from tracer.stores.base import UNREADABLE

VERSION = 1
MAX_BYTES = 1_000_000_000


class _Label(Struct):
    whatran_export: int


class _Export(_Label):
    session: Session


def export_bytes(session: Session) -> bytes:
    return encode(_Export(VERSION, session)) + b"\n"


def write_export(session: Session, file: Path) -> None:
    try:
        with open(file, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
            stream.write(export_bytes(session))
    except OSError as error:
        raise WhatranError(f"Can't write {file}: {error.strerror}.") from None


def is_export(start: bytes) -> bool:
    """Whether a file that starts with these bytes looks like an export."""
    return b'"whatran_export"' in start


def read_export(file: str | os.PathLike[str]) -> Session:
    try:
        if (size := os.stat(file).st_size) > MAX_BYTES:
            raise WhatranError(f"{file} has {size:,} bytes, and an export may have {MAX_BYTES:,}.")
        content = Path(file).read_bytes()
        if (version := msgspec.json.decode(content, type=_Label).whatran_export) > VERSION:
            raise WhatranError(f"{file} has format {version}, and this whatran knows only {VERSION}. Upgrade whatran.")
        return msgspec.json.decode(content, type=_Export).session
    except OSError as error:
        raise WhatranError(f"Can't read {file}: {error.strerror}.") from None
    except UNREADABLE as error:
        raise WhatranError(f"{file} is not a whole file from `whatran export`: {error}. Export it again.") from None
