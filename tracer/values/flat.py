"""The summary of a flat value: a text, a number, or a small object or list of such. Most values are flat.

An object's class and its number of fields nearly always tell their names. So the names are judged once, the values are
taken by one call, and the summary is a `Fields`, which is stored as the usual dictionary.
"""

import math
from functools import lru_cache
from operator import itemgetter
from typing import Any

import msgspec

from tracer.records import TEXT, TYPE, Fields, Value
from tracer.redaction import Secrets
from tracer.redaction.data import HIGH, LOW, number
from tracer.redaction.masks import KEPT, held
from tracer.redaction.names import Names
from tracer.values.classes import UNREADABLE
from tracer.values.readers import Form, Layout, Reader, reader_for, readers

ITEMS = 10
WIDEST = 12

_reader = readers.get


def flat(value: Any, secrets: Secrets, widest: int) -> Value:
    """The summary, or None if the value is not flat or has more than `widest` parts."""
    kind = type(value)
    if kind is str:
        if len(value) > KEPT:
            value = held(value)
        elif value in secrets.known:
            return secrets.known.get(value)
        secrets.seen.append(value)
        return value
    if kind is list:
        if not (len(value) <= ITEMS <= widest and len(value) != 2):  # two may be a name and its secret
            return None
        items, layout, widest = value[:], None, 0
    else:
        # A class is looked up by its id, because hashing it would ask its metaclass.
        reader = _reader(id(kind)) or reader_for(kind)
        if reader.own is None:
            return _leaf(reader, value, secrets) if reader.read else {TYPE: reader.name}
        try:
            if type(stored := reader.own(value)) is not dict:
                return None
            layout = reader.layouts.get(len(stored))
            if layout is None or layout.names is not secrets.names:
                layout = _layout(reader, stored, secrets.names)
            if layout.width > widest:
                return None
            items = layout.take(stored)
        except UNREADABLE:
            return None
    for item in items:
        if type(item) is int:
            if LOW < item < HIGH:
                continue
        elif type(item) is str:
            if len(item) <= KEPT:
                secrets.seen.append(item)
                continue
        elif item is None or type(item) is bool:
            continue
        if (summary := flat(item, secrets, widest if type(item) is list else 0)) is None:
            return None
        if type(item) is list:
            widest = 0  # a second list makes it too large
        items = [summary if other is item else other for other in items]
    return items if layout is None else layout.make(*items)


def _leaf(reader: Reader, value: Any, secrets: Secrets) -> Value:
    read: Any = reader.read
    try:
        if reader.form is Form.TEXT:
            return {TYPE: reader.name, TEXT: flat(read(value), secrets, 0)}
        if reader.form is not Form.SCALAR:
            return None
        value = read(value)
    except UNREADABLE:
        return {TYPE: reader.name}
    if type(value) is int:
        return value if LOW < value < HIGH else number(value, secrets.seen.append)
    return repr(value) if type(value) is float and not math.isfinite(value) else value


def _layout(reader: Reader, stored: dict[Any, Any], names: Names) -> Layout:
    layout = Layout(names)
    if len(stored) <= WIDEST:
        fields = tuple(name for name in list(stored) if type(name) is not str or name != reader.private)
        if len(fields) > 1 and all(_is_plain(name, names) for name in fields):
            layout = Layout(names, len(fields), itemgetter(*fields), _struct(reader.name, fields))
        reader.layouts[len(stored)] = layout
    return layout


def _is_plain(name: object, names: Names) -> bool:
    return type(name) is str and name.isidentifier() and not names.mask(name) and name in names.plain


@lru_cache(maxsize=1024)
def _struct(class_name: str, fields: tuple[str, ...]) -> type[msgspec.Struct]:
    spelled = {f"field_{at}": name for at, name in enumerate(fields)}
    return msgspec.defstruct("Summary", list(spelled), bases=(Fields,), rename=spelled, tag=class_name)
