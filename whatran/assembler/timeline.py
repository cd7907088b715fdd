"""The timeline section: which steps get a line, which are folded into another's, and what is said under each."""

import bisect
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, partial

from msgspec.structs import replace

from renderers.document import Document, Entry, Fact, Interlude
from tracer.outcomes import Severity, severity
from tracer.records import Step
from whatran.assembler.candidates import Pool
from whatran.assembler.facts import Item, is_boilerplate, items, show_headers
from whatran.assembler.fitting import FOR_PAGE, Choice, Offer, best_first, growing
from whatran.assembler.focus import Focus
from whatran.assembler.wording import clip

STEP_WORTH = 8.0
STEP_COST = 24
FACT_COST = 25
PATH_LIMIT = 80
NAME_LIMIT = 300


class Timeline:
    def __init__(self, pool: Pool, focus: Focus, cited: set[int], *, with_facts: bool) -> None:
        """`cited` holds the steps that findings name, which a reader will look for."""
        self.cited = cited
        self.pool, self.scope, self.focus, self.with_facts = pool, pool.scope, focus, with_facts
        self._items: dict[int, list[Item]] = {}
        self._ran: dict[int, list[str]] = {}
        self._reach: dict[frozenset[str], set[str]] = {}

    def offers(self) -> Iterator[Offer]:
        return best_first(self._first_offers())

    def _first_offers(self) -> Iterator[Offer]:
        for rank, group in enumerate(self.scope.alike):
            number = group[0]
            # Among hundreds of kinds of step, the timeline must still leave room for code.
            worth = STEP_WORTH * max(self._interest(number), number in self.cited) / (1 + rank / 12)
            yield self._step(group, 0, float("inf") if number == self.scope.subject else worth / STEP_COST)
        for at, interlude in enumerate(reversed(self._interludes), 1):
            yield growing(("interlude", id(interlude)), 3 / at, partial(clip, interlude.text), 80)
        if self._usual_headers:
            yield growing("headers", 0.03, partial(clip, show_headers(self._usual_headers)), 100)

    def fill(self, document: Document, choice: Choice) -> None:
        shown = {number for number in self.scope.steps if number in choice or number == self.scope.subject}
        entries = {number: self._entry(number, choice, document) for number in sorted(shown)}
        for group in self.scope.alike:
            if group[0] in entries and (folded := [number for number in group if number not in entries]):
                entries[group[0]].repeats = len(folded)
                entries[group[0]].repeats_span = min(group[0], *folded), max(group[0], *folded)
        document.steps = list(entries.values())
        document.interludes = [
            replace(interlude, text=clip(interlude.text, limit))
            for interlude in self._interludes
            if (limit := choice.get(("interlude", id(interlude))))
        ]
        if limit := choice.get("headers"):
            document.usual_headers = clip(show_headers(self._usual_headers), limit)
        details = sum(len(self.items(entry.index)) - len(entry.facts) for entry in document.steps)
        omitted = document.omitted
        omitted.steps = len(self.scope.steps) - len(shown)
        omitted.details += details + len(self._interludes) - len(document.interludes)
        omitted.tokens += omitted.steps * STEP_COST

    def items(self, number: int) -> list[Item]:
        if number not in self._items:
            self._items[number] = list(items(self.scope.steps[number], self._is_news)) if self.with_facts else []
        return self._items[number]

    def ran(self, number: int) -> list[str]:
        if number not in self._ran:
            self._ran[number] = self.pool.ran(number)
        return self._ran[number]

    def _is_news(self, header: str, value: str) -> bool:
        return self.scope.in_full or (self._usual_headers.get(header) != value and not is_boilerplate(header))

    def _interest(self, number: int) -> float:
        step = self.scope.steps[number]
        if self.scope.origins and number + 1 == self.scope.subject:
            return 1.0  # in a diff, the step that the subject is compared with
        return self.scope.relevance(number) * self.focus.boost(f"{step.path} {step.query}")

    def _step(self, group: list[int], at: int, density: float) -> Offer:
        def unlocks() -> Iterator[Offer]:
            yield from self._about(group[at], self._interest(group[at]) / (1 + at) ** 2, density)
            if at + 1 < len(group):
                yield self._step(group, at + 1, density * ((at + 1) / (at + 2)) ** 2)

        return Offer(group[at], 1, STEP_COST, density, unlocks)

    def _about(self, number: int, interest: float, density: float) -> Iterator[Offer]:
        step = self.scope.steps[number]
        if len(target := step.path + step.query + (step.route or "")) > PATH_LIMIT:
            yield growing(("path", number), interest, partial(clip, target), 2 * PATH_LIMIT, -PATH_LIMIT // 3)
        for item in self.items(number):
            worth = interest * item.worth * self.focus.boost(item.text(400) if self.focus.stems else "")
            yield growing(item, worth, item.text, item.limit, 12 if item.event else 5)
        if step.ran:
            yield Offer(("ran", number), 1, 5 * len(step.ran), interest * 0.05 / (5 * len(step.ran)))

    def _entry(self, number: int, choice: Choice, document: Document) -> Entry:
        step, handler = self.scope.steps[number], self.pool.handlers.get(number)
        limit, ran = choice.get(("path", number), PATH_LIMIT), self.ran(number)
        listed = ("ran", number) in choice
        reach = self._reached_from(frozenset([*ran, handler or ""]))
        return Entry(
            index=number,
            id=clip(step.id, 40),
            method=clip(step.method, 20),
            path=clip(step.path, limit),
            route=step.route and clip(step.route, limit),
            status=step.status,
            duration_ms=round(step.duration_ms, 1),
            handler=handler and clip(handler, NAME_LIMIT),
            ran=ran if listed else [],
            unit_refs=[
                each for each in document.context_pool if each in reach or number in self.pool.needed.get(each, ())
            ],
            side_effects=[],
            query=clip(step.query, limit),
            state=step.state,
            failed=severity(step) is Severity.FAILED,
            origin=self._origin(number, step),
            request_bytes=step.request_bytes,
            response_bytes=step.response_bytes,
            ran_cut=0 if listed else len(ran),
            facts=self._facts(number, choice),
        )

    def _facts(self, number: int, choice: Choice) -> list[Fact]:
        every = self.items(number)
        folded = Counter(item.first for item in every if item not in choice)
        return [
            item.fact(choice[item], 1 + folded[item], for_page=FOR_PAGE in choice) for item in every if item in choice
        ]

    def _origin(self, number: int, step: Step) -> str:
        if sender := step.parent and self._numbers.get(step.parent):
            return f"sent by step {sender}"
        return self.scope.origins.get(number, "")

    def _reached_from(self, seeds: frozenset[str]) -> set[str]:
        """These units, and the dependencies that they bring."""
        if seeds not in self._reach:
            reach, pending = set(seeds), list(seeds)
            while pending:
                for edge in self.pool.edges.get(pending.pop(), ()):
                    if edge.target not in reach and edge.target in self._dependencies:
                        reach.add(edge.target)
                        pending.append(edge.target)
            self._reach[seeds] = reach
        return self._reach[seeds]

    @cached_property
    def _dependencies(self) -> set[str]:
        return {reached.unit.id for reached in self.pool.rings}

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {step.id: number for number, step in enumerate(self.scope.session.steps, 1)}

    @cached_property
    def _interludes(self) -> list[Interlude]:
        session = self.scope.session
        starts = [step.started for step in session.steps]
        found = [(mark.at, Interlude("mark", mark.label, 0)) for mark in session.marks]
        for pause in session.pauses:
            length = "since then" if pause.ended is None else f"for {pause.ended - pause.at:.0f} s"
            reason = f" ({pause.reason})" if pause.reason else ""
            found.append((pause.at, Interlude("pause", f"nothing was recorded {length}{reason}", 0)))
        for at, interlude in found:
            interlude.before = bisect.bisect_left(starts, at) + 1
        first = min(self.scope.steps, default=len(starts) + 1)
        return [interlude for _, interlude in sorted(found, key=lambda pair: pair[0]) if interlude.before >= first]

    @cached_property
    def _usual_headers(self) -> dict[str, str]:
        """The request headers that are the same in every step."""
        every = [step.request.headers for step in self.scope.steps.values() if step.request]
        if len(every) < 2:
            return {}
        return {
            name: value
            for name, value in every[0].items()
            if not is_boilerplate(name) and all(other.get(name) == value for other in every)
        }
