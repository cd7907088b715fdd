"""The walk that turns a value into its summary, masking by name as it goes."""

import math
import re
from collections.abc import Iterable
from itertools import islice
from typing import Any, TypeAlias

from tracer.records import MORE, TEXT, TYPE, Value
from tracer.redaction import Secrets
from tracer.redaction.data import HIGH, LOW, number, pair_mask
from tracer.redaction.masks import KEPT, held
from tracer.values.classes import UNREADABLE, attributes, is_exactly
from tracer.values.readers import BINARY, Form, Reader, reader_for, readers

ROOM = 16
"""How many containers one summary may open. Each gives half of what is left to the next one inside it."""
CALL_ROOM = 8
"""A call's values get less, because there are so many."""
COSTLY, PLENTY = 12, 2000
"""How many fields or texts make one value costly, and after how many texts a step's calls get least room."""
FIELDS_IN = [min(4 * room, 40) for room in range(ROOM + 1)]
"""How many fields a container shows, by its room."""
ITEMS = 10

CONSUMERS = re.compile(r"_*(?:verify|check|validate|decode|parse|require|authenticate|resolve|revoke|delete|send)_")

Above: TypeAlias = "tuple[object, Above] | None"
"""The containers that a value is inside, innermost first."""

# Short strings and small integers are most of all values, and a call costs more than either, so each loop below deals
# with them itself.


def summarise(value: object, secrets: Secrets, name: str = "") -> Value:
    """Summarise a value, masking it if its name is secret."""
    if name and (mask := secrets.names.mask(name)):
        return _hidden(mask, value, secrets, ROOM, None)
    return _summary(value, secrets, ROOM, None)


def summarise_masked(mask: str, value: object, secrets: Secrets) -> Value:
    """Summarise a value that is known to be secret."""
    return _hidden(mask, value, secrets, ROOM, None)


def summarise_result(value: object, secrets: Secrets, function: str, *, in_passing: bool = True) -> Value:
    """Summarise what a function returned. `make_token` returns a secret, but `verify_token` doesn't."""
    if type(value) is str or type(value) is bytes:
        if function not in secrets.names.plain and not CONSUMERS.match(function):
            return summarise(value, secrets, function)
    elif type(value) is int and LOW < value < HIGH:
        return value
    return _in_passing(value, secrets) if in_passing else _summary(value, secrets, ROOM, None)


def summarise_arguments(arguments: dict[str, Any], secrets: Secrets) -> dict[str, Value]:
    """Turn a dictionary of our own, of one call's arguments, into its summary."""
    names = secrets.names
    is_plain = names.plain.issuperset(arguments)
    for name, value in arguments.items():
        kind = type(value)
        if not is_plain and name not in names.plain and (mask := names.mask_in(arguments, name)):
            arguments[name] = _hidden(mask, value, secrets, CALL_ROOM, None)
        elif kind is str:
            arguments[name] = _summary(value, secrets, 0, None)
        elif not ((kind is int and LOW < value < HIGH) or value is None or kind is bool):
            arguments[name] = _in_passing(value, secrets)
    return arguments


def _in_passing(value: Any, secrets: Secrets) -> Value:
    """Apps hand their settings or themselves to nearly every function, so a costly value is shown when it changes."""
    costly = secrets.costly
    if costly and id(value) in costly and costly[id(value)] == _contents(value):
        return _summary(value, secrets, 0, None)
    before = len(secrets.seen)
    summary = _summary(value, secrets, CALL_ROOM if before < PLENTY else 1, None)
    if len(secrets.seen) - before > COSTLY or (type(summary) is dict and len(summary) > COSTLY):
        costly[id(value)] = _contents(value)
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


def summarise_all(values: dict[str, Any], secrets: Secrets) -> dict[str, Value]:
    """Summarise locals or fields, each by its name."""
    return _fields(values.copy(), secrets, 0, None)


def summarise_each(values: list[Any] | tuple[Any, ...], secrets: Secrets) -> list[Value]:
    """Summarise values that have no names."""
    return [
        value if type(value) is int and LOW < value < HIGH else _summary(value, secrets, ROOM, None) for value in values
    ]


def _summary(value: Any, secrets: Secrets, room: int, above: Above) -> Value:
    kind = type(value)
    if kind is str:
        if len(value) > KEPT:
            value = held(value)
        elif value in secrets.known:
            return secrets.known.get(value)
        secrets.seen.append(value)
        return value
    # A class is looked up by its id, because hashing it would ask its metaclass.
    reader = readers.get(id(kind)) or reader_for(kind)
    if reader.read is None:
        return {TYPE: reader.name}
    outer = above
    while outer:
        if outer[0] is value:
            return {TYPE: reader.name or "the container above"}
        outer = outer[1]
    try:
        if reader.own:
            shown = {TYPE: reader.name, **reader.own(value)}
            if reader.private:
                shown.pop(reader.private, None)
            if (more := len(shown) - 1 - FIELDS_IN[room]) > 0:
                shown = dict(islice(shown.items(), FIELDS_IN[room] + 1))
                return {**(_fields(shown, secrets, room, (value, above)) if room else shown), MORE: more}
            if len(shown) > 1:
                return _fields(shown, secrets, room, (value, above))
        elif kind is list:
            return _items(list, value, secrets, room, (value, above))
        elif kind is dict:
            return _mapping("", value, secrets, room, (value, above))
        return _by_form(reader, value, secrets, room, above)
    except UNREADABLE:
        return {TYPE: reader.name or "container"}


