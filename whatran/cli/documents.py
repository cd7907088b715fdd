"""The commands that print a document."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from renderers.formats import COUNTED_AS
from tracer.errors import WhatranError
from whatran.cli.options import CodeOption, SessionArgument, StoreOption

if TYPE_CHECKING:
    from renderers.document import Document

commands = typer.Typer()

Budget = Annotated[int | None, typer.Option(metavar="N", help="The most tokens to print. Default: 8000.")]
Depth = Annotated[
    int | None,
    typer.Option(metavar="N", help="0: the timeline alone. 1 (default): with code. More: further dependencies."),
]
Format = Annotated[str | None, typer.Option(metavar="NAME", help="markdown (default), xml, json or html.")]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="The tiktoken encoding. Default: o200k_base.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write to this file.")]
Copy = Annotated[bool, typer.Option("--copy", help="Put it on the clipboard.")]


@commands.command()
def show(
    session: SessionArgument = None,
    step: Annotated[str | None, typer.Option(metavar="N", help="The step that is wrong, by number or id.")] = None,
    focus: Annotated[str | None, typer.Option(metavar="WORDS", help="A few words about the symptom.")] = None,
    last: Annotated[int | None, typer.Option(metavar="N", help="Only the latest N steps.")] = None,
    since: Annotated[str | None, typer.Option(metavar="MARK", help="Only the steps after this mark.")] = None,
    route: Annotated[
        str | None, typer.Option(metavar='"METHOD /PATH"', help="The code of a route, instead of a session.")
    ] = None,
    budget: Budget = None,
    depth: Depth = None,
    format: Format = None,
    encoding: Encoding = None,
    output: Output = None,
    copy: Copy = False,
    explain: Annotated[bool, typer.Option("--explain", help="Say on stderr why each unit got its level.")] = False,
    store: StoreOption = None,
    code: CodeOption = None,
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
def diff(
    a: Annotated[str, typer.Argument(metavar="A", help="What works: a session, SESSION@STEP, or @STEP.")],
    b: Annotated[str, typer.Argument(metavar="B", help="What doesn't, named in the same way.")],
    budget: Budget = None,
    depth: Depth = None,
    format: Format = None,
    encoding: Encoding = None,
    output: Output = None,
    copy: Copy = False,
    store: StoreOption = None,
    code: CodeOption = None,
) -> None:
    """Print how two sessions, or two steps, differ."""
    from whatran import assembler

    _deliver(assembler.diff(a, b, store, code, budget, depth, encoding, format), output, copy=copy)


def _deliver(document: "Document", output: Path | None, *, copy: bool) -> None:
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
        typer.echo(_coloured(text) if in_colour and os.environ.get("TERM") != "dumb" else text, nl=False)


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
