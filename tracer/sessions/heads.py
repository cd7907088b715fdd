"""A session's head: all that is known about it without reading its steps.

Each line that a session was ever given has a *position*, counted from 0. A page's number is that of its first line.
"""

import msgspec
from msgspec import Struct, field

from tracer import clock
from tracer.outcomes import Severity
from tracer.records import Losses, Mark, Pause
from tracer.sessions.titles import UNTITLED, Title
from tracer.stores.base import UNREADABLE

REPLACED = "-"


class Open(Struct, array_like=True, gc=False):
    """A step that was stored unfinished. It has a page to itself, to be dropped when its next revision comes."""

    position: int
    title: Title


class Head(Struct, omit_defaults=True, gc=False):
    key: str
    project: str
    id: str
    name: str = ""
    """The title that a user gave it."""
    guess: Title = UNTITLED
    first: float = 0.0
    last: float = 0.0
    """When its first and latest steps started."""
    recency: float = 0.0
    """The same as `last`, except that an import counts from when it was made."""
    renewed: float = 0.0
    ttl: float = 0.0
    archived: bool = False
    marks: list[Mark] = []
    pauses: list[Pause] = []
    losses: Losses = field(default_factory=Losses)
    floor: int = 0
    """The position of the oldest line that is kept. Its page may still hold older ones."""
    outcomes: str = ""
    """For each line from the floor on, its severity as a digit, or REPLACED."""
    pages: dict[int, int] = {}
    """The size of each page, in order."""
    open: dict[str, Open] = {}
    sources: dict[str, int] = {}
    """For each source text, a position after which no line refers to it."""
    deliveries: dict[str, int] = {}
    """The latest delivery taken from each recent writer, so that one which is sent twice counts once."""

    @property
    def end(self) -> int:
        return self.floor + len(self.outcomes)

    @property
    def steps(self) -> int:
        return len(self.outcomes) - self.outcomes.count(REPLACED)

    def count(self, outcome: Severity) -> int:
        return self.outcomes.count(str(outcome.value))

    def holds(self, position: int) -> bool:
        return position >= self.floor and not self.outcomes.startswith(REPLACED, position - self.floor)

    @property
    def telling(self) -> Title:
        """The guessed title. A step that hangs has a say only until it finishes."""
        title = self.guess
        for step in self.open.values():
            if step.title.rank > title.rank and self.holds(step.position):
                title = step.title
        return title

    @property
    def title(self) -> str:
        return self.name or self.telling.text or "No steps were stored"

    @property
    def paused(self) -> bool:
        return bool(self.pauses) and self.pauses[-1].ended is None

    def paused_at(self, moment: float) -> bool:
        return any(pause.at <= moment and (pause.ended is None or moment < pause.ended) for pause in self.pauses)

    @property
    def expires(self) -> float | None:
        return None if self.archived else self.renewed + self.ttl

    @property
    def expired(self) -> bool:
        return not self.archived and self.renewed + self.ttl < clock.earliest()


_decode = msgspec.json.Decoder(Head).decode


def decode_head(key: str, stored: bytes | None) -> Head | None:
    """None if there is none, or it is damaged."""
    try:
        head = _decode(stored) if stored else None
    except UNREADABLE:
        return None
    return head if head and head.key == key else None
