"""A change to one session while it is being worked out: steps are added, replaced and trimmed, and pages follow."""

from itertools import pairwise

from tracer.sessions.batches import Batch
from tracer.sessions.encoding import decode_page, encode
from tracer.sessions.heads import REPLACED, Head, Open
from tracer.stores.base import Edit

PAGE_BYTES = 64_000
MAX_OPEN = 2000


class Draft:
    def __init__(self, head: Head) -> None:
        self.head = head
        self.released: list[str] = []
        """Source texts that this session no longer refers to."""
        self._add: dict[int, bytes] = {}
        self._drop: list[int] = []

    @property
    def size(self) -> int:
        return sum(self.head.pages.values())

    def edit(self) -> Edit:
        head = self.head
        stored = encode(head)
        size = 0 if head.archived else self.size + len(stored)
        return Edit(stored, head.recency, size, head.expires, self._add, self._drop)

    def append(self, batch: Batch, max_steps: int | None = None) -> None:
        head = self.head
        head.losses.dropped += batch.dropped
        if not (batch.lines or batch.unfinished):
            return
        if head.open:
            for step_id in (*batch.revised, *batch.unfinished):
                self.close(step_id)
        start = head.end
        head.outcomes += batch.outcomes
        for step_id, step in batch.unfinished.items():
            head.open[step_id] = Open(head.end, step.title)
            head.outcomes += step.outcome
        if max_steps and head.steps > max_steps:
            self._trim_steps(max_steps)
        self._add_pages(batch, start)
        head.guess = head.guess.then(batch.title)
        head.first, head.last = min(head.first or batch.first, batch.first), max(head.last, batch.last)
        if batch.sources:
            head.sources.update(dict.fromkeys(batch.sources, head.end))

    def close(self, step_id: str) -> None:
        """Take out the unfinished revision of a step, if one is stored."""
        if step := self.head.open.pop(step_id, None):
            self.replace(step.position)
            self._drop_page(step.position)

    def replace(self, position: int) -> None:
        """Take out a line whose step is about to be written again."""
        head = self.head
        if (at := position - head.floor) < 0:
            head.losses.trimmed -= 1
        else:
            head.outcomes = head.outcomes[:at] + REPLACED + head.outcomes[at + 1 :]

    def trim_bytes(self, max_bytes: int) -> None:
        """Give up the oldest pages until the rest fit, but never the last."""
        excess, floor = self.size - max_bytes, 0
        for number, following in pairwise(self.head.pages):
            if excess <= 0:
                break
            excess, floor = excess - self.head.pages[number], following
        if floor > self.head.floor:
            self._raise_floor(floor - self.head.floor)

    def _trim_steps(self, max_steps: int) -> None:
        outcomes = self.head.outcomes
        excess = lines = self.head.steps - max_steps
        while short := excess - (lines - outcomes.count(REPLACED, 0, lines)):
            lines += short
        self._raise_floor(lines)

    def _raise_floor(self, lines: int) -> None:
        head = self.head
        head.losses.trimmed += lines - head.outcomes.count(REPLACED, 0, lines)
        head.floor, head.outcomes = head.floor + lines, head.outcomes[lines:]
        self._drop_trimmed_pages()
        for source in [source for source, until in head.sources.items() if until <= head.floor]:
            self.released.append(source)
            del head.sources[source]
        if len(head.open) > MAX_OPEN:
            head.open = {step_id: step for step_id, step in head.open.items() if step.position >= head.floor}

    def _add_pages(self, batch: Batch, start: int) -> None:
        head, lines = self.head, batch.lines
        per_page = PAGE_BYTES * len(lines) // (sum(map(len, lines)) or 1) + 1
        for at in range(max(0, head.floor - start), len(lines), per_page):
            self._add_page(start + at, lines[at : at + per_page])
        for position, step in enumerate(batch.unfinished.values(), start + len(lines)):
            if position >= head.floor:
                self._add_page(position, [step.line])
        if head.floor >= start > 0:
            self._drop_trimmed_pages()

    def _add_page(self, number: int, lines: list[bytes]) -> None:
        self._add[number] = page = b"\n".join([*lines, b""])
        self.head.pages[number] = len(page)

    def _drop_trimmed_pages(self) -> None:
        trimmed = []
        for number, following in pairwise(self.head.pages):
            if following > self.head.floor:
                break
            trimmed.append(number)
        for number in trimmed:
            self._drop_page(number)

    def _drop_page(self, number: int) -> None:
        if self.head.pages.pop(number, None) is not None and self._add.pop(number, None) is None:
            self._drop.append(number)


def without_paused(batch: Batch, head: Head) -> Batch:
    """The batch, less the steps that started during a pause. Deciding this at the store binds every worker at once."""
    if not any(pause.at <= batch.last and (pause.ended or batch.last) >= batch.first for pause in head.pauses):
        return batch
    kept = Batch(batch.project, batch.session, dropped=batch.dropped)
    for lines, unfinished in ((batch.lines, False), ([step.line for step in batch.unfinished.values()], True)):
        steps = decode_page(b"\n".join(lines))
        kept.extend((step for step in steps if step and not head.paused_at(step.started)), unfinished)
    return kept
