"""The texts that a document quotes: the ones that ran, from the store, and today's for code that left no trace."""

from functools import cached_property

from indexer import Index, Unit, Units, outline
from tracer.records import Place, Session, Step
from tracer.redaction import Rules

STALE = "the file had changed since it was loaded, so this may not be the code that ran"
LOST = "the store has lost the text that ran, so this is today's"


class Text:
    """One version of one file."""

    def __init__(self, path: str, stored: str | None, index: Index, rules: Rules, warning: str = "") -> None:
        self.path, self.warning = path, warning
        self.file = index.file_for(path)
        self._stored, self._index, self._rules = stored, index, rules

    @cached_property
    def lines(self) -> list[str]:
        return self._todays_lines if self._stored is None else _split(self._stored)

    @cached_property
    def units(self) -> dict[str, Unit]:
        if self._masked_lines is not None:
            found = self._index.units_in(self.path)
        else:
            found = outline(self.path, "\n".join(self.lines), self.file.module if self.file else None)
        return {unit.id: unit for unit in found}

    @cached_property
    def by_place(self) -> Units:
        return Units(self.units.values())

    def source(self, unit: Unit) -> list[str]:
        return self.lines[unit.first_line - 1 : unit.last_line]

    def version_of(self, unit: Unit) -> Unit | None:
        """A unit of the checkout, as it is in this text."""
        return unit if self._masked_lines is not None else self.units.get(unit.id)

    def today(self, unit: Unit) -> Unit | None:
        """The same unit in the checkout, if its text is the same there."""
        masked = self._masked_lines
        if masked is not None and not any(unit.first_line <= line <= unit.last_line for line in masked):
            return unit
        now = self._index.unit(unit.id) if self.file else None
        return now if now and self._todays_lines[now.first_line - 1 : now.last_line] == self.source(unit) else None

    @cached_property
    def _raw(self) -> str | None:
        return self._index.text(self.file) if self.file else None

    @cached_property
    def _masked_lines(self) -> list[int] | None:
        """The lines in which it differs from the checkout, if masks can account for them all. It saves a parse."""
        if self._stored is None or self._stored == self._raw:
            return []
        if self._raw is None or len(raw := _split(self._raw)) != len(self.lines):
            return None
        unlike = [number for number, line in enumerate(self.lines, 1) if line != raw[number - 1]]
        return unlike if all("[masked" in self.lines[number - 1] for number in unlike) else None

    @cached_property
    def _todays_lines(self) -> list[str]:
        return _split(self._rules.source(self._raw or ""))


class Sources:
    """Finds the text and the unit for what a step recorded."""

    def __init__(self, session: Session, index: Index, rules: Rules) -> None:
        self._stored, self._index, self._rules = session.sources, index, rules
        self._texts: dict[tuple[str, str, bool], Text] = {}
        self._units: dict[tuple[Text, str, int], Unit | None] = {}

    def text(self, step: Step, path: str) -> Text:
        key = path, step.files.get(path, ""), path in step.stale
        if (text := self._texts.get(key)) is None:
            stored = self._stored.get(key[1])
            warning = STALE if key[2] else LOST if stored is None and (key[1] or step.ran) else ""
            text = self._texts[key] = Text(path, stored, self._index, self._rules, warning)
        return text

    def todays(self, path: str) -> Text:
        return Text(path, None, self._index, self._rules)

    def unit(self, text: Text, qualname: str, first_line: int) -> Unit | None:
        key = text, qualname, first_line
        if key not in self._units:
            self._units[key] = text.by_place.at(qualname, first_line)
        return self._units[key]

    def line(self, step: Step, place: Place) -> str:
        """The line of source at a place, or "" if it is not known for sure."""
        text = self.text(step, place.file)
        return text.lines[place.line - 1].strip() if not text.warning and 0 < place.line <= len(text.lines) else ""


def _split(text: str) -> list[str]:
    """Lines as Python numbers them, which `splitlines` does not do."""
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
