"""What the text formats share: their Jinja environment, the annotated listing of a unit, and safe characters."""

import re
from collections.abc import Callable
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from renderers.document import Unit, short_name

# What a terminal would obey, XML 1.0 forbids, an editor takes for a line end, or shows text out of order.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def template(name: str, **filters: Callable[..., Any]) -> Template:
    """A template from renderers/templates. Nothing is escaped but by the filters that it is given."""
    environment = Environment(
        loader=PackageLoader("renderers"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        filters, counted=counted, milliseconds=milliseconds, qualname=qualname, short_name=short_name
    )
    return environment.get_template(name)


def printable(text: str) -> str:
    """Spell out each unsafe character as a JSON escape. Tabs and line feeds stay."""
    return UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def one_line(text: str) -> str:
    return text.replace("\n", "\\n")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def milliseconds(duration: float) -> str:
    return f"{duration:.0f} ms" if duration >= 1 else "<1 ms"


def qualname(unit_id: str) -> str:
    return short_name(unit_id.partition(":")[2] or unit_id)


def ran_in(unit: Unit) -> str:
    """Such as "step 2", or "steps 2,3,9 +40"."""
    more = f" +{unit.steps_cut}" if unit.steps_cut else ""
    return f"step{'s' * (len(unit.steps) > 1)} {','.join(map(str, unit.steps))}{more}" if unit.steps else ""


def listing(unit: Unit) -> str:
    """A unit's source, under its values, with each remark as a comment above its line."""
    lines = [f"# {one_line(call)}" for call in unit.calls]
    for number, text in unit.lines():
        if number in unit.remarks:
            indent = text[: len(text) - len(text.lstrip())]
            lines.append(f"{indent}# ↓ {one_line(unit.remarks[number])}")
        lines.append(text)
    return "\n".join(lines)
