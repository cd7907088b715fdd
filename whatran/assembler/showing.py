"""One unit of the code section: what each of its statements and values is worth, and the Unit that a choice makes."""

import math
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING

from renderers.document import Unit
from tracer.records import TYPE, Call
from whatran.assembler import statements
from whatran.assembler.candidates import ANY_LINE, Candidate
from whatran.assembler.excerpts import FOLD_COST, Cut, Excerpt
from whatran.assembler.fitting import FOR_PAGE, Choice, Offer, growing
from whatran.assembler.statements import Statement
from whatran.assembler.wording import call_parts, show_call, show_lines

if TYPE_CHECKING:
    from whatran.assembler.code import Code

CAPTION_COST = 11
LINE_COST = 11
USUAL_DENSITY = 0.03
"""The worth per token of the median line that ran."""
LEAST_SHOWN = 60
"""Tokens. With no subject there is less to choose lines by, and units come three times as complete."""
CALLS_SHOWN = 8
STEPS_SHOWN = 8
ROLES = {
    "plain": 1.0,
    "decision": 2.0,
    "trivial": 0.15,
    "clause": 0.2,
    "signature": 0.1,
    "decorator": 0.15,
    "prose": 0.08,
}
"""The worth of a statement beside a plain one that ran as it did."""


