"""One session's steps on their way to a store: encoded, and summed up so that nothing need look at them again."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec import Struct

from tracer.outcomes import Severity, is_routine, severity
from tracer.records import Step
from tracer.sessions.encoding import encode
from tracer.sessions.titles import UNTITLED, Title, retitle

_DIGITS = bytes.maketrans(bytes(range(10)), b"0123456789")


class Unfinished(Struct, gc=False):
    """A step that will be written again."""

    line: bytes
    outcome: str
    title: Title


@dataclass(slots=True)  # not a Struct, whose attributes are slower to set
class Batch:
    project: str
    session: str
    lines: list[bytes] = field(default_factory=list)
    severities: bytearray = field(default_factory=bytearray)
    unfinished: dict[str, Unfinished] = field(default_factory=dict)
    revised: list[str] = field(default_factory=list)
    """The ids of finished steps that may have been written before."""
    title: Title = UNTITLED
    first: float = float("inf")
    last: float = 0.0
    sources: set[str] = field(default_factory=set)
    dropped: int = 0

    @property
    def outcomes(self) -> str:
        """Each line's severity, as a digit."""
        return self.severities.translate(_DIGITS).decode()

    def add(self, step: Step, unfinished: bool = False) -> int:
        """Take in a step, and give the number of bytes that it took."""
        line, outcome, started = encode(step), severity(step), step.started
        if outcome and is_routine(step):
            outcome = Severity.OK  # a missing favicon is nobody's error
        if unfinished:
            self.unfinished[step.id] = Unfinished(line, str(outcome.value), retitle(UNTITLED, step, outcome))
        else:
            self.title = retitle(self.title, step, outcome)
            self.lines.append(line)
            self.severities.append(outcome)
            if step.revision:
                self.revised.append(step.id)
                self.unfinished.pop(step.id, None)
        if started > self.last:
            self.last = started
        if started < self.first:
            self.first = started
        if step.files:
            self.sources.update(step.files.values())
        return len(line)

    def extend(self, steps: Iterable[Step], unfinished: bool = False) -> None:
        for step in steps:
            self.add(step, unfinished)
