"""Django Ninja: APIs, routers, schemas and authentication."""

from __future__ import annotations

from typing import TYPE_CHECKING

from indexer.frameworks.framework import VERBS, Framework

if TYPE_CHECKING:
    from indexer.declarations import Declaration

FRAMEWORK = Framework("ninja")


@FRAMEWORK.on("call", "NinjaAPI", "Router")
def api(here: Declaration) -> None:
    here.hook("dependency", here.node, here.argument("auth"))


@FRAMEWORK.on("call", "add_router")
def add_router(here: Declaration) -> None:
    if node := here.node_of(here.argument(1, "router")):
        here.wire("mount", here.router, node, f"/{here.path(0, 'prefix')}")
        here.hook("dependency", node, here.argument("auth"))


@FRAMEWORK.on("decorator", *VERBS, "api_operation")
def operation(here: Declaration) -> None:
    is_general = here.name == "api_operation"
    methods = here.methods(0, "methods") if is_general else [here.name.upper()]
    here.endpoint(here.router, f"/{here.path(int(is_general), 'path')}", here.owner, methods)
    here.hook("dependency", here.site.subject, here.argument("auth"))


@FRAMEWORK.on("decorator", "exception_handler")
def exception_handler(here: Declaration) -> None:
    here.hook("error_handler", here.router)


@FRAMEWORK.on("class")
def subclass(here: Declaration) -> None:
    if any(base.endswith("Schema") for base in here.bases("ninja")):
        here.is_a("schema")
    here.callbacks(r"authenticate|resolve_\w+")
