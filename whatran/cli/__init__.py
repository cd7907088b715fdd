"""The `whatran` command. Each module here is a thin skin on the Python API, and imports it only when a command runs."""

import errno
import gc
import io
import os
import sys
from typing import Any

import click

from tracer.errors import WhatranError
from whatran.cli import code, documents, serving, sessions, setup, transfer

MODULES = (documents, sessions, code, transfer, serving, setup)
INTERRUPTED = 130
LASTING = ("run", "serve", "mcp", "tail", "import")
"""The commands that may go on for hours."""


class Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """By topic, where click would sort them."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        """Ctrl-C is how several commands are meant to end, so it is no failure to announce."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)


@click.group(
    cls=Program,
    commands=[command for module in MODULES for command in module.commands.commands.values()],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="whatran", message="whatran %(version)s", help="Print the version and exit.")
def app() -> None:
    """Show what happened in a recorded session of your ASGI app, with the code that ran."""


def main() -> None:
    command = "".join(sys.argv[1:2])
    if command not in LASTING:
        gc.disable()  # nearly all that the others make lives until they end, so looking for garbage only costs time
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        try:
            app(prog_name="whatran")
        finally:
            if command != "run":  # an app's objects may have finalisers that matter
                gc.freeze()  # or Python spends a tenth of a short command looking for garbage as it exits
            sys.stdout.flush()
    except WhatranError as error:
        sys.exit(f"whatran: {error}")
    except MemoryError:
        sys.exit("whatran: This ran out of memory. Give it a smaller file or session, or less code.")
    except OSError as error:
        if error.errno != errno.EPIPE and not (sys.platform == "win32" and error.errno == errno.EINVAL):
            raise
        # The reader has gone, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
