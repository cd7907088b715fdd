"""Routes and handlers for imported requests, from the static route table."""

import re
from contextlib import ExitStack
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from tracer.asgi.routes import in_braces
from tracer.records import Place
from tracer.settings import Settings

if TYPE_CHECKING:
    from indexer import Index

PARAMETER = re.compile(r"\{(\w+)")


class Match(NamedTuple):
    route: str
    handler: Place | None
    parameters: dict[str, str]


class Routes(ExitStack):
    """The code is indexed only if a request is asked about."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        self.match = lru_cache(maxsize=None)(self._match)

    @cached_property
    def _index(self) -> "Index":
        from whatran.code import open_index

        return self.enter_context(open_index(self._settings))

    def _match(self, method: str, path: str) -> Match | None:
        if not (route := self._index.match(method, path)):
            return None
        unit = self._index.unit(route.handler)
        handler = Place(unit.file, unit.qualname, unit.first_line, unit.first_line) if unit else None
        return Match(in_braces(route.path), handler, _parameters(route.path, path))


def _parameters(template: str, path: str) -> dict[str, str]:
    """For each parameter, the segment that it is in. The last segment of a template takes the rest of the path."""
    patterns = template.strip("/").split("/")
    segments = zip(patterns, path.strip("/").split("/", len(patterns) - 1), strict=False)
    return {name: segment for pattern, segment in segments for name in PARAMETER.findall(pattern)}
