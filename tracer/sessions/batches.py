"""One session's steps on their way to a store: encoded, and summed up so that nothing need look at them again."""

from collections.abc import Sequence

from msgspec import Struct

from tracer.outcomes import Severity, is_routine, severity
from tracer.records import Step
from tracer.sessions import titles
from tracer.sessions.encoding import encode
from tracer.sessions.titles import Title

_DIGITS = bytes.maketrans(bytes(range(10)), b"0123456789")


class Unfinished(Struct, gc=False):
    """A step that will be written again."""

    line: bytes
    outcome: str
    title: Title


class Batch(Struct, gc=False):
    project: str
    session: str
    lines: list[bytes] = []
    outcomes: str = ""
    """Each line's severity, as a digit."""
    unfinished: dict[str, Unfinished] = {}
    revised: list[str] = []
    """The ids of finished steps that may have been written before."""
    title: Title = Title()
    first: float = float("inf")
    last: float = 0.0
    sources: set[str] = set()
    size: int = 0
    dropped: int = 0

    def add(self, steps: Sequence[Step]) -> None:
        """Take in steps, in order of arrival. If one can't be encoded, this raises and takes in none."""
        lines = list(map(encode, steps))
        outcomes = bytearray(map(severity, steps))
        if Severity.REFUSED in outcomes:
            # A missing favicon is nobody's error.
            outcomes = bytearray(0 if o and is_routine(step) else o for step, o in zip(steps, outcomes, strict=True))
        self.title = self.title.then(titles.guess(steps, bytes(outcomes)))
        self.lines += lines
        self.outcomes += outcomes.translate(_DIGITS).decode()
        self._note(steps, sum(map(len, lines)))
        for step in [step for step in steps if step.revision]:
            self.revised.append(step.id)
            self._forget(step.id)

    def add_unfinished(self, step: Step) -> None:
        line, outcome = encode(step), severity(step)
        self._forget(step.id)
        self.unfinished[step.id] = Unfinished(line, str(outcome.value), titles.guess([step], bytes([outcome])))
        self._note([step], len(line))

    def _forget(self, step_id: str) -> None:
        if earlier := self.unfinished.pop(step_id, None):
            self.size -= len(earlier.line)

    def _note(self, steps: Sequence[Step], size: int) -> None:
        times = [step.started for step in steps]
        self.first, self.last = min(self.first, min(times)), max(self.last, max(times))
        self.sources.update([source for step in steps if step.files for source in step.files.values()])
        self.size += size
