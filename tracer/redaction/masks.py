"""Placeholders, and how they and the clip are applied to a text."""

import re
from collections.abc import Iterable
from typing import NamedTuple

SHOWN = 2000
"""The characters of a text that are stored."""
KEPT = 2 * SHOWN
"""The characters that are held until then. The surplus is never shown: it lets us see a secret that spans the clip."""

BRIEF = 200
"""A text that is no longer than this is not weighed."""

MASKED = "[masked: "
PLACEHOLDER = re.compile(r"\[masked: [^\]\n]{1,80}\]")
CUT = re.compile(r"\[\+(\d{1,15}) chars\]\Z")


class Span(NamedTuple):
    """A part of a text that is secret."""

    start: int
    end: int
    mask: str
    secret: str = ""
    """What to mask elsewhere too, if anything."""


def placeholder(why: str) -> str:
    return f"{MASKED}{why}]"


def held(text: str, missing: int = 0) -> str:
    """As much of a text as is worth holding. `missing` counts characters that its caller has already left off."""
    if len(text) <= KEPT and not missing:
        return text
    text, cut = _uncut(text)
    # A text that already lacks its end may stop in the middle of a secret, so it too gives up a margin.
    end = KEPT if len(text) >= KEPT else max(0, len(text) - SHOWN)
    return f"{text[:end]}[+{len(text) - end + cut + missing} chars]"


def masked(text: str, spans: Iterable[Span], end: int | None = None) -> str:
    """The text up to `end`, with placeholders for the spans. Spans that overlap share the first one's."""
    end = len(text) if end is None else end
    pieces: list[str] = []
    done = 0
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if done <= span.start < end:
            pieces += (text[done : span.start], span.mask)
        if span.start < end:
            done = max(done, span.end)
    return "".join((*pieces, text[done:end]))


def clipped(text: str, spans: Iterable[Span]) -> tuple[str, int]:
    """The text as it is stored, and how many characters were cut from it."""
    if len(text) <= SHOWN:
        shown, cut = masked(text, spans), 0
    else:
        text, cut = _uncut(text)
        shown, cut = masked(text, spans, SHOWN), cut + max(0, len(text) - SHOWN)
    if len(shown) > SHOWN:
        torn = shown.rfind(MASKED, SHOWN - 90, SHOWN + len(MASKED) - 1)
        end = torn if torn >= 0 and "]" not in shown[torn:SHOWN] else SHOWN
        shown, cut = shown[:end], cut + len(shown) - end
    # A lone surrogate can't be stored.
    shown = shown.encode(errors="replace").decode()
    return (f"{shown}[+{cut} chars]" if cut else shown), cut


def _uncut(text: str) -> tuple[str, int]:
    note = CUT.search(text, max(0, len(text) - 30))
    return (text[: note.start()], int(note[1])) if note else (text, 0)
