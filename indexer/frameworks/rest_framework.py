"""Django REST framework: view sets and their routers, serializers and permissions."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from indexer.frameworks.framework import Framework
from indexer.paths import from_pattern

if TYPE_CHECKING:
    from indexer.declarations import Declaration

FRAMEWORK = Framework("rest_framework")

ACTIONS = (
    ("list", "GET", "", "ListModelMixin"),
    ("create", "POST", "", "CreateModelMixin"),
    ("retrieve", "GET", "{pk}/", "RetrieveModelMixin"),
    ("update", "PUT", "{pk}/", "UpdateModelMixin"),
    ("partial_update", "PATCH", "{pk}/", "UpdateModelMixin"),
    ("destroy", "DELETE", "{pk}/", "DestroyModelMixin"),
)


@FRAMEWORK.on("call", "register")
def register(here: Declaration) -> None:
    views = here.value(here.argument(1, "viewset"))
    if views.kind != "class":
        return
    prefix = from_pattern(here.path(0, "prefix"))
    here.wire("mount", here.router, views.name, prefix and f"{prefix}/")
    bases = here.bases("rest_framework", views.name)
    for name, verb, path, mixin in ACTIONS:
        providers = {mixin, "ModelViewSet", "ReadOnlyModelViewSet" if verb == "GET" else mixin}
        own = here.resolver.methods(views.name, name)
        if own or bases & providers:
            here.endpoint(views.name, path, own[0][1].unit if own else views.unit, [verb])


@FRAMEWORK.on("decorator", "action")
def action(here: Declaration) -> None:
    name = from_pattern(here.path("url_path")) or here.owner.rpartition(".")[2]
    path = f"{{pk}}/{name}/" if here.argument("detail", 1).text == "True" else f"{name}/"
    here.endpoint(here.enclosing_class, path, here.owner, here.methods("methods", 0) or ["GET"])


@FRAMEWORK.on("decorator", "api_view")
def function_view(here: Declaration) -> None:
    here.is_a("handler")
    here.wire("methods", here.owner, methods=here.methods(0, "http_method_names") or ["GET"])


@FRAMEWORK.on("class")
def subclass(here: Declaration) -> None:
    bases = here.bases("rest_framework")
    if any(base.endswith(("View", "ViewSet", "ModelMixin")) for base in bases):
        here.is_a("handler")
        here.callbacks(r"initial|dispatch|get_\w+|perform_\w+|filter_queryset|check_\w+")
    elif any(base.endswith(("Serializer", "Field")) for base in bases):
        here.is_a("schema")
        here.callbacks(r"validate(_\w+)?|to_internal_value", "validator")
        here.callbacks(r"to_representation|create|update|get_\w+")
    elif any(re.search("Permission|Authenticat|Throttle|Filter|Pagination|^Is", base) for base in bases):
        here.is_a("dependency")
        here.callbacks(
            r"has_permission|has_object_permission|authenticate\w*|allow_request|filter_queryset|paginate_\w+"
        )
