"""The part of a request's recording that finds its route and its handler."""

import sys
import weakref
from collections.abc import Iterable, Mapping
from types import FrameType
from typing import Any

from starlette.types import Scope

from tracer.asgi.handlers import Claim, claim, named_handler
from tracer.asgi.routes import MOUNTED, in_braces, route_below, starlette_route
from tracer.capture import backend
from tracer.capture.code import Function
from tracer.recorder import Recorder
from tracer.recording import Recording
from tracer.records import Grouping, Place

ENDPOINTS_REMEMBERED = 10_000
NO_PARAMETERS: Mapping[str, Any] = {}


def scopes_in(frames: Iterable[FrameType]) -> Iterable[Scope]:
    """The ASGI scopes that these frames were given."""
    for frame in frames:
        code = frame.f_code
        if "scope" in code.co_varnames[: code.co_argcount]:
            scope = frame.f_locals.get("scope")
            if type(scope) is dict and "type" in scope:
                yield scope


def _while_alive(endpoint: object, known: dict[Any, Any], key: object) -> object:
    """What an entry must hold so that it never outlasts its endpoint's id. An endpoint may hold a whole app."""
    try:
        return weakref.ref(endpoint, lambda _: known.pop(key, None))
    except TypeError:
        return endpoint


class Routing(Recording):
    __slots__ = ("_endpoint", "is_routed", "parameters", "scope", "template")

    _claim = Claim.NONE
    _litestar_mount: object = None

    def __init__(self, recorder: Recorder, session: str, grouping: Grouping, scope: Scope) -> None:
        is_http = scope["type"] == "http"
        Recording.__init__(
            self, recorder, session, grouping, scope.get("method", "") if is_http else "WS", scope["path"]
        )
        if not is_http:
            self.step.kind = "websocket"
        self.scope = scope
        self.seeking = True
        self.is_routed = False
        self.template: str | None = None
        """The route as the innermost router knows it, unless `step.route` is whole already."""
        self.parameters = NO_PARAMETERS
        self._endpoint: object = None

    def consider(self, function: Function, frame: FrameType) -> None:
        self.read_scope(self.scope)
        if self.seeking:
            strength = claim(function, frame, self.step.method)
            if strength > self._claim or strength is self._claim is Claim.ASGI_APP:
                self.handler, self._claim = function, strength
            if strength is Claim.NAMED_FOR_VERB:
                self.stop_seeking()

    def read_scope(self, scope: Scope) -> None:
        """Take what Starlette, FastAPI or Litestar have put in the scope so far."""
        if (endpoint := scope.get("endpoint")) is not self._endpoint and endpoint is not None:
            self._endpoint = endpoint
            if (route := scope.get("route")) is None:
                route = starlette_route(scope)
            if hasattr(route, "endpoint") or route is None:
                self.routed(endpoint, getattr(route, "path_format", None), scope.get("path_params", NO_PARAMETERS))
                return
            self._mounted(scope.get("root_path", ""), scope)
        if "litestar_app" in scope and not self.is_routed and (route := scope.get("route_handler")):
            template = in_braces(scope.get("path_template") or min(route.paths))
            if not getattr(route, "is_mount", False):
                self.routed(route.fn, template, scope.get("path_params", NO_PARAMETERS))
            elif route is not self._litestar_mount:
                self._litestar_mount = route
                self._mounted(scope.get("root_path", "") + template, scope)

    def search_scopes(self, frames: Iterable[FrameType]) -> None:
        """A layer inside us may have copied the scope before the router wrote to it. The innermost copy has it all."""
        if "starlette.routing" in sys.modules or "litestar" in sys.modules:
            self.read_scope(next(iter(scopes_in(frames)), self.scope))

    def routed(self, endpoint: object, template: str | None, parameters: Mapping[str, Any]) -> None:
        """A router has chosen an endpoint. Whatever ran before that was middleware."""
        self.is_routed = True
        self.template = template
        self.parameters = {**self.parameters, **parameters} if self.parameters else parameters
        known, key = self.recorder.endpoints, (id(endpoint), self.step.method)
        if (entry := known.get(key)) is None:
            if len(known) >= ENDPOINTS_REMEMBERED:
                known.clear()
            entry = known[key] = (_while_alive(endpoint, known, key), self._find(endpoint))
        named = entry[1]
        if type(named) is Function:
            self.handler = named
        elif isinstance(named, Place):
            self.handler, self.step.handler = None, named
        else:
            if self.seeking:
                self._claim, self.handler = Claim.NONE, None
            return
        self.stop_seeking()

    def routed_below(self, root: str, endpoint: object, pattern: str, parameters: Mapping[str, Any]) -> None:
        """As `routed`, for a framework whose pattern is all of the route after `root`."""
        self.read_scope(self.scope)  # it may be mounted in another
        self.routed(endpoint, None, parameters)
        self.step.route = route_below(root, in_braces(pattern), self.parameters) if root else in_braces(pattern)

    def stop_seeking(self) -> None:
        self.seeking = False
        if not self.lists_functions:
            backend.detach(self)

    def _mounted(self, root: str, scope: Scope) -> None:
        """A router has handed all that is below `root` to another app, which may have routes of its own."""
        self.template, self.parameters = None, {**self.parameters, **scope.get("path_params", NO_PARAMETERS)}
        self.step.route = route_below(root, "", self.parameters) + MOUNTED
        self._claim, self.handler = Claim.NONE, None

    def _find(self, endpoint: object) -> Function | Place | None:
        named = named_handler(self.code, endpoint, self.step.method)
        if not isinstance(named, type):
            return named
        file, in_app = self.code.file(getattr(sys.modules.get(named.__module__), "__file__", None) or "<unknown>")
        line = vars(named).get("__firstlineno__", 0)
        return Place(file, named.__qualname__, line, line) if in_app else None
