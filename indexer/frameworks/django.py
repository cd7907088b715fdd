"""Django's URL configuration, views, middleware, signals, tasks and mail."""

from __future__ import annotations

from typing import TYPE_CHECKING

from indexer.facts import Argument
from indexer.frameworks.framework import METHOD_FOR_VERB, Framework
from indexer.links import EVERYWHERE
from indexer.paths import from_pattern
from indexer.values import Value

if TYPE_CHECKING:
    from indexer.declarations import Declaration

FRAMEWORK = Framework(
    "django",
    "channels",
    mail=r"django\.core\.mail\..*(send_mail|send_mass_mail|mail_admins|mail_managers|\(\)\.send(_messages)?)",
)

ONLY = {"require_GET": ["GET"], "require_POST": ["POST"], "require_safe": ["GET", "HEAD"]}
ALWAYS_GET = {"TemplateView", "ListView", "DetailView", "RedirectView"}
ALSO_POST = {"FormView", "CreateView", "UpdateView", "DeleteView", "LoginView"}


@FRAMEWORK.on("assignment", "ROOT_URLCONF")
def root(here: Declaration) -> None:
    here.wire("app", f"{here.module(here.site.value.text or '')}:urlpatterns")


@FRAMEWORK.on("assignment", "MIDDLEWARE", "AUTHENTICATION_BACKENDS")
def middleware(here: Declaration) -> None:
    here.hook("middleware", EVERYWHERE, here.site.value)


@FRAMEWORK.on("assignment", "handler400", "handler403", "handler404", "handler500")
def error_view(here: Declaration) -> None:
    here.hook("error_handler", EVERYWHERE, here.site.value)


@FRAMEWORK.on("call", "path", "re_path")
def pattern(here: Declaration) -> None:
    path, target = here.path(0, "route"), here.argument(1, "view")
    if here.name == "re_path":
        path = from_pattern(path)
    view = here.value(target)
    if target.node and view.kind == "outside" and view.name.endswith(".include") and target.items:
        _include(here, path, target.items[0])
        return
    # Decorators may be applied in place: login_required(Orders.as_view()).
    while target.node and target.items and not target.term.endswith(".as_view"):
        target = target.items[0]
    if target.term.endswith((".as_view", ".as_asgi")):
        _class_view(here, path, here.value(Argument(target.term.rpartition(".")[0])), target)
    elif (view := here.value(target)).kind == "function":
        here.endpoint(here.node, path, view.unit, ["*"])
    else:
        here.mount(here.node, target, path)


def _include(here: Declaration, path: str, included: Argument) -> None:
    for item in here.each(included):
        value = here.value(item)
        if item is included and (item.text or value.kind == "module"):
            here.wire("mount", here.node, f"{here.module(item.text) if item.text else value.name}:urlpatterns", path)
        else:
            here.mount(here.node, item, path)


def _class_view(here: Declaration, path: str, view: Value, call: Argument) -> None:
    if view.kind != "class":
        return
    if call.term.endswith(".as_asgi"):
        here.view(here.node, path, view, ["WS"], {"WS": "receive"})
        return
    bases = here.bases("django", view.name)
    inherited = ["GET", "POST"] if bases & ALSO_POST else ["GET"] if bases & ALWAYS_GET else []
    inherited += [verb for base in here.bases("rest_framework", view.name) for verb in _generic_verbs(base)]
    own = {verb: name for verb, name in METHOD_FOR_VERB.items() if here.resolver.methods(view.name, name)}
    if own or not inherited:
        here.view(here.node, path, view, ["*"], own)
    if rest := sorted(set(inherited) - own.keys()):
        here.endpoint(here.node, path, view.unit, rest)


def _generic_verbs(base: str) -> list[str]:
    verbs = {
        "List": ["GET"],
        "Retrieve": ["GET"],
        "Create": ["POST"],
        "Update": ["PUT", "PATCH"],
        "Destroy": ["DELETE"],
    }
    return [verb for word, found in verbs.items() if word in base and base.endswith("APIView") for verb in found]


@FRAMEWORK.on("decorator", "require_http_methods", *ONLY)
def only_methods(here: Declaration) -> None:
    here.wire("methods", here.owner, methods=ONLY.get(here.name) or here.methods(0))


@FRAMEWORK.on("decorator", "task")
def task(here: Declaration) -> None:
    here.is_a("job")


@FRAMEWORK.on("class")
def subclass(here: Declaration) -> None:
    bases = here.bases("django") | here.bases("channels")
    if any(base.endswith(("View", "Consumer")) for base in bases):
        here.is_a("handler")
        here.callbacks(r"setup|dispatch|get_\w+|form_valid|test_func|connect")
    elif any("Middleware" in base or base.endswith("Backend") for base in bases):
        here.callbacks(r"process_\w+|authenticate|get_user")
    elif any(base.endswith(("Form", "FormSet")) for base in bases):
        here.is_a("schema")
        here.callbacks(r"clean(_\w+)?", "validator")
    elif any(base.startswith("Email") for base in bases):
        here.is_a("mailer")
