"""Which column each parameter and literal of an SQL statement belongs to.

This reads just enough of any dialect to pair values with names, and never refuses a statement.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tracer.redaction.masks import Span
from tracer.redaction.names import Names

TOKEN = re.compile(
    r"""(?P<literal>'(?:[^']|'')*+'?|\d[\d.]*+)
      | (?P<skipped>--[^\n]*+|/\*(?:[^*]|\*(?!/))*+|::\w++|%%)
      | (?P<parameter>\?\d{0,9}+|%[sbt]|%\(\w++\)[sbt]|\$\d{1,9}+|[:@$]\w++)
      | (?P<word>\w++|"[^"]*+"|`[^`]*+`)
      | [(),;]""",
    re.VERBOSE,
)
COMPARED = re.compile(r""" ?= ?([A-Za-z_"`][\w."`]{0,100}+)""")
STATEMENT = re.compile(r"(?i:insert|replace|update|select|delete|alter|create|with)\s")
# A value that follows one of these still belongs to the name before it.
CONNECTIVES = frozenset({"in", "is", "not", "like", "ilike", "any", "between", "by", "escape", "e", "n", "x", "binary"})


class Slot(NamedTuple):
    """A parameter or a literal."""

    column: str
    key: int | str | None
    """A parameter's position or name. None for a literal."""
    start: int
    end: int


class _Insert:
    """Follows an INSERT, whose values belong to the columns that it listed before them."""

    def __init__(self) -> None:
        self._columns: list[str] = []
        self._is_listing = False
        self._depth: int | None = None
        """How many brackets deep the values are, while they last."""
        self._field = 0

    def column(self, depth: int) -> str:
        is_value = self._depth is not None and depth >= self._depth and self._field < len(self._columns)
        return self._columns[self._field] if is_value else ""

    def word(self, word: str, depth: int) -> None:
        lowered = word.lower()
        if lowered == "into":
            self._columns, self._is_listing, self._depth = [], True, None
        elif lowered == "values" or (lowered == "select" and self._is_listing):
            self._is_listing, self._depth, self._field = False, depth + (lowered == "values"), 0
        elif self._is_listing:
            self._columns += [word] if depth else []
        elif self._depth is not None and (depth < self._depth or (depth == self._depth and lowered == "from")):
            self._depth = None

    def sign(self, sign: str, depth: int) -> None:
        if depth == self._depth and sign in "(,":
            self._field = self._field + 1 if sign == "," else 0


def slots(statement: str) -> Iterator[Slot]:
    column, position, insert = "", 0, _Insert()
    outer: list[str] = []  # the column that was current at each open bracket
    for token in TOKEN.finditer(statement):
        kind, text = token.lastgroup, token[0]
        if kind in ("literal", "parameter"):
            key: int | str | None = None
            if kind == "parameter":
                name = text[2:-2] if text.startswith("%(") else "" if text[0] == "%" else text[1:]
                key = int(name) - 1 if name.isdecimal() and len(name) < 10 else name or position
                position += not name
            after = COMPARED.match(statement, token.end())
            yield Slot(insert.column(len(outer)) or (after[1] if after else column), key, *token.span())
        elif kind == "word":
            insert.word(word := text.strip('"`'), len(outer))
            # A function's name is passed over, so that `token = lower(?)` stays with `token`.
            if word.lower() not in CONNECTIVES and not statement.startswith("(", token.end()):
                column = "password" if word.lower() == "identified" else word
        elif kind != "skipped":
            if text == "(":
                outer.append(column)
            elif text == ")":
                del outer[-1:]
            else:
                column = outer[-1] if outer else ""
            insert.sign(text, len(outer))


def by_column(text: str, names: Names) -> list[Span]:
    """The quoted literals under secret columns, if the text is a statement."""
    if "'" not in text or not STATEMENT.match(text.lstrip()):
        return []
    return [
        Span(start + 1, start + 1 + len(inner), mask, inner.replace("''", "'"))
        for column, key, start, end in slots(text)
        if key is None and text[start] == "'" and (mask := names.mask(column))
        if (inner := text[start + 1 : end].removesuffix("'"))
    ]
