"""One step's secrets: learning them as they pass, and taking them out of the step before it is written."""

import re
from collections.abc import Iterable
from itertools import islice

from tracer.records import MORE, TEXT, TYPE, Step, Value
from tracer.redaction.data import LARGE, Reading, replaced
from tracer.redaction.known import by_value, is_inside, spellings, taken_apart
from tracer.redaction.masks import KEPT, MASKED, clipped
from tracer.redaction.names import describes
from tracer.redaction.rules import Rules
from tracer.redaction.steps import rewritten

REMEMBERED = 2000
FIELD_NAME = re.compile(r"[A-Za-z_ -]{1,24}\d?")
DATES = frozenset({"datetime", "date", "time", "timedelta", "function", "class"})


class Secrets:
    __slots__ = ("forgotten", "known", "names", "overflowed", "rules", "seen")

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.names = rules.names
        self.known: dict[str, str] = {}
        """Each secret value, with what is shown in its place."""
        self.seen: set[str] = set()
        """Every text that `summarise` put into a value. If none needs changing, the calls need not be walked."""
        self.overflowed = False
        """There were too many texts to keep them all in `seen`."""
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

    def hide(self, mask: str, value: Value, depth: int = 8) -> Value:
        """What is shown of a value that has a secret name. Its shape stays, and so does the lack of a value."""
        kind = type(value)
        if kind is str:
            return self._hide_text(mask, value[:KEPT])
        if value is None or kind is bool:
            return value
        if kind is int and abs(value) >= LARGE and value.bit_length() < 200:
            return self._hide_text(mask, str(value))
        if kind is dict and depth:
            return dict(self._hide_field(mask, value, key, depth - 1) for key in value)
        if (kind is list or kind is tuple) and depth:
            return [self.hide(mask, item, depth - 1) for item in value]
        return mask

    def scrub(self, step: Step) -> Step:
        """A copy of the step that is fit to store: masked by name, shape and value, then clipped.

        The values of its calls must be ones that `summarise` made with these secrets, unless it made none.
        """
        reading = Reading(self)
        step = rewritten(step, reading.value, calls=self.overflowed or not self.seen)
        texts = reading.texts
        texts |= self.seen
        changes, characters = self._changes(texts)
        if changes:
            step = rewritten(
                step,
                lambda value: replaced(value, changes),
                calls=not self.seen.isdisjoint(changes) or self.overflowed or not self.seen,
            )
        cuts = {
            "characters of long texts": characters,
            "items of large values": reading.cut,
            "remembered secrets": self.forgotten,
        }
        if characters or reading.cut or self.forgotten:
            step.cuts = step.cuts | {what: count for what, count in cuts.items() if count}
        return step

    def _changes(self, texts: set[str]) -> tuple[dict[str, str], int]:
        """What to store instead of each text that needs it, and how many characters that cuts."""
        found = {text: self.rules.spans(text) for text in self.rules.suspects(texts)}
        for spans in found.values():
            for span in spans:
                self._hide_text(span.mask, span.secret)
        if known := self.known.copy():
            joined = "\0".join(texts)
            if known := {
                secret: mask for secret, mask in known.items() if secret in texts or is_inside(secret, joined)
            }:
                for text in texts:
                    if spans := by_value(text, known):
                        found[text] = found.get(text, []) + spans
        changes, characters = {}, 0
        for text, spans in found.items():
            changes[text], cut = clipped(text, spans)
            characters += cut
        return changes, characters

    def _hide_text(self, mask: str, text: str) -> str:
        if not text:
            return text
        if (shown := self.known.get(text)) is not None:
            return shown
        shown, secrets = taken_apart(text, mask, self.names)
        for secret in secrets:
            if secret and MASKED not in secret:
                for spelling in spellings(secret):
                    self.known[spelling] = mask
        if len(self.known) > REMEMBERED:
            self._forget()
        return text if text.startswith(MASKED) and text.find("]") == len(text) - 1 else shown

    def _hide_field(self, mask: str, record: dict[str, Value], key: str, depth: int) -> tuple[str, Value]:
        value = record[key]
        if key in (TYPE, MORE) or (key == TEXT and record.get(TYPE) in DATES):
            return key, value
        if key != TEXT and TYPE not in record and not FIELD_NAME.fullmatch(key := str(key)):
            # A table of tokens has them as its keys.
            return self._hide_text(mask, key[:KEPT]), self.hide(mask, value, 0)
        if own := self.names.mask(key):
            return key, self.hide(own, value, depth)
        return key, value if describes(key) else self.hide(mask, value, depth)

    def _forget(self) -> None:
        """Make room as the events do: the first and the latest stay."""
        for secret in list(islice(self.known.copy(), REMEMBERED // 2, REMEMBERED * 5 // 8)):
            self.known.pop(secret, None)
            self.forgotten += 1
