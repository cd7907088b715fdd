"""The walk that turns a value into its summary, masking by name as it goes. A small object may become `Fields`."""

from itertools import islice
from typing import Any, TypeAlias

from msgspec import StructMeta, to_builtins

from tracer.records import MORE, TEXT, TYPE, Value
from tracer.redaction import Secrets
from tracer.redaction.data import HIGH, LOW, pair_mask
from tracer.redaction.masks import BRIEF, KEPT, held
from tracer.values.classes import UNREADABLE, is_exactly
from tracer.values.flat import ITEMS, shortcuts
from tracer.values.readers import BINARY, Form, reader_for, readers

ROOM = 16
"""How many containers one summary may open. Each gives half of what is left to the next one inside it."""
FIELDS_IN = [min(4 * room, 40) for room in range(ROOM + 1)]
"""How many fields a container shows, by its room."""
COSTLY = 12
"""How many fields or texts make a value costly."""

LISTED, MAPPING, OTHER = Form.ITEMS, Form.MAPPING, Form.OTHER  # an enum's members are slow to look up

Above: TypeAlias = "tuple[object, Above] | None"
"""The containers that a value is inside, innermost first."""
BRIEFLY: Above = (None, None)
"""What is above a value that is not worth showing twice if it is costly, such as an argument or a result."""

# Short strings and small integers are most of all values, and a call costs more than either, so each loop below deals
# with them itself.


def summary_of(value: Any, secrets: Secrets, room: int, above: Above) -> Value:
    summary = shortcuts[id(type(value))](value, secrets, FIELDS_IN[room])
    return nested(value, secrets, room, above) if summary is None and value is not None else summary


def nested(value: Any, secrets: Secrets, room: int, above: Above) -> Value:
    """The summary of a value that is not flat."""
    reader: Any = readers.get(id(kind := type(value))) or reader_for(kind)
    outer = above
    while outer and outer is not BRIEFLY:
        if outer[0] is value:
            return {TYPE: reader.name or "the container above"}
        outer = outer[1]
    try:
        if reader.form is OTHER:
            return summary_of(reader.read(value), secrets, room, above)
        contents = value if reader.form is LISTED else reader.read(value)
        if not room:
            return _closed(reader, contents)
        # Apps hand their settings or themselves to nearly every function, so a costly value is shown when it changes.
        if (
            outer
            and (shown := secrets.costly.get(id(value)))
            and shown[0] >= room
            and shown[1] == _fingerprint(reader, contents)
        ):
            return _closed(reader, contents)
        before = len(secrets.seen)
        if reader.form is LISTED:
            summary = _items(reader.read, value, secrets, room, (value, above))
        elif reader.form is MAPPING:
            summary = _mapping(reader.name, contents, secrets, room, (value, above))
        else:
            summary = _object(reader.name, contents, secrets, room, (value, above))
        if outer and (len(secrets.seen) - before > COSTLY or (type(summary) is dict and len(summary) > COSTLY)):
            secrets.costly[id(value)] = room, _fingerprint(reader, contents)
    except UNREADABLE:
        return {TYPE: reader.name or "container"}
    return summary


def _fingerprint(reader: Any, contents: Any) -> int:
    """A number that changes when one of the first fields or items is replaced."""
    parts = reader.read.__iter__(contents) if reader.form is LISTED else dict.values(contents)
    return hash(tuple(map(id, islice(parts, FIELDS_IN[ROOM]))))


def _closed(reader: Any, contents: Any) -> Value:
    """A container that there is no room for."""
    if reader.form is LISTED:
        return [{MORE: size}] if (size := reader.read.__len__(contents)) else []
    shown: dict[str, Value] = {TYPE: reader.name} if reader.name else {}
    if size := dict.__len__(contents):
        shown[MORE] = size
    return shown


def _object(name: str, fields: dict[str, Any], secrets: Secrets, room: int, above: Above) -> Value:
    more = len(fields) - FIELDS_IN[room]
    shown = fields_of(
        dict(islice(fields.items(), FIELDS_IN[room])) if more > 0 else fields.copy(), secrets, room, above
    )
    shown[TYPE] = name
    if more > 0:
        shown[MORE] = more
    return shown


def hidden(mask: str, value: Any, secrets: Secrets, room: int, above: Above) -> Value:
    if type(value) is bytes:
        value = value[:KEPT].decode(errors="replace")
    return secrets.hide(mask, value if type(value) is str else to_builtins(summary_of(value, secrets, room, above)))


