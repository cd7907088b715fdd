"""The few facts that go at the top. Each says only what was recorded, and gives its evidence."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from renderers.document import Document, Finding, short_name
from tracer.outcomes import severity
from tracer.records import Event, Failure, Frame, Place, Step
from whatran.assembler.candidates import Pool, chain
from whatran.assembler.facts import show_event
from whatran.assembler.fitting import Choice, Offer, best_first, growing
from whatran.assembler.provenance import first_appearance, suspects
from whatran.assembler.scope import broke_off
from whatran.assembler.wording import clip, show, show_failure, show_named, show_sql

MANY_QUERIES = 5
SLOW_MS = 200
OF_A_KIND = 3
"""No more findings of one kind are made. The timeline has the rest."""
PROTOCOL = re.compile(r"^AttributeError.*'__\w+__'$")
"""An exception that only answers a library's question."""
LOOKUPS = ("KeyError", "IndexError", "AttributeError", "LookupError", "ImportError", "ModuleNotFoundError")
Catches: TypeAlias = dict[tuple[str, Place | None], set[int]]
"""The steps that passed, by each type of exception that they caught and where."""
NAME = re.compile(r"[^\W\d]\w*")


@dataclass(eq=False)
class Lead:
    """A finding, with its worth and the line that it points at."""

    kind: str
    worth: float
    step: int
    summary: str
    evidence: list[str] = field(default_factory=list)
    place: Place | None = None
    remark: str = ""
    """For that line of the source."""
    unit: str | None = None
    told: bool = True

    def finding(self, limit: int) -> Finding:
        evidence = [clip(text, limit) for text in self.evidence if text]
        return Finding(self.kind, clip(self.summary, limit), evidence, self.step, self.unit)

    def text(self, limit: int) -> str:
        finding = self.finding(limit)
        return "  - ".join([finding.summary, *finding.evidence])


