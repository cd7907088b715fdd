"""A store in PostgreSQL. Its tables are made on the first write, in the first schema of the search path."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from tracer.errors import SettingError
from tracer.stores.base import TIMEOUT
from tracer.stores.connections import Connection
from tracer.stores.sql import SCHEMA, SqlStore
from tracer.stores.urls import refuse_unescaped_password, shown, without_password

WRITERS_LOCK = int.from_bytes(b"whatran")
DEFAULTS = {
    "application_name": "whatran",
    "connect_timeout": int(TIMEOUT),
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
# Local to the transaction, so that they work through a pooler. The second frees the lock of a writer that is frozen.
BEGIN = f"""
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '20s';
    SET LOCAL lock_timeout = '30s';
    SELECT pg_advisory_xact_lock({WRITERS_LOCK})
"""


class PostgresStore(SqlStore):
    def __init__(self, url: str) -> None:
        refuse_unescaped_password(url)
        self.url = shown(url)
        try:
            self._options: dict[str, Any] = DEFAULTS | conninfo_to_dict(url)
        except (psycopg.Error, ValueError) as error:
            raise SettingError(f"{self.url} is no PostgreSQL URL: {without_password(error, url)}.") from None
        self._connection = Connection(url, self._connect, (psycopg.Error, UnicodeError))
        self._has_tables = False

    def _connect(self) -> psycopg.Connection[Any]:
        self._has_tables = False
        return psycopg.Connection.connect(autocommit=True, prepare_threshold=None, **self._options)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._connection.use() as db, db.transaction():
            db.execute(BEGIN)
            if not self._find_tables(db):
                for statement in SCHEMA:
                    db.execute(statement.format(bytes="BYTEA", integer="BIGINT"))
            yield

    def _run(self, statement: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._connection.use() as db:
            if not self._find_tables(db):
                return []
            numbered = statement.replace("?", "${}").format(*range(1, len(parameters) + 1))
            rows = psycopg.RawCursor(db).execute(numbered, parameters, binary=True)
            return rows.fetchall() if rows.description else []

    def _find_tables(self, db: psycopg.Connection[Any]) -> bool:
        # Not `to_regclass`, whose cache may not know yet what the writer before us has just made.
        find = "SELECT 1 FROM pg_tables WHERE tablename = 'whatran_store' AND schemaname = ANY (current_schemas(false))"
        if not self._has_tables and db.execute(find).fetchall():
            for (version,) in db.execute("SELECT format FROM whatran_store"):
                self._check_format(version)
            self._has_tables = True
        return self._has_tables

    def close(self) -> None:
        self._connection.close()
