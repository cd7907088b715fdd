"""Importing: a file goes to the importer that knows it, and its sessions are redacted and added to the store."""

import os
import stat
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from msgspec import Struct

from tracer.errors import WhatranError
from tracer.records import Session
from tracer.redaction import Rules
from tracer.settings import Settings
from tracer.stores import Store
from whatran.importers import registry
from whatran.importers.importer import Importer, Source
from whatran.importers.preparing import prepared
from whatran.importers.routes import Routes
from whatran.importers.watermarks import Watermark
from whatran.sessions import Sessions

__all__ = ["ImportReport", "Imported", "Importer", "Source", "follow_file", "import_file"]

START_BYTES = 4096

File: TypeAlias = str | PathLike[str]


class Imported(Struct, frozen=True):
    session_id: str
    project: str
    added: int
    """The steps that were new, or had grown."""


class ImportReport(Struct, frozen=True):
    sessions: list[Imported]
    notes: list[str]
    """What was left out, and why."""

    @property
    def added(self) -> int:
        return sum(session.added for session in self.sessions)


def import_file(
    file: File | None = None,
    store: str | Store | None = None,
    code: File | Iterable[File] | None = None,
    *,
    importer: str | None = None,
    hosts: str | Iterable[str] = (),
) -> ImportReport:
    """Add a file's sessions to the store. Importing it again adds only what is new.

    `importer` names the one to use, which may know where its file is. `hosts` picks the app's requests in a HAR file.
    """
    with closing(follow_file(file, store, code, importer=importer, hosts=hosts)) as reports:
        return next(reports)


def follow_file(
    file: File | None = None,
    store: str | Store | None = None,
    code: File | Iterable[File] | None = None,
    *,
    importer: str | None = None,
    hosts: str | Iterable[str] = (),
    interval: float = 1.0,
) -> Generator[ImportReport, None, None]:
    """Import a file as `import_file` does, and then again every `interval` seconds, with a report each time."""
    settings = Settings.load(store=store, code=code)
    rules = Rules(extra=settings.redact)
    path = Path(file) if file is not None else _default_path(importer)
    with Sessions(store) as sessions, Routes(settings) as routes:
        source = Source(path, _start(path), settings.project, (hosts,) if isinstance(hosts, str) else (*hosts,), routes)
        name, reader = (importer, registry.named(importer)) if importer else registry.recognising(source)
        watermark = Watermark(sessions, name, path)
        source.watermark = watermark.value

        def read() -> Iterator[Session]:
            with registry.blamed(name):
                for session in reader.read(source):
                    # An export was redacted and clipped when it was recorded, and must come back the same.
                    yield session if name == "export" else prepared(session, rules, routes)

        while True:
            imported = []
            for session in read():
                imported.append(Imported(session.id, session.project, sessions.add(session)))
                watermark.covers(session)
            watermark.move(source.watermark)
            notes, source.notes = source.notes, []
            yield ImportReport(imported, [rules.text(note) for note in notes])
            if not source.watermark:
                raise WhatranError(f"The importer {name} reads a file whole, so it can't follow one.")
            time.sleep(interval)


def _default_path(importer: str | None) -> Path:
    if importer:
        with registry.blamed(importer):
            if path := registry.named(importer).default_path():
                return path
    raise WhatranError("Name the file to import, such as: whatran import visit.har")


def _start(path: Path) -> bytes:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise WhatranError(f"{path} is a folder, pipe or device. Name a file.")
        with path.open("rb") as stream:
            return stream.read(START_BYTES)
    except OSError as error:
        raise WhatranError(f"Can't read {path}: {error.strerror}.") from None
