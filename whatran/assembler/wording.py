"""Recorded values, calls and places as short text."""

import json
import re

from renderers.document import short_name
from tracer.records import MORE, TEXT, TYPE, Call, Failure, Place, Value

UNLIMITED = 10**12
DEEPEST = 16
RECEIVERS = ("self", "cls")
PLACEHOLDERS = re.compile(r"VALUES \((?:\?|%s)(?:, (?:\?|%s)){3,}\)")
QUOTED_NAME = re.compile(r'"(\w+)"')
FIRST_TABLE = re.compile(r"\b(?:FROM|UPDATE) (\w+)")
SELECTED_COLUMNS = re.compile(r"(?i)\bSELECT (?:(?! FROM ).){40,4000} FROM ")


def clip(text: str, limit: int) -> str:
    """At most about `limit` characters, and a count of the rest."""
    return text if len(text) <= limit + 8 else f"{text[:limit]}…[+{len(text) - limit}]"


def show(value: Value, limit: int = UNLIMITED) -> str:
    """A value much as Python would print it, in about `limit` characters. What is cut is counted."""
    return _spell(value, limit, DEEPEST)


def show_named(values: dict[str, Value], limit: int = UNLIMITED) -> str:
    return ", ".join(f"{name}={show(value, limit)}" for name, value in values.items())


def show_call(call: Call, limit: int = UNLIMITED) -> str:
    """Such as `(total=3100, percent=10) → -27900`."""
    return " ".join(filter(None, call_parts(call, limit)))


def call_parts(call: Call, limit: int) -> tuple[str, str]:
    """What it was given, and how it ended. The receiver is shown only where there is plenty of room."""
    arguments = {name: value for name, value in call.arguments.items() if name not in RECEIVERS or limit > 100}
    outcome = f"raised {call.raised}" if call.raised else f"→ {show(call.result, 2 * limit)}" if call.ended else ""
    return f"({show_named(arguments, limit)})", outcome


def show_sql(statement: str, limit: int = UNLIMITED) -> str:
    """A statement on one line. To fit, it loses its columns and placeholders, then its middle, and its filter last."""
    text = " ".join(statement.split())
    if len(text) <= limit:
        return text
    text = PLACEHOLDERS.sub("VALUES (…)", SELECTED_COLUMNS.sub("SELECT … FROM ", text))
    text = QUOTED_NAME.sub(r"\1", text)
    if " JOIN " not in text and text.count("SELECT ") < 2 and (table := FIRST_TABLE.search(text)):
        text = text.replace(f" {table[1]}.", " ").replace(f"({table[1]}.", "(")
    start, where, condition = text.partition(" WHERE ")
    return clip(start, limit) + where + clip(condition, 3 * limit)


def show_failure(failure: Failure, limit: int = UNLIMITED) -> str:
    return clip(f"{failure.type}: {failure.message}" if failure.message else failure.type, limit)


def show_place(place: Place) -> str:
    return f"{short_name(place.qualname)} line {place.line}"


def show_lines(first: int, last: int) -> str:
    return f"L{first}-{last}" if last > first else f"L{first}"


def rough_tokens(text: str) -> int:
    """Good enough to rank by. What is chosen is counted exactly."""
    return len(text) // 3 + 1


def _spell(value: Value, room: int, depth: int) -> str:
    if isinstance(value, str):
        return clip(json.dumps(value, ensure_ascii=False), max(room, 24))
    if isinstance(value, list):
        return f"[{_members([('', item) for item in value], room, depth)}]"
    if not isinstance(value, dict):
        return clip(str(value), max(room, 24))
    fields = {key: item for key, item in value.items() if key not in (TYPE, MORE)}
    cut = value[MORE] if type(value.get(MORE)) is int else 0
    if TYPE not in value:
        inside = _members([(f"{_spell(key, room, 0)}: ", item) for key, item in fields.items()], room, depth, cut)
        return f"+{cut} more" if cut and not fields else f"{{{inside}}}"
    name = clip(str(value[TYPE]), 60)
    if TEXT in fields:
        return f"{name}({clip(str(fields[TEXT]), max(room, 36))})"
    members = [(f"{clip(key, 60)}=", item) for key, item in fields.items()]
    inside = _members(members, room - len(name), depth, cut)
    return f"{name}({inside})" if inside else f"<{name}>"


def _members(members: list[tuple[str, Value]], room: int, depth: int, cut: int = 0) -> str:
    """As many members as there is room for. None may take more than its share while others wait."""
    shown: list[str] = []
    for label, item in members if depth else ():
        if room <= 0:
            break
        share = room if len(shown) == len(members) - 1 else room * 2 // 3
        shown.append(label + _spell(item, share - len(label), depth - 1))
        room -= len(shown[-1]) + 2
    if cut := cut + len(members) - len(shown):
        shown.append(f"+{cut} more" if shown else "…")
    return ", ".join(shown)
