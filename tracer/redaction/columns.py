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


def slots(statement: str) -> Iterator[Slot]:
    column, previous = "", ""
    outer: list[str] = []  # the column that was current at each open bracket
    listed: list[str] = []  # the names in the brackets before VALUES
    inserting = in_rows = False
    position = field = 0
    for token in TOKEN.finditer(statement):
        kind, text = token.lastgroup, token[0]
        if kind in ("literal", "parameter"):
            key: int | str | None = None
            if kind == "parameter":
                name = text[2:-2] if text.startswith("%(") else "" if text[0] == "%" else text[1:]
                key = int(name) - 1 if name.isdecimal() and len(name) < 10 else name or position
                position += not name
            owner = listed[field] if in_rows and outer and field < len(listed) else column
            yield Slot(owner, key, *token.span())
        elif kind == "word":
            word = text.strip('"`')
            lowered = word.lower()
            if lowered == "into" and not outer:
                inserting, listed = True, []
            elif inserting and lowered in ("values", "select") and not outer:
                in_rows = lowered == "values"
                inserting = not in_rows
            elif inserting and len(outer) == 1 and lowered != "values" and previous in ("(", ","):
                listed.append(word)
            elif in_rows and not outer:
                in_rows = False
            if lowered not in CONNECTIVES:
                # A function's name is forgotten at its bracket, so that `token = lower(?)` stays with `token`.
                is_call = statement.startswith("(", token.end())
                column = column if is_call else "password" if lowered == "identified" else word
        elif text == "(":
            field = field if outer else 0
            outer.append(column)
        elif text == ")" and outer:
            outer.pop()
        elif text == ",":
            field += len(outer) == 1
            column = outer[-1] if outer else ""
        elif text == ";":
            column, inserting, in_rows = "", False, False
        previous = text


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
