"""How one step, B, differs from another, A: in outcome, path, source, values and queries."""

import difflib
import operator
from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from indexer import Unit
from tracer.records import Event, Place, Ran, Step, Value
from whatran.assembler.candidates import Pool
from whatran.assembler.facts import show_event
from whatran.assembler.findings import Lead, Observer
from whatran.assembler.sources import Text
from whatran.assembler.wording import RECEIVERS, show, show_failure

SHOWN = 4
"""Of each kind of difference. The rest are counted."""
DIFF_LINES = 16
ABSENT = object()


class Visit(NamedTuple):
    """A line that ran, known by its text, so that it is the same line in another version of the file."""

    file: str
    qualname: str
    text: str
    occurrence: int


class Pair:
    def __init__(self, pool: Pool, a: int, b: int) -> None:
        self.pool, self.a, self.b = pool, Observer(pool, a), Observer(pool, b)
        self.name = f"{self.b.step.method} {self.b.step.path} (steps {a} and {b})"

    def differences(self) -> Iterator[Lead]:
        for look in (self._outcome, self._parting, self._source, self._payloads, self._calls, self._events):
            yield from look()

    def _outcome(self) -> Iterator[Lead]:
        a, b = _outcome(self.a.step), _outcome(self.b.step)
        if a != b:
            yield Lead("outcome", 60, self.b.number, f"{self.name} ended differently", [f"A: {a}", f"B: {b}"])

    def _parting(self) -> Iterator[Lead]:
        paths = {"A": self._path(self.a), "B": self._path(self.b)}
        shared = paths["A"].keys() & paths["B"].keys()
        own = {
            side: next((at for at, each in enumerate(path) if each not in shared), None) for side, path in paths.items()
        }
        if not all(paths.values()) or not (parted := {side: at for side, at in own.items() if at is not None}):
            return
        first = min(parted, key=parted.__getitem__)
        evidence, fork = [], None
        if parted[first]:
            fork = paths["B"][list(paths[first])[parted[first] - 1]]
            evidence.append(f"Both ran {self.b.quote(fork)}")
        for side, observer in (("A", self.a), ("B", self.b)):
            if side in parted:
                evidence.append(f"Only {side} ran {observer.quote(list(paths[side].values())[parted[side]])}")
            else:
                evidence.append(f"{side} ran no line that the other did not")
        yield Lead(
            "parting",
            50,
            self.b.number,
            f"Where the paths of {self.name} first part",
            evidence,
            fork,
            "A and B part after this",
        )

    def _source(self) -> Iterator[Lead]:
        seen = set()
        for ours, theirs in self._common_runs():
            (old, old_unit), (new, unit) = (self._unit(*each) for each in ((self.a.step, ours), (self.b.step, theirs)))
            if (
                old is not new
                and old_unit
                and unit
                and unit.id not in seen
                and old.source(old_unit) != new.source(unit)
            ):
                seen.add(unit.id)
                changes = islice(difflib.unified_diff(old.source(old_unit), new.source(unit), n=0), 2, None)
                lines = [f"{'A' if line[0] == '-' else 'B'}: {line[1:].strip()}" for line in changes if line[0] != "@"]
                place = Place(theirs.file, theirs.qualname, theirs.first_line, 0)
                summary = f"The source of {unit.id} differs"
                yield Lead(
                    "source", 50 / len(seen), self.b.number, summary, _some(lines, DIFF_LINES), place, unit=unit.id
                )

    def _payloads(self) -> Iterator[Lead]:
        a, b = self.a.step, self.b.step
        asked = [{"path": s.path, "query": s.query, "body": s.request and s.request.body} for s in (a, b)]
        answered = [{"body": step.response and step.response.body} for step in (a, b)]
        for what, values, worth in (("requests", asked, 8), ("responses", answered, 1.5)):
            if unlike := list(_unlike(values[0], values[1], "")):
                yield Lead("values", worth, self.b.number, f"The {what} of {self.name} differ", _some(unlike, SHOWN))

    def _calls(self) -> Iterator[Lead]:
        """A function that was given the same and returned something else is where a difference starts."""
        found = []
        for ours, theirs in self._common_runs():
            for old, new in zip(ours.calls, theirs.calls, strict=False):
                given = [{k: v for k, v in call.arguments.items() if k not in RECEIVERS} for call in (old, new)]
                unlike = list(_unlike(given[0], given[1], ""))
                ended = old.ended and new.ended and not old.raised and not new.raised
                results = list(_unlike(old.result, new.result, "result")) if ended else []
                if unlike or results:
                    found.append((bool(unlike), new.began if unlike else new.ended, theirs, [*unlike, *results]))
                    break
        for rank, (given_other, _, run, unlike) in enumerate(sorted(found, key=lambda each: each[:2])[:SHOWN], 1):
            place = Place(run.file, run.qualname, run.first_line, 0)
            name = self.pool.name(self.b.number, place)
            how = (
                "was given different values"
                if given_other
                else "was given the same arguments, and returned different values"
            )
            yield Lead(
                "values",
                (1.5 if given_other else 10) / rank,
                self.b.number,
                f"{name} {how}",
                _some(unlike, SHOWN),
                place,
                unit=name,
            )

    def _events(self) -> Iterator[Lead]:
        for kinds, what in ((("sql",), "queries"), (("http", "redis", "job", "mail", "tool"), "calls out")):
            a, b = ([event for event in each.step.events if event.kind in kinds] for each in (self.a, self.b))
            if unlike := list(_unlike_events(a, b)):
                yield Lead("queries", 5, self.b.number, f"The {what} of {self.name} differ", _some(unlike, SHOWN))

    def _path(self, observer: Observer) -> dict[Visit, Place]:
        """The lines of a step in the order in which they last ran, or its functions if lines are unknown."""
        by_line = all(any(run.lines for run in each.step.ran) for each in (self.a, self.b))
        visits = []
        for run in observer.step.ran:
            lines = self.pool.sources.text(observer.step, run.file).lines
            for line, tick in run.lines.items() if by_line else [(run.first_line, run.first_tick)]:
                so_far = [text.strip() for text in lines[run.first_line - 1 : line]] or [str(line)]
                visit = Visit(run.file, run.qualname, so_far[-1], so_far.count(so_far[-1]))
                visits.append((tick, visit, Place(run.file, run.qualname, run.first_line, line)))
        return {visit: place for _, visit, place in sorted(visits, key=lambda each: each[0])}

    def _common_runs(self) -> Iterator[tuple[Ran, Ran]]:
        ours = {(run.file, run.qualname): run for run in reversed(self.a.step.ran)}
        for run in self.b.step.ran:
            if not run.qualname.endswith(">") and (match := ours.pop((run.file, run.qualname), None)):
                yield match, run

    def _unit(self, step: Step, run: Ran) -> tuple[Text, Unit | None]:
        text = self.pool.sources.text(step, run.file)
        return text, self.pool.sources.unit(text, run.qualname, run.first_line)


