"""Summaries of single values, as plain data."""

from typing import Any

from msgspec import to_builtins

from tracer.records import Value
from tracer.redaction import Secrets
from tracer.redaction.data import HIGH, LOW
from tracer.values.walk import BRIEFLY, ROOM, fields_of, hidden, summary_of


def summarise(value: object, secrets: Secrets, name: str = "") -> Value:
    """Summarise a value, masking it if its name is secret."""
    if name and (mask := secrets.names.mask(name)):
        return hidden(mask, value, secrets, ROOM, None)
    summary = summary_of(value, secrets, ROOM, None)
    return summary if type(summary) is str else to_builtins(summary)


def summarise_masked(mask: str, value: object, secrets: Secrets) -> Value:
    """Summarise a value that is known to be secret."""
    return hidden(mask, value, secrets, ROOM, None)


def summarise_all(values: dict[str, Any], secrets: Secrets, *, briefly: bool = False) -> dict[str, Value]:
    """Summarise locals or fields, each by its name."""
    summaries = fields_of(values.copy(), secrets, 0, BRIEFLY if briefly else None)
    return {name: to_builtins(summary) for name, summary in summaries.items()}


def summarise_each(values: list[Any] | tuple[Any, ...], secrets: Secrets) -> list[Value]:
    """Summarise values that have no names."""
    return [value if type(value) is int and LOW < value < HIGH else summarise(value, secrets) for value in values]
