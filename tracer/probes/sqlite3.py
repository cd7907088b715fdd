"""Queries through the standard library's sqlite3."""

import ctypes
import gc
from functools import partial
from types import ModuleType
from typing import Any

from tracer.probes.ourselves import is_our_call
from tracer.probes.probe import Probe
from tracer.probes.seam import Passage
from tracer.probes.sql import DRIVER, FETCHES, count_fetched, count_rows, query
from tracer.recording import Recording
from tracer.records import Event


def attach(probe: Probe, sqlite3: ModuleType) -> None:
    for owner in (sqlite3.Connection, sqlite3.Cursor):
        for name in ("execute", "executemany"):
            probe.wrap(owner, name, "sql", _begin, _end, put=put_in_builtin)
        # Of a connection's three shortcuts, only this one goes on to call the cursor's method.
        probe.wrap(owner, "executescript", "sql", _begin, covers=DRIVER, put=put_in_builtin)
    for name, count in FETCHES.items():
        probe.after(sqlite3.Cursor, name, partial(count_fetched, count), put=put_in_builtin)


def put_in_builtin(owner: type, name: str, function: object) -> None:
    """Do what setattr does, to a class written in C, which refuses it.

    The usual way, a subclass handed to `connect`, would change the type of the app's connections, and would miss the
    ones that it opens on import, before any middleware is built.
    """
    forget_lookups = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyType_Modified", ctypes.pythonapi))
    (namespace,) = gc.get_referents(vars(owner))
    namespace[name] = function
    forget_lookups(owner)


def _begin(recording: Recording, _: object, statement: str, parameters: object = None, /) -> Event | None:
    return None if is_our_call(recording) else query(recording, "sqlite3", statement, parameters)


def _end(passage: Passage, cursor: Any) -> None:
    count_rows(passage.event, cursor)
