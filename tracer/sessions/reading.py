"""Reading sessions from a store, whatever state its records are in."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from operator import attrgetter
from typing import TypeAlias

import msgspec

from tracer import clock
from tracer.records import Losses, Session, Step
from tracer.sessions.batches import Batch
from tracer.sessions.encoding import decode_page
from tracer.sessions.heads import REPLACED, Head, decode_head
from tracer.stores import Store

READ_ATTEMPTS = 10
REBUILT_TTL = 7 * 86400.0

Decoded: TypeAlias = dict[int, list[Step | None]]
"""The lines of each page, by its number, with None for one that is unreadable."""


def find_head(store: Store, key: str) -> Head | None:
    stored = store.head(key)
    return None if stored is None else _live_head(store, key, stored)


def heads(store: Store) -> Iterator[Head]:
    """Every session's head, most recent first."""
    return (head for key, stored in store.scan() if (head := _live_head(store, key, stored)))


@contextmanager
def collector_paused() -> Iterator[None]:
    """Steps are many objects with no cycles, and walking them as they pile up takes longer than decoding them."""
    resume = gc.enable if gc.isenabled() else lambda: None
    gc.disable()
    try:
        yield
    finally:
        resume()


def read_steps(store: Store, key: str) -> tuple[Head, dict[int, Step]] | None:
    """A session's head and its steps by position. The head's losses include what could not be read."""
    if not (found := read_pages(store, key)):
        return None
    head, pages = found
    return head, held_steps(store, head, decode_pages(pages))


def read_pages(store: Store, key: str) -> tuple[Head, dict[int, bytes]] | None:
    """A session's head, and those of its pages that the store has."""
    head, pages = find_head(store, key), {}
    for _ in range(READ_ATTEMPTS):
        if not head:
            return None
        pages = store.pages(key)
        # A page that is missing was lost, unless a writer has just dropped it.
        if not (missing := head.pages.keys() - pages.keys()):
            break
        if (head := find_head(store, key)) and missing <= head.pages.keys() <= missing | pages.keys():
            break
    return (head, {number: pages[number] for number in head.pages if number in pages}) if head else None


def decode_pages(pages: dict[int, bytes]) -> Decoded:
    with collector_paused():
        return {number: decode_page(page) for number, page in pages.items()}


def held_steps(store: Store, head: Head, pages: Decoded) -> dict[int, Step]:
    """The steps that a head holds, by position. What is missing or unreadable is added to its losses."""
    lines, strays = _lines(pages)
    held = {position: step for position, step in lines.items() if head.holds(position)}
    steps = {position: step for position, step in held.items() if step}
    unreadable = len(held) - len(steps)
    head.losses.corrupt += unreadable + strays
    _count_missing(store, head.losses, head.steps - len(steps) - unreadable)
    return steps


def in_order(by_position: dict[int, Step]) -> list[Step]:
    """The latest revision of each step, in the order that gives steps their numbers."""
    return sorted({step.id: step for step in by_position.values()}.values(), key=attrgetter("started"))


def read_session(store: Store, key: str) -> Session | None:
    return session_of(store, *found) if (found := read_steps(store, key)) else None


def session_of(store: Store, head: Head, by_position: dict[int, Step]) -> Session:
    steps = in_order(by_position)
    texts = store.sources({source for step in steps for source in step.files.values()})
    sources = {source: text.decode("utf-8", "replace") for source, text in sorted(texts.items())}
    return Session(
        head.id, head.project, head.title, steps, sources, head.marks, head.pauses, head.losses, head.archived
    )


def rebuild_head(store: Store, key: str, pages: dict[int, bytes]) -> Head | None:
    """A head to stand for one that was damaged or evicted. Marks, pauses and a given title can't be brought back."""
    lines, _ = _lines(decode_pages(pages))
    if not (steps := [step for step in lines.values() if step]):
        return None
    batch = Batch(steps[0].project, steps[0].session)
    batch.extend(steps)
    digits, floor = iter(batch.outcomes), min(lines)
    outcomes = {at: next(digits) if step else "0" for at, step in lines.items()}
    head = Head(key, batch.project, batch.session, guess=batch.title, first=batch.first, last=batch.last)
    if store.evicts:
        head.losses.evicted = max(lines) + 1 - len(lines)
    else:
        head.losses = Losses(trimmed=floor, corrupt=1)
    return msgspec.structs.replace(
        head,
        recency=batch.last,
        renewed=clock.latest(),
        ttl=REBUILT_TTL,
        floor=floor,
        outcomes="".join(outcomes.get(at, REPLACED) for at in range(floor, max(lines) + 1)),
        pages={number: len(pages[number]) for number in sorted(pages)},
        sources=dict.fromkeys(batch.sources, max(lines) + 1),
    )


def _lines(pages: Decoded) -> tuple[dict[int, Step | None], int]:
    """Each line by position, and how many more there were, that damage had put in and that have no position."""
    lines: dict[int, Step | None] = {}
    strays = 0
    for number, following in pairwise([*sorted(pages), sys.maxsize]):
        steps = [*pages[number]]
        while number + len(steps) > following and None in steps:
            steps.remove(None)
            strays += 1
        lines.update(enumerate(steps, number))
    return lines, strays


def _live_head(store: Store, key: str, stored: bytes) -> Head | None:
    head = decode_head(key, stored) or rebuild_head(store, key, store.pages(key))
    return head if head and not head.expired else None


def _count_missing(store: Store, losses: Losses, missing: int) -> None:
    if store.evicts:
        losses.evicted += max(missing, 0)
    else:
        losses.corrupt += max(missing, 0)
