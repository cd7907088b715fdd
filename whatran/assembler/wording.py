"""Recorded values, calls and places as short text."""

import json
import re

from tracer.records import MORE, TEXT, TYPE, Call, Failure, Place, Value

UNLIMITED = 1_000_000
DEEPEST = 16
RECEIVERS = ("self", "cls")
SELECTED_COLUMNS = re.compile(r"(?i)\bSELECT (?:(?! FROM ).){40,4000} FROM ")


def clip(text: str, limit: int) -> str:
    """At most about `limit` characters, and a count of the rest."""
    return text if len(text) <= limit + 8 else f"{text[:limit]}…[+{len(text) - limit}]"


def show(value: Value, limit: int = UNLIMITED) -> str:
    """A value much as Python would print it. To fit, it loses its deepest levels first, and then its end."""
    for depth in (DEEPEST, 2, 1):
        if len(text := _spell(value, depth)) <= limit:
            return text
    is_object = isinstance(value, dict) and TYPE in value
    return _spell(value, 0) if is_object and len(text) > 3 * limit and TEXT not in value else clip(text, limit)


def show_named(values: dict[str, Value], limit: int = UNLIMITED) -> str:
    return ", ".join(f"{name}={show(value, limit)}" for name, value in values.items())


def show_call(call: Call, limit: int = UNLIMITED) -> str:
    """Such as `(total=3100, percent=10) → -27900`. The receiver is shown only where there is plenty of room."""
    arguments = {name: value for name, value in call.arguments.items() if name not in RECEIVERS or limit > 100}
    outcome = f" raised {call.raised}" if call.raised else f" → {show(call.result, 2 * limit)}" if call.ended else ""
    return f"({show_named(arguments, limit)}){outcome}"


def show_sql(statement: str, limit: int = UNLIMITED) -> str:
    """A statement on one line. To fit, it first loses its list of columns, which says least."""
    text = " ".join(statement.split())
    return clip(SELECTED_COLUMNS.sub("SELECT … FROM ", text) if len(text) > limit else text, limit)


def show_failure(failure: Failure, limit: int = UNLIMITED) -> str:
    return clip(f"{failure.type}: {failure.message}" if failure.message else failure.type, limit)


def show_place(place: Place) -> str:
    return f"{short_name(place.qualname)} line {place.line}"


def show_lines(first: int, last: int) -> str:
    return f"L{first}-{last}" if last > first else f"L{first}"


def short_name(qualname: str) -> str:
    return qualname.replace(".<locals>", "")


def rough_tokens(text: str) -> int:
    """Good enough to rank by. What is chosen is counted exactly."""
    return len(text) // 3 + 1


def _spell(value: Value, depth: int) -> str:
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, list):
        return f"[{', '.join(_spell(item, depth - 1) for item in value) if depth else '…' * bool(value)}]"
    if not isinstance(value, dict):
        return str(value)
    more = [f"+{value[MORE]} more"] if MORE in value else []
    fields = {key: item for key, item in value.items() if key not in (TYPE, MORE)}
    if TYPE in value:
        if TEXT in fields:
            return f"{value[TYPE]}({fields[TEXT]})"
        inside = [f"{key}={_spell(item, depth - 1)}" for key, item in fields.items()] + more if depth else []
        return f"{value[TYPE]}({', '.join(inside)})" if inside else f"<{value[TYPE]}>"
    if more and not fields:
        return more[0]
    if not depth:
        return "{…}" if fields else "{}"
    return f"{{{', '.join([f'{_spell(key, 0)}: {_spell(item, depth - 1)}' for key, item in fields.items()] + more)}}}"
