"""Plain records: dataclasses, attrs, msgspec, marshmallow and enums."""

from __future__ import annotations

from typing import TYPE_CHECKING

from indexer.frameworks.framework import Framework

if TYPE_CHECKING:
    from indexer.declarations import Declaration

FRAMEWORK = Framework("dataclasses", "pydantic", "attr", "attrs", "msgspec", "marshmallow", "enum", fetchers=("cast",))


@FRAMEWORK.on("decorator", "dataclass", "define", "frozen")
def record(here: Declaration) -> None:
    here.is_a("schema")
    here.edge("validator", [method.unit for _, method in here.resolver.methods(here.site.subject, "__post_init__")])


@FRAMEWORK.on("class")
def subclass(here: Declaration) -> None:
    if here.bases("msgspec") or here.bases("marshmallow") or here.bases("enum"):
        here.is_a("schema")
        here.callbacks("__post_init__", "validator")
