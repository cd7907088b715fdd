"""Values that libraries quote in their error messages, clipped and without names, where no other rule can know them.

We build our own account of such errors from their fields. This is for their text, when the app logs or returns it.
"""

import re

from tracer.redaction.masks import Span, placeholder
from tracer.redaction.names import Names

QUOTED = placeholder("value quoted in an error")

PYDANTIC = re.compile(r"input_value=((?:(?!, input_type=).)++)")
PYDANTIC_FIELD = re.compile(r"(?m)^([\w.-]{1,100})\n  .*+\Z")
NAMELESS = (
    ("[parameters: ", re.compile(r"(?m)\[parameters: ((?:(?!\]$).)++)")),  # SQLAlchemy
    ("Failing row contains ", re.compile(r"Failing row contains (.++)")),  # PostgreSQL
    ("for query argument ", re.compile(r"for query argument \$[^:\n]{1,60}+: (.{1,43})(?= \()")),  # asyncpg
    ("LINE ", re.compile(r"LINE \d{1,6}: (.++)")),  # PostgreSQL
)


def by_quotation(text: str, names: Names) -> list[Span]:
    spans = []
    for needle, pattern in NAMELESS:
        if needle in text:
            spans += [Span(*found.span(1), QUOTED) for found in pattern.finditer(text)]
    if "input_value=" in text:
        for found in PYDANTIC.finditer(text):
            field = PYDANTIC_FIELD.search(text, max(0, found.start() - 400), found.start())
            if "..." in found[1] or not field or any(map(names.mask, field[1].split("."))):
                spans.append(Span(*found.span(1), QUOTED))
    return spans
