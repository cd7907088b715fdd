"""The tools. Agents read the docstrings and descriptions. Each call looks at the store and the code afresh."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

import msgspec
from pydantic import Field

from indexer import Edge
from indexer.records import UnitType
from tracer import records
from tracer.settings import Settings
from whatran import assembler
from whatran.code import Codebase, listings
from whatran.listings import none_found
from whatran.mcp_server.results import MOST_TOKENS, document_text, lines_text
from whatran.sessions import Sessions
from whatran.shelf import Shelf
from whatran.summaries import SessionSummary

Session = Annotated[str | None, Field(description="An id from list_sessions, or its start. Default: the latest.")]
Budget = Annotated[int | None, Field(ge=100, le=MOST_TOKENS, description="The most tokens to return. Default: 8000.")]
Depth = Annotated[
    int | None,
    Field(ge=0, description="0: no code. 1 (default): what ran and what it needs. More: further dependencies."),
]
Format = Literal["markdown", "xml", "json"]
Name = Annotated[
    str, Field(description='A unit id such as "shop.cart:Cart.total", a unique ending of one, or "POST /orders".')
]
Hops = Annotated[int, Field(ge=1, description="How many edges to follow.")]
Limit = Annotated[int, Field(ge=1, le=1000)]
Offset = Annotated[int, Field(ge=0, le=1_000_000, description="Lines to skip, as a cut result says.")]


@dataclass(frozen=True)
class Tools:
    store: str | None
    code: assembler.Code
    shelf: Shelf = field(default_factory=Shelf)

    def list_sessions(
        self,
        errors: Annotated[bool, Field(description="Only sessions with a failure or a 4xx answer.")] = False,
        path: Annotated[str | None, Field(description="Only those with a request whose path has this in it.")] = None,
        search: Annotated[str | None, Field(description="Only those whose id or title has this in it.")] = None,
        limit: Limit = 20,
        offset: Offset = 0,
    ) -> str:
        """List recorded sessions, newest first, one a line. A session is one person's visit, one test or one import.
        Needed only when the latest is not the one that you want."""
        with Sessions(self.store) as sessions:
            if not (found := sessions.list(limit=offset + limit + 1, errors=errors, path=path, search=search)):
                raise none_found(sessions)
        lines = [_line(summary) for summary in found[: offset + limit]]
        return lines_text(lines, offset, None, more=len(found) > len(lines))

    def get_session(
        self,
        session: Session = None,
        step: Annotated[
            int | str | None, Field(description="The step that is wrong, by number. Default: the latest that failed.")
        ] = None,
        focus: Annotated[str | None, Field(description="A few words on the symptom, to steer what is shown.")] = None,
        last: Annotated[int | None, Field(ge=1, description="Only the latest so many steps.")] = None,
        budget: Budget = None,
        depth: Depth = None,
        format: Format = "markdown",
    ) -> str:
        """Start here when the running app misbehaved. Gives findings, a timeline of the requests (steps) with their
        bodies, SQL, logs and exceptions, and the source that ran with its values, the most telling first.
        If a step gave a wrong answer without failing, name it in `step`."""
        settings = Settings.load(code=self.code, budget=budget, depth=depth, format=format)
        with assembler.brief(self._load(session), settings, step=step, last=last, focus=focus) as briefing:
            return document_text(briefing)

    def get_step(
        self,
        step: Annotated[int | str, Field(description="Its number in the session's timeline, or its id.")],
        session: Session = None,
        budget: Budget = None,
        depth: Depth = None,
        format: Format = "markdown",
    ) -> str:
        """One step in full, with the whole budget: headers, bodies, every query and call out, logs, the traceback with
        its locals, and the code that ran in it. With depth 0, the budget all goes to what was recorded."""
        settings = Settings.load(code=self.code, budget=budget, depth=depth, format=format)
        with assembler.brief_step(self._load(session), settings, step) as briefing:
            return document_text(briefing)

    def diff_sessions(
        self,
        a: Annotated[
            str, Field(description='What works: a session, "SESSION@STEP", or "@STEP" in the latest session.')
        ],
        b: Annotated[str, Field(description="What doesn't, named in the same way.")],
        budget: Budget = None,
        depth: Depth = None,
        format: Format = "markdown",
    ) -> str:
        """How two sessions, or two steps, differ: statuses, branches taken, values, queries and source.
        Use it to compare a request that worked with one that didn't, or to check a fix."""
        settings = Settings.load(code=self.code, budget=budget, depth=depth, format=format)
        with assembler.brief_difference(a, b, settings, self._load) as briefing:
            return document_text(briefing)

    def read_unit(self, name: Name, offset: Offset = 0, budget: Budget = None) -> str:
        """The whole source of a function, method, class, constant or template, as it is in the checkout now, with its
        file, its routes, and the jobs and mail that it may send."""
        with Codebase(self.code) as codebase:
            return lines_text(listings.unit_text(codebase.unit(name)).split("\n"), offset, budget)

    def search_code(
        self,
        text: Annotated[str, Field(description="Words of a unit's id, or literal text in its source.")],
        type: UnitType | None = None,
        limit: Limit = 20,
        offset: Offset = 0,
    ) -> str:
        """Find units of the app's code by name or by source, ignoring case. Gives ids for the other tools."""
        with Codebase(self.code) as codebase:
            found = codebase.search(text, type=type, limit=offset + limit + 1)
        if not found:
            return "No unit has that in its id or its source. Try fewer words."
        hits = [listings.found_text([each]).replace("\n   ", "") for each in found[: offset + limit]]
        return lines_text(hits, offset, None, more=len(found) > len(hits))

    def get_dependencies(self, name: Name, depth: Hops = 1, offset: Offset = 0) -> str:
        """What a unit needs, as read from the source: calls, models, injected dependencies, middleware, templates and
        jobs. An edge marked (guess) rests on a name alone."""
        with Codebase(self.code) as codebase:
            return _edges(codebase.deps(name, depth=depth), listings.NO_DEPENDENCIES, offset)

    def get_dependents(self, name: Name, depth: Hops = 1, offset: Offset = 0) -> str:
        """What needs a unit, as read from the source. Use it before changing one, to see what else is affected."""
        with Codebase(self.code) as codebase:
            return _edges(codebase.dependents(name, depth=depth), listings.NO_DEPENDENTS, offset)

    def _load(self, name: str | None) -> records.Session:
        with Sessions(self.store) as sessions:
            return self.shelf.load(sessions, name)


def _line(summary: SessionSummary) -> str:
    said = ("session_id", "project", "title", "request_count", "failed", "refused", "last_request")
    return msgspec.json.encode({name: getattr(summary, name) for name in said}).decode()


def _edges(edges: list[Edge], if_none: str, offset: int) -> str:
    return lines_text(listings.edge_table(edges).split("\n"), offset, None) if edges else if_none
