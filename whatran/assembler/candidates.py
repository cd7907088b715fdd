"""The units that a document could show, each with what the session says about it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from indexer import Edge, Index, Reached, Unit
from indexer.layout import module_name
from tracer.records import Failure, Frame, Place, Ran, Step
from whatran.assembler.scope import Scope
from whatran.assembler.sources import Sources, Text

ANY_LINE = 0
"""Stands for every line of a unit that has no entry of its own."""
TABLE = re.compile(r"""(?i)\b(?:from|join|into|update)\s+(?:["`]?\w+["`]?\.)?["`\[]?(\w+)""")
OWN_FIELD = re.compile(r"\b(?:self|cls)\.(\w+)")


@dataclass(eq=False)
class Candidate:
    unit: Unit
    text: Text
    runs: dict[int, list[Ran]] = field(default_factory=lambda: defaultdict(list))
    """By step. A lambda or a generator expression is one more run of the function that it is in."""
    shifts: dict[int, int | None] = field(default_factory=dict)
    """For a step that ran another version of the file, how far the unit has moved; None if it was edited."""
    factors: dict[str, dict[int, float]] = field(default_factory=dict)
    """What each ranking pass made of it, by line."""
    fields: dict[str, float] = field(default_factory=dict)
    """The worth of each field that it declares and that a method uses."""
    remarks: dict[int, str] = field(default_factory=dict)
    troubled: set[int] = field(default_factory=set)
    """The lines that raised, or wait."""

    def ticks(self, step: int) -> dict[int, int]:
        """When each of its lines last ran in a step. Where lines are unknown, when it was last entered."""
        runs, shift = self.runs.get(step, ()), self.shifts.get(step, 0)
        if len(runs) == 1 and shift == 0 and runs[0].lines and not self.text.warning:
            return runs[0].lines
        if shift is None or self.text.warning or not any(run.lines for run in runs):
            return {ANY_LINE: max(run.last_tick for run in runs)} if runs else {}
        return {line + shift: tick for run in runs for line, tick in run.lines.items()}

    def line(self, step: int, place: Place) -> int:
        """Where a recorded place is in its text."""
        shift = self.shifts.get(step, 0)
        return ANY_LINE if shift is None or self.text.warning else place.line + shift

    def scale(self, reason: str, factor: float, lines: Iterable[int] = (ANY_LINE,)) -> None:
        for line in lines:
            self.factors.setdefault(reason, {})[line] = factor

    def weights(self) -> dict[int, float]:
        """The product of all factors, for ANY_LINE and each line that has one of its own."""
        weights = {ANY_LINE: 1.0}
        for factors in self.factors.values():
            before, other = weights[ANY_LINE], factors.get(ANY_LINE, 1.0)
            weights = {line: weights.get(line, before) * factors.get(line, other) for line in weights | factors}
        return weights


class Pool:
    """The handlers, the code that ran and the rings of dependencies, each unit once."""

    def __init__(self, scope: Scope, sources: Sources, index: Index, depth: int) -> None:
        self.scope, self.sources, self.index = scope, sources, index
        self.candidates: dict[str, Candidate] = {}
        self.handlers: dict[int, str] = {}
        self.needed: dict[str, list[int]] = defaultdict(list)
        """The models, templates and jobs that events name, with the steps that they were named in."""
        self.rings: list[Reached] = []
        self._texts: dict[str, Text] = {}
        self._met: dict[tuple[str, str | None, str, int], Candidate] = {}
        # The first version of a unit to be met is the one shown.
        for number in sorted(scope.steps, key=scope.distance):
            self._add_step(number, scope.steps[number])
        if depth:
            self._add_dependencies(depth)

    def at(self, number: int, place: Place | Ran) -> Candidate | None:
        """The candidate for a place in a step."""
        text = self.sources.text(self.scope.steps[number], place.file)
        unit = self.sources.unit(text, place.qualname, place.first_line)
        # A class body runs once, on import, and says nothing about the step.
        if unit is None or (unit.kind == "class" and isinstance(place, Ran) and place.qualname == unit.qualname):
            return None
        if (candidate := self.candidates.get(unit.id)) is None:
            candidate = self.candidates[unit.id] = Candidate(unit, text)
            self._texts.setdefault(unit.file, text)
        elif text is not candidate.text:
            same = not text.warning and text.source(unit) == candidate.text.source(candidate.unit)
            candidate.shifts[number] = candidate.unit.first_line - unit.first_line if same else None
        return candidate

    def ran(self, number: int) -> list[str]:
        """The ids of the functions that ran in a step, in order. A lambda's does not mean that its maker did."""
        named = (run for run in self.scope.steps[number].ran if not run.qualname.endswith(">"))
        return list(dict.fromkeys(filter(None, (self.name(number, run) for run in named))))

    def name(self, number: int, place: Place | Ran) -> str | None:
        """The id of the unit at a place. If its file is neither stored nor in the checkout, the nearest to one."""
        if candidate := self.at(number, place):
            return candidate.unit.id
        unknown = not self.sources.text(self.scope.steps[number], place.file).units or isinstance(place, Place)
        return f"{module_name(place.file)}:{place.qualname}" if unknown and not place.qualname.endswith(">") else None

    @cached_property
    def has_checkout(self) -> bool:
        return any(text.file for text in self._texts.values())

    @cached_property
    def edges(self) -> dict[str, list[Edge]]:
        """The edges from each candidate to others."""
        edges: dict[str, list[Edge]] = defaultdict(list)
        for edge in (*self.index.edges_from(list(self.candidates)), *(reached.via for reached in self.rings)):
            if edge.source in self.candidates and edge.target in self.candidates and edge.source != edge.target:
                edges[edge.source].append(edge)
        return dict(edges)

    def owners(self, method: Candidate) -> list[str]:
        """The ids of the class and the constructor that declare a method's fields, if it uses any."""
        unit = method.unit
        if unit.kind != "method" or not OWN_FIELD.search("\n".join(method.text.source(unit))):
            return []
        return [owner for owner in (unit.parent, f"{unit.parent}.__init__") if owner in method.text.units]

    def _add_step(self, number: int, step: Step) -> None:
        if step.handler:
            handler = self.name(number, step.handler)
        elif (
            not step.ran and step.kind in ("http", "websocket") and (route := self.index.match(step.method, step.path))
        ):
            self._add_units(self.index.units([handler := route.handler]).values())
        else:
            handler = None
        if handler:
            self.handlers[number] = handler
        for run in step.ran:
            # A long session has a hundred thousand runs of a few hundred functions.
            key = run.file, step.files.get(run.file), run.qualname, run.first_line
            if step.stale or (candidate := self._met.get(key)) is None:
                candidate = self.at(number, run)
                if candidate and not step.stale and candidate.text is self.sources.text(step, run.file):
                    self._met[key] = candidate
            if candidate:
                candidate.runs[number].append(run)
        for frame in app_frames(step):
            self.at(number, frame.place)

    def _add_dependencies(self, depth: int) -> None:
        ran = [unit_id for unit_id, candidate in self.candidates.items() if candidate.runs]
        seeds = [unit_id for unit_id, candidate in self.candidates.items() if not candidate.runs]
        for number, step in self.scope.sample.items():
            for unit in self._named_by_events(step):
                self._add_units([unit])
                self.needed[unit.id].append(number)
        handlers = list(dict.fromkeys([*self.handlers.values(), *seeds]))
        expanded = [unit_id for unit_id in self.needed if self.candidates[unit_id].unit.type != "job"]
        self.rings = self.index.rings(handlers, ran=ran, depth=depth, needed=expanded)
        self._add_units(reached.unit for reached in self.rings)
        for method in [self.candidates[unit_id] for unit_id in ran]:
            for owner in self.owners(method):
                self.candidates.setdefault(owner, Candidate(method.text.units[owner], method.text))

    def _named_by_events(self, step: Step) -> Collection[Unit]:
        texts = dict.fromkeys((event.kind, event.text) for event in step.events)
        tables = dict.fromkeys(table for kind, text in texts if kind == "sql" for table in TABLE.findall(text))
        lookups = {"template": self.index.template, "job": self.index.job}
        found = [*map(self.index.model_for, tables), *(lookups[kind](text) for kind, text in texts if kind in lookups)]
        return dict.fromkeys(filter(None, found))

    def _add_units(self, units: Iterable[Unit]) -> None:
        """Add units from the index, in the version that ran if their file did."""
        for unit in units:
            if unit.id not in self.candidates:
                text = self._texts.get(unit.file) or self._texts.setdefault(unit.file, self.sources.todays(unit.file))
                if then := text.version_of(unit):
                    self.candidates[unit.id] = Candidate(then, text)
                else:
                    self.candidates[unit.id] = Candidate(unit, self.sources.todays(unit.file))


def chain(failure: Failure | None) -> Iterator[Failure]:
    """An exception, then what it was raised from, and the members of any group among them."""
    pending = [failure]
    while pending:
        if current := pending.pop():
            yield current
            pending += [current.cause, *reversed(current.group)]


def app_frames(step: Step) -> Iterator[Frame]:
    """The app's frames in a step's tracebacks, and where it waits."""
    failures = (*chain(step.failure), *chain(step.background_failure))
    frames = (*(frame for failure in failures for frame in failure.frames), *step.waiting)
    return (frame for frame in frames if frame.in_app)
