"""What the formats share: their Jinja environment, the annotated listing of a unit, and safe characters."""

import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
from jinja2.bccache import Bucket
from platformdirs import user_cache_path

from renderers import cache
from renderers.document import Unit, short_name

# What a terminal would obey, XML 1.0 forbids, an editor takes for a line end, or shows text out of order.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class CompiledTemplates(jinja2.BytecodeCache):
    """Compiling a template takes ten times as long as rendering it. Jinja itself notices when the source changes."""

    def __init__(self) -> None:
        self._folder = user_cache_path("whatran") / f"templates-{sys.implementation.cache_tag}"
        self._origin = jinja2.__version__.encode() + Path(__file__).read_bytes()  # the options are set here

    def get_cache_key(self, name: str, filename: str | None = None) -> str:
        return name

    def load_bytecode(self, bucket: Bucket) -> None:
        if compiled := cache.read(self._folder / bucket.key, self._origin):
            bucket.bytecode_from_string(compiled)

    def dump_bytecode(self, bucket: Bucket) -> None:
        cache.write(self._folder / bucket.key, self._origin, bucket.bytecode_to_string())


def environment(loader: jinja2.BaseLoader, *, html: bool, **filters: Callable[..., Any]) -> jinja2.Environment:
    """Outside HTML, nothing is escaped but by filters."""
    made = jinja2.Environment(
        loader=loader,
        autoescape=html,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=not html,
        auto_reload=False,
        bytecode_cache=CompiledTemplates(),
    )
    made.filters.update(
        filters, counted=counted, milliseconds=milliseconds, qualname=qualname, ran_in=ran_in, short_name=short_name
    )
    return made


def template(name: str, **filters: Callable[..., Any]) -> jinja2.Template:
    """The template of a text format."""
    return environment(jinja2.PackageLoader("renderers"), html=False, **filters).get_template(name)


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
