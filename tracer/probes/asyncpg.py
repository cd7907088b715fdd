"""Queries through asyncpg: plain, prepared, by cursor and by COPY."""

from types import ModuleType
from typing import Any

from tracer.probes import sql
from tracer.probes.probe import Probe
from tracer.probes.seam import Passage
from tracer.recording import Recording
from tracer.records import Event


def attach(probe: Probe, module: ModuleType) -> None:
    connection, prepared = module.Connection, module.prepared_stmt.PreparedStatement
    probe.wrap(connection, "execute", "sql", _begin, _end, covers=sql.DRIVER)
    for name in ("_execute", "_executemany"):
        probe.wrap(connection, name, "sql", _begin_packed, _end)
    for name in ("_copy_in", "_copy_out"):
        probe.wrap(connection, name, "sql", _begin_copy, _end)
    probe.wrap(connection, "copy_records_to_table", "sql", _begin_copy_records, _end)
    # What a pool sends to clean each connection that it takes back is none of the app's business.
    probe.wrap(connection, "reset", covers=sql.DRIVER)

    probe.wrap(prepared, "_PreparedStatement__bind_execute", "sql", _begin_prepared, _end)
    for name in {"executemany", "fetchmany"} & vars(prepared).keys():
        probe.wrap(prepared, name, "sql", _begin_prepared, _end, awaits=True)
    for name in ("_bind", "_bind_exec"):
        probe.wrap(module.cursor.BaseCursor, name, "sql", _begin_cursor)


def _begin(recording: Recording, _: object, query: str, *args: object, **options: object) -> Event:
    return sql.query(recording, "asyncpg", query, args)


def _begin_packed(recording: Recording, _: object, query: str, args: object, *rest: object, **options: object) -> Event:
    return sql.query(recording, "asyncpg", query, args)


def _begin_copy(recording: Recording, _: object, statement: str, *rest: object) -> Event:
    return sql.query(recording, "asyncpg", statement.strip())


def _begin_copy_records(recording: Recording, _: object, table_name: str, **options: object) -> Event:
    return sql.query(recording, "asyncpg", f"COPY {table_name} FROM STDIN")


def _begin_prepared(recording: Recording, statement: Any, args: object, *rest: object, **options: object) -> Event:
    return sql.query(recording, "asyncpg", statement._query, args)


def _begin_cursor(recording: Recording, cursor: Any, *rest: object) -> Event:
    return sql.query(recording, "asyncpg", cursor._query, cursor._args)


def _end(passage: Passage, result: object) -> None:
    if isinstance(result, list):
        passage.event.result = len(result)
    elif isinstance(result, str) and (count := result.rpartition(" ")[2]).isdigit():  # as in "UPDATE 3"
        passage.event.result = int(count)
