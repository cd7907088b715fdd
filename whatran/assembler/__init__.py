"""Decides what deserves the tokens: a session and the index go in, and a Document comes out.

scope → candidates → findings → ranking → the sections' offers → fitting
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from typing import TYPE_CHECKING, TypeAlias

from renderers.document import Document
from renderers.formats import renderer
from renderers.tokens import vocabulary
from tracer.errors import WhatranError
from tracer.records import Session
from tracer.redaction import Rules
from tracer.settings import Settings
from whatran.assembler import scope
from whatran.assembler.briefing import Briefing
from whatran.code import open_index
from whatran.sessions import Sessions

if TYPE_CHECKING:
    from tracer.stores import Store

__all__ = ["Briefing", "assemble", "brief", "brief_difference", "brief_step", "diff"]

Code: TypeAlias = str | PathLike[str] | Sequence[str | PathLike[str]] | None


def assemble(
    session: str | Session | None = None,
    store: "str | Store | None" = None,
    code: Code = None,
    budget: int | None = None,
    depth: int | None = None,
    step: int | str | None = None,
    last: int | None = None,
    focus: str | None = None,
    encoding: str | None = None,
    format: str | None = None,
    *,
    since: str | None = None,
    route: str | None = None,
) -> Document:
    """The document of a session, by default this project's latest. `str()` of it is the text.

    `step` names the step that is wrong, `last` and `since` (a mark) narrow the steps, and `focus` is a few words
    about the symptom. `route`, such as "POST /orders", takes the place of a session. Where `budget`, `depth`,
    `encoding` and `format` are not given, the settings decide: 8000, 1, "o200k_base" and "markdown" by default.
    """
    settings = Settings.load(store=store, code=code, budget=budget, depth=depth, encoding=encoding, format=format)
    with brief(session, settings, step=step, last=last, focus=focus, since=since, route=route) as briefing:
        return briefing.document()


@contextmanager
def brief(
    session: str | Session | None,
    settings: Settings,
    *,
    step: int | str | None = None,
    last: int | None = None,
    focus: str | None = None,
    since: str | None = None,
    route: str | None = None,
) -> Iterator[Briefing]:
    """What `assemble` does before it fits, for those who want several documents or an explanation."""
    _prepare(settings)
    if route is None:
        chosen = scope.choose(_load(session, settings), step=step, last=last, since=since)
    elif any(option is not None for option in (session, step, last, since)):
        raise WhatranError("--route shows a route that need not have been recorded: give no session or steps with it.")
    with open_index(settings) as index:
        if route is not None:
            chosen = scope.of_route(route, index, settings.project, Rules(extra=settings.redact))
        yield Briefing(chosen, index, settings, focus)


@contextmanager
def brief_step(session: Session, settings: Settings, step: int | str) -> Iterator[Briefing]:
    """One step alone, so that the whole budget goes to it. At depth 0, it all goes to what was recorded."""
    _prepare(settings)
    alone = scope.of_step(session, step)
    with open_index(settings) as index:
        yield Briefing(alone, index, settings)


def diff(
    a: str | Session,
    b: str | Session,
    store: "str | Store | None" = None,
    code: Code = None,
    budget: int | None = None,
    depth: int | None = None,
    encoding: str | None = None,
    format: str | None = None,
) -> Document:
    """How two sessions, or two steps, differ. A step is `SESSION@STEP`, or `@STEP` in the latest session."""
    settings = Settings.load(store=store, code=code, budget=budget, depth=depth, encoding=encoding, format=format)
    with brief_difference(a, b, settings, lambda name: _load(name, settings)) as briefing:
        return briefing.document()


@contextmanager
def brief_difference(
    a: str | Session, b: str | Session, settings: Settings, load: Callable[[str | None], Session]
) -> Iterator[Briefing]:
    """What `diff` does before it fits. `load` gives a session by its name."""
    from whatran.assembler.comparison import Comparison, Side

    _prepare(settings)
    load = functools.cache(load)  # two steps are often of one session
    comparison = Comparison(*(Side(name) if isinstance(name, Session) else Side.named(name, load) for name in (a, b)))
    with open_index(settings) as index:
        briefing = Briefing(comparison.scope, index, settings)
        briefing.leads[:0] = comparison.leads(briefing.pool)
        yield briefing


def _prepare(settings: Settings) -> None:
    """Start on the slowest part, and refuse an unknown format before any work."""
    vocabulary(settings.encoding)
    renderer(settings.format)


def _load(session: str | Session | None, settings: Settings) -> Session:
    if isinstance(session, Session):
        return session
    with Sessions(settings.store, settings.project) as sessions:
        return sessions.load(session)
