"""The walk that turns a value into its summary, masking by name as it goes."""

import math
import re
from itertools import islice
from typing import Any

from tracer.records import MORE, TEXT, TYPE, Value
from tracer.redaction import Secrets
from tracer.redaction.data import LARGE, number, pair_mask
from tracer.redaction.masks import KEPT, held
from tracer.values.readers import BINARY, Form, is_exactly, reader_for, readers

ROOM = 16
"""How many containers one summary may open. Each gives half of what is left to the next one inside it."""
FIELDS = 40
ITEMS = 10
TEXTS_SEEN = 2000

CONSUMERS = re.compile(r"_*(?:verify|check|validate|decode|parse|require|authenticate|resolve|revoke|delete|send)_")

Above = tuple[int, ...]
FIELDS_FORM, MAPPING_FORM, ITEMS_FORM, TEXT_FORM, OTHER_FORM = Form


def summarise(value: object, secrets: Secrets, name: str = "") -> Value:
    """Summarise a value, masking it if its name is secret."""
    if value is None:
        return None
    if name and name not in secrets.names.plain and (mask := secrets.names.mask(name)):
        return _hidden(mask, value, secrets, ROOM, ())
    if len(secrets.seen) > TEXTS_SEEN:
        _overflow(secrets)
    return _summary(value, secrets, ROOM, ())


def summarise_masked(mask: str, value: object, secrets: Secrets) -> Value:
    """Summarise a value that is known to be secret."""
    return _hidden(mask, value, secrets, ROOM, ())


def summarise_result(value: object, secrets: Secrets, function: str) -> Value:
    """Summarise what a function returned. `make_token` returns a secret, but `verify_token` and `UserToken` don't."""
    is_text = type(value) is str or type(value) is bytes
    return summarise(value, secrets, function if is_text and not CONSUMERS.match(function) else "")


def summarise_all(values: dict[str, Any], secrets: Secrets) -> dict[str, Value]:
    """Summarise arguments or locals, each by its name."""
    if len(secrets.seen) > TEXTS_SEEN:
        _overflow(secrets)
    return _fields(dict(values), secrets, 0, ())


def _overflow(secrets: Secrets) -> None:
    secrets.overflowed = True
    secrets.seen.clear()


def _summary(value: Any, secrets: Secrets, room: int, above: Above) -> Value:
    kind = type(value)
    if kind is str:
        return secrets.known.get(value) or _seen(value, secrets) if len(value) <= KEPT else _seen(value, secrets)
    if kind is int:
        return value if -LARGE < value < LARGE else number(value, secrets.seen)
    if value is None or kind is bool:
        return value
    if kind is float:
        return value if math.isfinite(value) else repr(value)
    # A class is looked up by its id, because hashing it would ask its metaclass.
    name, form, read, _ = readers.get(id(kind)) or reader_for(kind)
    if read is None:
        return {TYPE: name}
    try:
        if form is TEXT_FORM:
            return {TYPE: name, TEXT: _seen(read(value), secrets)}
        if form is OTHER_FORM:
            return _summary(read(value), secrets, room, above)
        if (identity := id(value)) in above:
            return {TYPE: name or "the container above"}
        if form is FIELDS_FORM:
            fields = read(value)
            if len(fields) > FIELDS or not room:
                return _fields_cut(name, fields, secrets, room, (*above, identity))
            return {TYPE: name, **_fields(fields, secrets, room, (*above, identity))}
        if form is MAPPING_FORM:
            return _mapping(name, read(value), secrets, room, (*above, identity))
        return _items(read, value, secrets, room, (*above, identity))
    except Exception:
        # It is half built, or another thread is changing it.
        return {TYPE: name or "container"}


def _seen(text: str, secrets: Secrets) -> str:
    secrets.seen.add(text := held(text))
    return text


def _hidden(mask: str, value: Any, secrets: Secrets, room: int, above: Above) -> Value:
    if type(value) is bytes:
        value = value[:KEPT].decode(errors="replace")
    return secrets.hide(mask, value if type(value) is str else _summary(value, secrets, room, above))


