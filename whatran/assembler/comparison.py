"""Two sessions or two steps side by side: which steps answer to each other, and which pair matters most."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

from msgspec.structs import astuple

from tracer.errors import WhatranError
from tracer.outcomes import is_routine, severity
from tracer.records import Session, Step
from whatran.assembler.candidates import Pool
from whatran.assembler.differences import Pair
from whatran.assembler.findings import Lead
from whatran.assembler.scope import Scope, find_step, likeness
from whatran.assembler.wording import clip

PAIRS_EXAMINED = 20


@dataclass(frozen=True)
class Side:
    session: Session
    step: int | None = None

    @classmethod
    def named(cls, name: str, load: Callable[[str | None], Session]) -> "Side":
        """A session's id may itself hold an `@`, so the whole name is tried first."""
        try:
            return cls(load(name))
        except WhatranError as error:
            if "@" not in name:
                hint = f" For step {name} of the latest session, write @{name}." * name.isdecimal()
                raise WhatranError(f"{error}{hint}") from None
        session_name, _, step = name.rpartition("@")
        session = load(session_name or None)
        return cls(session, find_step(session, step))

    @property
    def name(self) -> str:
        return clip(self.session.id, 32) + (f"@{self.step}" if self.step else "")

    def steps(self) -> dict[int, Step]:
        every = dict(enumerate(self.session.steps, 1))
        if self.step:
            return {self.step: every[self.step]}
        return {number: step for number, step in every.items() if not is_routine(step)} or every


class Comparison:
    """Lays both sides out as one session, in which each step of A is followed by its match in B."""

    def __init__(self, a: Side, b: Side) -> None:
        if bool(a.step) != bool(b.step):
            raise WhatranError("Compare two sessions or two steps, not one of each. Name a step as SESSION@STEP.")
        steps: dict[int, Step] = {}
        origins: dict[int, str] = {}
        self.pairs: list[tuple[int, int]] = []
        self.unmatched: list[int] = []
        for match in _matches(a, b):
            for label, side, number in zip("AB", (a, b), match, strict=True):
                if number:
                    steps[len(steps) + 1] = side.session.steps[number - 1]
                    origins[len(steps)] = f"{label} step {number}"
            if all(match):
                self.pairs.append((len(steps) - 1, len(steps)))
            else:
                self.unmatched.append(len(steps))
        self.pairs.sort(key=lambda pair: _sameness(steps[pair[0]], steps[pair[1]]))
        sources = a.session.sources | b.session.sources
        session = Session(f"{a.name} vs {b.name}", b.session.project, "", list(steps.values()), sources)
        notes = [f"A is {a.name} and B is {b.name}. Each step of A is followed by its match in B."]
        for label, side in zip("AB", (a, b), strict=True):
            if lost := sum(astuple(side.session.losses)):
                notes.append(f"{label} lacks {lost} steps that were lost.")
        self.scope = Scope(session, steps, self.pairs[0][1] if self.pairs else None, notes, origins)

    def leads(self, pool: Pool) -> list[Lead]:
        """How the sides differ, the most telling pair first."""
        leads: list[Lead] = []
        reported: set[tuple[str, ...]] = set()
        for rank, (a, b) in enumerate(self.pairs[:PAIRS_EXAMINED], 1):
            for lead in Pair(pool, a, b).differences():
                if (said := (lead.kind, *lead.evidence)) not in reported:
                    reported.add(said)
                    lead.worth /= rank**1.5
                    leads.append(lead)
        if self.unmatched:
            steps, origins = self.scope.steps, self.scope.origins
            some = [f"{origins[number]}: {steps[number].method} {steps[number].path}" for number in self.unmatched[:5]]
            leads.append(Lead("unmatched", 20, self.unmatched[0], f"Steps with no match: {len(self.unmatched)}", some))
        return leads or [Lead("same", 100, 1, "No difference was found in statuses, paths, values, queries or source")]


def _matches(a: Side, b: Side) -> Iterator[tuple[int | None, int | None]]:
    """The numbers of steps that answer to each other, with None where one side has no such step."""
    if a.step and b.step:
        yield a.step, b.step
        return
    left, right = a.steps(), b.steps()
    a_routes, b_routes = [[likeness(step)[:2] for step in steps.values()] for steps in (left, right)]
    for tag, a_start, a_end, b_start, b_end in SequenceMatcher(None, a_routes, b_routes, autojunk=False).get_opcodes():
        ours, theirs = list(left)[a_start:a_end], list(right)[b_start:b_end]
        if tag == "equal":
            yield from zip(ours, theirs, strict=True)
        else:
            yield from (*zip_longest(ours, ()), *zip_longest((), theirs))


def _sameness(a: Step, b: Step) -> tuple[bool, bool, bool, bool]:
    """Sorts pairs that ended differently first, then those that took different paths, then by their answers."""
    paths = [{(run.file, run.qualname, len(run.lines)) for run in step.ran} for step in (a, b)]
    bodies = [step.response and step.response.body for step in (a, b)]
    return severity(a) == severity(b), likeness(a)[2:] == likeness(b)[2:], paths[0] == paths[1], bodies[0] == bodies[1]
