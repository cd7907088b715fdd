"""Commands for getting set up: serve an app with no change to it, find out what is wrong, and list the plugins."""

import sys
from itertools import groupby

import click

from whatran.cli.arguments import Commands
from whatran.cli.options import code_option, json_option, store_option

commands = Commands()


@commands.command(
    context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
    options_metavar="MODULE:APP [OPTIONS] [UVICORN OPTIONS]",
)
@store_option
@code_option
@click.option("--detail", metavar="LEVEL", help="requests, calls or full. Default: full.")
@click.pass_context
def run(context: click.Context, store: str | None, code: list[str] | None, detail: str | None) -> None:
    """Serve an app under uvicorn and record it, with no change to its code.

    Every other option goes to uvicorn: --port, --reload, --workers, --factory and the rest of `uvicorn --help`.
    """
    from whatran.run import run

    run(context.args, store=store, code=code, detail=detail)


@commands.command()
@store_option
@code_option
@json_option
def doctor(store: str | None, code: list[str] | None, json: bool) -> None:
    """Check the settings, the store and the code, and say why nothing is recorded."""
    from whatran import diagnose
    from whatran.listings import as_json, printable

    checks = diagnose(store, code)
    problems = sum(check.is_problem for check in checks)
    if json:
        print(as_json(checks))
    else:
        for topic, group in groupby(checks, lambda check: check.topic):
            print(topic)
            for check in group:
                print(f"{'!' if check.is_problem else ' '} {printable(check.text)}")
            print()
        print(f"To put right: {problems}, marked with !" if problems else "Nothing is wrong.")
    sys.exit(1 if problems else 0)


@commands.command()
@json_option
def plugins(json: bool) -> None:
    """List the stores, probes, formats and importers that other packages add."""
    from whatran import list_plugins
    from whatran.listings import as_json, printable, table

    found = list_plugins()
    if json:
        print(as_json(found))
    elif found:
        columns = {
            "KIND": [plugin.kind for plugin in found],
            "NAME": [plugin.name for plugin in found],
            "PACKAGE": [f"{plugin.package} {plugin.version}" for plugin in found],
            "STATE": [f"skipped: {printable(plugin.problem)}" if plugin.problem else "ok" for plugin in found],
        }
        print(table(columns, right=set()))
    else:
        print("No plugins are installed. The manual's page on plugins says how to write one.", file=sys.stderr)
