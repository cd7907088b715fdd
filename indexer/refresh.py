"""Brings the index up to date. When nothing has changed, this loads none of the code that reads and links."""

import os
import sqlite3
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias
from zlib import crc32

from msgspec import msgpack

from indexer import database as storage
from indexer.discovery import Source, Walk
from indexer.ignoring import Verdicts
from indexer.records import Report, Skipped

Progress: TypeAlias = Callable[[int, int], None]
"""Called with how many pieces of work are done, and how many there are."""

COARSEST_CLOCK_NS = 2_000_000_000


class Found(NamedTuple):
    source: Source
    size: int
    stamp: str


class Changes(NamedTuple):
    to_read: list[Found]
    removed: list[int]
    """Files that are gone."""
    restamped: list[tuple[str, int]]
    """Files that were touched, but not changed."""


def refresh(database: sqlite3.Connection, roots: Sequence[Path], progress: Progress) -> Report:
    state = storage.state(database)
    earlier = msgpack.decode(state["verdicts"], type=dict[bytes, bool]) if state and "verdicts" in state else {}
    verdicts = Verdicts(earlier)
    walk = Walk(roots, verdicts)
    now = time.time_ns()
    found = [Found(source, status.st_size, _stamp(status, now)) for source, status in walk.sources]
    changes = _compare(database, found) if state else Changes(found, [], [])
    if not state or any(changes) or verdicts.given != earlier:
        with database:
            database.execute("BEGIN IMMEDIATE")
            if not storage.state(database):
                storage.reset(database)
            changes = _compare(database, found)  # another run may have done the work while we waited
            database.execute("REPLACE INTO state VALUES ('verdicts', ?)", [msgpack.encode(verdicts.given)])
            database.executemany("UPDATE files SET stamp = ? WHERE id = ?", changes.restamped)
            if changes.to_read or changes.removed:
                from indexer.update import update

                update(database, changes, progress)
    problems = database.execute("SELECT location, problem FROM files WHERE problem != ''")
    skipped = sorted([*walk.skipped, *(Skipped(*row) for row in problems)], key=lambda skip: skip.path)
    totals = database.execute("SELECT count(*), total(units), total(edges) FROM files WHERE problem = ''").fetchone()
    return Report(totals[0], int(totals[1]), int(totals[2]), len(changes.to_read), len(changes.removed), skipped)


def _stamp(status: os.stat_result, now: int) -> str:
    """What shows that a file has changed; empty while the file system's clock is too coarse to show it."""
    if 0 <= now - status.st_mtime_ns < COARSEST_CLOCK_NS:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _compare(database: sqlite3.Connection, found: list[Found]) -> Changes:
    known = {row[0]: row[1:] for row in database.execute("SELECT path, id, naming, stamp, digest FROM files")}
    changes = Changes([], [], [])
    for item in found:
        file, naming, stamp, digest = known.pop(item.source.path, (0, b"", "", 0))
        if naming != msgpack.encode(item.source):
            changes.to_read.append(item)
        elif stamp != item.stamp or not stamp:
            if digest != _digest(item.source):
                changes.to_read.append(item)
            elif stamp != item.stamp:
                changes.restamped.append((item.stamp, file))
    changes.removed.extend(file for file, *_ in known.values())
    return changes


def _digest(source: Source) -> int:
    try:
        return crc32(Path(source.location).read_bytes())
    except OSError:
        return -1
