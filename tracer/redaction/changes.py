"""Putting what is to be stored in place of each text that holds a secret or is too long."""

import msgspec

from tracer.records import MORE, TYPE, Fields, Value
from tracer.redaction.data import HIGH, LOW
from tracer.redaction.masks import Span, clipped, held

FEW = 50

_encode = msgspec.json.Encoder().encode


class Changes:
    def __init__(self, found: dict[str, list[Span]]) -> None:
        """`found` has each such text, with the secrets in as much of it as is held."""
        self.characters = 0
        """How many have been clipped so far."""
        self._changes = {text: clipped(held(text), spans) for text, spans in found.items()}
        try:
            self._needles = [_encode(text[:40])[1:-1] for text in found] if len(found) <= FEW else []
        except UnicodeEncodeError:
            self._needles = []

    def concern(self, json: bytes) -> bool:
        """Whether a value may need any of them. Few do, and searching their JSON is far quicker than a walk."""
        return not self._needles or max(map(json.find, self._needles)) >= 0  # `in` first tries to read them as numbers

    def made_in(self, value: Value) -> Value:
        if self._needles and type(value) is not str and type(value) is not int and value is not None:
            try:
                if not self.concern(_encode(value)):
                    return value
            except UnicodeEncodeError:
                pass
        return self._any(value)

    def _any(self, value: Value) -> Value:
        kind = type(value)
        if kind is str:
            return self._text(value) if value in self._changes else value
        if kind is dict:
            return self._dict(value)
        if kind is list:
            return [self._any(item) for item in value]
        if kind is int and not LOW < value < HIGH and str(value) in self._changes:
            return self._text(str(value))
        return self._dict(msgspec.to_builtins(value)) if issubclass(kind, Fields) else value

    def _dict(self, record: dict[str, Value]) -> Value:
        shown: dict[str, Value] = {}
        for key, item in record.items():
            # A short secret is masked only as a value: a field may well share its spelling.
            if key in self._changes and (len(key) >= 8 or not key.isidentifier()) and key not in (TYPE, MORE):
                key = self._text(key)
                key = f"{key} {len(shown)}" if key in shown else key
            shown[key] = item if key == TYPE and type(item) is str and item.isidentifier() else self._any(item)
        return shown

    def _text(self, text: str) -> str:
        shown, cut = self._changes[text]
        self.characters += cut
        return shown