def _by_form(reader: Reader, value: Any, secrets: Secrets, room: int, above: Above) -> Value:
    read: Any = reader.read
    match reader.form:
        case Form.TEXT:
            return {TYPE: reader.name, TEXT: _summary(read(value), secrets, 0, None)}
        case Form.MAPPING:
            return _mapping(reader.name, read(value), secrets, room, (value, above))
        case Form.SCALAR:
            return _scalar(read(value), secrets)
        case Form.ITEMS:
            return _items(read, value, secrets, room, (value, above))
        case Form.OTHER:
            return _summary(read(value), secrets, room, above)
    fields = read(value)
    shown = _fields({TYPE: reader.name, **dict(islice(fields.items(), FIELDS_IN[room]))}, secrets, room, (value, above))
    return shown | {MORE: more} if (more := len(fields) + 1 - len(shown)) > 0 else shown


def _scalar(value: Any, secrets: Secrets) -> Value:
    if type(value) is int:
        return value if LOW < value < HIGH else number(value, secrets.seen.append)
    return repr(value) if type(value) is float and not math.isfinite(value) else value


def _hidden(mask: str, value: Any, secrets: Secrets, room: int, above: Above) -> Value:
    if type(value) is bytes:
        value = value[:KEPT].decode(errors="replace")
    return secrets.hide(mask, value if type(value) is str else _summary(value, secrets, room, above))


def _fields(
    fields: dict[str, Any], secrets: Secrets, room: int, above: Above, checked: bool = False
) -> dict[str, Value]:
    """Turn a dictionary of our own into its summary. With no room given, each field has a whole summary's."""
    if not (secrets.names.plain.issuperset(fields) or checked):
        return _with_secrets(fields, secrets, room, above)
    inner, note = room // 2 if room else ROOM, secrets.seen.append
    for name, value in fields.items():
        kind = type(value)
        if kind is str:
            if room and len(value) <= KEPT:
                note(value)
                continue
        elif (kind is int and LOW < value < HIGH) or value is None or kind is bool:
            continue
        fields[name] = summary = _summary(value, secrets, inner, above)
        if room and _is_open(summary):
            inner //= 2
    return fields


def _with_secrets(fields: dict[str, Any], secrets: Secrets, room: int, above: Above) -> dict[str, Value]:
    names, hidden = secrets.names, {}
    for name, value in fields.items():
        if name not in names.plain and (mask := names.mask_in(fields, name)):
            hidden[name] = _hidden(mask, value, secrets, room // 2 if room else ROOM, above)
            fields[name] = None
    if len(hidden) < len(fields):
        _fields(fields, secrets, room, above, True)
    fields.update(hidden)
    return fields


def _is_open(summary: Value) -> bool:
    """Whether it used up room."""
    if type(summary) is dict:
        return len(summary) > (TYPE in summary) and TEXT not in summary
    return type(summary) is list and bool(summary)


def _mapping(name: str, mapping: dict[Any, Any], secrets: Secrets, room: int, above: Above) -> Value:
    fields: dict[str, Any] = {}
    for key, value in islice(dict.items(mapping), FIELDS_IN[room]):
        fields[key if type(key) is str and len(key) < 200 else _key(key, secrets, len(fields))] = value
    if "asgi" in fields and "headers" in fields:
        return {TYPE: "ASGI scope"}
    secrets.seen.extend(fields)
    shown = _fields(fields, secrets, room, above)
    if more := dict.__len__(mapping) - len(shown):
        shown[MORE] = more
    return {TYPE: name, **shown} if name else shown


def _key(key: object, secrets: Secrets, position: int) -> str:
    summary = _summary(key, secrets, 1, None)
    if type(summary) is dict:
        return summary.get(TEXT) or f"{summary.get(TYPE)} {position}"
    return summary if type(summary) is str else held(repr(summary))


def _items(base: Any, value: Any, secrets: Secrets, room: int, above: Above) -> Value:
    """`base` is the builtin class whose methods give the items."""
    if type(value) is list:
        size, shown = len(value), value[: ITEMS if room else 0]
    else:
        size, shown = base.__len__(value), list(islice(base.__iter__(value), ITEMS if room else 0))
    inner, at, opened = room // 2, -1, None
    for item in shown:
        at += 1
        kind = type(item)
        if kind is str and len(item) <= KEPT:
            secrets.seen.append(item)
        elif kind is int and LOW < item < HIGH:
            continue
        elif (kind is tuple or kind is list) and len(item) == 2 and (pair := _pair(item, secrets)):
            shown[at] = pair
        elif not inner and kind is opened:
            del shown[at:]
        else:
            shown[at] = summary = _summary(item, secrets, inner, above)
            if _is_open(summary):
                inner, opened = inner // 2, kind
    if size > len(shown):
        shown.append({MORE: size - len(shown)})
    elif size == 2 and (mask := pair_mask(shown, secrets.names, in_list=False)):
        shown[1] = secrets.hide(mask, shown[1])
    return shown


def _pair(pair: Any, secrets: Secrets) -> list[Value] | None:
    """A name and a simple value, as in a list of headers. It is a field in all but form, so it takes no room."""
    name, value = (item.decode(errors="replace") if _is_short_bytes(item) else item for item in pair)
    if mask := pair_mask((name, value), secrets.names, in_list=True):
        return [_summary(name, secrets, 0, None), _hidden(mask, value, secrets, 1, None)]
    if type(name) is str and is_exactly(value, str, int, float, bool):
        return summarise_each((name, value), secrets)
    return None


def _is_short_bytes(value: Any) -> bool:
    return type(value) is bytes and len(value) < KEPT and not BINARY.search(value)
