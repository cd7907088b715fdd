"""The index's SQLite file. It is only a cache of the source, so whatever is wrong with it, it is made again."""

import os
import sqlite3
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from zlib import crc32

WAIT_SECONDS = 600
"""How long to wait for another run that is indexing the same code."""
UNUSED_SECONDS = 30 * 86400

# Without a type, SQLite would not use the index of a `file` column to join it to `files`.
TABLES = (
    "state (name TEXT PRIMARY KEY, value)",
    "files (id INTEGER PRIMARY KEY, path TEXT UNIQUE, module, location, naming, stamp, digest, problem, units, edges)",
    "readings (file INTEGER PRIMARY KEY, symbols, facts)",
    "questions (file INTEGER PRIMARY KEY, asked)",
    "wires (file INTEGER PRIMARY KEY, wires)",
    "units (file INTEGER, id TEXT, kind, type, qualname, first_line, last_line, parent, handle)",
    "fields (file INTEGER, handle)",
    "edges (file INTEGER, source TEXT, target TEXT, kind, line, guess, chance)",
    "labels (file INTEGER, kind, name TEXT, unit TEXT)",
)
UNIT_INDEXES = (
    "units (id)",
    "units (file)",
    "units (handle) WHERE handle IS NOT NULL",
    "fields (file)",
)
LINK_INDEXES = (
    "edges (source)",
    "edges (target)",
    "edges (file)",
    "edges (kind) WHERE kind IN ('job', 'mail')",
    "labels (file)",
)


def file_in(folder: Path, roots: Iterable[Path]) -> Path:
    """Each set of roots has its own file, and so has each Python, since they differ in the syntax that they accept."""
    identity = "\0".join([*sorted(map(str, roots)), str(sys.version_info[:2])])
    return folder / f"index-{crc32(os.fsencode(identity)):08x}.db"


def connect(file: Path | None) -> sqlite3.Connection:
    """Open a file, or with None an index in memory."""
    if file and not file.exists():
        _remove_unused(file.parent)
        file.touch(0o600)
    database = sqlite3.connect(file or ":memory:", timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False)
    with suppress(sqlite3.DatabaseError):  # damage is dealt with where it stops a question
        database.execute("PRAGMA synchronous = NORMAL")
        database.execute("PRAGMA cache_size = -64000")
    return database


def state(database: sqlite3.Connection) -> dict[str, bytes] | None:
    """What the index keeps about itself, or None if it is empty or was made by another version of this code."""
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'state'").fetchone():
        return None
    found = dict(database.execute("SELECT name, value FROM state"))
    return found if found.get("version") == _version() else None


def reset(database: sqlite3.Connection) -> None:
    for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        database.execute(f'DROP TABLE "{name.replace(chr(34), chr(34) * 2)}"')
    for table in TABLES:
        database.execute(f"CREATE TABLE {table}")
    database.execute("INSERT INTO state VALUES ('version', ?)", [_version()])


def add_indexes(database: sqlite3.Connection, indexes: Iterable[str]) -> None:
    """They come after the first rows, since building an index at once is faster than keeping it up to date."""
    for index in indexes:
        name = "_by_".join(index.partition(")")[0].split(" ("))
        database.execute(f"CREATE INDEX IF NOT EXISTS {name} ON {index}")


def _version() -> bytes:
    """The indexer's own files decide what an index holds, so nobody has to remember to raise a number."""
    here = os.path.dirname(__file__)
    entries = (entry for folder in (here, os.path.join(here, "frameworks")) for entry in os.scandir(folder))
    statuses = ((entry.name, entry.stat()) for entry in entries if entry.name.endswith(".py"))
    stamps = sorted((name, status.st_size, status.st_mtime_ns) for name, status in statuses)
    return b"%x" % crc32(repr(stamps).encode())


def _remove_unused(folder: Path) -> None:
    for file in folder.glob("index-*.db"):
        with suppress(OSError):
            if time.time() - max(file.stat().st_mtime, file.stat().st_atime) > UNUSED_SECONDS:
                file.unlink()
