"""Which steps of a session a document covers, and which of them it is about."""

import bisect
import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

from msgspec.structs import replace

from indexer import Index
from tracer.errors import WhatranError
from tracer.outcomes import Severity, is_routine, severity
from tracer.records import Event, Session, Step
from tracer.redaction import Rules
from tracer.sessions.titles import READS
from whatran.code.names import find_route

WRITE = re.compile(r"(?i)\s*(?:INSERT|UPDATE|DELETE|MERGE|REPLACE)\b")
VISIT_GAP = 30 * 60
SAMPLE_SIZE = 60
SAMPLES_OF_A_KIND = 2

Likeness: TypeAlias = tuple[str, str, int | None, str, str]


@dataclass
class Scope:
    session: Session
    steps: dict[int, Step]
    """By their number in the whole session, in order."""
    subject: int | None = None
    notes: list[str] = field(default_factory=list)
    origins: dict[int, str] = field(default_factory=dict)
    """Where steps that were gathered from several sessions came from."""

    in_full: bool = False
    """Even the headers that every client and server sends are wanted."""
    _relevance: dict[int, float] = field(default_factory=dict, init=False)

    @cached_property
    def alike(self) -> list[list[int]]:
        """The steps in groups that went the same way, each with the step that matters most first."""
        groups: dict[tuple[Likeness, str] | None, list[int]] = defaultdict(list)
        for number in sorted(self.steps, key=self.distance):
            side = self.origins.get(number, "")[:1]
            groups[None if number == self.subject else (likeness(self.steps[number]), side)].append(number)
        return list(groups.values())

    @cached_property
    def sample(self) -> dict[int, Step]:
        """The steps that ranking looks at: a few of each kind, so that a thousand polls count as two."""
        few = (number for group in self.alike for number in group[:SAMPLES_OF_A_KIND])
        chosen = sorted(few, key=lambda number: -self.relevance(number))[:SAMPLE_SIZE]
        return {number: self.steps[number] for number in sorted(chosen)}

    @cached_property
    def _telling(self) -> list[int]:
        return [number for number, step in self.steps.items() if not is_routine(step)]

    def distance(self, number: int) -> tuple[bool, int]:
        """Sorts the subject first, then the steps before it from the latest back, then those after it."""
        anchor = self.subject or len(self.session.steps)
        return number > anchor, abs(anchor - number)

    def relevance(self, number: int) -> float:
        """How much a step matters beside the subject, which has 1."""
        if number not in self._relevance:
            self._relevance[number] = self._weigh(number)
        return self._relevance[number]

    def _weigh(self, number: int) -> float:
        step = self.steps[number]
        if number == self.subject:
            return 1.0
        if is_routine(step):
            return 0.002
        trouble = 1.0 + severity(step)
        if self.subject is None:
            # People ask for a document just after they see the symptom.
            later = len(self._telling) - bisect.bisect_right(self._telling, number)
            return min(1.0, (0.1 + 0.6 / (1 + later)) * (1.5 if writes(step) else 1) * trouble)
        if number > self.subject:
            return 0.03 * trouble
        return (0.2 if writes(step) else 0.1) * trouble * (0.6 + 0.4 / (self.subject - number))


def choose(session: Session, *, step: int | str | None, last: int | None, since: str | None) -> Scope:
    """The steps that the options ask for. A step that is named is always among them."""
    steps = dict(enumerate(session.steps, 1))
    subject = None if step is None else find_step(session, step)
    first, note = 1, ""
    if since is not None:
        began = _mark_time(session, since)
        first = next((number for number in steps if steps[number].started >= began), len(steps) + 1)
        note = "They start at the mark"
    if last is not None:
        if last < 1:
            raise WhatranError(f"--last must be 1 or more, not {last}.")
        if len(steps) - last + 1 > first:
            first, note = len(steps) - last + 1, "They are the latest"
    elif since is None and steps and steps[1].grouping == "address":
        gaps = [b for a, b in pairwise(steps) if steps[b].started - steps[a].started > VISIT_GAP]
        first = max((gap for gap in gaps if gap <= (subject or gap)), default=1)
        note = "They start after a gap of 30 minutes; --last reaches further back"
    kept = {number: steps[number] for number in steps if number >= first or number == subject}
    notes = [f"{len(kept)} of the session's {len(steps)} steps are covered. {note}."] * (len(kept) < len(steps))
    return Scope(session, kept, subject or latest_failure(kept), notes)


def of_step(session: Session, step: int | str) -> Scope:
    number = find_step(session, step)
    note = f"This is step {number} of {len(session.steps)}, alone."
    return Scope(
        replace(session, marks=[], pauses=[]), {number: session.steps[number - 1]}, number, [note], in_full=True
    )


def of_route(name: str, index: Index, project: str, rules: Rules) -> Scope:
    """A step that was never made, for a route such as "POST /orders". It has no id."""
    words = name.split(maxsplit=1)
    method, path = (words[0].upper(), words[1]) if len(words) == 2 else ("GET", name.strip())
    template = rules.text(find_route(index, method, path, rules.text).path)
    step = Step("", "", project, 0.0, method, path.partition("?")[0], "request", "requests", route=template)
    note = "Nothing was recorded: this is the code that the route can run."
    return Scope(Session(f"{method} {path}", project, "", [step]), {1: step}, 1, [note])


def find_step(session: Session, name: int | str) -> int:
    """The number of the step with this id or number."""
    ids = [step.id for step in session.steps]
    if name in ids:
        return ids.index(str(name)) + 1
    if (digits := str(name)).isdecimal() and len(digits) < 10 and 1 <= int(digits) <= len(ids):
        return int(digits)
    raise WhatranError(
        f"Session {session.id!r} has no step {name!r}. Give a number from 1 to {len(ids)}, or a step's id. "
        "`whatran show --depth 0` lists the steps."
    )


def latest_failure(steps: dict[int, Step]) -> int | None:
    """The latest step that failed. A refusal counts only if the session ends with it: many are in the plan."""
    telling = [number for number in reversed(steps) if not is_routine(steps[number])]
    failed = next((number for number in telling if severity(steps[number]) is Severity.FAILED), None)
    return failed or next((number for number in telling[:1] if severity(steps[number])), None)


def likeness(step: Step) -> Likeness:
    """What steps that went the same way have in common."""
    return step.method, step.route or step.path, step.status, step.state, step.failure.type if step.failure else ""


def broke_off(step: Step) -> bool:
    """Whether a request was left without a response, although nothing raised and the client stayed."""
    return bool(step.id) and step.kind == "http" and step.state == "finished" and not step.status and not step.failure


def writes(step: Step) -> bool:
    """Whether it changed what later steps see, or was meant to: a write that went missing is a bug too."""
    return step.method not in READS or any(map(is_write, step.events))


def is_write(event: Event) -> bool:
    return event.kind == "sql" and WRITE.match(event.text) is not None


def _mark_time(session: Session, label: str) -> float:
    """The time of the latest mark with this label, or else with a label that starts so."""
    exact = [mark.at for mark in session.marks if mark.label == label]
    if times := exact or [mark.at for mark in session.marks if mark.label.startswith(label)]:
        return max(times)
    known = ", ".join(repr(mark.label) for mark in session.marks[-10:])
    hint = f"Its marks are: {known}." if known else "Set one with `whatran mark LABEL`."
    raise WhatranError(f"Session {session.id!r} has no mark {label!r}. {hint}")
