"""The `whatran` command. Each module here is a thin skin on the Python API, and imports it only when a command runs."""

import importlib
import io
import os
import sys
from typing import Annotated

import typer

from tracer.errors import WhatranError

COMMAND_MODULES = ("documents", "sessions", "code", "transfer", "serving", "setup")

app = typer.Typer(
    help="Show what happened in a recorded session of your ASGI app, with the code that ran.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # rich's help takes longer to import than everything else together
    pretty_exceptions_enable=False,  # they print locals, which may hold a store's password
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _name in COMMAND_MODULES:
    app.registered_commands += importlib.import_module(f"{__name__}.{_name}").commands.registered_commands


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"whatran {version('whatran')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        try:
            app(prog_name="whatran")
        finally:
            sys.stdout.flush()
    except WhatranError as error:
        sys.exit(f"whatran: {error}")
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
