"""Which session a user means: the one named, the one whose id starts that way, or the project's latest."""

import difflib
from itertools import islice

from tracer.errors import WhatranError
from tracer.sessions.encoding import session_key
from tracer.sessions.heads import Head
from tracer.sessions.reading import find_head, heads
from tracer.sessions.titles import Rank
from tracer.stores import Store

SHOWN_CHARACTERS = 80
HOW_TO_RECORD = (
    "Add `app.add_middleware(whatran.SessionTracer)` to your app and make a request. If you have, run this in the "
    "app's project or pass its --store; `whatran doctor` says what is wrong."
)


class NoSuchSession(WhatranError, LookupError):
    """The store has no session that fits."""


def find_session(store: Store, project: str, name: str | None) -> Head:
    if name is None:
        return _latest(store, project)
    if head := find_head(store, session_key(project, name)):
        return head
    tried, starting = {project}, []
    for head in heads(store):
        if head.project not in tried:
            tried.add(head.project)
            if exact := find_head(store, session_key(head.project, name)):
                return exact
        if head.id == name:
            return head
        if name and head.id.startswith(name):
            starting.append(head)
    if len({head.id for head in starting}) > 1:
        examples = ", ".join(_quoted(head.id) for head in starting[:5])
        raise WhatranError(f"{len(starting)} sessions start with {_quoted(name)}, such as {examples}. Give more of it.")
    if not starting:
        raise no_such_session(store, name)
    return min(starting, key=lambda head: head.project != project)


def no_such_session(store: Store, name: str) -> NoSuchSession:
    if not (recent := [head.id for head in islice(heads(store), 200)]):
        return NoSuchSession(f"There is no session {_quoted(name)}: {store.url} is empty. {HOW_TO_RECORD}")
    close = difflib.get_close_matches(name[:SHOWN_CHARACTERS], [known[:SHOWN_CHARACTERS] for known in recent], n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return NoSuchSession(f"There is no session {_quoted(name)} in {store.url}.{hint} `whatran sessions` lists them.")


def nothing_recorded(store: Store) -> NoSuchSession:
    return NoSuchSession(f"No sessions have been recorded in {store.url}. {HOW_TO_RECORD}")


def _latest(store: Store, project: str) -> Head:
    routine, archived, others = None, False, set()
    for head in heads(store):
        if head.project != project:
            others.add(head.project)
        elif head.archived:
            archived = True
        elif head.telling.rank > Rank.ROUTINE:
            return head
        else:
            routine = routine or head
    if routine:
        return routine
    if archived:
        raise NoSuchSession(f"Every session of {project} is archived. Name one from `whatran sessions --archived`.")
    if others:
        raise NoSuchSession(
            f"The project {_quoted(project)} has no sessions in {store.url}, but these have: "
            f"{', '.join(map(_quoted, sorted(others)[:5]))}. Name one from `whatran sessions`, or set WHATRAN_PROJECT."
        )
    raise nothing_recorded(store)


def _quoted(text: str) -> str:
    return repr(text if len(text) <= SHOWN_CHARACTERS else text[:SHOWN_CHARACTERS] + "…")
