"""Keeps the session that is being looked at, since reading a large one takes far longer than showing a step of it."""

import gc
import threading

from tracer.records import Session
from whatran.sessions import Sessions
from whatran.summaries import SessionSummary


class Shelf:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: tuple[SessionSummary, Session] | None = None

    def load(self, sessions: Sessions, summary: SessionSummary, *, afresh: bool = False) -> Session:
        """The session, read again only if its summary has changed."""
        with self._lock:
            if afresh or not self._kept or self._kept[0] != summary:
                self._kept = None
                gc.unfreeze()
                gc.collect()
                self._kept = summary, sessions.load(summary.session_id)
                gc.freeze()  # it may be millions of objects, which the collector would walk for every page
            return self._kept[1]
