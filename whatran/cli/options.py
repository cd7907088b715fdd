"""Arguments and flags that several commands share. None means "not given", so that the settings decide."""

from typing import Annotated

import typer

SessionArgument = Annotated[
    str | None,
    typer.Argument(
        metavar="[SESSION]", show_default=False, help="An id or a unique prefix. Default: this project's latest."
    ),
]
StoreOption = Annotated[
    str | None, typer.Option("--store", metavar="URL", help="Where sessions are kept. Default: SQLite in .whatran/.")
]
CodeOption = Annotated[
    list[str] | None,
    typer.Option("--code", metavar="PATH", help="A folder or package of the app's code; repeat it for more."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
