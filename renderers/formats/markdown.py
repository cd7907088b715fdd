"""Markdown. Recorded text goes in code spans and fences, so that it never becomes structure."""

import re
from collections.abc import Iterator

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
    body = "\n\n".join(_captioned(units) if is_python else map(listing, units.values()))
    fence = _longer_than_any_in(body, 3)
    return f"{fence}{'python' * is_python}\n{body}\n{fence}"


def _captioned(units: dict[str, Unit]) -> Iterator[str]:
    """The shortest caption leaves a unit's name to its first line, and its class to the method above."""
    previous = ""
    for unit_id, unit in units.items():
        owner = qualname(unit_id).rpartition(".")[0]
        shortest = f"in {owner}" * (owner not in ("", previous))
        name = {"id": f"{unit_id} ({unit.type})", "name": qualname(unit_id), "line": shortest}[unit.caption]
        caption = ", ".join(filter(None, (name, f"L{unit.line}", ran_in(unit), unit.warning)))
        yield f"# {one_line(caption)}\n{listing(unit)}"
        previous = owner


def _longer_than_any_in(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in BACKTICKS.findall(text))])


TEMPLATE = template("document.md.j2", inline=inline, fenced=fenced)


def render(document: Document) -> str:
    return printable(TEMPLATE.render(document=document))
