"""The first walk that scrubbing makes over JSON data: masking by name, trimming, and gathering the texts."""

import math
import re
from collections.abc import Callable, Sequence
from itertools import filterfalse, islice
from typing import TYPE_CHECKING, Any

import msgspec

from tracer.records import MORE, TYPE, Fields, Value
from tracer.redaction.masks import KEPT, MASKED
from tracer.redaction.names import Names

if TYPE_CHECKING:
    from tracer.redaction.secrets import Secrets

LOW, HIGH = -1_000_000_000, 10_000_000
"""A number outside these may be too long to store, a card's, or a secret worth looking for, so it is read as text."""
ITEMS = 600
LIST_ITEMS = 50
FIELDS = 200
DEPTH = 12
LEARNT_FROM = 40_000
"""More values than a body that was held whole can have."""

FIELD = re.compile(r"[a-z_]{1,20}")


def number(value: int, note: Callable[[str], None]) -> Value:
    """A large integer in a form that can be stored."""
    if value.bit_length() > 256:
        return f"<an integer of {value.bit_length()} bits>"
    note(text := str(value))
    return value if value.bit_length() < 64 else text


def pair_mask(items: Sequence[Any], names: Names, *, in_list: bool) -> str:
    """The placeholder for the second of two items, if the first is its secret name, as in a list of headers."""
    name, value = items
    # On its own, a pair such as ["password", "email"] is more likely a list of fields.
    is_field = not in_list and type(value) is str and FIELD.fullmatch(value)
    is_name = type(name) is str and len(name) < 40 and MASKED not in name
    return names.mask(name) if is_name and not is_field else ""


class Reading:
    __slots__ = ("_plain", "_room", "cut", "secrets", "texts")

    def __init__(self, secrets: "Secrets") -> None:
        self.texts: list[str] = []
        self.cut = 0
        self.secrets = secrets
        self._plain = secrets.names.plain

    def value(self, value: Value) -> Value:
        if type(value) is str:
            self.texts.append(value)
            return value
        self._room = ITEMS
        return self._dict(value, DEPTH) if type(value) is dict else self._any(value, DEPTH)

    def headers(self, headers: dict[str, str]) -> Value:
        """Headers stay a dictionary of texts, so those that are cut are counted only in `cut`."""
        if len(headers) > FIELDS:
            self._leave([dict(islice(headers.items(), FIELDS, None))], len(headers) - FIELDS)
            headers = dict(islice(headers.items(), FIELDS))
        shown = self._by_name(headers.copy())
        self.texts += shown
        self.texts += shown.values()
        return shown

    def _any(self, value: Value, depth: int, in_list: bool = False) -> Value:
        kind = type(value)
        if kind is list or kind is tuple:
            return self._list(value, depth, in_list)
        if kind is int:
            return value if LOW < value < HIGH else number(value, self.texts.append)
        if kind is dict:
            return self._dict(value, depth)
        if kind is str:
            self.texts.append(value)
        elif kind is float:
            return value if math.isfinite(value) else repr(value)
        elif issubclass(kind, Fields):
            return self._dict(msgspec.to_builtins(value), depth)
        elif kind is not bool and value is not None:
            return {TYPE: kind.__name__}
        return value

    def _dict(self, record: dict[Any, Value], depth: int) -> Value:
        size = len(record)
        if size > self._room or size > FIELDS or not depth:
            return self._dict_cut(record, depth)
        self._room -= size
        shown, texts = record.copy(), self.texts
        if not self._plain.issuperset(shown):
            shown = self._by_name(shown)
        texts += shown
        for key, value in shown.items():
            if type(value) is str:
                texts.append(value)
            elif not ((type(value) is int and LOW < value < HIGH) or value is None):
                shown[key] = self._any(value, depth - 1)
        return shown

    def _dict_cut(self, record: dict[Any, Value], depth: int) -> Value:
        items = list(record.items())
        kept = min(FIELDS, self._room) if depth else 0
        shown = self._dict(dict(items[:kept]), depth) if kept else {}
        return shown | {MORE: self._leave([dict(items[kept:])], len(items) - kept)} if items else shown

    def _by_name(self, record: dict[Any, Value]) -> dict[str, Value]:
        secrets = self.secrets
        for key in filterfalse(self._plain.__contains__, record):
            if type(key) is not str or len(key) > KEPT:
                return self._by_name({str(key)[:KEPT]: value for key, value in record.items()})
            if mask := secrets.names.mask_in(record, key):
                record[key] = secrets.hide(mask, record[key])
        return record

    def _list(self, items: Any, depth: int, in_list: bool) -> Value:
        shown = list(items[: LIST_ITEMS if depth else 0])
        if len(items) == len(shown) == 2 and (mask := pair_mask(shown, self.secrets.names, in_list=in_list)):
            shown[1] = self.secrets.hide(mask, shown[1])
        for at, item in enumerate(shown):
            if type(item) is str:
                self.texts.append(item)
            elif type(item) is not int or not LOW < item < HIGH:
                if not self._room:
                    del shown[at:]
                    break
                self._room -= 1
                shown[at] = self._any(item, depth - 1, True)
        kept = len(shown)
        self._room = self._room - kept if self._room > kept else 0
        if kept < len(items):
            shown.append({MORE: self._leave(items[kept:], len(items) - kept)})
        return shown

    def _leave(self, values: Any, count: int) -> int:
        """Count what is cut, and learn its secrets, which may appear elsewhere in the step."""
        self.cut += count
        secrets, waiting = self.secrets, list(values)
        for _ in range(LEARNT_FROM):
            if not waiting:
                break
            value = waiting.pop()
            if type(value) is dict:
                if not self._plain.issuperset(value):
                    for key, item in value.items():
                        if type(key) is str and (mask := secrets.names.mask_in(value, key)):
                            secrets.hide(mask, item)
                waiting += value.values()
            elif type(value) is list:
                waiting += value
        return count
