"""Reads the files that changed, then links them and every file that had asked about something that is now different."""

import gc
import sqlite3
from array import array
from collections.abc import Iterator
from contextlib import closing, contextmanager

from msgspec import msgpack

from indexer import database as storage
from indexer.crew import Crew
from indexer.linker import Linked, Linker
from indexer.reading import Reading, read
from indexer.refresh import Changes, Found, Progress
from indexer.symbols import SYMBOLS, Catalogue, packages_of, question

LINKING_IS_QUICKER_BY = 3
"""For a byte of facts, against reading a byte of source."""
LINK_TABLES = ("labels", "wires", "questions")


def update(database: sqlite3.Connection, changes: Changes, progress: Progress) -> None:
    files: dict[str, int] = dict(database.execute("SELECT path, id FROM files"))
    replaced = [files[item.source.path] for item in changes.to_read if item.source.path in files]
    has_bystanders = len(files) > len(replaced) + len(changes.removed)
    with _no_collection(), closing(Crew()) as crew:
        before = _answers(database, replaced + changes.removed) if has_bystanders else set()
        for table in ("units", "fields", "readings", "edges", *LINK_TABLES):
            database.executemany(f"DELETE FROM {table} WHERE file = ?", zip(replaced + changes.removed))
        database.executemany("DELETE FROM files WHERE id = ?", zip(replaced + changes.removed))
        fresh: list[int] = []
        readings = crew.map(read, [(item.source, item.size) for item in changes.to_read])
        for reading, item in zip(readings, changes.to_read, strict=True):
            fresh.append(_store(database, item, reading))
            progress(len(fresh), 2 * len(changes.to_read))
        storage.add_indexes(database, storage.UNIT_INDEXES)
        stale = _askers(database, before ^ _answers(database, fresh)) if has_bystanders else []
        for table in LINK_TABLES:
            database.executemany(f"DELETE FROM {table} WHERE file = ?", zip(stale))
        links = crew.map(Linker(_catalogue(database)), [_facts(database, file) for file in fresh + stale])
        for done, (file, linked) in enumerate(zip(fresh + stale, links, strict=True), 1):
            _store_links(database, file, linked, again=done > len(fresh))
            progress(len(fresh) + done, 2 * len(fresh) + len(stale))
        storage.add_indexes(database, storage.LINK_INDEXES)


@contextmanager
def _no_collection() -> Iterator[None]:
    """What is built here has no cycles, and the collector would walk all of it again and again as it grows."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _store(database: sqlite3.Connection, item: Found, reading: Reading) -> int:
    source = item.source
    row = source.path, source.module, source.location, msgpack.encode(source), item.stamp, reading.digest
    file = database.execute(
        "INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, 0)", (*row, reading.problem, len(reading.units))
    ).lastrowid
    assert file is not None
    database.execute("INSERT INTO readings VALUES (?, ?, ?)", (file, reading.symbols, reading.facts))
    database.executemany("INSERT INTO units VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", [(file, *u) for u in reading.units])
    database.executemany("INSERT INTO fields VALUES (?, ?)", [(file, field) for field in reading.fields])
    return file


def _answers(database: sqlite3.Connection, files: list[int]) -> set[tuple[str, object]]:
    """Each question that the modules as a whole, or these files, answer, with the answer."""
    modules = {module for (module,) in database.execute("SELECT module FROM files WHERE path GLOB '*.py'")}
    answers: set[tuple[str, object]] = {(f"{name}:", name in modules) for name in packages_of(modules)}
    for file in files:
        answers.update(database.execute("SELECT handle, id FROM units WHERE file = ? AND handle NOT NULL", [file]))
        answers.update(database.execute("SELECT handle, 1 FROM fields WHERE file = ?", [file]))
        for (blob,) in database.execute("SELECT symbols FROM readings WHERE file = ?", [file]):
            answers.update((key, msgpack.encode(symbol)) for key, symbol in SYMBOLS.decode(blob).items())
    return answers


def _askers(database: sqlite3.Connection, changed: set[tuple[str, object]]) -> list[int]:
    numbers = {question(text) for text, _ in changed}
    rows = database.execute("SELECT file, asked FROM questions") if numbers else ()
    return [file for file, asked in rows if not numbers.isdisjoint(array("I", asked))]


def _catalogue(database: sqlite3.Connection) -> Catalogue:
    modules = database.execute("SELECT module, symbols FROM files JOIN readings ON file = id WHERE path GLOB '*.py'")
    named: dict[str, list[str]] = {}
    for handle, unit in database.execute("SELECT handle, id FROM units WHERE handle NOT NULL"):
        named.setdefault(handle, []).append(unit)
    return Catalogue(dict(modules), named, {handle for (handle,) in database.execute("SELECT handle FROM fields")})


def _facts(database: sqlite3.Connection, file: int) -> tuple[bytes, int]:
    (facts,) = database.execute("SELECT facts FROM readings WHERE file = ?", [file]).fetchone()
    return facts, len(facts) // LINKING_IS_QUICKER_BY


def _store_links(database: sqlite3.Connection, file: int, linked: Linked, *, again: bool) -> None:
    edges = linked.edges
    if again:  # nine in ten edges stay as they were, and reading is cheaper than writing
        earlier = {row[2:]: row[0] for row in database.execute("SELECT rowid, * FROM edges WHERE file = ?", [file])}
        edges = [edge for edge in edges if earlier.pop(edge, None) is None]
        database.executemany("DELETE FROM edges WHERE rowid = ?", zip(earlier.values()))
    database.executemany("INSERT INTO edges VALUES (?, ?, ?, ?, ?, ?, ?)", [(file, *edge) for edge in edges])
    database.executemany("INSERT INTO labels VALUES (?, ?, ?, ?)", [(file, *label) for label in linked.labels])
    database.execute("INSERT INTO questions VALUES (?, ?)", (file, linked.asked))
    database.execute("UPDATE files SET edges = ? WHERE id = ?", (len(linked.edges), file))
    if linked.wires:
        database.execute("INSERT INTO wires VALUES (?, ?)", (file, linked.wires))