def _fields(fields: dict[str, Any], secrets: Secrets, room: int, above: Above) -> dict[str, Value]:
    """Turn a dictionary of our own into its summary. With no room given, each field has a summary's worth."""
    names, seen, known = secrets.names, secrets.seen, secrets.known
    hidden = None
    if not names.plain.issuperset(fields):
        hidden = {
            name: _hidden(mask, fields[name], secrets, room // 2 if room else ROOM, above)
            for name in fields
            if name not in names.plain and (mask := names.mask_in(fields, name))
        }
        fields.update(dict.fromkeys(hidden))
    inner = room // 2 if room else ROOM
    for name, value in fields.items():
        kind = type(value)
        if kind is str and len(value) <= KEPT:
            if value in known:
                fields[name] = known.get(value)
            else:
                seen.add(value)
        elif not ((kind is int and -LARGE < value < LARGE) or value is None or kind is bool):
            fields[name] = summary = _summary(value, secrets, inner, above)
            if room and _is_open(summary):
                inner //= 2
    if hidden:
        fields.update(hidden)
    return fields


def _is_open(summary: Value) -> bool:
    """Whether it used up room."""
    if type(summary) is dict:
        return len(summary) > (TYPE in summary) and TEXT not in summary
    return type(summary) is list and bool(summary)


def _fields_cut(name: str, fields: dict[str, Any], secrets: Secrets, room: int, above: Above) -> Value:
    shown = _fields(dict(islice(fields.items(), FIELDS)), secrets, room, above) if room else {}
    more = len(fields) - len(shown)
    return {TYPE: name, **shown, MORE: more} if more else {TYPE: name}


def _mapping(name: str, mapping: dict[Any, Any], secrets: Secrets, room: int, above: Above) -> Value:
    fields: dict[str, Any] = {}
    for key, value in islice(dict.items(mapping), FIELDS if room else 0):
        fields[key if type(key) is str and len(key) < 200 else _key(key, secrets, len(fields))] = value
    if "asgi" in fields and "headers" in fields:
        return {TYPE: "ASGI scope"}
    secrets.seen.update(fields)
    shown = _fields(fields, secrets, room, above) if fields else fields
    if more := dict.__len__(mapping) - len(shown):
        shown[MORE] = more
    return {TYPE: name, **shown} if name else shown


def _key(key: object, secrets: Secrets, position: int) -> str:
    summary = _summary(key, secrets, 1, ())
    if type(summary) is dict:
        return summary.get(TEXT) or f"{summary.get(TYPE)} {position}"
    return summary if type(summary) is str else held(repr(summary))


def _items(base: Any, value: Any, secrets: Secrets, room: int, above: Above) -> Value:
    """`base` is the builtin class whose methods give the items."""
    shown: list[Value] = []
    inner = room // 2
    for item in list(islice(base.__iter__(value), ITEMS if room else 0)):
        if (type(item) is tuple or type(item) is list) and len(item) == 2 and (pair := _pair(item, secrets)):
            shown.append(pair)
            continue
        if _is_open(summary := _summary(item, secrets, inner, above)):
            if not inner:
                break
            inner //= 2
        shown.append(summary)
    if (more := base.__len__(value) - len(shown)) > 0:
        shown.append({MORE: more})
    elif len(shown) == 2 and (mask := pair_mask(shown, secrets.names, in_list=False)):
        shown[1] = secrets.hide(mask, shown[1])
    return shown


def _pair(pair: Any, secrets: Secrets) -> list[Value] | None:
    """A name and a simple value, as in a list of headers. It is a field in all but form, so it takes no room."""
    name, value = (item.decode(errors="replace") if _is_short_bytes(item) else item for item in pair)
    if mask := pair_mask((name, value), secrets.names, in_list=True):
        return [_seen(name, secrets), _hidden(mask, value, secrets, 1, ())]
    if type(name) is str and is_exactly(value, str, int, float, bool):
        return [_summary(name, secrets, 0, ()), _summary(value, secrets, 0, ())]
    return None


def _is_short_bytes(value: Any) -> bool:
    return type(value) is bytes and len(value) < KEPT and not BINARY.search(value)
