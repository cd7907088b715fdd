"""Litestar: its layers (app, router, controller, handler), each with a path, dependencies, guards and middleware."""

from __future__ import annotations

from typing import TYPE_CHECKING

from indexer.frameworks.framework import VERBS, Framework
from indexer.links import MOST_LITERAL, HookKind

if TYPE_CHECKING:
    from indexer.declarations import Declaration

FRAMEWORK = Framework("litestar", keywords=("route_handlers",))

LAYERED: dict[str, HookKind] = {
    "dependencies": "dependency",
    "guards": "dependency",
    "middleware": "middleware",
    "before_request": "middleware",
    "after_request": "middleware",
    "after_response": "middleware",
    "exception_handlers": "error_handler",
}
SOCKETS = ("websocket", "websocket_listener", "websocket_stream")


def _segment(path: str) -> str:
    return f"/{path.strip('/')}".rstrip("/")


def _layer(here: Declaration, node: str) -> None:
    for keyword, kind in LAYERED.items():
        here.hook(kind, node, here.argument(keyword))


@FRAMEWORK.on("call", "Litestar", "Router")
def router(here: Declaration) -> None:
    is_app = here.name == "Litestar"
    if is_app:
        here.wire("app", here.node, MOST_LITERAL)
    here.wire("prefix", here.node, path=_segment(here.path("path") if is_app else here.path(0, "path")))
    here.mount(here.node, here.argument("route_handlers", 0 if is_app else 1))
    _layer(here, here.node)


@FRAMEWORK.on("call", "register")
def register(here: Declaration) -> None:
    here.mount(here.router, here.argument(0, "value"))


@FRAMEWORK.on("decorator", *VERBS, *SOCKETS, "route", "asgi")
def handler(here: Declaration) -> None:
    named = {"route": here.methods("http_method"), "asgi": ("*",)} | dict.fromkeys(SOCKETS, ("WS",))
    for path in [here.text(item) for item in here.each(here.argument(0, "path"))] or [""]:
        here.endpoint(here.site.subject, _segment(path), here.owner, named.get(here.name, [here.name.upper()]))
    if here.enclosing_class and here.bases("litestar", here.enclosing_class):
        here.wire("mount", here.enclosing_class, here.site.subject)
    _layer(here, here.site.subject)


@FRAMEWORK.on("assignment", "path", *LAYERED)
def controller_setting(here: Declaration) -> None:
    controller = here.enclosing_class
    if controller and "Controller" in here.bases("litestar", controller):
        if here.name == "path":
            here.wire("prefix", controller, path=_segment(here.text(here.site.value)))
        else:
            here.hook(LAYERED[here.name], controller, here.site.value)


@FRAMEWORK.on("call", "Provide")
def provider(here: Declaration) -> None:
    for unit in here.units(here.argument(0, "dependency"))[:1]:
        here.is_a("dependency", unit)


@FRAMEWORK.on("class")
def subclass(here: Declaration) -> None:
    bases = here.bases("litestar")
    if "Controller" in bases:
        here.is_a("handler")
    elif any("Middleware" in base for base in bases):
        here.is_a("middleware")
        here.callbacks("__call__|handle|authenticate_request")
    elif any(base.endswith("DTO") for base in bases):
        here.is_a("schema")
