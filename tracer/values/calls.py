"""The arguments and results of the app's functions. There are very many, so each gets little room and time.

These summaries may hold `Fields` in place of dictionaries.
"""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from msgspec import StructMeta

from tracer.records import MORE, Value
from tracer.redaction import Secrets
from tracer.redaction.data import HIGH, LOW
from tracer.values.flat import WIDEST, shortcuts, text
from tracer.values.unrolled import Slot, Usual, unrolled
from tracer.values.walk import BRIEFLY, FIELDS_IN, hidden, summary_of

CALL_ROOM = 8
PLENTY = 2000
"""After this many texts, a step's calls get least room."""
WIDE = FIELDS_IN[CALL_ROOM]
ROWS = 3

CONSUMERS = re.compile(r"_*(?:verify|check|validate|decode|parse|require|authenticate|resolve|revoke|delete|send)_")

CALL = """
def summarise(variables, secrets, judge, looped, {slots}):
    if secrets.names is judge and len(secrets.seen) < PLENTY:
        try:
            {parts}
            return {{{entries}}}
        except KeyError:
            pass
    return looped(variables, secrets)
"""
ARGUMENT = """
            value# = variables[name#]
            {usual}
            else: value# = summarise_result(value#, secrets)
"""


class Parameters:
    """Those of one function. `summarise` takes the variables of a call that is starting, and gives its arguments."""

    __slots__ = ("names", "summarise")

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names
        self.summarise: Callable[[Mapping[str, Any], Secrets], dict[str, Value]] = self._learn

    def _learn(self, variables: Mapping[str, Any], secrets: Secrets) -> dict[str, Value]:
        self.summarise = looped = partial(summarise_arguments, self.names)
        arguments = looped(variables, secrets)
        if len(arguments) == len(self.names) <= WIDEST and secrets.names.plain.issuperset(self.names):
            slots = [_slot(name, variables[name]) for name in self.names]
            self.summarise = unrolled(CALL, ARGUMENT, globals(), slots, secrets.names, looped)
        return arguments


def _slot(name: str, value: object) -> Slot:
    kind = type(value)
    if kind is str or kind is int:
        return Slot(name, Usual.UNKNOWN_TEXT if kind is str else Usual.NUMBER)
    if value is None or kind is bool:
        return Slot(name, Usual.SWITCH)
    return Slot(name, Usual.FLAT, (kind, shortcuts[id(kind)]))


def summarise_arguments(names: tuple[str, ...], variables: Mapping[str, Any], secrets: Secrets) -> dict[str, Value]:
    """Summarise the arguments of a call, which are among its frame's variables."""
    arguments = {}
    for name in names:
        try:
            value = variables[name]
        except KeyError:  # the function has run for a while, and deleted it
            continue
        if name not in secrets.names.plain and (mask := secrets.names.mask_in(variables, name)):
            arguments[name] = hidden(mask, value, secrets, CALL_ROOM, None)
        else:
            arguments[name] = summarise_result(value, secrets)
    return arguments


def name_of_result(value: object, function: str) -> str:
    """The name by which a result is judged. `make_token` returns a secret, but `verify_token` doesn't."""
    return function if (type(value) is str or type(value) is bytes) and not CONSUMERS.match(function) else ""


def summarise_result(value: Any, secrets: Secrets, function: str = "") -> Value:
    """Summarise what a function returned, or an argument whose name is not secret."""
    kind = type(value)
    if kind is int and LOW < value < HIGH:
        return value
    if kind is str or kind is bytes:
        if (mask := secrets.names.mask(function)) and name_of_result(value, function):
            return hidden(mask, value, secrets, CALL_ROOM, None)
        if kind is str:
            return text(value, secrets)
    if len(secrets.seen) >= PLENTY:
        return summary_of(value, secrets, 1, BRIEFLY)
    return (kind is list and _rows(value, secrets)) or summary_of(value, secrets, CALL_ROOM, BRIEFLY)


def _rows(value: list[Any], secrets: Secrets) -> list[Value] | None:
    """The first few of a list of flat objects, such as a query gives."""
    rows = value[:ROWS]
    for at, item in enumerate(rows):
        rows[at] = row = shortcuts[id(type(item))](item, secrets, WIDE)
        if type(type(row)) is not StructMeta:
            return None
    return [*rows, {MORE: len(value) - ROWS}] if len(value) > ROWS else rows
