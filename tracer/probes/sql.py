"""What the SQL probes share: a query's event, and its count of rows."""

import sys
from collections.abc import Callable
from functools import partial
from operator import is_not
from typing import Any
from weakref import ref

from tracer.recording import Recording
from tracer.records import Event
from tracer.redaction.masks import KEPT, held
from tracer.values import sql_parameters

DRIVER, ANY_LAYER = frozenset({"sql"}), frozenset({"sql", "orm"})
"""What a seam covers. A driver's seams are of kind "sql", and those of a layer above it of kind "orm"."""
FETCHES: dict[str, Callable[[Any], int]] = {"fetchone": partial(is_not, None), "fetchmany": len, "fetchall": len}
"""A cursor's methods that fetch, each with how to count the rows in its result."""

_unfetched: dict[ref[Any], Event] = {}
"""By cursor, until that is gone. A WeakKeyDictionary would cost more than a simple query does."""


def query(recording: Recording, layer: str, statement: str, parameters: object = None) -> Event:
    if type(statement) is not str:
        statement = str.__str__(statement)  # a subclass can't be stored, and anything else is no statement
    arguments = None if parameters is None else sql_parameters(statement, parameters, recording.secrets)
    return Event("sql", statement if len(statement) <= KEPT else held(statement), layer, arguments or None)


def count_rows(event: Event, cursor: Any) -> None:
    """Take the count from a DB-API cursor that has just run the event's query."""
    is_sqlite = isinstance(cursor, getattr(sys.modules.get("sqlite3"), "Cursor", ()))
    if is_sqlite and cursor.description:
        _unfetched[ref(cursor, _unfetched.pop)] = event  # SQLite finds each row only when it is asked for it
    elif type(count := cursor.rowcount) is int and count >= 0:
        event.result = count


def count_fetched(count: Callable[[Any], int], _: Recording, fetched: object, args: tuple[Any, ...]) -> None:
    """After one of the FETCHES of a SQLite cursor: add its rows to the count of the cursor's query."""
    if (event := _unfetched.get(ref(args[0]))) is not None:
        event.result = (event.result or 0) + count(fetched)
