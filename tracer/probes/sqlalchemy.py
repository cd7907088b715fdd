"""Queries through SQLAlchemy, sync and async, on any driver.

The seam is where a dialect hands a statement to its driver. SQLAlchemy's own events would do too, but one listener
puts every connection on a slower path, inside a step or not.
"""

from functools import partial
from types import ModuleType
from typing import Any

from tracer.probes.probe import Probe
from tracer.probes.seam import Passage
from tracer.probes.sql import ANY_LAYER, count_rows, query
from tracer.recording import Recording
from tracer.records import Event


def attach(probe: Probe, default: ModuleType) -> None:
    for name, begin in (("do_execute", _begin), ("do_executemany", _begin), ("do_execute_no_params", _begin_bare)):
        wrap = partial(probe.wrap, name=name, kind="orm", begin=begin, end=_end, covers=ANY_LAYER)
        probe.wrap_overrides(default.DefaultDialect, name, wrap)
    # What SQLAlchemy asks a database about itself, and whether it is still there, is none of the app's doing.
    for name in ("initialize", "do_ping"):
        probe.wrap_overrides(default.DefaultDialect, name, partial(probe.wrap, name=name, covers=ANY_LAYER))


def _begin(
    recording: Recording, _: object, cursor: object, statement: str, parameters: object, context: object = None
) -> Event:
    return query(recording, "sqlalchemy", statement, parameters)


def _begin_bare(recording: Recording, _: object, cursor: object, statement: str, context: object = None) -> Event:
    return query(recording, "sqlalchemy", statement)


def _end(passage: Passage, _: Any) -> None:
    dialect, cursor = passage.arguments[:2]
    if dialect.is_async and dialect.name == "sqlite" and cursor.description and not cursor.server_side:
        passage.event.result = len(cursor._rows)  # the adapter has fetched them all already
    else:
        count_rows(passage.event, cursor)
