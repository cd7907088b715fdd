"""The parameters of a query, masked by the names of their columns."""

from functools import lru_cache
from typing import Any

from msgspec import Struct

from tracer.records import MORE, Value
from tracer.redaction import Secrets
from tracer.redaction.columns import slots
from tracer.redaction.names import Names
from tracer.values.summaries import summarise, summarise_each, summarise_masked

ROWS = 3
PARAMETERS = 40
CACHED_LENGTH = 10_000


class Plan(Struct):
    masks: dict[int | str, str]
    """The placeholder for each secret parameter, by position and by name."""
    size: int
    is_named: bool


def sql_parameters(statement: str, parameters: object, secrets: Secrets) -> Value:
    """Summarise a sequence or a mapping of parameters, or a list of either as `executemany` takes."""
    if parameters is None:
        return None
    plan = (_cached_plan if len(statement) < CACHED_LENGTH else _plan)(statement, secrets.names)
    rows: Any = parameters
    if type(rows) is tuple and len(rows) == plan.size <= PARAMETERS and not plan.masks:
        return summarise_each(rows, secrets)
    if (type(rows) is list or type(rows) is tuple) and rows and _is_row(rows[0], plan) and _is_row(rows[-1], plan):
        shown = [_row(row, plan.masks, secrets) for row in rows[:ROWS]]
        return [*shown, {MORE: len(rows) - ROWS}] if len(rows) > ROWS else shown
    return _row(rows, plan.masks, secrets)


def _is_row(item: Any, plan: Plan) -> bool:
    """Whether it fills the whole statement, and is not one parameter that happens to be an array or JSON."""
    kind = type(item)
    if kind is list or kind is tuple:
        return len(item) == plan.size
    return plan.is_named and issubclass(kind, dict)


def _row(row: Any, masks: dict[int | str, str], secrets: Secrets) -> Value:
    kind = type(row)
    if kind is tuple or kind is list:
        if masks:
            shown = [
                summarise_masked(masks[index], value, secrets) if index in masks else summarise(value, secrets)
                for index, value in enumerate(row[:PARAMETERS])
            ]
        else:
            shown = summarise_each(row[:PARAMETERS], secrets)
        return [*shown, {MORE: len(row) - PARAMETERS}] if len(row) > PARAMETERS else shown
    if issubclass(kind, tuple | list):
        base: Any = tuple if issubclass(kind, tuple) else list
        return _row(list(base.__iter__(row)), masks, secrets)
    summary = summarise(row, secrets)
    if masks and issubclass(kind, dict):
        return {name: secrets.hide(masks[name], value) if name in masks else value for name, value in summary.items()}
    # Something whose items can't be told apart may hold the secret anywhere.
    return secrets.hide(next(iter(masks.values())), summary) if masks else summary


def _plan(statement: str, names: Names) -> Plan:
    masks: dict[int | str, str] = {}
    order: dict[int | str, int] = {}
    for column, key, _, _ in slots(statement):
        if key is not None:
            position = order.setdefault(key, len(order))
            if mask := names.mask(column):
                # SQLite lets a sequence fill named parameters, in the order in which they first appear.
                masks.update(dict.fromkeys((key, position) if isinstance(key, str) else (key,), mask))
    return Plan(masks, len(order), any(isinstance(key, str) for key in order))


_cached_plan = lru_cache(maxsize=1024)(_plan)
