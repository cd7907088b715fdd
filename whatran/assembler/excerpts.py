"""A unit cut down to its best statements, with a fold for each stretch that is hidden."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from renderers.document import FOLD, Level, Span
from whatran.assembler.statements import Statement
from whatran.assembler.wording import clip, show_lines

FOLD_COST = 8
LONGEST_LINE = 2000
QUIET = ("prose", "decorator")
"""What goes without a fold, which would cost as much."""


@dataclass(frozen=True, slots=True)
class Addition:
    """A statement and what it needs above it, as one step in showing a unit."""

    statements: list[Statement]
    worth: float
    cost: int


@dataclass(frozen=True, slots=True)
class Cut:
    source: str
    spans: list[Span]
    level: Level
    hidden: int
    not_run: list[Span]


class Excerpt:
    def __init__(
        self, statements: list[Statement], lines: Sequence[str], ran: set[int], worth: Callable[[Statement, int], float]
    ) -> None:
        """`lines` are the file's, and `ran` holds those known to have run. It is empty if none are."""
        self.statements, self._lines, self.ran, self._worth = statements, lines, ran, worth
        self._cuts: dict[tuple[int, bool], Cut] = {}

    @cached_property
    def additions(self) -> list[Addition]:
        """Every statement that can be shown, best for its cost first."""
        offered = [statement for statement in self.statements if statement.role != "elsewhere"]
        cost = {statement: self._cost(statement) for statement in offered}
        worth = {statement: self._worth(statement, max(cost[statement], 1)) for statement in offered}
        loud = [statement for statement in self.statements if statement.role not in (*QUIET, "signature")]
        neighbours = {each: loud[max(at - 1, 0) : at] + loud[at + 1 : at + 2] for at, each in enumerate(loud)}
        shown: set[Statement] = set()
        additions = []
        for best in sorted(offered, key=lambda each: -worth[each] / (cost[each] + FOLD_COST / 2)):
            if new := [statement for statement in best.lineage() if statement not in shown]:
                folds = 0
                for statement in new:
                    shown.add(statement)
                    if statement in neighbours:
                        folds += sum(other not in shown for other in neighbours[statement]) - 1
                price = sum(cost[statement] for statement in new) + folds * FOLD_COST
                additions.append(Addition(new, sum(worth[statement] for statement in new), price))
        return additions

    @cached_property
    def opening_cost(self) -> int:
        """The short signature, and a fold for all the rest."""
        return FOLD_COST + sum(len(each.label.strip()) // 4 + 2 for each in self.statements if each.role == "signature")

    def cut(self, count: int, *, terse: bool) -> Cut:
        """The unit with its first `count` additions. If `terse`, a fold of lines that did not run has no numbers."""
        if (count, terse) not in self._cuts:
            shown = {statement for addition in self.additions[:count] for statement in addition.statements}
            self._cuts[count, terse] = self._cut(shown, whole=count >= len(self.additions), terse=terse)
        return self._cuts[count, terse]

    def ran_in(self, addition: Addition) -> bool:
        return any(each.role in ("plain", "decision") and self.has_run(each) for each in addition.statements[:1])

    def has_run(self, statement: Statement) -> bool:
        return not self.ran.isdisjoint(statement.whole or statement.lines)

    def _cost(self, statement: Statement) -> int:
        size = sum(len(self._lines[number - 1].strip()[:LONGEST_LINE]) // 4 + 2 for number in statement.lines)
        if statement.role == "signature":
            return max(0, size - len(statement.label.strip()) // 4 - 2) if statement.label else 0
        return size

    def _cut(self, shown: set[Statement], *, whole: bool, terse: bool) -> Cut:
        rows: list[int | str] = []
        hidden: list[Statement] = []
        previous = None
        for statement in self.statements:
            if statement in shown or statement.role == "signature":
                rows += self._fold(hidden, terse=terse)
                if statement in shown or not statement.label:
                    blank = range(previous.last + 1, statement.first) if whole and previous and not hidden else ()
                    rows += [*blank, *statement.lines]
                else:
                    rows.append(statement.label)
                hidden = []
            elif statement.role not in QUIET:
                hidden.append(statement)
            previous = statement
        rows += self._fold(hidden, terse=terse)
        numbers = {row for row in rows if isinstance(row, int)}
        missing = [each for each in self.statements if each.first not in numbers and each.role != "elsewhere"]
        body = [each for each in self.statements if each.role in ("plain", "decision", "trivial", "clause")]
        level: Level = "key"
        if not missing:
            level = "whole"
        elif not any(each.first in numbers for each in body):
            level = "signature"
        elif self.ran and all(each.first in numbers for each in body if self.has_run(each)):
            level = "ran"
        return Cut(
            "\n".join(clip(self._lines[row - 1], LONGEST_LINE) if isinstance(row, int) else row for row in rows),
            _spans([row if isinstance(row, int) else 0 for row in rows]),
            level,
            sum(len(each.lines) for each in missing),
            self._not_run([each for each in body if each.first in numbers]),
        )

    def _fold(self, hidden: list[Statement], *, terse: bool) -> Sequence[int | str]:
        if not hidden:
            return []
        first, last = hidden[0].first, hidden[-1].last
        ran = [self.has_run(statement) for statement in hidden]
        if names := [statement.label for statement in hidden if statement.role == "elsewhere"]:
            what = f" define {', '.join(names[:6])}" + f" and {len(names) - 6} more" * (len(names) > 6)
        elif len(hidden) == 1 and (ran[0] or not self.ran) and self._cost(hidden[0]) <= FOLD_COST + 3:
            return hidden[0].lines
        else:
            what = "" if not self.ran else " ran" if all(ran) else " partly ran" if any(ran) else " not run"
        line = self._lines[first - 1]
        indent = line[: len(line) - len(line.lstrip())][:LONGEST_LINE]
        return [
            f"{indent}...{what}" if terse and what == " not run" else f"{indent}... {show_lines(first, last)}{what}"
        ]

    def _not_run(self, visible: list[Statement]) -> list[Span]:
        """Each stretch of shown statements that did not run. One that leaves its block starts another."""
        spans: list[Span] = []
        opener = None
        for statement in visible if self.ran else ():
            if self.has_run(statement):
                opener = None
            elif opener and opener.parent in (None, *statement.lineage()):
                spans[-1] = spans[-1][0], statement.last
            else:
                opener = statement
                spans.append((statement.first, statement.last))
        return spans


def _spans(numbers: list[int]) -> list[Span]:
    spans: list[Span] = []
    for number in numbers:
        if number and spans and spans[-1] != FOLD and spans[-1][1] == number - 1:
            spans[-1] = spans[-1][0], number
        else:
            spans.append((number, number))
    return spans
