"""Source, SQL and recorded values as coloured HTML. Whatever comes in is escaped."""

import functools
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeAlias

import pygments
from markupsafe import Markup, escape
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import Lexer, RegexLexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, Punctuation, String, Text

from renderers.document import Fact
from renderers.templating import printable

Tokens: TypeAlias = Iterable[tuple[Any, str]]

LONGEST = 20_000
"""Longer texts are left plain, as colouring takes time."""
WIDTH = 90
LEVELS_SPREAD = 2
SELECT = re.compile(r"(?is)(SELECT) (.*?) (FROM .*)")
FORMATTER: HtmlFormatter[str] = HtmlFormatter(nowrap=True)


class ValueLexer(RegexLexer):
    """The notation in which a Document spells recorded values."""

    tokens = {
        "root": [
            (r'"?\[masked: [^\]]{0,80}\]"?', Generic.Emph),
            (r'"(?:[^"\\]|\\.)*+"(?=: )', Name.Attribute),
            (r'"(?:[^"\\]|\\.)*+"?', String),
            (r"-?\d[\d.]*+(?!\w)", Number),
            (r"(?:None|True|False)\b", Keyword.Constant),
            (r"\w++(?==)", Name.Attribute),
            (r"<[\w.]++>", Comment),
            (r"[\[\]{}()]|, ", Punctuation),
            (r"(?s)\w+|.", Text),
        ]
    }


VALUES = ValueLexer(stripnl=False, ensurenl=False)


def source(text: str, file: str) -> list[Markup]:
    """The lines of some of a file's source."""
    language = "python" if file.endswith((".py", ".pyi")) else "html+jinja" if ".htm" in file else "jinja"
    return _coloured(text, _lexer(language)).split("\n")


def value(text: str) -> Markup:
    return _coloured(text, VALUES)


def body(text: str) -> Markup:
    """A body of text as it was sent, or one of data with a line for each item."""
    if text.startswith('"'):
        with suppress(ValueError):  # it was clipped
            return escape(json.loads(text))
    return _formatted(_spread(VALUES.get_tokens(printable(text)))) if WIDTH < len(text) <= LONGEST else value(text)


def fact(fact: Fact) -> Markup:
    if fact.kind in ("log", "caught", "note", "template"):
        return escape(fact.text)
    if fact.kind != "sql":
        return value(fact.text)
    if select := SELECT.fullmatch(fact.text):
        # On one line, the page narrows the list of columns, so that the table and the condition show.
        return Markup('{} <span class="columns">{}</span> {}').format(
            *(_coloured(p, _lexer("sql")) for p in select.groups())
        )
    return _coloured(fact.text, _lexer("sql"))


@functools.lru_cache(maxsize=1024)
def _coloured(text: str, lexer: Lexer) -> Markup:
    text = printable(text)
    return escape(text) if len(text) > LONGEST else _formatted(lexer.get_tokens(f"{text}\n"))


def _formatted(tokens: Tokens) -> Markup:
    return Markup(pygments.format(iter(tokens), FORMATTER).removesuffix("\n"))


@functools.cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, stripnl=False)


def _spread(tokens: Tokens) -> Iterator[tuple[Any, str]]:
    depth, opened = 0, False
    for kind, text in tokens:
        opens, closes = kind is Punctuation and text in "[{(", kind is Punctuation and text in ")}]"
        if closes:
            depth = max(depth - 1, 0)
        if opened != closes and depth + closes <= LEVELS_SPREAD:
            yield Text, "\n" + "  " * depth
        ends_line = kind is Punctuation and text == ", " and depth <= LEVELS_SPREAD
        yield kind, ",\n" + "  " * depth if ends_line else text
        depth, opened = depth + opens, opens
