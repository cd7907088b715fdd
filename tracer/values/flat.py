"""The summary of a flat value: a text, a number, or a small object or list of such. Most values are flat.

Each class has a shortcut, which is chosen when its first instance is seen. An object's summary is a `Fields`, which is
stored as the usual dictionary.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, TypeAlias

import msgspec

from tracer.records import TEXT, TYPE, Fields, Value
from tracer.redaction import Secrets
from tracer.redaction.data import HIGH, LOW, number
from tracer.redaction.masks import BRIEF, held
from tracer.redaction.names import Names
from tracer.values.classes import REMEMBERED, UNREADABLE
from tracer.values.readers import Form, Reader, reader_for
from tracer.values.unrolled import Slot, Usual, unrolled

ITEMS = 10
WIDEST = 12

OBJECT = """
def summarise(value, secrets, widest, own, size, judge, make, unlike, {slots}):
    try:
        stored = own(value)
        if type(stored) is not dict or len(stored) != size or secrets.names is not judge:
            return unlike(value, secrets, widest)
        if widest < {count}:
            return None
        {parts}
    except UNREADABLE:
        return None
    return make({values})
"""
FIELD = """
        value# = stored[name#]
        {usual}
        elif (part := value#) is not None:
            if (value# := shortcuts[id(type(part))](part, secrets, widest if type(part) is list else 0)) is None:
                return None
            if type(part) is list:
                widest = 0
"""
"""A second list makes an object too large."""

Shortcut: TypeAlias = Callable[[Any, Secrets, int], Value]
"""Gives the summary of a value, or None if it is not flat or has more parts than the number allows."""

shortcuts: dict[int, Shortcut] = defaultdict(lambda: _first_of_its_class)
"""By the id of the class, because hashing a class would ask its metaclass. Each holds its class."""


def text(value: str, secrets: Secrets, _widest: int = 0) -> Value:
    if len(value) > BRIEF:
        value = held(value)
        secrets.weight += len(value)
    if value in secrets.known:
        return secrets.known.get(value)
    secrets.seen.append(value)
    return value


def _list(value: list[Any], secrets: Secrets, widest: int) -> Value:
    if len(value) > ITEMS or widest < ITEMS or len(value) == 2:  # two may be a name and its secret
        return None
    items = value[:]
    for item in items:
        if type(item) is int:
            if LOW < item < HIGH:
                continue
        elif type(item) is str:
            if len(item) <= BRIEF:
                secrets.seen.append(item)
                continue
        elif item is None or type(item) is bool:
            continue
        if (summary := shortcuts[id(type(item))](item, secrets, 0)) is None:
            return None
        items = [summary if other is item else other for other in items]
    return items


def _first_of_its_class(value: Any, secrets: Secrets, widest: int) -> Value:
    if len(shortcuts) >= REMEMBERED:
        shortcuts.clear()
    kind = type(value)
    shortcut = shortcuts[id(kind)] = text if kind is str else _list if kind is list else _chosen(reader_for(kind))
    return shortcut(value, secrets, widest)


def _chosen(reader: Reader) -> Shortcut:
    if reader.own is not None:
        return _Layouts(reader).summarise
    if reader.form in (Form.TEXT, Form.SCALAR):
        return partial(_leaf, reader)
    summary = {TYPE: reader.name} if reader.read is None else None
    return lambda _value, _secrets, _widest, _held=reader: summary  # type: ignore[misc]


def _leaf(reader: Any, value: Any, secrets: Secrets, _widest: int) -> Value:
    try:
        value = reader.read(value)
    except UNREADABLE:
        return {TYPE: reader.name}
    if reader.form is Form.TEXT:
        return {TYPE: reader.name, TEXT: text(value, secrets) if type(value) is str else None}
    if type(value) is int:
        return value if LOW < value < HIGH else number(value, secrets.seen.append)
    return repr(value) if type(value) is float and not math.isfinite(value) else value


class _Layouts:
    """The summarisers of one class, by the size of an instance's dictionary."""

    def __init__(self, reader: Reader) -> None:
        self._reader: Any = reader
        self._by_size: dict[int, tuple[Names, Shortcut | None]] = {}

    def summarise(self, value: Any, secrets: Secrets, widest: int) -> Value:
        try:
            if type(stored := self._reader.own(value)) is not dict or len(stored) > WIDEST:
                return None
        except UNREADABLE:
            return None
        names, shortcut = self._by_size.get(len(stored)) or (None, None)
        if names is not secrets.names:
            shortcut = self._learn(stored.copy(), secrets.names)
        return shortcut and shortcut(value, secrets, widest)

    def _learn(self, stored: dict[Any, Any], names: Names) -> Shortcut | None:
        reader, shortcut = self._reader, None
        fields = [name for name in stored if type(name) is not str or name != reader.private]
        if fields and all(_is_plain(name, names) for name in fields):
            slots = [Slot(name, _usual(stored[name])) for name in fields]
            make = _struct(reader.name, tuple(fields))
            shortcut = unrolled(OBJECT, FIELD, globals(), slots, reader.own, len(stored), names, make, self.summarise)
            shortcuts[id(reader.kind)] = shortcut
        self._by_size[len(stored)] = names, shortcut
        return shortcut


def _usual(value: object) -> Usual:
    return Usual.TEXT if type(value) is str else Usual.NUMBER if type(value) is int else Usual.SWITCH


def _is_plain(name: object, names: Names) -> bool:
    return type(name) is str and name.isidentifier() and not names.mask(name) and name in names.plain


@lru_cache(maxsize=1024)
def _struct(class_name: str, fields: tuple[str, ...]) -> type[msgspec.Struct]:
    spelled = {f"field_{at}": name for at, name in enumerate(fields)}
    return msgspec.defstruct("Summary", list(spelled), bases=(Fields,), rename=spelled, tag=class_name)
