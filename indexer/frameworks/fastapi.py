"""FastAPI: routers, path operations and dependencies. What it inherits is in the file for Starlette."""

from __future__ import annotations

from typing import TYPE_CHECKING

from indexer.facts import Argument
from indexer.frameworks.framework import VERBS, Framework

if TYPE_CHECKING:
    from indexer.declarations import Declaration

FRAMEWORK = Framework("fastapi", keywords=("prefix", "dependencies"), injectors=("Depends", "Security"))


@FRAMEWORK.on("call", "FastAPI", "APIRouter")
def router(here: Declaration) -> None:
    here.wire("prefix", here.node, path=here.path("prefix"))
    here.hook("dependency", here.node, here.argument("dependencies"))
    here.hook("middleware", here.node, here.argument("route_class"))


@FRAMEWORK.on("call", "include_router", by_name_alone=True)
def include(here: Declaration) -> None:
    included = here.argument(0, "router")
    here.mount(here.router, included, here.path("prefix"))
    if node := here.node_of(included):
        here.hook("dependency", node, here.argument("dependencies"))


@FRAMEWORK.on("decorator", *VERBS, "trace", "api_route", "websocket", by_name_alone=True)
def operation(here: Declaration) -> None:
    named = {"api_route": here.methods("methods") or ["GET"], "websocket": ["WS"]}
    here.endpoint(here.router, here.path(0, "path"), here.owner, named.get(here.name, [here.name.upper()]))


@FRAMEWORK.on("call", "add_api_route", "add_api_websocket_route", by_name_alone=True)
def added_operation(here: Declaration) -> None:
    methods = ["WS"] if "websocket" in here.name else here.methods("methods") or ["GET"]
    handler = here.value(here.argument(1, "endpoint"))
    here.view(here.router, here.path(0, "path"), handler, methods, {})
    if handler.kind == "function":
        here.hook("dependency", handler.name, here.argument("dependencies"))
        here.edge("annotation", here.units(here.argument("response_model")), source=handler.unit)


@FRAMEWORK.on("call", "Depends", "Security")
def dependency(here: Declaration) -> None:
    # With no argument, the dependency is the annotated class.
    provider = here.argument(0, "dependency") if here.has(0, "dependency") else Argument(here.site.subject)
    value = here.value(provider)
    units = here.resolver.entered(value)
    here.edge("dependency", units, guess=value.guess)
    for unit in units[:1]:
        here.is_a("dependency", unit)


@FRAMEWORK.on("class")
def route_class(here: Declaration) -> None:
    here.callbacks("get_route_handler|__call__")
