"""A session's title, guessed from its most telling step."""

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


_READ, _ACTION = Rank.READ, Rank.ACTION  # an enum's members are slow to look up


class Title(Struct, array_like=True, frozen=True, gc=False):
    rank: Rank = Rank.NONE
    text: str = ""

    def then(self, later: "Title") -> "Title":
        """The more telling of two. Among equals it is the first thing done, but the latest thing to go wrong."""
        return later if later.rank > self.rank or later.rank == self.rank >= Rank.REFUSED else self


UNTITLED = Title()


def retitle(title: Title, step: Step, outcome: int) -> Title:
    """The title of some steps and one more. It runs for every step, so it builds no text that would lose."""
    if outcome:
        return title.then(_trouble(step))
    if step.method not in READS:
        return Title(Rank.ACTION, _name(step)) if title.rank < _ACTION else title
    if title.rank < _READ:
        return title.then(Title(Rank.ROUTINE if is_routine(step) else Rank.READ, _name(step)))
    return title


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
