"""Commands that move sessions between a store and a file."""

import shlex
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tracer.errors import WhatranError
from whatran.cli.arguments import Commands
from whatran.cli.options import PATH, code_option, session_argument, store_option

if TYPE_CHECKING:
    from whatran.importers import ImportReport
    from whatran.sessions import Sessions

LINES_TOLD = 10

commands = Commands()


@commands.command()
@session_argument
@click.option("--output", "-o", type=PATH, metavar="FILE", help="Default: stdout.")
@store_option
def export(session: str | None, output: Path | None, store: str | None) -> None:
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
@click.argument("file", type=PATH, required=False)
@store_option
@code_option
@click.option("--importer", metavar="NAME", help="Default: the one that knows the file.")
@click.option(
    "--host",
    "hosts",
    multiple=True,
    metavar="HOST",
    help="Keep a HAR file's requests to this host; repeat it, or use *.",
)
@click.option("--follow", "-f", is_flag=True, help="Go on importing as the file grows.")
def import_file(
    file: Path | None,
    store: str | None,
    code: list[str] | None,
    importer: str | None,
    hosts: tuple[str, ...],
    follow: bool,
) -> None:
    """Read a HAR file, an exported session, or a file that a plugin knows, into the store."""
    from whatran import Sessions, follow_file

    reports = follow_file(file, store, code, importer=importer, hosts=hosts)
    with Sessions(store) as sessions, closing(reports):
        _tell(first := next(reports), sessions)
        if not first.sessions:
            print("There is nothing new to import.", file=sys.stderr)
        elif not follow:
            flag = "".join(f" --code {shlex.quote(path)}" for path in code or ()) + " --store URL" * bool(store)
            print(f"To read it: whatran show {_shell_word(first.sessions[-1].session_id)}{flag}", file=sys.stderr)
        if follow:
            with suppress(KeyboardInterrupt):
                for report in reports:
                    _tell(report, sessions)


def _tell(report: "ImportReport", sessions: "Sessions") -> None:
    from whatran import Sessions
    from whatran.listings import named, plural, printable

    lines = [printable(note) for note in report.notes[:LINES_TOLD]]
    if len(report.notes) > LINES_TOLD:
        lines.append(f"There are {len(report.notes) - LINES_TOLD:,} more such notes.")
    if len(report.sessions) > LINES_TOLD:
        lines.append(f"Added {plural(report.added, 'step')} to {plural(len(report.sessions), 'session')}.")
    else:
        for imported in report.sessions:
            found = Sessions(sessions.store, imported.project).find(imported.session_id)
            lines.append(f"Added {plural(imported.added, 'step')} to {named(found)}.")
    print(*lines, sep="\n", end="\n" * bool(lines), file=sys.stderr)


def _shell_word(session: str) -> str:
    return shlex.quote(session) if session.isprintable() and len(session) < 200 and session[:1] != "-" else "SESSION"
