"""Commands that ask the index about the app's code."""

import sys
from typing import TYPE_CHECKING

import click

from tracer.errors import WhatranError
from whatran.cli.arguments import Commands, Decorator, argument
from whatran.cli.options import POSITIVE, code_option, json_option, limit_option, store_option

if TYPE_CHECKING:
    from indexer import Edge
    from whatran.code import Codebase

commands = Commands()

NAMING = 'An id, a unique ending of one, or a route such as "POST /orders".'
unit_argument = argument("name", NAMING, metavar="ID")


def _depth_option(default: int) -> Decorator:
    return click.option(
        "--depth", type=POSITIVE, default=default, show_default=True, metavar="N", help="How many edges to follow."
    )


def _open(code: list[str] | None, store: str | None = None) -> "Codebase":
    from whatran.code import Codebase

    codebase = Codebase(code, store)
    if skipped := len(codebase.report.skipped):
        print(f"The index lacks {skipped} of the files; `whatran index` says why.", file=sys.stderr)
    return codebase


def _print_edges(edges: "list[Edge]", if_none: str, *, json: bool) -> None:
    from whatran.code.listings import edge_table
    from whatran.listings import as_json

    if json or edges:
        print(as_json(edges) if json else edge_table(edges))
    else:
        print(if_none, file=sys.stderr)


@commands.command()
@argument("paths", "Folders or packages. Default: the project's code.", nargs=-1, metavar="[PATH]...")
@code_option
@json_option
def index(paths: tuple[str, ...], code: list[str] | None, json: bool) -> None:
    """Bring the index of the code up to date, and say what it skipped. Other commands do this by themselves."""
    from whatran.code import Codebase
    from whatran.code.listings import report_text
    from whatran.listings import as_json

    with Codebase([*paths, *(code or ())] or None) as codebase:
        report = codebase.report
    print(as_json(report) if json else report_text(report))
    if not report.files and not report.skipped:
        raise WhatranError("No Python files were found. Run this in your project, or name the folders of its code.")


@commands.command()
@code_option
@json_option
def routes(code: list[str] | None, json: bool) -> None:
    """List the routes that the code declares, with their handlers."""
    from whatran.code.listings import route_table
    from whatran.listings import as_json

    with _open(code) as codebase:
        if not (found := codebase.routes()) and not json:
            raise WhatranError("The code declares no route that can be read without running it. Is --code right?")
    print(as_json(found) if json else route_table(found))


@commands.command()
@argument("text", "Words of a unit's id, or text in its source.")
@click.option("--type", metavar="TYPE", help="Only a handler, a model, a job...")
@limit_option
@code_option
@json_option
def search(text: str, type: str | None, limit: int, code: list[str] | None, json: bool) -> None:
    """Find units by name or by source."""
    from whatran.code.listings import found_text
    from whatran.listings import as_json

    with _open(code) as codebase:
        if not (found := codebase.search(text, type=type, limit=limit + 1)) and not json:
            raise WhatranError(f"No {type or 'unit'} has {text!r} in its id or its source. Try fewer words.")
    print(as_json(found[:limit]) if json else found_text(found[:limit]))
    if len(found) > limit:
        print("There are more: raise --limit.", file=sys.stderr)


@commands.command()
@unit_argument
@code_option
@json_option
def unit(name: str, code: list[str] | None, json: bool) -> None:
    """Print a unit's source."""
    from whatran.code.listings import unit_text
    from whatran.listings import as_json

    with _open(code) as codebase:
        found = codebase.unit(name)
    print(as_json(found) if json else unit_text(found))


@commands.command()
@unit_argument
@_depth_option(1)
@code_option
@json_option
def deps(name: str, depth: int, code: list[str] | None, json: bool) -> None:
    """List what a unit needs."""
    from whatran.code.listings import NO_DEPENDENCIES

    with _open(code) as codebase:
        _print_edges(codebase.deps(name, depth=depth), NO_DEPENDENCIES, json=json)


@commands.command()
@unit_argument
@_depth_option(1)
@code_option
@json_option
def dependents(name: str, depth: int, code: list[str] | None, json: bool) -> None:
    """List what needs a unit."""
    from whatran.code.listings import NO_DEPENDENTS

    with _open(code) as codebase:
        _print_edges(codebase.dependents(name, depth=depth), NO_DEPENDENTS, json=json)


@commands.command()
@argument("source", NAMING, metavar="A")
@argument("target", "Another.", metavar="B")
@code_option
@json_option
def path(source: str, target: str, code: list[str] | None, json: bool) -> None:
    """Show how one unit leads to another."""
    with _open(code) as codebase:
        if (edges := codebase.path(source, target)) is None:
            advice = "There is one the other way: swap them." if codebase.path(target, source) else "Nor is one back."
            raise WhatranError(f"No way from {source!r} to {target!r} is known. {advice}")
    _print_edges(edges, "One is the other, or is inside it.", json=json)


@commands.command()
@unit_argument
@code_option
@store_option
@json_option
def impact(name: str, code: list[str] | None, store: str | None, json: bool) -> None:
    """List the routes and jobs that reach a unit, and the recorded sessions that ran it."""
    from whatran.code.listings import impact_text
    from whatran.listings import as_json

    with _open(code, store) as codebase:
        found = codebase.impact(name)
    print(as_json(found) if json else impact_text(found))


@commands.command()
@argument("name", f"{NAMING} Default: draw a session.", required=False, metavar="[ID]")
@click.option("--session", metavar="SESSION", help="Default: the latest.")
@_depth_option(2)
@click.option("--dependents", is_flag=True, help="Draw what needs the unit instead.")
@click.option("--format", default="mermaid", show_default=True, metavar="NAME", help="mermaid or dot.")
@code_option
@store_option
@json_option
def graph(
    name: str | None,
    session: str | None,
    depth: int,
    dependents: bool,
    format: str,
    code: list[str] | None,
    store: str | None,
    json: bool,
) -> None:
    """Draw a unit's dependencies, or a session's code, for Mermaid or Graphviz."""
    from whatran.code.names import NoSuchUnit
    from whatran.listings import as_json

    if format not in ("mermaid", "dot"):
        raise WhatranError(f"{format!r} is no format of a graph. Choose mermaid or dot, or use --json.")
    with _open(code, store) as codebase:
        try:
            drawn = codebase.graph(name, session=session, depth=depth, dependents=dependents)
        except NoSuchUnit as error:
            raise NoSuchUnit(f"{error}\nTo draw a session, name it with --session.") from None
    print(as_json(drawn) if json else drawn.dot() if format == "dot" else drawn.mermaid())
    if drawn.omitted:
        print(f"{drawn.omitted} edges were left out to keep it drawable. Lower --depth.", file=sys.stderr)