class Observer:
    """Looks at one step."""

    def __init__(self, pool: Pool, number: int, catches: Catches | None = None) -> None:
        self.pool, self.number, self.step = pool, number, pool.scope.steps[number]
        self.catches = catches or {}

    def exception(self) -> Iterator[Lead]:
        for failure, who in ((self.step.failure, "Step"), (self.step.background_failure, "A background task of step")):
            if failure is None:
                continue
            origin = _origin(failure)
            frame = _innermost(origin) or _innermost(failure)
            evidence = [f"It began as {show_failure(origin)}"] * (origin is not failure)
            last = origin.frames[-1] if origin.frames else None
            library = f"{last.place.file}:{short_name(last.place.qualname)}" if last and not last.in_app else ""
            if frame:
                verb = f"Raised in {library}, called from" if library else "Raised in"
                evidence += [f"{verb} {self.quote(frame.place)}", self.values_on(frame)]
            elif library:
                evidence.append(f"Raised in {library}, with no frame of the app's")
            summary = f"{who} {self.number} raised {show_failure(failure)}"
            yield self.lead("exception", 30, summary, evidence, frame.place if frame else None, f"raised {origin.type}")

    def validation(self) -> Iterator[Lead]:
        failures = (self.step.failure, *(event.failure for event in self.step.events))
        for invalid in (each.invalid for failure in failures for each in chain(failure) if each.invalid):
            fields = ", ".join(dict.fromkeys(each.field for each in invalid))
            evidence = [f"{each.field}: {each.problem}, got {show(each.input, 60)}" for each in invalid[:3]]
            yield self.lead("validation", 20, f"Validation refused {fields} in step {self.number}", evidence)

    def unfinished(self) -> Iterator[Lead]:
        if self.step.state == "unfinished":
            summary = f"Step {self.number} had not finished after {self.step.duration_ms / 1000:.1f} s"
            frame = next((frame for frame in reversed(self.step.waiting) if frame.in_app), None)
            evidence = [f"It waits in {self.quote(frame.place)}", self.values_on(frame)] if frame else []
            open_calls = (
                e for e in self.step.events[-1:] if e.duration_ms is None and e.kind in ("sql", "http", "tool")
            )
            evidence += [f"No answer yet to {event.kind} {show_event(event, 120)}" for event in open_calls]
            worth = 3 if self.step.status else 30  # a stream that has answered may be meant to stay open
            yield self.lead("unfinished", worth, summary, evidence, frame.place if frame else None, "waits here")

    def unanswered(self) -> Iterator[Lead]:
        if broke_off(self.step):
            yield self.lead("unanswered", 20, f"Step {self.number} ended without a response", [])

    def swallowed(self) -> Iterator[Lead]:
        return (lead for lead, expected in self._caught() if not expected)

    def expected(self) -> Iterator[Lead]:
        """These are no findings, but they still mark their lines."""
        return (replace(lead, told=False) for lead, expected in self._caught() if expected)

    def _caught(self) -> Iterator[tuple[Lead, bool]]:
        """Each caught exception, and whether it is in the plan: a lookup tried on the spot, or usual in other steps."""
        reported = {(each.type, each.message) for each in chain(self.step.failure)}
        for event in self.step.events:
            if event.kind != "exception" or not (failure := event.failure):
                continue
            if (failure.type, failure.message) in reported or PROTOCOL.search(show_failure(failure)):
                continue
            frame = _innermost(failure)
            evidence = [f"Raised in {self.quote(frame.place)}"] if frame else []
            on_the_spot = not event.place or not frame or frame.place.qualname == event.place.qualname
            if event.place and not (frame and on_the_spot):
                evidence.append(f"Caught in {self.where(event.place)}")
            summary = f"Step {self.number} caught {show_failure(failure)}"
            place = frame.place if frame else event.place
            lead = self.lead("swallowed", 1.5, summary, evidence, place, f"raised {failure.type} (caught)")
            usual = any(number != self.number for number in self.catches.get((failure.type, event.place), ()))
            yield lead, usual or (on_the_spot and failure.type in LOOKUPS)

    def failed_calls(self) -> Iterator[Lead]:
        for event in self.step.events:
            refused = event.kind == "http" and isinstance(event.result, int) and event.result >= 400
            refused |= event.kind == "tool" and event.label == "error"
            if refused or (event.failure and event.kind not in ("exception", "log")):
                what = "query" if event.kind == "sql" else f"{event.kind} call"
                yield self.about(event, "failed_call", 10, f"Step {self.number} had a failed {what}")

    def repeated_queries(self) -> Iterator[Lead]:
        reads = [e for e in self.step.events if e.kind == "sql" and e.text.lstrip()[:6].upper() == "SELECT"]
        for (text, place), count in Counter((event.text, event.place) for event in reads).most_common(OF_A_KIND):
            if count >= MANY_QUERIES:
                least = "at least " * any("sql" in what for what in self.step.cuts)
                summary = f"Step {self.number} ran one query {least}{count} times from one line (N+1)"
                evidence = [show_sql(text, 120), f"From {self.quote(place)}" if place else ""]
                yield self.lead("repeated_query", 6, summary, evidence, place, f"{least}{count} queries")

    def slow_call(self) -> Iterator[Lead]:
        # A slow template is nearly always its first use, when it is compiled.
        slowest = max(
            (event for event in self.step.events if event.kind != "template"),
            key=lambda event: event.duration_ms or 0,
            default=None,
        )
        if (
            slowest
            and (took := slowest.duration_ms or 0) >= SLOW_MS
            and self.step.duration_ms >= took >= self.step.duration_ms / 4
        ):
            what = "query" if slowest.kind == "sql" else f"{slowest.kind} call"
            summary = f"One {what} took {took:.0f} of step {self.number}'s {self.step.duration_ms:.0f} ms"
            yield self.about(slowest, "slow", 6, summary)

    def suspect_value(self) -> Iterator[Lead]:
        if self.number != self.pool.scope.subject or not self.step.failure:
            return
        origin = _origin(self.step.failure)
        if frame := _innermost(origin):
            for name, value in suspects(origin, frame, self.pool.sources.line(self.step, frame.place)):
                found = first_appearance(value, self.pool.scope)
                if found and (found.step != self.number or found.place):
                    summary = f"{name}={show(value, 60)} at the failure; that value first appears in step {found.step}"
                    lead = Observer(self.pool, found.step).lead("value", 10, summary, [], found.place)
                    lead.evidence = [
                        f"{found.how} {short_name(lead.unit or '')} {found.context}".replace("  ", " ").strip()
                    ]
                    lead.worth = 10
                    yield lead

    def lead(
        self, kind: str, worth: float, summary: str, evidence: list[str], place: Place | None = None, remark: str = ""
    ) -> Lead:
        worth *= self.pool.scope.relevance(self.number) ** (1.5 if self.pool.scope.subject else 0.5)
        unit = self.pool.name(self.number, place) if place else None
        return Lead(kind, worth, self.number, summary, evidence, place, clip(remark, 80), unit and clip(unit, 200))

    def about(self, event: Event, kind: str, worth: float, summary: str) -> Lead:
        evidence = [show_event(event, 120), f"From {self.quote(event.place)}" if event.place else ""]
        return self.lead(kind, worth, summary, evidence, event.place)

    def where(self, place: Place) -> str:
        return f"{short_name(self.pool.name(self.number, place) or place.file)} line {place.line}"

    def quote(self, place: Place) -> str:
        return ": ".join(filter(None, (self.where(place), self.pool.sources.line(self.step, place))))

    def values_on(self, frame: Frame) -> str:
        """The locals that the frame's line names."""
        names = NAME.findall(self.pool.sources.line(self.step, frame.place))
        values = {name: value for name, value in (frame.locals or {}).items() if name in names and name != "self"}
        return f"There, {show_named(values, 50)}" if values else ""


