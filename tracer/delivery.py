"""Getting encoded steps into a store that may be slow or down: a bounded backlog, retries, and a count of the rest.

It runs on a thread of its own, so that while a store hangs, steps still shrink to bytes, which can be counted.
"""

import logging
import secrets
import threading
from collections.abc import Callable, Iterable

from tracer import clock
from tracer.records import Step
from tracer.sessions import retention, writing
from tracer.sessions.batches import Batch
from tracer.settings import Settings
from tracer.stores import Store, StoreError

logger = logging.getLogger("whatran")

MAX_BACKLOG_BYTES = 16_000_000
MAX_BACKLOG_SESSIONS = 20_000
OTHER_SESSIONS = "(dropped)"
"""The session that counts the dropped steps of sessions that the backlog had no room even to name."""
FIRST_RETRY, LAST_RETRY = 0.05, 2.0
PATIENCE = 3.0
HUNG_AFTER = 10.0
CHORES_EVERY = 10.0
"""How often to look for expired sessions, and for source texts that the store has lost."""


class Delivery:
    def __init__(self, store: Store, settings: Settings, source_text: Callable[[str], str | None]) -> None:
        self._store, self._settings, self._source_text = store, settings, source_text
        self._name = secrets.token_hex(6)
        self._changed = threading.Condition()
        self._backlog: dict[tuple[str, str], Batch] = {}
        self._size = 0
        self._sending_since: float | None = None
        self._taken = self._delivered = self._failures = 0
        self._hurry = self._stopping = self._stuck = self._warned = False
        self._chores_due = 0.0
        self._sent_sources: set[str] = set()
        self._dropped_when_well = 0
        self.dropped = 0

    @property
    def failing(self) -> bool:
        return self._warned

    def add(self, steps: Iterable[Step], unfinished: bool = False) -> None:
        """Encode steps into the backlog. An unfinished one that finds no room is no loss: it will come again."""
        with self._changed:
            for step in steps:
                batch = self._backlog.get((step.project, step.session))
                if not batch or self._size >= MAX_BACKLOG_BYTES:
                    batch = self._room_for(step)
                if batch:
                    try:
                        self._size += batch.add(step, unfinished)
                        continue
                    except Exception as error:
                        why = f"encoding one raised {type(error).__name__}"
                else:
                    why = f"the store {self._store.url} can't keep up"
                if not unfinished:
                    self.drop(step.project, step.session, 1, why)

    def _room_for(self, step: Step) -> Batch | None:
        """A full backlog waits for a store that is keeping up, so that a burst alone loses nothing."""

        def settled() -> bool:
            return self._stuck or (self._size < MAX_BACKLOG_BYTES and len(self._backlog) < MAX_BACKLOG_SESSIONS)

        if not settled():
            self._changed.notify_all()
            now = clock.monotonic()
            if not self._changed.wait_for(settled, (self._sending_since or now) + PATIENCE - now):
                self._stuck = True
        return self._batch(step.project, step.session) if self._size < MAX_BACKLOG_BYTES else None

    def drop(self, project: str, session: str, count: int, why: str) -> None:
        with self._changed:
            other = project, OTHER_SESSIONS
            batch = self._batch(project, session) or self._backlog.setdefault(other, Batch(*other))
            batch.dropped += count
            self.dropped += count
        self._warn(f"Steps are being dropped, and counted in their sessions: {why}.")

    def _batch(self, project: str, session: str) -> Batch | None:
        batch = self._backlog.get((project, session))
        if not batch and len(self._backlog) < MAX_BACKLOG_SESSIONS:
            batch = self._backlog[project, session] = Batch(project, session)
        return batch

    def send(self, *, thoroughly: bool) -> bool:
        """Start on what was added, `thoroughly` with the chores too. True if anything is still to be delivered."""
        with self._changed:
            since, waiting = self._sending_since, bool(self._backlog)
            if thoroughly:
                self._chores_due = 0.0
            if waiting:
                self._changed.notify_all()
        if since and clock.monotonic() - since > HUNG_AFTER:
            self._warn(f"The store {self._store.url} is slow or hung. Steps wait in memory while there is room.")
        return waiting or since is not None

    def wait(self, deadline: float, *, patient: bool) -> bool:
        """Whether all that was added so far is stored by the deadline. If not `patient`, a failing store ends it."""
        with self._changed:
            goal, failures = self._taken + bool(self._backlog), self._failures
            self._hurry = True
            self._changed.notify_all()
            self._changed.wait_for(
                lambda: self._delivered >= goal or (not patient and self._failures > failures + 1),
                deadline - clock.monotonic(),
            )
            return self._delivered >= goal

    def stop(self) -> None:
        """Make `run` return once it has nothing to do."""
        with self._changed:
            self._stopping = True
            self._changed.notify_all()

    def run(self) -> None:
        while batches := self._take():
            self._deliver(batches)
            with self._changed:
                self._delivered, self._sending_since = self._taken, None
                self._changed.notify_all()

    def _take(self) -> list[Batch]:
        with self._changed:
            self._changed.wait_for(lambda: self._backlog or self._stopping)
            batches, self._backlog, self._size = list(self._backlog.values()), {}, 0
            if batches:
                self._taken, self._sending_since, self._stuck = self._taken + 1, clock.monotonic(), False
                self._changed.notify_all()
            else:
                self._stopping = False
            return batches

    def _deliver(self, batches: list[Batch]) -> None:
        pause, dropped, failures = FIRST_RETRY, self.dropped, self._failures
        while True:
            try:
                self._write(batches)
                break
            except StoreError as error:
                # One failure is no news: a server closes idle connections, and workers race to create a store.
                if self._failures > failures:
                    self._warn(f"{error} Steps wait in memory while there is room, and recording resumes by itself.")
            except Exception as error:
                # Trying these steps again might fail for ever, and hold up every later one. Only their count goes on.
                with self._changed:
                    self.dropped -= sum(batch.dropped for batch in batches)
                    for batch in batches:
                        count = batch.dropped + len(batch.lines)
                        self.drop(batch.project, batch.session, count, f"the store raised {type(error).__name__}")
                self._rest(LAST_RETRY)
                return
            pause = FIRST_RETRY if self._rest(pause) else min(pause * 2, LAST_RETRY)
        if self._warned and dropped == self.dropped and not any(batch.dropped for batch in batches):
            logger.info("Recording is back to normal. %d steps were dropped.", dropped - self._dropped_when_well)
            self._warned, self._dropped_when_well = False, dropped

    def _rest(self, seconds: float) -> bool:
        """Wait after a failure. True if that was cut short, because somebody is waiting for us."""
        with self._changed:
            self._failures, self._sending_since = self._failures + 1, clock.monotonic()
            self._stuck = self._stuck or self._warned
            self._changed.notify_all()
            hurried, self._hurry = self._changed.wait_for(lambda: self._hurry, seconds), False
            return hurried

    def _write(self, batches: list[Batch]) -> None:
        store, settings, now = self._store, self._settings, clock.monotonic()
        if chores := now >= self._chores_due:
            self._chores_due = now + min(CHORES_EVERY, settings.ttl / 2)
            self._sent_sources.clear()
        referred = writing.append(store, batches, settings, self._name, self._taken)
        sources = {source for source, is_new in referred.items() if is_new or source not in self._sent_sources}
        writing.send_sources(store, sources, self._source_text)
        self._sent_sources |= sources
        retention.sweep(store, settings, expired_too=chores)

    def _warn(self, message: str) -> None:
        if not self._warned:
            self._warned = True
            logger.warning("%s", message)
