"""Queries through aiosqlite, seen where the app awaits them and not on the thread that runs them."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

from tracer.probes.probe import Probe
from tracer.probes.seam import Passage
from tracer.probes.sql import FETCHES, count_fetched, count_rows, query
from tracer.probes.wrappers import Function
from tracer.recording import Recording, current
from tracer.records import Event

QUERIES = frozenset({"execute", "executemany", "executescript", "_execute_fetchall", "_execute_insert"})


def attach(probe: Probe, core: ModuleType) -> None:
    probe.wrap(core.Connection, "_execute", "sql", _begin, _end)
    for name, count in FETCHES.items():
        probe.after(core.Cursor, name, functools.partial(_fetched, count))
    # Before 0.22 the connection was itself the thread.
    owner, name = (core.Connection, "run") if hasattr(core.Connection, "run") else (core, "_connection_worker_thread")
    setattr(owner, name, _outside_steps(getattr(owner, name)))


def _outside_steps(serve: Function) -> Function:
    """Where threads inherit the context, a connection's would keep the step that opened it while serving all others."""

    @functools.wraps(serve)
    def serve_outside_steps(*args: Any) -> Any:
        current.set(None)
        return serve(*args)

    return serve_outside_steps


def _begin(recording: Recording, _: object, work: Function, /, *args: Any, **kwargs: Any) -> Event | None:
    return query(recording, "aiosqlite", *args) if getattr(work, "__name__", "") in QUERIES else None


def _end(passage: Passage, result: Any) -> None:
    match passage.arguments[1].__name__:
        case "_execute_fetchall":
            passage.event.result = len(result)
        case "_execute_insert":
            pass  # It gives the new row's id, and keeps the cursor to itself.
        case _:
            count_rows(passage.event, result)


def _fetched(count: Callable[[Any], int], recording: Recording, rows: object, args: tuple[Any, ...]) -> None:
    count_fetched(count, recording, rows, (args[0]._cursor,))
