"""The default store, one SQLite file; and `memory://`, which is the same without the file."""

import functools
import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tracer.errors import SettingError
from tracer.project import STATE_FOLDER
from tracer.stores.base import TIMEOUT, StoreError, denied
from tracer.stores.folders import make_folder
from tracer.stores.sql import SCHEMA, SqlStore
from tracer.stores.urls import absolute

OTHERS_TABLES = "SELECT 1 FROM sqlite_master WHERE tbl_name NOT LIKE 'whatran%' LIMIT 1"

_stores: "weakref.WeakSet[SqliteStore]" = weakref.WeakSet()
_forking = threading.local()


class SqliteStore(SqlStore):
    def __init__(self, url: str) -> None:
        self._path: Path | None = None
        if not url.startswith("memory:") and url != "sqlite:///:memory:":
            if not url.startswith("sqlite:///") or url.endswith("/"):
                raise SettingError(f"{url} names no file. Write sqlite:///relative.db or sqlite:////absolute.db.")
            self._path = absolute(url.removeprefix("sqlite:///"))
        self.url = f"sqlite:///{self._path}" if self._path else url
        self._lock = threading.RLock()
        self._db: sqlite3.Connection | None = None
        self._file: tuple[int, int] | None = None
        self._has_tables = self._frozen = False
        _stores.add(self)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._connected(create=True) as db:
            assert db
            db.execute("BEGIN IMMEDIATE")
            with db:
                if not self._find_tables(db):
                    for statement in SCHEMA:
                        db.execute(statement.format(bytes="BLOB", integer="INTEGER"))
                yield

    def _run(self, statement: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._lock:
            if self._db and self._db.in_transaction:
                return self._db.execute(statement, parameters).fetchall()
            with self._connected(create=False) as db:
                return db.execute(statement, parameters).fetchall() if db and self._find_tables(db) else []

    @contextmanager
    def _connected(self, *, create: bool) -> Iterator[sqlite3.Connection | None]:
        with self._lock:
            try:
                # People delete the folder under a running app, and expect it to start afresh.
                if self._db and (self._frozen or self._file != self._identity()):
                    self.close()
                if not self._db and (create or self._identity()):
                    self._connect(create=create)
                yield self._db
            except (sqlite3.Error, OSError) as error:
                self.close()
                raise self._explained(error) from None

    def _connect(self, *, create: bool) -> None:
        target, path = ":memory:", self._path
        if path:
            if create:
                make_folder(path.parent)
                with suppress(FileExistsError):
                    path.touch(0o600, exist_ok=False)
            # A reader needs side files. Where it can't make them and no writer has, all the data is in the one file.
            writable = _may(path, os.W_OK) and _may(path.parent, os.W_OK)
            self._frozen = not (create or writable or Path(f"{path}-wal").exists())
            # Not `as_uri`, which makes a Windows share's server the URI's host, and SQLite refuses that.
            rooted = quote(os.fsencode("/" + path.as_posix().removeprefix("/")), safe="/:")
            target = f"file://{rooted}?{'immutable=1' if self._frozen else 'mode=rw'}"
        self._file, self._has_tables = self._identity(), False
        # `Connection`, since the probe that records the app's queries replaces `connect`.
        self._db = db = sqlite3.Connection(
            target, timeout=TIMEOUT, isolation_level=None, check_same_thread=False, uri=True
        )
        db.text_factory = functools.partial(str, encoding="utf-8", errors="replace")
        # The limit is above the 16 MB at which the log starts over, since growing it again costs more than reusing it.
        db.executescript("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 20000000")
        # Overwriting what retention deletes would double the writes. In a file of our own, `tidy` erases it instead.
        db.execute(f"PRAGMA secure_delete = {len(db.execute(OTHERS_TABLES).fetchall())}")
        if create and not db.execute("SELECT 1 FROM sqlite_master").fetchall():
            # Only for a new database: one that is also the app's keeps its own settings.
            db.executescript("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL")

    def _find_tables(self, db: sqlite3.Connection) -> bool:
        if not self._has_tables and db.execute("SELECT 1 FROM sqlite_master WHERE name = 'whatran_store'").fetchall():
            for (version,) in db.execute("SELECT format FROM whatran_store").fetchall():
                self._check_format(version)
            self._has_tables = True
        return self._has_tables

    def _identity(self) -> tuple[int, int] | None:
        try:
            found = self._path.stat() if self._path else None
        except FileNotFoundError:
            return None
        return found and (found.st_dev, found.st_ino)

    def _explained(self, error: Exception) -> StoreError:
        path, code = self._path, getattr(error, "sqlite_errorname", "")
        if path and (isinstance(error, PermissionError) or (os.path.exists(path) and not _may(path, os.R_OK))):
            return denied(path.parent if path.parent.name == STATE_FOLDER else path)
        damaged = code.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT"))
        advice = "Move it away, or name another file." if damaged else "Check the path, its permissions and free space."
        return StoreError(f"Can't use {self.url}: {error}. {advice}")

    def tidy(self) -> None:
        super().tidy()
        if not self._run(OTHERS_TABLES):  # VACUUM may renumber the rows of an app's own tables
            self._run("VACUUM")
        self._run("PRAGMA wal_checkpoint(TRUNCATE)")

    def __del__(self) -> None:
        if db := getattr(self, "_db", None):
            db.close()

    def close(self) -> None:
        with self._lock:
            if self._db and self._path:
                self._db.close()
                self._db = None


@functools.cache
def memory_store(url: str) -> SqliteStore:
    """One store for each URL, so that the app and a reader in the same process meet."""
    return SqliteStore(url)


def _may(path: Path, mode: int) -> bool:
    return os.access(path, mode, effective_ids=os.access in os.supports_effective_ids)


def _close_for_fork() -> None:
    """A child that inherits an open database believes that it holds the parent's file locks, and corrupts it."""
    _forking.stores = sorted(_stores, key=id)
    for store in _forking.stores:
        store._lock.acquire()
        store.close()


def _release_after_fork() -> None:
    for store in vars(_forking).pop("stores", ()):
        store._lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_for_fork, after_in_parent=_release_after_fork, after_in_child=_release_after_fork)
