"""Commands that move sessions between a store and a file."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from tracer.errors import WhatranError
from whatran.cli.options import SessionArgument, StoreOption

commands = typer.Typer()


@commands.command()
def export(
    session: SessionArgument = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: stdout.")] = None,
    store: StoreOption = None,
) -> None:
    """Write a session with its source texts to one file, for `whatran import`."""
    from whatran import Sessions
    from whatran.exports import export_bytes
    from whatran.listings import plural

    if output is None and sys.stdout.isatty():
        raise WhatranError("Say where to write it: whatran export -o session.json")
    with Sessions(store) as sessions:
        if output is None:
            print(export_bytes(sessions.load(session)).decode(), end="")
        else:
            found = sessions.export(session, output)
            contents = f"{plural(len(found.steps), 'step')} and {plural(len(found.sources), 'source file')}"
            print(f"Wrote {contents} to {output}.", file=sys.stderr)


@commands.command("import")
def import_file(file: Annotated[Path, typer.Argument(metavar="FILE")], store: StoreOption = None) -> None:
    """Read an exported session into the store."""
    from whatran import Sessions
    from whatran.exports import read_export
    from whatran.listings import named, plural

    session = read_export(file)
    with Sessions(store, session.project) as sessions:
        added = sessions.add(session)
        print(f"Added {plural(added, 'step')} to {named(sessions.find(session.id))}.", file=sys.stderr)