def fields_of(
    fields: dict[str, Any], secrets: Secrets, room: int, above: Above, checked: bool = False
) -> dict[str, Value]:
    """Turn a dictionary of our own into its summary. With no room given, each field has a whole summary's."""
    if not (secrets.names.plain.issuperset(fields) or checked):
        return _with_secrets(fields, secrets, room, above)
    inner, note = room // 2 if room else ROOM, secrets.seen.append
    for name, value in fields.items():
        kind = type(value)
        if kind is str:
            if room and len(value) <= BRIEF:
                note(value)
                continue
        elif (kind is int and LOW < value < HIGH) or value is None or kind is bool:
            continue
        fields[name] = summary = summary_of(value, secrets, inner, above)
        if room and _is_open(summary):
            inner //= 2
    return fields


def _with_secrets(fields: dict[str, Any], secrets: Secrets, room: int, above: Above) -> dict[str, Value]:
    names, masked = secrets.names, {}
    for name, value in fields.items():
        if name not in names.plain and (mask := names.mask_in(fields, name)):
            masked[name] = hidden(mask, value, secrets, room // 2 if room else ROOM, above)
            fields[name] = None
    if len(masked) < len(fields):
        fields_of(fields, secrets, room, above, True)
    fields.update(masked)
    return fields


def _is_open(summary: Value) -> bool:
    """Whether it used up room."""
    if type(type(summary)) is StructMeta:
        return True
    if type(summary) is dict:
        return len(summary) > (TYPE in summary) and TEXT not in summary
    return type(summary) is list and len(summary) > 0


def _mapping(name: str, mapping: dict[Any, Any], secrets: Secrets, room: int, above: Above) -> Value:
    if dict.__contains__(mapping, "asgi") and dict.__contains__(mapping, "headers"):
        return {TYPE: "ASGI scope"}
    fields: dict[str, Any] = {}
    for key, value in islice(dict.items(mapping), FIELDS_IN[room]):
        fields[key if type(key) is str and len(key) < 200 else _key(key, secrets, len(fields))] = value
    secrets.seen.extend(fields)
    shown = fields_of(fields, secrets, room, above)
    if more := dict.__len__(mapping) - len(shown):
        shown[MORE] = more
    return {TYPE: name, **shown} if name else shown


def _key(key: object, secrets: Secrets, position: int) -> str:
    summary = to_builtins(summary_of(key, secrets, 1, None))
    if type(summary) is dict:
        return summary.get(TEXT) or f"{summary.get(TYPE)} {position}"
    return summary if type(summary) is str else held(repr(summary))


def _items(base: Any, value: Any, secrets: Secrets, room: int, above: Above) -> Value:
    """`base` is the builtin class whose methods give the items."""
    if type(value) is list:
        size, shown = len(value), value[:ITEMS]
    else:
        size, shown = base.__len__(value), list(islice(base.__iter__(value), ITEMS))
    inner, at, opened = room // 2, -1, None
    for item in shown:
        at += 1
        kind = type(item)
        if kind is int and LOW < item < HIGH:
            continue
        if kind is str and len(item) <= BRIEF:
            secrets.seen.append(item)
        elif (kind is tuple or kind is list) and len(item) == 2 and (pair := _pair(item, secrets)):
            shown[at] = pair
        elif not inner and kind is opened:
            del shown[at:]
        else:
            shown[at] = summary = summary_of(item, secrets, inner, above)
            if _is_open(summary):
                inner, opened = inner // 2, kind
    if size > len(shown):
        shown.append({MORE: size - len(shown)})
    elif size == 2 and (mask := pair_mask(shown, secrets.names, in_list=False)):
        shown[1] = secrets.hide(mask, to_builtins(shown[1]))
    return shown


def _pair(pair: Any, secrets: Secrets) -> list[Value] | None:
    """A name and a simple value, as in a list of headers. It is a field in all but form, so it takes no room."""
    name, value = (item.decode(errors="replace") if _is_short_bytes(item) else item for item in pair)
    if mask := pair_mask((name, value), secrets.names, in_list=True):
        return [summary_of(name, secrets, 0, None), hidden(mask, value, secrets, 1, None)]
    if type(name) is str and is_exactly(value, str, int, float, bool):
        return [summary_of(item, secrets, 0, None) for item in (name, value)]
    return None


def _is_short_bytes(value: Any) -> bool:
    return type(value) is bytes and len(value) < KEPT and not BINARY.search(value)
