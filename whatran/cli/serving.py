"""The commands that keep running: the viewer and the MCP server."""

import importlib.util
import os
import sys
from pathlib import Path

import click

from tracer.errors import WhatranError
from whatran.cli.arguments import Commands
from whatran.cli.options import PATH, code_option, store_option

commands = Commands()


@commands.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    show_default=True,
    metavar="N",
    help="On 127.0.0.1. 0 is any free one.",
)
@click.option("--open/--no-open", "browser", default=None, help="Open a browser. Default: from a local terminal.")
@store_option
@code_option
def serve(port: int, browser: bool | None, store: str | None, code: list[str] | None) -> None:
    """Browse sessions in a local web page."""
    _require("uvicorn", extra="server")
    import threading
    import webbrowser

    from whatran import viewer

    def announce(url: str) -> None:
        print(url, flush=True)
        print("The viewer is at that URL. Whoever has it can read your sessions. Ctrl+C stops it.", file=sys.stderr)
        if sys.stdout.isatty() and "SSH_CONNECTION" not in os.environ if browser is None else browser:
            # Some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    viewer.serve(store, code, port, announce)


@commands.command()
@click.option(
    "--directory", "-C", type=PATH, metavar="FOLDER", help="The app's project, if the client starts elsewhere."
)
@store_option
@code_option
def mcp(directory: Path | None, store: str | None, code: list[str] | None) -> None:
    """Serve sessions and code to a coding agent, by MCP over stdio."""
    _require("mcp", extra="mcp")
    try:
        os.chdir(directory or ".")
    except OSError as error:
        raise WhatranError(f"Can't work in {directory}: {error.strerror}. Give --directory the app's folder.") from None
    from whatran.mcp_server import build_server

    server = build_server(store, code)
    if sys.stdin.isatty():
        print("Waiting for an MCP client. Coding agents start this themselves. Ctrl+D stops it.", file=sys.stderr)
    server.run()


def _require(package: str, extra: str) -> None:
    if not importlib.util.find_spec(package):
        raise WhatranError(f"This command needs {package}. Install it with: pip install 'whatran[{extra}]'")
