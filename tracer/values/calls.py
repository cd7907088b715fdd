"""The arguments and results of the app's functions. There are very many, so each gets little room and time.

These summaries may hold `Fields` in place of dictionaries.
"""

import re
from collections.abc import Mapping
from typing import Any

from tracer.records import Value
from tracer.redaction import Secrets
from tracer.redaction.data import HIGH, LOW
from tracer.values.flat import flat
from tracer.values.walk import FIELDS_IN, IN_A_CALL, hidden, nested

CALL_ROOM = 8
PLENTY = 2000
"""After this many texts, a step's calls get least room."""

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
    room = CALL_ROOM if len(secrets.seen) < PLENTY else 1
    summary = flat(value, secrets, FIELDS_IN[room])
    return nested(value, secrets, room, IN_A_CALL) if summary is None else summary
