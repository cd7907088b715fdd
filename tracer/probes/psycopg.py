"""Queries through psycopg 3, sync and async."""

from types import ModuleType
from typing import Any

from tracer.probes import sql
from tracer.probes.ourselves import is_our_call
from tracer.probes.probe import Probe
from tracer.probes.seam import Passage
from tracer.recording import Recording
from tracer.records import Event


def attach(probe: Probe, psycopg: ModuleType) -> None:
    for cursor in (psycopg.Cursor, psycopg.AsyncCursor):
        probe.wrap(cursor, "execute", "sql", _begin, _end)
        probe.wrap(cursor, "executemany", "sql", _begin_many, _end)
        # These two only set things up. The work comes later, piece by piece, so they have no count of rows.
        probe.wrap(cursor, "_stream_send_gen", "sql", _begin)
        probe.wrap(cursor, "_start_copy_gen", "sql", _begin)
    for cursor in (psycopg.ServerCursor, psycopg.AsyncServerCursor):
        probe.wrap(cursor, "execute", "sql", _begin)


def _begin(recording: Recording, cursor: object, query: Any, params: object = None, **options: object) -> Event | None:
    if is_our_call(recording):
        return None
    if isinstance(query, bytes):
        query = query.decode(errors="replace")
    elif hasattr(query, "as_string"):
        query = query.as_string(cursor)
    elif hasattr(query, "interpolations"):  # a template string
        query, params = "%s".join(query.strings), query.values
    return sql.query(recording, "psycopg", query, params)


def _begin_many(
    recording: Recording, cursor: object, query: object, params_seq: object, **options: object
) -> Event | None:
    return _begin(recording, cursor, query, params_seq)


def _end(passage: Passage, _: object) -> None:
    sql.count_rows(passage.event, passage.arguments[0])
