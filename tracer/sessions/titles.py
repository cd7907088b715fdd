"""A session's title, guessed from its most telling step."""

from collections.abc import Sequence
from enum import IntEnum

from msgspec import Struct

from tracer.outcomes import Severity, is_routine, severity
from tracer.records import Step

MAX_PATH = 80
READS = ("GET", "HEAD", "OPTIONS")


class Rank(IntEnum):
    NONE = 0
    ROUTINE = 1
    READ = 2
    ACTION = 3
    REFUSED = 4
    FAILED = 5


class Title(Struct, array_like=True, frozen=True, gc=False):
    rank: Rank = Rank.NONE
    text: str = ""

    def then(self, later: "Title") -> "Title":
        """The more telling of two. Among equals it is the first thing done, but the latest thing to go wrong."""
        return later if later.rank > self.rank or later.rank == self.rank >= Rank.REFUSED else self


def guess(steps: Sequence[Step], outcomes: bytes) -> Title:
    """The title of some steps, given the severity of each."""
    if (worst := max(outcomes)) > Severity.OK:
        return _trouble(steps[outcomes.rindex(worst)])
    for step in steps:
        if step.method not in READS:
            return Title(Rank.ACTION, _name(step))
    for step in steps:
        if not is_routine(step):
            return Title(Rank.READ, _name(step))
    return Title(Rank.ROUTINE, _name(steps[0]))


def _trouble(step: Step) -> Title:
    name = _name(step)
    if severity(step) is Severity.REFUSED:
        return Title(Rank.REFUSED, f"{name} refused: {step.status}")
    if step.failure:
        return Title(Rank.FAILED, f"{name} failed: {step.failure.type}")
    if step.background_failure:
        return Title(Rank.FAILED, f"{name} failed in the background: {step.background_failure.type}")
    return Title(Rank.FAILED, f"{name} failed: {step.status}" if step.status else f"{name} did not finish")


def _name(step: Step) -> str:
    path = step.path if len(step.path) <= MAX_PATH else step.path[: MAX_PATH - 1] + "…"
    return path if step.kind in ("work", "turn") else f"{step.method[:20]} {path}"
