"""Following steps as they are stored, from a cursor that can be saved after any one of them."""

import re
import time
from collections.abc import Iterator
from itertools import chain

from tracer.errors import WhatranError
from tracer.outcomes import Severity, severity
from tracer.records import Step
from tracer.sessions.encoding import decode_page
from tracer.stores import Store
from tracer.stores.base import Change
from whatran.summaries import visits

POLL_SECONDS = 0.2
# The store's own cursor; then, if its last page is not used up, that page and how many of its lines are.
CURSOR = re.compile(r"([^~]*)(?:~([0-9a-f]{32})~(\d{1,18})~(\d{1,18}))?")


class Tail:
    """Iterate over it to follow steps for ever, or call `poll` for those that are there now."""

    def __init__(
        self,
        store: Store,
        cursor: str | None,
        session: str | None,
        project: str | None,
        *,
        errors: bool,
        path: str | None,
        unfinished: bool,
    ) -> None:
        self._store, self._session, self._project = store, session, project
        self._errors, self._path, self._unfinished = errors, path or "", unfinished
        self.cursor = store.cursor() if cursor is None else cursor
        """Just after the last step that was given or passed over."""
        self.corrupt = 0
        """How many records could not be read."""

    def __iter__(self) -> Iterator[Step]:
        while True:
            yield from self.poll()
            time.sleep(POLL_SECONDS)

    def poll(self) -> Iterator[Step]:
        if not (parts := CURSOR.fullmatch(self.cursor)):
            raise WhatranError("That is no cursor. Use one that `whatran tail` gave.")
        after, key, number, used = parts.groups()
        begun = self._store.pages(key).get(int(number)) if key else None
        rest = [(Change(key, int(number), begun, after), int(used))] if begun else []
        self.cursor = self.cursor if begun else after
        for change, skip in chain(rest, ((change, 0) for change in self._store.changes(after))):
            steps = decode_page(change.page)
            for count, step in enumerate(steps[skip:], skip + 1):
                if not step:
                    self.corrupt += 1
                elif self._wanted(step):
                    self.cursor = change.cursor + (f"~{change.key}~{change.number}~{count}" * (count < len(steps)))
                    yield step
            self.cursor = change.cursor

    def _wanted(self, step: Step) -> bool:
        return (
            self._session in (None, step.session)
            and self._project in (None, step.project)
            and (self._unfinished or step.state != "unfinished")
            and (not self._errors or severity(step) > Severity.OK)
            and visits(step, self._path)
        )