LOOKS: tuple[Callable[[Observer], Iterator[Lead]], ...] = (
    Observer.exception,
    Observer.validation,
    Observer.unfinished,
    Observer.unanswered,
    Observer.suspect_value,
    Observer.failed_calls,
    Observer.swallowed,
    Observer.expected,
    Observer.repeated_queries,
    Observer.slow_call,
)


def find(pool: Pool) -> list[Lead]:
    """The leads of a session, best first. What happens in many steps is reported for the one that matters most."""
    scope = pool.scope
    numbers = sorted(scope.steps, key=lambda number: (-scope.relevance(number), scope.distance(number)))
    catches: Catches = {}
    for number, step in scope.steps.items():
        for event in step.events if number != scope.subject and not severity(step) else ():
            if event.kind == "exception" and event.failure:
                catches.setdefault((event.failure.type, event.place), set()).add(number)
    observers = [Observer(pool, number, catches) for number in numbers if _is_eventful(scope.steps[number])]
    leads: list[Lead] = []
    for look in LOOKS:
        distinct: dict[object, Lead] = {}
        for lead in (lead for observer in observers for lead in look(observer)):
            distinct.setdefault((lead.place, lead.remark[:6]) if lead.place else tuple(lead.evidence), lead)
            if len(distinct) == OF_A_KIND:
                break
        for rank, lead in enumerate(distinct.values(), 1):
            lead.worth /= rank
            leads.append(lead)
    return sorted(leads, key=lambda lead: -lead.worth)


class Findings:
    def __init__(self, leads: list[Lead]) -> None:
        self.leads = [lead for lead in leads if lead.told]

    def offers(self) -> Iterator[Offer]:
        return best_first(growing(lead, lead.worth, lead.text, 200, 6) for lead in self.leads)

    def fill(self, document: Document, choice: Choice) -> None:
        document.findings = [lead.finding(choice[lead]) for lead in self.leads if lead in choice]
        document.omitted.details += len(self.leads) - len(document.findings)


def _is_eventful(step: Step) -> bool:
    return bool(step.failure or step.background_failure or step.events or step.state == "unfinished" or not step.status)


def _origin(failure: Failure) -> Failure:
    """The exception that the others were raised from. One that was merely being handled is not a cause."""
    while (behind := next(iter(failure.group), None if failure.cause_is_context else failure.cause)) is not None:
        failure = behind
    return failure


def _innermost(failure: Failure) -> Frame | None:
    return next((frame for frame in reversed(failure.frames) if frame.in_app), None)
