"""Arguments and flags that several commands share. None means "not given", so that the settings decide."""

from pathlib import Path

import click

from whatran.cli.arguments import argument

PATH = click.Path(path_type=Path)
POSITIVE = click.IntRange(min=1)

session_argument = argument("session", "An id or a unique prefix. Default: this project's latest.", required=False)
store_option = click.option("--store", metavar="URL", help="Where sessions are kept. Default: SQLite in .whatran/.")
code_option = click.option(
    "--code",
    metavar="PATH",
    multiple=True,
    callback=lambda _context, _option, paths: list(paths) or None,
    help="A folder or package of the app's code; repeat it for more.",
)
json_option = click.option("--json", is_flag=True, help="Print JSON.")
limit_option = click.option(
    "--limit", type=POSITIVE, default=20, show_default=True, metavar="N", help="How many to list."
)
