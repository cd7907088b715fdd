"""Quart, and Flask, whose interface it shares: blueprints, routes and request hooks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from indexer.facts import Argument
from indexer.frameworks.framework import METHOD_FOR_VERB, VERBS, Framework
from indexer.links import MOST_LITERAL

if TYPE_CHECKING:
    from indexer.declarations import Declaration

FRAMEWORK = Framework("quart", "flask", keywords=("url_prefix",))

HOOKS = ("before_request", "after_request", "teardown_request", "context_processor")
APP_HOOKS = ("before_app_request", "after_app_request", "teardown_app_request")


@FRAMEWORK.on("call", "Quart", "Flask")
def application(here: Declaration) -> None:
    here.wire("app", here.node, MOST_LITERAL)


@FRAMEWORK.on("call", "Blueprint")
def blueprint(here: Declaration) -> None:
    here.wire("prefix", here.node, path=here.path("url_prefix").rstrip("/"))


@FRAMEWORK.on("call", "register_blueprint", by_name_alone=True)
def register(here: Declaration) -> None:
    if node := here.node_of(here.argument(0, "blueprint")):
        kind: Literal["mount", "remount"] = "remount" if here.has("url_prefix") else "mount"
        here.wire(kind, here.router, node, here.path("url_prefix").rstrip("/"))


@FRAMEWORK.on("decorator", *VERBS, "route", "websocket")
def route(here: Declaration) -> None:
    named = {"route": here.methods("methods") or ["GET"], "websocket": ["WS"]}
    here.endpoint(here.router, here.path(0, "rule"), here.owner, named.get(here.name, [here.name.upper()]))


@FRAMEWORK.on("call", "add_url_rule", by_name_alone=True)
def rule(here: Declaration) -> None:
    view = here.value(Argument(here.argument(2, "view_func").term.removesuffix(".as_view")))
    here.view(here.router, here.path(0, "rule"), view, here.methods("methods") or ["GET"], METHOD_FOR_VERB)


@FRAMEWORK.on("decorator", *HOOKS, *APP_HOOKS, "errorhandler", "app_errorhandler", by_name_alone=True)
def hook(here: Declaration) -> None:
    node = "" if "app_" in here.name else here.router
    here.hook("error_handler" if here.name.endswith("errorhandler") else "middleware", node)


@FRAMEWORK.on("call", "add_background_task")
def background_task(here: Declaration) -> None:
    here.sends_job(here.argument(0, "func"))
