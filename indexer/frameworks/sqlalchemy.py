"""SQLAlchemy: mapped classes, tables, relations, column types and events."""

from __future__ import annotations

from typing import TYPE_CHECKING

from indexer.facts import Argument
from indexer.frameworks.framework import Framework

if TYPE_CHECKING:
    from indexer.declarations import Declaration

FRAMEWORK = Framework(
    "sqlalchemy",
    "sqlmodel",
    "flask_sqlalchemy",
    "advanced_alchemy",
    fetchers=("get", "get_one"),
    methods=(
        "add",
        "commit",
        "exec",
        "limit",
        "offset",
        "refresh",
        "rollback",
        "run_sync",
        "scalar",
        "scalars",
        "where",
    ),
)

ROOTS = {"DeclarativeBase", "DeclarativeBaseNoMeta", "declarative_base", "Model"}


@FRAMEWORK.on("class")
def subclass(here: Declaration) -> None:
    bases = here.bases("sqlalchemy") | here.bases("flask_sqlalchemy")
    if bases & ROOTS or any(base.endswith("Base") for base in here.bases("advanced_alchemy")):
        here.is_a("model")
    here.callbacks("process_bind_param|process_result_value|load_dialect_impl")


@FRAMEWORK.on("assignment", "__tablename__")
def table_name(here: Declaration) -> None:
    here.is_a("model")
    here.label("table", (here.site.value.text or "").lower())


@FRAMEWORK.on("call", "Table")
def table(here: Declaration) -> None:
    symbol = here.resolver.symbols.get(here.node)
    if symbol and symbol.unit == here.owner:
        here.is_a("model")
        here.label("table", (here.argument(0, "name").text or "").lower())


@FRAMEWORK.on("call", "relationship", "Relationship")
def relationship(here: Declaration) -> None:
    here.relates_to(here.argument(0, "argument") if here.has(0, "argument") else Argument(here.site.subject))
    if (secondary := here.argument("secondary").text) and here.owner:
        here.wire("relation", here.owner, secondary)


@FRAMEWORK.on("call", "ForeignKey")
def foreign_key(here: Declaration) -> None:
    if (column := here.argument(0, "column").text) and here.owner:
        here.wire("relation", here.owner, column.rpartition(".")[0])


@FRAMEWORK.on("decorator", "validates")
def validator(here: Declaration) -> None:
    here.as_validator()


@FRAMEWORK.on("decorator", "listens_for")
@FRAMEWORK.on("call", "listen")
def listener(here: Declaration) -> None:
    listeners = here.units(here.argument(2, "fn"))[:1] if here.name == "listen" else [here.owner]
    for source in here.units(here.argument(0, "target"))[:1]:
        here.edge("signal", listeners, source=source)
