"""The records in which a Codebase answers, beside the indexer's own."""

from datetime import datetime

from msgspec import Struct

from indexer import Edge, Route, SideEffect, Unit


class UnitSource(Unit, frozen=True, kw_only=True):
    """A unit with its redacted source."""

    source_code: str
    namesakes: list[str]
    """The ids of other definitions of the same name, such as overloads or a setter."""
    routes: list[Route]
    side_effects: list[SideEffect]


class Found(Struct, frozen=True):
    """A unit that a search found, with the line that matched, or else its first."""

    unit: Unit
    line: int
    text: str


class Way(Struct, frozen=True):
    """How a route or a job reaches a unit."""

    name: str
    """The route's method and path, or the job's id."""
    start: str
    """The id of the handler or the job."""
    edges: list[Edge]
    guess: bool


class Sighting(Struct, frozen=True):
    """A recorded session that ran a unit."""

    session_id: str
    title: str
    last_request: datetime
    steps: list[int]


class Impact(Struct, frozen=True):
    """What a change to a unit may affect."""

    unit: str
    routes: list[Way]
    jobs: list[Way]
    sessions: list[Sighting]
