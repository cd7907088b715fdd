"""Starlette, and FastAPI as far as it is built on it: routes, mounts, middleware and background tasks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from indexer.frameworks.framework import METHOD_FOR_VERB, Framework

if TYPE_CHECKING:
    from indexer.declarations import Declaration

FRAMEWORK = Framework("starlette", "fastapi", keywords=("routes", "middleware"))

VERBS = METHOD_FOR_VERB | {"WS": "on_receive"}


@FRAMEWORK.on("call", "Starlette", "FastAPI", "Router", "APIRouter")
def application(here: Declaration) -> None:
    if not here.name.endswith("Router"):
        here.wire("app", here.node)
    here.mount(here.node, here.argument("routes", 0 if here.name == "Router" else 1))
    here.hook("middleware", here.node, here.argument("middleware"))
    here.hook("error_handler", here.node, here.argument("exception_handlers"))


@FRAMEWORK.on("call", "Mount", "Host")
def mount(here: Declaration) -> None:
    prefix = here.path(0, "path").rstrip("/") if here.name == "Mount" else ""
    here.mount(here.node, here.argument(1, "app", "routes"), prefix)
    here.hook("middleware", here.node, here.argument("middleware"))


@FRAMEWORK.on("call", "mount", by_name_alone=True)
def mounted(here: Declaration) -> None:
    here.mount(here.router, here.argument(1, "app"), here.path(0, "path").rstrip("/"))


@FRAMEWORK.on("call", "Route", "APIRoute", "WebSocketRoute", "add_route", "add_websocket_route")
def route(here: Declaration) -> None:
    node = here.router if here.name.startswith("add") else here.node
    view = here.value(here.argument(1, "endpoint", "route"))
    default = "WS" if "socket" in here.name.lower() else "GET" if view.kind == "function" else "*"
    here.view(node, here.path(0, "path"), view, here.methods("methods") or [default], VERBS)


@FRAMEWORK.on("decorator", "route", "websocket_route", by_name_alone=True)
def decorated_route(here: Declaration) -> None:
    methods = here.methods("methods") or ["GET" if here.name == "route" else "WS"]
    here.endpoint(here.router, here.path(0, "path"), here.owner, methods)


@FRAMEWORK.on("call", "add_middleware", "Middleware", by_name_alone=True)
def middleware(here: Declaration) -> None:
    node = here.router if here.name == "add_middleware" else ""
    for argument in (here.argument(0, "middleware_class"), here.argument("dispatch", "backend")):
        here.hook("middleware", node, argument)


@FRAMEWORK.on("decorator", "middleware", "exception_handler", by_name_alone=True)
def decorated_hook(here: Declaration) -> None:
    here.hook("middleware" if here.name == "middleware" else "error_handler", here.router)


@FRAMEWORK.on("call", "add_exception_handler", by_name_alone=True)
def exception_handler(here: Declaration) -> None:
    here.hook("error_handler", here.router, here.argument(1, "handler"))


@FRAMEWORK.on("call", "add_task", "BackgroundTask")
def background_task(here: Declaration) -> None:
    here.sends_job(here.argument(0, "func"))


@FRAMEWORK.on("class")
def subclass(here: Declaration) -> None:
    bases = here.bases("starlette") | here.bases("fastapi")
    if any(base.endswith(("Middleware", "Backend")) for base in bases):
        here.is_a("middleware")
        here.wire("middleware", "", here.owner)
    elif any(base.endswith("Endpoint") for base in bases):
        here.is_a("handler")
    here.callbacks("dispatch|authenticate|render")