class Showing:
    """One candidate, and the ever longer ways to show it."""

    def __init__(self, candidate: Candidate, section: "Code") -> None:
        self.candidate, self._section = candidate, section
        self.weights = candidate.weights()
        unknown = candidate.unit.last_line - candidate.unit.first_line + 1 - len(self.weights)
        self.worth = sum(self.weights.values()) + self.weights[ANY_LINE] * min(max(unknown, 0), 30) / 2
        self.worth += sum(candidate.fields.values())

    @cached_property
    def steps(self) -> list[int]:
        """The steps that it ran in, the one that matters most first."""
        scope = self._section.pool.scope
        sampled = sorted(
            (step for step in scope.sample if step in self.candidate.runs), key=lambda n: -scope.relevance(n)
        )
        return list(dict.fromkeys([*sampled, *islice(self.candidate.runs, STEPS_SHOWN)]))

    @cached_property
    def excerpt(self) -> Excerpt:
        candidate, subject = self.candidate, self._section.pool.scope.subject
        ran: set[int] = set()
        for step in [subject] if subject and subject in candidate.runs else candidate.runs:
            ran.update(candidate.ticks(step))
        found = statements.split(candidate.unit, candidate.text.lines, self._section.nested[candidate.unit.id])
        return Excerpt(found, candidate.text.lines, set() if ANY_LINE in ran else ran, self._worth_of)

    @cached_property
    def calls(self) -> list[tuple[int, Call]]:
        """Calls that differ from each other, with their steps. Those that raised come first."""
        found: dict[str, tuple[int, Call]] = {}
        met = set()
        for step in self.steps:
            calls = [call for run in self.candidate.runs[step] if run.qualname[-1:] != ">" for call in run.calls]
            for call in sorted(calls, key=lambda call: not call.raised):
                if len(found) == CALLS_SHOWN or not (call.arguments or call.raised or call.result is not None):
                    continue
                # Most calls repeat an earlier one, which `repr` tells many times sooner than our wording.
                if (same := repr((call.arguments, call.result, call.raised, not call.ended))) not in met:
                    met.add(same)
                    found.setdefault(show_call(call), (step, call))
        return list(found.values())

    @property
    def promise(self) -> float:
        """About the most worth per token that any part of it can have, judged without parsing it."""
        return (max(self.weights.values()) + sum(self.candidate.fields.values())) * self._section.scale / LINE_COST

    def offer(self, rank: int) -> Offer:
        """A first offer that costs nothing, so that only the units within reach are parsed."""
        # The most promising get the benefit of the doubt. Among thousands that are alike, the rest can't.
        density = self.promise * 2 / (1 + (rank / 150) ** 2)
        return Offer((self, "considered"), 1, 0, density, partial(self._offers_from, 0))

    def cut(self, choice: Choice) -> Cut:
        return self.excerpt.cut(choice[self], terse="captions" not in choice)

    def unit(self, choice: Choice) -> Unit:
        candidate, cut = self.candidate, self.cut(choice)
        brief = (self, "heading") not in choice
        steps = sorted(self.steps[: 3 if brief else STEPS_SHOWN])
        subject = self._section.pool.scope.subject
        where = f" in step {subject}" if subject in steps and len(candidate.runs) > 1 else ""
        remarks = {first: f"{show_lines(first, last)} not run{where}" for first, last in cut.not_run}
        troubled = set()
        for line, remark in candidate.remarks.items():
            holder = next((each for each in self.excerpt.statements if line in (each.whole or each.lines)), None)
            if holder and any(first <= holder.first <= last for first, last in cut.spans):
                remarks[holder.first] = ", ".join(dict.fromkeys(filter(None, (remarks.get(holder.first), remark))))
                if line in candidate.troubled and FOR_PAGE in choice:
                    troubled.add(holder.first)
        calls = list(self._chosen_calls(choice, numbered=len(steps) > 1))
        line = candidate.unit.first_line
        return Unit(
            type=(self._section.pool.index.unit(candidate.unit.id) or candidate.unit).type,
            file_path=candidate.unit.file,
            source_code=cut.source,
            line=line,
            level=cut.level,
            spans=[] if [first for first, _ in cut.spans] == [line] else cut.spans,
            steps=steps,
            steps_cut=len(candidate.runs) - len(steps),
            not_run=cut.not_run,
            untraced=bool(candidate.runs) and not self.excerpt.ran,
            remarks=dict(sorted(remarks.items())),
            calls=[" ".join(filter(None, parts)) for parts in calls],
            warning=self._warning,
            caption="id" if not brief else "name" if "captions" in choice else "line",
            call_parts=calls if FOR_PAGE in choice else [],
            troubled=sorted(troubled),
        )

    def _chosen_calls(self, choice: Choice, *, numbered: bool) -> Iterator[tuple[str, str]]:
        for at, (step, call) in enumerate(self.calls if (self, 0) in choice else ()):
            if limit := choice.get((self, at)):
                given, outcome = call_parts(call, limit)
                yield f"step {step}: " * numbered + given, outcome

    def reasons(self) -> str:
        """What made its best line as heavy as it is."""
        line = max(self.weights, key=self.weights.__getitem__)
        factors = {why: each.get(line, each.get(ANY_LINE, 1.0)) for why, each in self.candidate.factors.items()}
        said = ", ".join(f"{why} x{factor:.2g}" for why, factor in factors.items() if factor != 1)
        return f"line {line}: {said}" if line else said

    @cached_property
    def _warning(self) -> str:
        candidate, index = self.candidate, self._section.pool.index
        warnings = [candidate.text.warning]
        if not candidate.text.today(candidate.unit) and self._section.pool.has_checkout:
            still_there = candidate.text.file and index.unit(candidate.unit.id)
            warnings.append("has since changed in the checkout" if still_there else "is no longer in the checkout")
        if edited := sorted(step for step, shift in candidate.shifts.items() if shift is None):
            warnings.append(f"step {edited[-1]} ran another version")
        return "; ".join(filter(None, warnings))

    def _worth_of(self, statement: Statement, cost: int) -> float:
        weights, role = self.weights, ROLES[statement.role]
        own = max([weights.get(line, 0.0) for line in statement.lines])
        if statement.role in ("signature", "decorator", "prose"):
            # Nothing is known of them but the code that they are about.
            own = next((weights[line] for line in sorted(weights) if line > statement.last), 0.0)
            own = _tempered(own * self._section.scale / LINE_COST) * LINE_COST / self._section.scale
        elif not own and statement.whole:
            own = max(weights.get(line, 0.0) for line in statement.whole) / 2
        if own:
            worth: float = own * (cost / LINE_COST) ** 0.25  # a long statement is hardly likelier to be wrong
            if statement.role != "clause" and statement.whole:
                worth *= 2 * len(statement.lines) / len(statement.whole)
        else:
            # With no evidence to choose by, a unit is read from the top.
            down = statement.first - self.candidate.unit.first_line
            worth = weights[ANY_LINE] * (cost + FOLD_COST / 2) / LINE_COST / (1 + down / 15)
            role = role if statement.role in ("prose", "clause") else 1.0
        return (worth * role + self.candidate.fields.get(statement.label, 0.0)) * self._section.scale

    @cached_property
    def _densities(self) -> list[float]:
        """For each addition, the best worth per token of any stretch that starts with it. They never rise."""
        least = LEAST_SHOWN if self._section.pool.scope.subject else 3 * LEAST_SHOWN
        stretches: list[tuple[float, int, int]] = []
        for at, addition in enumerate(self.excerpt.additions):
            worth, cost, count = addition.worth, max(addition.cost, 1) + self._entry_cost * (at == 0), 1
            # A unit comes with enough of what ran to be read, or not at all.
            scrap = len(stretches) == 1 and stretches[0][1] < least and self.excerpt.ran_in(addition)
            while stretches and (scrap or worth / cost > stretches[-1][0] / stretches[-1][1]):
                earlier = stretches.pop()
                worth, cost, count = worth + earlier[0], cost + earlier[1], count + earlier[2]
            stretches.append((worth, cost, count))
        return [worth / cost for worth, cost, count in stretches for _ in range(count)]

    @property
    def _entry_cost(self) -> int:
        return CAPTION_COST + self.excerpt.opening_cost

    def _offers_from(self, at: int) -> Iterator[Offer]:
        additions = self.excerpt.additions
        if at < len(additions):
            cost = max(additions[at].cost, 1) + self._entry_cost * (at == 0)
            yield Offer(self, at + 1, cost, self._densities[at], partial(self._offers_from, at + 1))
        if at == 1:
            density = self._densities[0]
            if self._section.pool.scope.subject:
                density = max(_tempered(density), density / 4)
            yield Offer((self, "heading"), 1, 8, density * 0.002)
            yield Offer((self, "values"), 1, 0, density, partial(self._call_offers, density))
            if self.candidate.unit.id in self._section.pool.edges:
                yield Offer((self, "needs"), 1, 12, density * 0.02)

    def _call_offers(self, density: float, at: int = 0) -> Iterator[Offer]:
        if at < len(self.calls):
            call = self.calls[at][1]
            plain = sum(_is_plain(value) for value in (call.result, *call.arguments.values()))
            offer = growing(
                (self, at), density * 8 * (0.15 + min(plain, 3)) / (1 + at) ** 3, partial(show_call, call), 24
            )
            more = offer.unlocks
            offer.unlocks = lambda: [*more(), *self._call_offers(density, at + 1)]
            yield offer


def _tempered(density: float) -> float:
    """What goes with a very suspect line, such as its comment, must not crowd out all the lines that are less so."""
    return min(density, math.sqrt(density * USUAL_DENSITY))


def _is_plain(value: object) -> bool:
    """Whether it tells the reader more than its type."""
    return isinstance(value, int | float | str | list) or (isinstance(value, dict) and TYPE not in value)
