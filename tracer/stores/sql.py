"""A store in four SQL tables, in the dialect that SQLite and PostgreSQL share."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from tracer.stores.base import FORMAT, Change, Editor, Store, Usage, next_position, positions

SCHEMA = (
    "CREATE TABLE whatran_store (format INTEGER NOT NULL, position BIGINT NOT NULL)",
    f"INSERT INTO whatran_store VALUES ({FORMAT}, 0)",
    "CREATE TABLE whatran_sessions"
    " (key TEXT PRIMARY KEY, recency DOUBLE PRECISION NOT NULL, size BIGINT NOT NULL, head {bytes} NOT NULL)",
    "CREATE INDEX whatran_sessions_by_recency ON whatran_sessions (recency, key, size)",
    "CREATE TABLE whatran_pages"
    " (position {integer} PRIMARY KEY, key TEXT NOT NULL, number BIGINT NOT NULL, page {bytes} NOT NULL)",
    "CREATE UNIQUE INDEX whatran_pages_by_session ON whatran_pages (key, number)",
    "CREATE TABLE whatran_sources (hash TEXT PRIMARY KEY, source {bytes} NOT NULL)",
)
PUT_HEADS = (
    "INSERT INTO whatran_sessions VALUES {} ON CONFLICT (key)"
    " DO UPDATE SET recency = excluded.recency, size = excluded.size, head = excluded.head"
)
PUT_PAGES = (
    "INSERT INTO whatran_pages VALUES {} ON CONFLICT (key, number)"
    " DO UPDATE SET position = excluded.position, page = excluded.page"
)
DROP_PAGES = (
    "DELETE FROM whatran_pages WHERE position IN (SELECT position FROM (VALUES {}) AS gone"
    " JOIN whatran_pages ON key = gone.column1 AND number = gone.column2)"
)
ROWS_AT_ONCE = 200


class SqlStore(Store):
    """Writers take turns, so positions are committed in order and a cursor never passes an unseen page."""

    @abstractmethod
    def _transaction(self) -> AbstractContextManager[object]:
        """Create the tables if need be, and shut out other writers."""

    @abstractmethod
    def _run(self, statement: str, parameters: Sequence[object] = ()) -> list[Any]:
        """The rows of a statement whose parameters are written `?`, or none if the store doesn't exist yet."""

    def _run_for(self, statement: str, rows: Sequence[Sequence[object]]) -> list[Any]:
        """Run a statement with many rows in place of `{}`. Row by row, each would have to win back the GIL."""
        found = []
        for start in range(0, len(rows), ROWS_AT_ONCE):
            some = rows[start : start + ROWS_AT_ONCE]
            marks = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
            found += self._run(statement.format(marks), [value for row in some for value in row])
        return found

    def _run_in(self, statement: str, values: Collection[str]) -> list[Any]:
        return self._run_for(statement + " IN ({})", [(value,) for value in values])

    def _position(self) -> int:
        for version, position in self._run("SELECT format, position FROM whatran_store"):
            self._check_format(version)
            return int(position)
        return 0

    def update(self, keys: Sequence[str], editor: Editor) -> None:
        with self._transaction():
            position = next_position(self._position())
            heads = dict(self._run_in("SELECT key, head FROM whatran_sessions WHERE key", keys))
            edits = [(key, edit) for key in keys if (edit := editor(key, heads.get(key)))]
            deleted = [key for key, edit in edits if edit.head is None]
            self._run_in("DELETE FROM whatran_sessions WHERE key", deleted)
            self._run_in("DELETE FROM whatran_pages WHERE key", deleted)
            self._run_for(DROP_PAGES, [(key, number) for key, edit in edits for number in edit.drop])
            self._run_for(PUT_HEADS, [(key, e.recency, e.size, e.head) for key, e in edits if e.head is not None])
            if pages := [(key, number, page) for key, edit in edits for number, page in edit.add.items()]:
                self._run_for(PUT_PAGES, [(at, *page) for at, page in enumerate(pages, position)])
                self._run("UPDATE whatran_store SET position = ?", [position + len(pages) - 1])

    def head(self, key: str) -> bytes | None:
        return next((head for (head,) in self._run("SELECT head FROM whatran_sessions WHERE key = ?", [key])), None)

    def pages(self, key: str) -> dict[int, bytes]:
        return dict(self._run("SELECT number, page FROM whatran_pages WHERE key = ?", [key]))

    def scan(self, *, oldest_first: bool = False) -> Iterator[tuple[str, bytes]]:
        beyond, order, recency = (">", "ASC", float("-inf")) if oldest_first else ("<", "DESC", float("inf"))
        statement = (
            f"SELECT recency, key, head FROM whatran_sessions WHERE (recency, key) {beyond} (?, ?)"
            f" ORDER BY recency {order}, key {order} LIMIT ?"
        )
        key, count = "", 32
        while rows := self._run(statement, [recency, key, count]):
            yield from (row[1:] for row in rows)
            (recency, key, _), count = rows[-1], ROWS_AT_ONCE

    def usage(self) -> Usage:
        for count, size in self._run("SELECT count(*), sum(size) FROM whatran_sessions WHERE size > 0"):
            return Usage(count, int(size or 0))
        return Usage(0, 0)

    def cursor(self) -> str:
        return str(self._position())

    def changes(self, cursor: str) -> Iterator[Change]:
        (position,) = positions(cursor)
        statement = "SELECT key, number, page, position FROM whatran_pages WHERE position > ? ORDER BY position LIMIT ?"
        while rows := self._run(statement, [position, ROWS_AT_ONCE]):
            for key, number, page, position in rows:
                yield Change(key, number, page, str(position))

    def sources(self, hashes: Collection[str]) -> dict[str, bytes]:
        return dict(self._run_in("SELECT hash, source FROM whatran_sources WHERE hash", hashes))

    def missing_sources(self, hashes: Collection[str]) -> set[str]:
        return set(hashes) - {found for (found,) in self._run_in("SELECT hash FROM whatran_sources WHERE hash", hashes)}

    def put_sources(self, texts: Mapping[str, bytes]) -> None:
        with self._transaction():
            self._run_for("INSERT INTO whatran_sources VALUES {} ON CONFLICT DO NOTHING", list(texts.items()))

    def drop_sources(self, hashes: Collection[str]) -> None:
        with self._transaction():
            self._run_in("DELETE FROM whatran_sources WHERE hash", hashes)

    def tidy(self) -> None:
        self._run("DELETE FROM whatran_sources WHERE NOT EXISTS (SELECT 1 FROM whatran_sessions)")
