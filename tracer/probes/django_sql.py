"""Queries through Django's ORM and cursors, on any backend."""

from types import ModuleType
from typing import Any

from tracer.probes.probe import Probe
from tracer.probes.seam import Passage
from tracer.probes.sql import ANY_LAYER, DRIVER, count_rows, query
from tracer.recording import Recording
from tracer.records import Event


def attach(probe: Probe, utils: ModuleType) -> None:
    # These two come after the app's own execute wrappers, so they see what is really sent.
    for name in ("_execute", "_executemany"):
        probe.wrap(utils.CursorWrapper, name, "orm", _begin, _end, covers=ANY_LAYER)


def attach_connecting(probe: Probe, base: ModuleType) -> None:
    """Django sets up a connection for each request, straight through the driver."""
    probe.wrap(base.BaseDatabaseWrapper, "connect", covers=DRIVER)


def attach_quoting(probe: Probe, sqlite: ModuleType) -> None:
    """With DEBUG on, Django follows each query to SQLite with another, which quotes its parameters for the log."""
    probe.wrap(sqlite.DatabaseOperations, "last_executed_query", covers=DRIVER)


def _begin(recording: Recording, _: object, statement: object, parameters: object, /, *ignored: object) -> Event | None:
    # A statement that was composed for psycopg is left to the probe that can read it.
    return query(recording, "django", statement, parameters) if isinstance(statement, str) else None


def _end(passage: Passage, _: Any) -> None:
    count_rows(passage.event, passage.arguments[0].cursor)
