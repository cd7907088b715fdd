"""The Python API for questions about the app's code."""

import os
import sys
from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Self, get_args

from msgspec.structs import asdict, replace

from indexer import Edge, Report, Route, Unit
from indexer.records import UnitType
from tracer.errors import WhatranError
from tracer.settings import Settings
from whatran.code import graphs, reach
from whatran.code.answers import Found, Impact, UnitSource, Way
from whatran.code.names import MAX_NAME, find_unit
from whatran.code.opening import open_index
from whatran.code.search import search

if TYPE_CHECKING:
    from tracer.redaction import Rules
    from tracer.stores import Store

Folder = str | os.PathLike[str]


class Codebase:
    """The project's code, indexed when this is created.

    Wherever a unit is named, it is by its id, by any ending of that which is unique, or by a route: `POST /orders`.
    """

    def __init__(self, code: Folder | Iterable[Folder] | None = None, store: "str | Store | None" = None) -> None:
        self._settings = Settings.load(code=code, store=store)
        self._index = open_index(self._settings)
        self._lines: dict[str, list[str]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._index.close()

    @property
    def report(self) -> Report:
        """What the index holds, and what it skipped, as of the last refresh."""
        return self._index.report

    def refresh(self) -> Report:
        """Take in the edits made since this was created."""
        self._lines.clear()
        return self._index.refresh()

    def routes(self) -> list[Route]:
        """Every route, by path."""
        return [self._redacted(route) for route in self._index.routes()]

    def handler_for(self, method: str, path: str) -> Route | None:
        """The route, with its handler, that serves a request."""
        route = self._index.match(method, path)
        return route and self._redacted(route)

    def search(self, text: str, *, type: str | None = None, limit: int = 20) -> list[Found]:
        """Units whose id has all the words, and then those whose source has the text. Case is ignored."""
        if not 0 < len(text.strip()) <= MAX_NAME:
            raise WhatranError(f"Give 1 to {MAX_NAME:,} characters to search for.")
        if type not in (None, *get_args(UnitType)):
            raise WhatranError(f"{type!r} is no type of unit. Choose from: {', '.join(sorted(get_args(UnitType)))}.")
        return list(islice(search(self._index, text.strip(), self._lines_of, type), _positive("limit", limit)))

    def unit(self, name: str) -> UnitSource:
        """A unit with its source, its routes, and the jobs and mail that it may send."""
        unit = self._find(name)
        namesakes = (other for other in self._index.units_in(unit.file) if other.qualname == unit.qualname)
        return UnitSource(
            **asdict(unit),
            source_code="\n".join(self._lines_of(unit.file)[unit.first_line - 1 : unit.last_line]),
            namesakes=[other.id for other in namesakes if other.id != unit.id],
            routes=[self._redacted(route) for route in self._index.routes() if route.handler == unit.id],
            side_effects=self._index.side_effects([unit.id]),
        )

    def deps(self, name: str, *, depth: int = 1) -> list[Edge]:
        """What a unit needs, the nearest and the certain first. A class includes its methods."""
        return reach.around(self._members(name), self._index.edges_from, _positive("depth", depth))

    def dependents(self, name: str, *, depth: int = 1) -> list[Edge]:
        """What needs a unit, in the same order."""
        return reach.around(self._members(name), self._index.edges_to, _positive("depth", depth))

    def path(self, source: str, target: str) -> list[Edge] | None:
        """The shortest way from one unit to another, with no guess in it if that can be. None if there is no way."""
        starts = self._members(source)
        ways = reach.Ways(self._index, self._members(target), reach.EVERY_KIND)
        found = [ways.way_from(start) for start in starts if start in ways.starts]
        return min(found, key=lambda way: (_is_guessed(way), len(way)), default=None)

    def impact(self, name: str) -> Impact:
        """The routes and jobs that reach a unit, and the project's recorded sessions that ran it."""
        from whatran.code.sightings import sightings
        from whatran.sessions import Sessions

        unit = self._find(name)
        members = reach.with_members(self._index, unit)
        ways = reach.Ways(self._index, members, reach.AFFECTING)

        def way(name: str, start: str) -> Way:
            return Way(name, start, edges := ways.way_from(start), _is_guessed(edges))

        reaching = (self._redacted(route) for route in self._index.routes() if route.handler in ways.starts)
        routes = [way(f"{route.method} {route.path}", route.handler) for route in reaching]
        job_ids = sorted(each.id for each in self._index.units(ways.starts).values() if each.type == "job")
        jobs = [way(job, job) for job in job_ids]
        with Sessions(self._settings.store) as sessions:
            seen = list(sightings(self._index, sessions, unit.file, members))
        routes, jobs = (sorted(each, key=lambda way: way.guess) for each in (routes, jobs))
        return Impact(unit.id, routes, jobs, seen)

    def graph(
        self, name: str | None = None, *, session: str | None = None, depth: int = 2, dependents: bool = False
    ) -> graphs.Graph:
        """The graph around a unit, or with no unit that of a session, by default the latest."""
        if name is not None and session is not None:
            raise WhatranError("A graph is of a unit or of a session. Name only one.")
        if name is not None:
            edges = (self.dependents if dependents else self.deps)(name, depth=depth)
            return graphs.of_unit(self._index, self._members(name), edges)
        if dependents:
            raise WhatranError("Only a unit has dependents. Name one, or leave out --dependents.")
        from whatran.sessions import Sessions

        with Sessions(self._settings.store) as sessions:
            return graphs.of_session(self._index, sessions.load(session), _positive("depth", depth))

    @cached_property
    def _rules(self) -> "Rules":
        from tracer.redaction import Rules  # indexing alone has no need of it

        return Rules(extra=self._settings.redact)

    def _find(self, name: str) -> Unit:
        return find_unit(self._index, name, lambda path: self._rules.text(path))

    def _members(self, name: str) -> list[str]:
        return reach.with_members(self._index, self._find(name))

    def _lines_of(self, path: str) -> list[str]:
        if path not in self._lines:
            file = self._index.file_for(path)
            self._lines[path] = self._rules.source((file and self._index.text(file)) or "").split("\n")
        return self._lines[path]

    def _redacted(self, route: Route) -> Route:
        return replace(route, path=self._rules.text(route.path))


def _is_guessed(way: list[Edge]) -> bool:
    return any(edge.guess for edge in way)


def _positive(name: str, number: int) -> int:
    if number < 1:
        raise WhatranError(f"{name} is {number}; it must be at least 1.")
    return min(number, sys.maxsize)
