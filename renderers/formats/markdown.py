"""Markdown. Recorded text goes in code spans and fences, so that it never becomes structure."""

import re

from renderers.document import Document, Unit
from renderers.templating import listing, one_line, printable, qualname, ran_in, template

# Anything that could open emphasis, code, a link, HTML, an entity, a table, a list or a heading.
ACTIVE = re.compile(r"[`*\[\]<>&\\~|#@$]|(?<![^\W_])_|_(?![^\W_])|://|www\.|^\W(?<!/)|^\d+[.)]|\s$")
BACKTICKS = re.compile("`+")


def inline(text: str) -> str:
    """Text for the middle of a line: bare if nothing in it can be taken for Markdown, else a code span."""
    text = printable(one_line(text))
    if not ACTIVE.search(text):
        return text
    ticks, space = _longer_than_any_in(text, 1), " " * (text[0] in "` " or text[-1] in "` ")
    return f"{ticks}{space}{text}{space}{ticks}"


def fenced(units: dict[str, Unit], file: str) -> str:
    """One block for all the units of a file."""
    is_python = file.endswith((".py", ".pyi"))
    body = "\n\n".join(_captioned(*item) if is_python else listing(item[1]) for item in units.items())
    fence = _longer_than_any_in(body, 3)
    return f"{fence}{'python' * is_python}\n{body}\n{fence}"


def _captioned(unit_id: str, unit: Unit) -> str:
    name = qualname(unit_id) if unit.brief else f"{unit_id} ({unit.type})"
    caption = ", ".join(filter(None, (f"{name} line {unit.line}", ran_in(unit), unit.warning)))
    return f"# {one_line(caption)}\n{listing(unit)}"


def _longer_than_any_in(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in BACKTICKS.findall(text))])


TEMPLATE = template("document.md.j2", inline=inline, fenced=fenced)


def render(document: Document) -> str:
    return printable(TEMPLATE.render(document=document))
