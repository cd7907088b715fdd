"""Django's models, their relations and their signals."""

from __future__ import annotations

from typing import TYPE_CHECKING

from indexer.facts import Argument
from indexer.frameworks.framework import Framework

if TYPE_CHECKING:
    from indexer.declarations import Declaration

FRAMEWORK = Framework(
    "django",
    fetchers=("get_object_or_404", "aget_object_or_404"),
    finders=("get", "aget", "first", "afirst", "last", "create", "acreate", "latest", "earliest"),
    methods=("all", "create", "delete", "exclude", "exists", "filter", "first", "is_valid", "order_by", "save"),
)


@FRAMEWORK.on("class")
def model(here: Declaration) -> None:
    bases = here.bases("django.db") | here.bases("django.contrib.auth")
    if bases & {"Model", "AbstractUser", "AbstractBaseUser"}:
        here.is_a("model")
        here.callbacks("clean", "validator")
        here.callbacks("save")
        module, _, name = here.owner.partition(":")
        application = module.partition(".models")[0].rpartition(".")[2]
        here.label("table", f"{application}_{name}".lower())
    elif bases & {"Manager", "QuerySet", "BaseUserManager"}:
        here.is_a("model")
        here.callbacks("get_queryset")
    elif any(base.endswith("Field") for base in bases):
        here.callbacks("from_db_value|to_python|get_prep_value|pre_save")


@FRAMEWORK.on("assignment", "db_table")
def table(here: Declaration) -> None:
    here.label("table", (here.site.value.text or "").lower(), here.owner.removesuffix(".Meta"))


@FRAMEWORK.on("call", "ForeignKey", "OneToOneField", "ManyToManyField")
def relation(here: Declaration) -> None:
    here.relates_to(here.argument(0, "to"))
    here.relates_to(here.argument("through"))


@FRAMEWORK.on("decorator", "receiver")
def receiver(here: Declaration) -> None:
    for signal in here.each(here.argument(0, "signal")):
        _listen(here, signal, [here.owner])


@FRAMEWORK.on("call", "connect")
def connect(here: Declaration) -> None:
    signal = Argument(here.site.value.term.rpartition(".")[0])
    _listen(here, signal, here.units(here.argument(0, "receiver"))[:1])


def _listen(here: Declaration, signal: Argument, receivers: list[str]) -> None:
    """The app's own signal leads to its receivers; for one of Django's, the model that sends it does."""
    sender = here.argument("sender")
    named = here.resolver.symbols.named("class", (sender.text or "").rpartition(".")[2]) if sender.text else []
    for source in (here.units(signal) or here.units(sender) or named)[:1]:
        here.edge("signal", receivers, source=source)
