"""SQLModel, whose classes are models if they have a table and schemas if not."""

from __future__ import annotations

from typing import TYPE_CHECKING

from indexer.frameworks.framework import Framework

if TYPE_CHECKING:
    from indexer.declarations import Declaration

FRAMEWORK = Framework("sqlmodel", keywords=("foreign_key",))


@FRAMEWORK.on("class")
def subclass(here: Declaration) -> None:
    if here.argument("table").text == "True":
        here.is_a("model")
    elif "SQLModel" in here.bases("sqlmodel"):
        here.is_a("schema")


@FRAMEWORK.on("call", "Field")
def field(here: Declaration) -> None:
    if (column := here.argument("foreign_key").text) and here.owner:
        here.wire("relation", here.owner, column.rpartition(".")[0])