def _outcome(step: Step) -> str:
    parts = [step.status, step.state != "finished" and step.state, step.failure and show_failure(step.failure, 160)]
    parts.append(step.background_failure and f"in the background {show_failure(step.background_failure, 160)}")
    return ", ".join(str(part) for part in parts if part) or "finished"


def _unlike(a: Value, b: Value, path: str) -> Iterator[str]:
    """The innermost places at which two values differ."""
    if a == b:
        return
    if isinstance(a, dict) and isinstance(b, dict) and a.keys() & b.keys() and path.count(".") < 8:
        for key in a | b:
            yield from _unlike(a.get(key, ABSENT), b.get(key, ABSENT), f"{path}.{key}".removeprefix("."))
    elif isinstance(a, list) and isinstance(b, list) and len(a) == len(b) and path.count("[") < 8:
        for at, pair in enumerate(zip(a, b, strict=True)):
            yield from _unlike(*pair, f"{path}[{at}]")
    else:
        ours, theirs = ("nothing" if value is ABSENT else show(value, 60) for value in (a, b))
        if ours == theirs and isinstance(a, str) and isinstance(b, str):
            start = max(sum(takewhile(bool, map(operator.eq, a, b))) - 20, 0)
            ours, theirs = (f"…{show(text[start:], 60)}" for text in (a, b))
        yield f"{path}: {ours} in A, {theirs} in B"


def _unlike_events(a: list[Event], b: list[Event]) -> Iterator[str]:
    counts = [Counter(event.text for event in events) for events in (a, b)]
    ours, theirs = ({event.text: event for event in reversed(events)} for events in (a, b))
    for text in counts[0] | counts[1]:
        if text not in ours or text not in theirs:
            yield f"Only {'A' if text in ours else 'B'}: {show_event(ours.get(text) or theirs[text], 120)}"
        elif counts[0][text] != counts[1][text]:
            yield f"{counts[0][text]} times in A, {counts[1][text]} in B: {show_event(theirs[text], 120)}"
        elif (ours[text].arguments, ours[text].result) != (theirs[text].arguments, theirs[text].result):
            yield f"A: {show_event(ours[text], 100)}; B: {show_event(theirs[text], 100)}"


def _some(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most + 1 else [*lines[:most], f"and {len(lines) - most} more"]
