"""The arguments and results of the app's functions. There are very many, so each gets little room and time.

These summaries may hold Structs in place of dictionaries. `msgspec.to_builtins` makes them plain.
"""

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from tracer.records import Value
from tracer.redaction import Secrets
from tracer.redaction.data import HIGH, LOW
from tracer.values.classes import attributes
from tracer.values.flat import flat
from tracer.values.readers import reader_for, readers
from tracer.values.walk import FIELDS_IN, ROOM, hidden, nested, summary_of

CALL_ROOM = 8
COSTLY, PLENTY = 12, 2000
"""How many fields or texts make one value costly, and after how many texts a step's calls get least room."""

CONSUMERS = re.compile(r"_*(?:verify|check|validate|decode|parse|require|authenticate|resolve|revoke|delete|send)_")


def summarise_arguments(names: tuple[str, ...], variables: Mapping[str, Any], secrets: Secrets) -> dict[str, Value]:
    """Summarise the arguments of a call, which are among its frame's variables."""
    arguments, plain = {}, secrets.names.plain
    for name in names:
        try:
            value = variables[name]
        except KeyError:  # the function has run for a while, and deleted it
            continue
        if name not in plain and (mask := secrets.names.mask_in(variables, name)):
            arguments[name] = hidden(mask, value, secrets, CALL_ROOM, None)
        elif (type(value) is int and LOW < value < HIGH) or value is None:
            arguments[name] = value
        elif type(value) is str:
            arguments[name] = flat(value, secrets, 0)
        else:
            arguments[name] = _in_passing(value, secrets)
    return arguments


def name_of_result(value: object, function: str) -> str:
    """The name by which a result is judged. `make_token` returns a secret, but `verify_token` doesn't."""
    return function if (type(value) is str or type(value) is bytes) and not CONSUMERS.match(function) else ""


def summarise_result(value: object, secrets: Secrets, function: str) -> Value:
    """Summarise what a function returned, unless that is None."""
    names = secrets.names
    if function not in names.plain and (mask := names.mask(function)) and name_of_result(value, function):
        return hidden(mask, value, secrets, CALL_ROOM, None)
    return flat(value, secrets, 0) if type(value) is str else _in_passing(value, secrets)


def _in_passing(value: Any, secrets: Secrets) -> Value:
    """Apps hand their settings or themselves to nearly every function, so a costly value is shown when it changes."""
    if secrets.costly and (contents := secrets.costly.get(id(value))) and contents == _contents(value):
        return summary_of(value, secrets, 0, None)
    room = CALL_ROOM if (before := len(secrets.seen)) < PLENTY else 1
    if (summary := flat(value, secrets, FIELDS_IN[room])) is None:
        summary = nested(value, secrets, room, None)
    if len(secrets.seen) - before > COSTLY or (type(summary) is dict and len(summary) > COSTLY):
        secrets.costly[id(value)] = _contents(value)
    return summary


def _contents(value: Any) -> int:
    """A number that changes when one of the first fields or items is replaced."""
    reader = readers.get(id(type(value))) or reader_for(type(value))
    if type(value) is list or type(value) is tuple:
        parts: Iterable[object] = value
    elif type(value) is dict or reader.own:
        parts = dict.values(reader.own(value) if reader.own else value)
    else:
        parts = attributes(value).values()
    return hash(tuple(map(id, islice(parts, FIELDS_IN[ROOM]))))
