"""Units as the rows of a page: each line with whether it ran, and what is to be said beside it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile, groupby, islice

from markupsafe import Markup, escape

from renderers.document import Document, Entry, Unit
from renderers.page import highlighting

COLOURED = 120_000
"""How many characters of source one page colours. The rest is plain."""
LONGEST_UNFOLDED = 8
SIGNATURE = re.compile(r"\s*(?:async +)?def ")


@dataclass(frozen=True)
class Row:
    number: int | None
    html: Markup
    state: str
    """"ran", "skipped", "trouble", "fold", or empty where nothing is known."""
    remark: str
    calls: list[tuple[str, str]]
    """The arguments and the outcome of each."""


@dataclass(frozen=True)
class Listing:
    id: str
    unit: Unit
    rows: list[Row]

    def stretches(self) -> Iterator[tuple[bool, list[Row]]]:
        """The rows in runs, each with whether it is a long one that did not run."""
        for skipped, run in groupby(self.rows, key=lambda row: row.state == "skipped"):
            rows = list(run)
            yield skipped and len(rows) > LONGEST_UNFOLDED, rows


def listings(document: Document, entry: Entry | None = None, most: int | None = None) -> Iterator[Listing]:
    """The document's units. For one step: where it went wrong, its handler and what ran after that, then the rest."""
    pool, room = document.context_pool, COLOURED
    first = []
    if entry:
        handled = dropwhile(lambda name: name != entry.handler, entry.ran)
        first = [*troubled(document), entry.handler, *handled, *entry.ran]
    for name in islice((name for name in dict.fromkeys([*first, *pool]) if name and name in pool), most):
        room -= len(pool[name].source_code)
        yield Listing(name, pool[name], list(_rows(pool[name], coloured=room > 0)))


def troubled(document: Document) -> list[str | None]:
    """The units that raised, or that hang."""
    return [finding.unit for finding in document.findings if finding.kind in ("exception", "unfinished")]


def _rows(unit: Unit, *, coloured: bool) -> Iterator[Row]:
    lines = list(unit.lines())
    html = highlighting.source(unit.source_code, unit.file_path) if coloured else []
    signature = next((at for at, line in enumerate(lines) if SIGNATURE.match(line.text)), 0)
    calls = unit.call_parts or [(call, "") for call in unit.calls]
    for at, (number, text) in enumerate(lines):
        remark = unit.remarks.get(number or 0, "")
        state = _state(unit, number) if number or at != signature else ""
        if state == "ran" and text.strip()[:1] in ("", "#"):
            state = ""
        yield Row(number, html[at] if at < len(html) else escape(text), state, remark, calls * (at == signature))


def _state(unit: Unit, number: int | None) -> str:
    if number is None:
        return "fold"
    if any(first <= number <= last for first, last in unit.not_run):
        return "skipped"
    if number in unit.troubled:
        return "trouble"
    return "ran" if unit.steps and not unit.untraced else ""
