"""The commands that print a document."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tracer.errors import WhatranError
from whatran.cli.arguments import Callback, Commands, argument
from whatran.cli.options import PATH, code_option, session_argument, store_option

if TYPE_CHECKING:
    from renderers.document import Document

commands = Commands()

DOCUMENT_OPTIONS = (
    click.option("--budget", type=int, metavar="N", help="The most tokens to print. Default: 8000."),
    click.option(
        "--depth",
        type=int,
        metavar="N",
        help="0: the timeline alone. 1 (default): with code. More: further dependencies.",
    ),
    click.option("--format", metavar="NAME", help="markdown (default), xml, json or html."),
    click.option("--encoding", metavar="NAME", help="The tiktoken encoding. Default: o200k_base."),
    click.option("--output", "-o", type=PATH, metavar="FILE", help="Write to this file."),
    click.option("--copy", is_flag=True, help="Put it on the clipboard."),
)


def _document_options(command: Callback) -> Callback:
    for option in reversed(DOCUMENT_OPTIONS):
        command = option(command)
    return command


@commands.command()
@session_argument
@click.option("--step", metavar="N", help="The step that is wrong, by number or id.")
@click.option("--focus", metavar="WORDS", help="A few words about the symptom.")
@click.option("--last", type=int, metavar="N", help="Only the latest N steps.")
@click.option("--since", metavar="MARK", help="Only the steps after this mark.")
@click.option("--route", metavar='"METHOD /PATH"', help="The code of a route, instead of a session.")
@_document_options
@click.option("--explain", is_flag=True, help="Say on stderr why each unit got its level.")
@store_option
@code_option
def show(
    session: str | None,
    step: str | None,
    focus: str | None,
    last: int | None,
    since: str | None,
    route: str | None,
    budget: int | None,
    depth: int | None,
    format: str | None,
    encoding: str | None,
    output: Path | None,
    copy: bool,
    explain: bool,
    store: str | None,
    code: list[str] | None,
) -> None:
    """Print what happened in a session, with the code that ran."""
    from tracer.settings import Settings
    from whatran.assembler import brief

    settings = Settings.load(store=store, code=code, budget=budget, depth=depth, encoding=encoding, format=format)
    with brief(session, settings, step=step, last=last, focus=focus, since=since, route=route) as briefing:
        document = briefing.document()
        for line in briefing.explain(document) if explain else ():
            print(line, file=sys.stderr)
    _deliver(document, output, copy=copy)


@commands.command()
@argument("a", "What works: a session, SESSION@STEP, or @STEP.")
@argument("b", "What doesn't, named in the same way.")
@_document_options
@store_option
@code_option
def diff(
    a: str,
    b: str,
    budget: int | None,
    depth: int | None,
    format: str | None,
    encoding: str | None,
    output: Path | None,
    copy: bool,
    store: str | None,
    code: list[str] | None,
) -> None:
    """Print how two sessions, or two steps, differ."""
    from whatran import assembler

    _deliver(assembler.diff(a, b, store, code, budget, depth, encoding, format), output, copy=copy)


def _deliver(document: "Document", output: Path | None, *, copy: bool) -> None:
    from renderers.formats import COUNTED_AS

    text = str(document)
    size = f"{'about ' * document.estimated}{document.token_count} tokens"
    if document.format in COUNTED_AS:
        size = f"a page with {size} of content"
    if output:
        _write(text, output)
        print(f"Wrote {size} to {output}.", file=sys.stderr)
    if copy:
        _copy(text)
        print(f"Copied {size} to the clipboard.", file=sys.stderr)
    if not output and not copy:
        in_colour = document.format == "markdown" and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        click.echo(_coloured(text) if in_colour and os.environ.get("TERM") != "dumb" else text, nl=False)


def _write(text: str, output: Path) -> None:
    try:
        output.write_text(text, "utf-8", newline="\n")
    except OSError as error:
        raise WhatranError(f"Can't write {output}: {error.strerror}. Give -o another path.") from None


def _copy(text: str) -> None:
    import pyperclip

    try:
        pyperclip.copy(text)
    except pyperclip.PyperclipException:
        raise WhatranError(
            "There is no clipboard here. On Linux, install wl-clipboard or xclip; or use -o FILE instead."
        ) from None


def _coloured(markdown: str) -> str:
    """The same text, so that it can still be selected and pasted."""
    from pygments import highlight
    from pygments.formatters import TerminalFormatter
    from pygments.lexers import get_lexer_by_name

    return highlight(markdown, get_lexer_by_name("markdown"), TerminalFormatter())
