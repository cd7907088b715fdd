"""The two walks over JSON data that scrubbing makes: one to read it, and one to change what has to be changed."""

import math
import re
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from tracer.records import MORE, TYPE, Value
from tracer.redaction.masks import KEPT, held
from tracer.redaction.names import Names

if TYPE_CHECKING:
    from tracer.redaction.secrets import Secrets

LARGE = 10_000_000
"""A number from here on has enough digits to be a card's, or a secret worth looking for, so it is read as text too."""
ITEMS = 600
LIST_ITEMS = 50
FIELDS = 200
DEPTH = 12
LEARNT_FROM = 40_000
"""More values than a body that was held whole can have."""

FIELD = re.compile(r"[a-z_]{1,20}")


def number(value: int, texts: set[str]) -> Value:
    """A large integer in a form that can be stored."""
    if value.bit_length() > 256:
        return f"<an integer of {value.bit_length()} bits>"
    texts.add(text := str(value))
    return value if value.bit_length() < 64 else text


def pair_mask(items: Sequence[Any], names: Names, *, in_list: bool) -> str:
    """The placeholder for the second of two items, if the first is its secret name, as in a list of headers."""
    name, value = items
    # On its own, a pair such as ["password", "email"] is more likely a list of fields.
    is_field = not in_list and type(value) is str and FIELD.fullmatch(value)
    return names.mask(name) if type(name) is str and len(name) < 40 and not is_field else ""


class Reading:
    """Masks data by name, trims it to size, and gathers its texts for the other rules."""

    __slots__ = ("_plain", "_room", "_secrets", "cut", "texts")

    def __init__(self, secrets: "Secrets") -> None:
        self.texts: set[str] = set()
        self.cut = 0
        self._secrets = secrets
        self._plain = secrets.names.plain
        self._room = 0

    def value(self, value: Value) -> Value:
        if type(value) is str and len(value) <= KEPT:
            self.texts.add(value)
            return value
        self._room = ITEMS
        return self._any(value, DEPTH)

    def _any(self, value: Value, depth: int, in_list: bool = False) -> Value:
        kind = type(value)
        if kind is dict:
            return self._dict(value, depth)
        if kind is list or kind is tuple:
            return self._list(value, depth, in_list)
        if kind is str:
            self.texts.add(value := held(value))
        elif kind is int:
            return value if -LARGE < value < LARGE else number(value, self.texts)
        elif kind is float:
            return value if math.isfinite(value) else repr(value)
        elif kind is not bool and value is not None:
            return {TYPE: kind.__name__}
        return value

    def _dict(self, record: dict[Any, Value], depth: int) -> Value:
        room = min(FIELDS, self._room) if depth else 0
        more = len(record) - room
        shown = record.copy() if more <= 0 else dict(islice(record.items(), max(room, 0)))
        self._room -= len(shown)
        if not self._plain.issuperset(shown):
            shown = self._by_name(shown)
        texts = self.texts
        texts.update(shown)
        for key, value in shown.items():
            kind = type(value)
            if kind is str and len(value) <= KEPT:
                texts.add(value)
            elif not ((kind is int and -LARGE < value < LARGE) or value is None or kind is bool):
                shown[key] = self._any(value, depth - 1)
        if len(shown) < len(record) and more > 0:
            shown[MORE] = self._leave(
                [{key: record[key] for key in islice(record, len(shown), None)}], len(record) - len(shown)
            )
        return shown

    def _by_name(self, record: dict[Any, Value]) -> dict[str, Value]:
        secrets, plain = self._secrets, self._plain
        for key in [key for key in record if key not in plain]:
            if type(key) is not str or len(key) > KEPT:
                return self._by_name({held(str(key))[:KEPT]: value for key, value in record.items()})
            if mask := secrets.names.mask_in(record, key):
                record[key] = secrets.hide(mask, record[key])
        return record

    def _list(self, items: Any, depth: int, in_list: bool) -> Value:
        if len(items) == 2 and (mask := pair_mask(items, self._secrets.names, in_list=in_list)):
            items = [items[0], self._secrets.hide(mask, items[1])]
        shown = []
        for item in items[: LIST_ITEMS if depth else 0]:
            if self._room <= 0:
                break
            self._room -= 1
            shown.append(self._any(item, depth - 1, True))
        if len(shown) < len(items):
            shown.append({MORE: self._leave(items[len(shown) :], len(items) - len(shown))})
        return shown

    def _leave(self, values: Any, count: int) -> int:
        """Count what is cut, and learn its secrets, which may appear elsewhere in the step."""
        self.cut += count
        secrets, waiting = self._secrets, list(values)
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


def replaced(value: Value, changes: dict[str, str]) -> Value:
    kind = type(value)
    if kind is str:
        return changes.get(value, value)
    if kind is dict:
        shown: dict[str, Value] = {}
        for key, item in value.items():
            # A short secret is masked only as a value: a field may well share its spelling.
            if key in changes and (len(key) >= 8 or not key.isidentifier()) and key not in (TYPE, MORE):
                key = changes[key] if changes[key] not in shown else f"{changes[key]} {len(shown)}"
            shown[key] = item if key == TYPE and type(item) is str and item.isidentifier() else replaced(item, changes)
        return shown
    if kind is list:
        return [replaced(item, changes) for item in value]
    if kind is int and not -LARGE < value < LARGE:
        return changes.get(str(value), value)
    return value
