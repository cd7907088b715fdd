"""Keeps the sessions that a server has read, so that looking again costs only the steps that are new."""

import gc
import threading
from typing import NamedTuple

from tracer.records import Session
from tracer.sessions import reading
from tracer.sessions.heads import Head
from tracer.stores import Store
from whatran.lookup import find_session, no_such_session
from whatran.sessions import Sessions
from whatran.summaries import summarise

LARGE = 10_000_000
"""In stored bytes. No more than this is kept beside the session that was last asked for."""


class Kept(NamedTuple):
    head: Head
    cursor: str
    """From before the head was read, so every page that it doesn't list comes later."""
    pages: reading.Decoded


class Shelf:
    """For one store. The sessions that it gives share their steps, so change none."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[str, Kept] = {}

    def load(self, sessions: Sessions, name: str | None) -> Session:
        """The same as `sessions.load(name)`."""
        store = sessions.store
        with self._lock:
            cursor, head = store.cursor(), find_session(store, sessions.project, name)
            pages = _brought_up_to_date(store, self._kept.pop(head.key, None), head)
            while sum(summarise(kept.head).size for kept in self._kept.values()) > LARGE:
                del self._kept[next(iter(self._kept))]
            if head.pages.keys() - pages.keys():
                head, pages = _completed(store, head, pages)
            self._kept[head.key] = Kept(head, cursor, pages)
            return reading.session_of(store, head, reading.held_steps(store, head, pages))


def _brought_up_to_date(store: Store, kept: Kept | None, head: Head) -> reading.Decoded:
    """Those of a head's pages that were kept, or that the store has added since."""
    if not kept or kept.head.first != head.first:  # it was cleared, and its numbers now mean other pages
        return {}
    is_unchanged = (kept.head.renewed, kept.head.pages) == (head.renewed, head.pages)
    changes = () if is_unchanged else store.changes(kept.cursor)
    added = {change.number: change.page for change in changes if change.key == head.key and change.number in head.pages}
    return {number: steps for number, steps in kept.pages.items() if number in head.pages} | reading.decode_pages(added)


def _completed(store: Store, head: Head, pages: reading.Decoded) -> tuple[Head, reading.Decoded]:
    if not (found := reading.read_pages(store, head.key)):
        raise no_such_session(store, head.id)
    head, stored = found
    lacking = {number: page for number, page in stored.items() if number not in pages}
    if is_large := sum(map(len, lacking.values())) > LARGE:
        gc.unfreeze()
        gc.collect()
    with reading.collector_paused():
        pages = {number: pages[number] for number in stored if number in pages} | reading.decode_pages(lacking)
        if is_large:
            gc.freeze()  # they are millions of objects, which the collector would walk again and again
    return head, pages
