"""The parameters of a query, masked by the names of their columns."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from tracer.records import MORE, Value
from tracer.redaction.columns import slots
from tracer.redaction.names import Names
from tracer.redaction.secrets import Secrets
from tracer.values.summaries import summarise

ROWS = 3
PARAMETERS = 40
CACHED_LENGTH = 10_000


def sql_parameters(statement: str, parameters: object, secrets: Secrets) -> Value:
    """Summarise a sequence or a mapping of parameters, or a list of either as `executemany` takes."""
    if parameters is None:
        return None
    find: Callable[[str, Names], dict[int | str, str]] = _cached_masks if len(statement) < CACHED_LENGTH else _masks
    masks = find(statement, secrets.names)
    rows: Any = parameters
    if type(rows) in (list, tuple) and rows and _is_many(rows):
        shown = [_row(row, masks, secrets) for row in rows[:ROWS]]
        return [*shown, {MORE: len(rows) - ROWS}] if len(rows) > ROWS else shown
    return _row(rows, masks, secrets)


def _is_many(rows: Any) -> bool:
    return all(issubclass(type(row), list | tuple | dict) for row in rows[:ROWS])


def _row(row: Any, masks: dict[int | str, str], secrets: Secrets) -> Value:
    kind = type(row)
    if issubclass(kind, dict):
        summary = summarise(row, secrets)
        for name, mask in masks.items():
            if name in summary:
                summary[name] = secrets.hide(mask, summary[name])
        return summary
    if not issubclass(kind, list | tuple):
        # Something whose items can't be told apart may hold the secret anywhere.
        summary = summarise(row, secrets)
        return secrets.hide(next(iter(masks.values())), summary) if masks else summary
    base: Any = tuple if issubclass(kind, tuple) else list
    shown = [
        secrets.hide(masks[index], value if type(value) is str else summarise(value, secrets))
        if index in masks
        else summarise(value, secrets)
        for index, value in enumerate(base.__getitem__(row, slice(PARAMETERS)))
    ]
    if (more := base.__len__(row) - PARAMETERS) > 0:
        shown.append({MORE: more})
    return shown


def _masks(statement: str, names: Names) -> dict[int | str, str]:
    """The placeholder for each secret parameter, by position and by name."""
    masks: dict[int | str, str] = {}
    order: dict[str, int] = {}
    for slot in slots(statement):
        # SQLite lets a sequence fill named parameters, in the order in which they first appear.
        keys = (slot.key, order.setdefault(slot.key, len(order))) if isinstance(slot.key, str) else (slot.key,)
        if mask := names.mask(slot.column):
            masks.update((key, mask) for key in keys if key is not None)
    return masks


_cached_masks = lru_cache(maxsize=1024)(_masks)
