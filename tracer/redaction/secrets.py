"""One step's secrets: what is shown of them, and the values to look for in the rest of the step."""

import re
from collections import deque
from collections.abc import Iterable
from urllib.parse import unquote, unquote_plus

from tracer.records import MORE, TEXT, TYPE, Value
from tracer.redaction.known import DISTINCTIVE, taken_apart
from tracer.redaction.masks import KEPT, MASKED, PLACEHOLDER
from tracer.redaction.names import COOKIE, describes
from tracer.redaction.rules import Rules

REMEMBERED = 2000
TEXTS_SEEN = 4000
DEPTH = 8

FIELD_NAME = re.compile(r"[A-Za-z_ -]{1,24}\d?")
# A dictionary's keys may be anything, such as the services whose keys it holds, so few are trusted to be harmless.
HARMLESS_KEY = re.compile(r"(?i)user_?name|email|name|scheme|scopes?|.*(?:type|.id|_at|_in|expires|expiry|count)")
HARMLESS_TYPES = frozenset({"datetime", "date", "time", "timedelta", "function", "class"})


class Secrets:
    __slots__ = ("_shown", "costly", "forgotten", "known", "names", "rules", "seen", "weight")

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.names = rules.names
        self.known: dict[str, str] = {}
        """Each secret value, with its placeholder."""
        self.seen: deque[str] = deque(maxlen=TEXTS_SEEN)
        """The texts that `summarise` put into values. If all are here and fit to store, the calls need no walk."""
        self.weight = 0
        """The characters of all that were not brief."""
        self.costly: dict[int, tuple[int, int]] = {}
        """By id, the values that put many texts there, each with the room that it had and a hash of what it held."""
        self._shown: dict[str, str] = {}
        self.forgotten = 0

    def learn(self, name: str, value: object) -> None:
        """If the name is secret, mask the value throughout the step."""
        if mask := self.names.mask(name):
            if type(value) is bytes:
                value = value[:KEPT].decode(errors="replace")
            if type(value) is str or type(value) is int:
                self.hide(mask, value)

    def learn_headers(self, headers: Iterable[tuple[bytes, bytes]]) -> None:
        plain = self.names.plain
        for name, value in headers:
            if (label := name.decode("latin-1")) not in plain:
                self.learn(label, value.decode("latin-1"))

    def hide(self, mask: str, value: Value, depth: int = DEPTH) -> Value:
        """What is shown of a value that has a secret name. Its shape stays, and so does the lack of a value."""
        kind = type(value)
        if kind is str:
            return self._shown.get(value) or self.hide_text(mask, value[:KEPT])
        if value is None or kind is bool:
            return value
        if kind is int and 10 <= value.bit_length() < 200:
            return self.hide_text(mask, str(value))
        if kind is dict and depth:
            return dict(self._hide_field(mask, value, key, depth - 1) for key in value)
        if (kind is list or kind is tuple) and depth:
            return [self.hide(mask, item, depth - 1) for item in value]
        return mask

    def hide_text(self, mask: str, text: str) -> str:
        """What is shown of a secret text."""
        if not text or (text.startswith(MASKED) and PLACEHOLDER.fullmatch(text)):
            return text
        shown, secrets = taken_apart(text, mask, self.names)
        known = self.known
        for secret in secrets:
            if (secret := secret.strip()) and MASKED not in secret:
                known.setdefault(secret, mask)
                if "%" in secret or "+" in secret:
                    # It may have been read from a URL.
                    known[unquote(secret)] = known[unquote_plus(secret).strip() or secret] = mask
        if len(known) > REMEMBERED:
            self._forget()
        if len(self._shown) < REMEMBERED // 10:
            self._shown[text] = shown
        return shown

    def _hide_field(self, mask: str, record: dict[str, Value], key: str, depth: int) -> tuple[str, Value]:
        value, kind, key = record[key], record.get(TYPE), str(key)
        is_object = type(kind) is str
        if (key == MORE and type(value) is int) or (is_object and (key == TYPE or kind in HARMLESS_TYPES)):
            return key, value
        if not is_object and not FIELD_NAME.fullmatch(key):
            # A table of tokens has them as its keys.
            key = self.hide_text(mask, key[:KEPT]) if len(key) >= DISTINCTIVE else key
        elif own := self.names.mask(key):
            return key, self.hide(own, value, depth)
        elif mask != COOKIE and (describes(key) if is_object else HARMLESS_KEY.fullmatch(key)):
            return key, value
        if key != TEXT and type(value) is str and 0 < len(value) < DISTINCTIVE:
            # It is secret only by its company, and may as well be a word that the step is full of.
            return key, mask
        return key, self.hide(mask, value, depth)

    def _forget(self) -> None:
        """Make room as the events do: the first and the latest stay."""
        for secret in list(self.known.copy())[REMEMBERED // 2 : REMEMBERED * 5 // 8]:
            self.known.pop(secret, None)
            self.forgotten += 1
