"""The Python API for a session's life: finding, reading, naming, pausing, moving and clearing."""

from __future__ import annotations

import builtins
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Self

import msgspec

from tracer import clock
from tracer.errors import WhatranError
from tracer.records import Mark, Pause, Session
from tracer.sessions import reading, retention, writing
from tracer.sessions.drafts import Draft
from tracer.sessions.heads import Head
from tracer.settings import Settings
from tracer.stores import Store, open_store
from whatran.exports import write_export
from whatran.lookup import NoSuchSession, find_session, no_such_session
from whatran.summaries import ProjectSummary, SessionSummary, moment, summarise, visits
from whatran.tail import Tail

MAX_LABEL = 500
MAX_NOTES = 1000


class Sessions:
    """The sessions in a store. Wherever one is named, it is by id or unique prefix; None is the project's latest."""

    def __init__(self, store: str | Store | None = None, project: str | None = None) -> None:
        self.settings = Settings.load(store=store, project=project)
        self.project = self.settings.project
        self.store = open_store(self.settings.store)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self.store is not self.settings.store:
            self.store.close()

    def find(self, session: str | None = None) -> SessionSummary:
        return summarise(self._head(session))

    def load(self, session: str | None = None) -> Session:
        """A whole session, with its steps and the source texts that they ran."""
        head = self._head(session)
        if not (found := reading.read_session(self.store, head.key)):
            raise no_such_session(self.store, head.id)
        return found

    def list(
        self,
        *,
        limit: int | None = 20,
        project: str | None = None,
        errors: bool = False,
        path: str | None = None,
        search: str | None = None,
        since: str | float | datetime | timedelta | None = None,
        until: str | float | datetime | timedelta | None = None,
        archived: bool | None = False,
    ) -> builtins.list[SessionSummary]:
        """Sessions, newest first, of every project unless one is named.

        `errors` keeps those with a failed or refused step, `path` those with a step whose path or route contains it,
        and `search` those whose id or title does. `archived=None` gives both kinds.
        """
        if limit is not None and limit < 0:
            raise WhatranError(f"limit is {limit}; it can't be negative.")
        start, end = moment(since) if since else 0.0, moment(until) if until else float("inf")

        def matches() -> Iterator[SessionSummary]:
            for head in reading.heads(self.store):
                if head.recency < start:
                    return
                if (
                    project in (None, head.project)
                    and archived in (None, head.archived)
                    and (head.last or head.recency) >= start
                    and head.first <= end
                    and (not search or any(search.casefold() in text.casefold() for text in (head.id, head.title)))
                    and ((summary := summarise(head)).failed or summary.refused or not errors)
                    and (not path or self._visited(head, path))
                ):
                    yield summary

        return builtins.list(islice(matches(), limit and min(limit, sys.maxsize)))

    def projects(self) -> builtins.list[ProjectSummary]:
        """Every project in the store, the most recently active first."""
        sessions = self.list(limit=None, archived=None)
        counts = Counter((found.project, found.archived) for found in sessions)
        latest: dict[str, datetime] = {}
        for found in sessions:
            latest[found.project] = max(latest.get(found.project, found.last_request), found.last_request)
        return [ProjectSummary(name, counts[name, False], counts[name, True], last) for name, last in latest.items()]

    def rename(self, session: str | None, title: str) -> SessionSummary:
        """Give a session a title. An empty one brings back the guess."""
        name = self._label(title, "title")
        return self._change(session, lambda head: setattr(head, "name", name))

    def archive(self, session: str | None = None) -> SessionSummary:
        """Hide a session from the list, and spare it from retention."""
        return self._change(session, lambda head: setattr(head, "archived", True))

    def unarchive(self, session: str) -> SessionSummary:
        def restore(head: Head) -> None:
            if not head.archived:
                raise WhatranError(f"Session {head.id!r} is not archived. `whatran sessions --archived` lists those.")
            head.archived, head.renewed = False, clock.latest()

        return self._change(session, restore)

    def pause(self, session: str | None = None, reason: str = "") -> SessionSummary:
        """Keep no step of a session that starts from now on, in any worker."""
        pause = Pause(clock.now(), self._label(reason, "reason"))

        def begin(head: Head) -> None:
            if head.paused:
                raise WhatranError(f"Session {head.id!r} is already paused. `whatran resume` records it again.")
            head.pauses = [*head.pauses, pause][-MAX_NOTES:]

        return self._change(session, begin)

    def resume(self, session: str | None = None) -> SessionSummary:
        def end(head: Head) -> None:
            if not head.paused:
                raise WhatranError(f"Session {head.id!r} is not paused, so it is being recorded already.")
            head.pauses[-1] = msgspec.structs.replace(head.pauses[-1], ended=clock.now())

        return self._change(session, end)

    def mark(self, label: str, session: str | None = None) -> SessionSummary:
        """Put a label in a session's timeline, at this moment."""
        if not (mark := Mark(clock.now(), self._label(label, "mark"))).label:
            raise WhatranError('A mark needs some words, such as "about to click Pay".')
        return self._change(session, lambda head: setattr(head, "marks", [*head.marks, mark][-MAX_NOTES:]))

    def tail(
        self,
        session: str | None = None,
        *,
        project: str | None = None,
        errors: bool = False,
        path: str | None = None,
        unfinished: bool = False,
        cursor: str | None = None,
    ) -> Tail:
        """Steps as they are stored: from now on, after a saved cursor, or from the start if the cursor is "".

        With no session or project, those of the whole store. A session need not exist yet.
        """
        if session is not None:
            with suppress(NoSuchSession):
                session = self._head(session).id
        return Tail(self.store, cursor, session, project, errors=errors, path=path, unfinished=unfinished)

    def export(self, session: str | None, file: str | os.PathLike[str]) -> Session:
        """Write a session with its source texts to one file."""
        found = self.load(session)
        write_export(found, Path(file))
        return found

    def add(self, session: Session) -> int:
        """Store a session as it is, and give the number of steps that were new. Adding it again adds nothing."""
        return writing.merge(self.store, session, self.settings.ttl)

    def clear(self, session: str | None = None, *, project: str | None = None, everything: bool = False) -> int:
        """Delete one session, or a project's, or all, archived or not. Gives the number deleted."""
        if (session is not None) + (project is not None) + everything != 1:
            raise WhatranError("Say what to clear: one session, one project, or everything.")
        if session is not None:
            keys = [self._head(session).key]
        else:
            keys = [head.key for head in reading.heads(self.store) if project in (None, head.project)]
        retention.remove(self.store, [key for key, _ in self.store.scan(oldest_first=True)] if everything else keys)
        retention.remove_expired(self.store)
        self.store.tidy()
        return len(keys)

    def _head(self, session: str | None) -> Head:
        return find_session(self.store, self.project, session)

    def _visited(self, head: Head, path: str) -> bool:
        _, steps = reading.read_steps(self.store, head.key) or (None, {})
        return any(visits(step, path) for step in steps.values())

    def _change(self, session: str | None, change: Callable[[Head], None]) -> SessionSummary:
        found = self._head(session)

        def apply(key: str, head: Head | None) -> Draft:
            nonlocal found
            if not head:
                raise no_such_session(self.store, found.id)
            change(found := head)
            return Draft(head)

        writing.revise(self.store, [found.key], apply)
        return summarise(found)

    def _label(self, text: str, what: str) -> str:
        from tracer.redaction import Rules  # only these few commands need it

        if len(text) > MAX_LABEL:
            raise WhatranError(f"The {what} has {len(text):,} characters. Keep it to {MAX_LABEL}.")
        return Rules(extra=self.settings.redact).text(text.strip())
