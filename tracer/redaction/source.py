"""Secrets in source: literals under secret names, and anything of a secret shape. Lines stay where they are."""

import ast
import re
from collections.abc import Iterator

from tracer.redaction.bindings import bindings, literals_in
from tracer.redaction.labels import by_label
from tracer.redaction.literals import TEMPLATE, is_credential, is_secret_literal, is_value
from tracer.redaction.masks import Span, masked
from tracer.redaction.names import KEY, Names, words
from tracer.redaction.shapes import by_shape

LINE_END = re.compile(r"\r\n?|\n")
# Blanking these makes the parser's byte columns equal character columns, and keeps it from warning.
AWKWARD = re.compile(r"\\[^\r\n]|[^\x01-\x7f]|(?<=\d)(?:and|else|for|i[fns]|not|or)")
STRING = re.compile(r"""\#[^\r\n]*+|(?P<quote>"{3}|'{3}|"|')(?P<inside>(?:(?!(?P=quote)).)*+)(?P=quote)?""", re.DOTALL)


def redact_source(text: str, names: Names, spans: list[Span]) -> str:
    """`spans` are the secrets that the caller has already found."""
    literals = _Literals.parse(text, names)
    spans = spans + by_shape(text) + (literals.spans() if literals else [])
    for span in by_label(text, names):
        value, before = text[span.start : span.end], text[span.start - 1]
        if span.secret and "\n" not in value and not TEMPLATE.search(value):
            if literals is None:
                is_secret = is_credential(value) if before not in "\"'" else is_value(value, span.mask)
            else:
                # The names in code have been seen to. What is left is in comments and inside strings.
                is_secret = is_credential(value) and (before in "\"'" or literals.is_in_string(span))
            if is_secret:
                spans.append(span)
    return masked(text, [part for span in spans for part in _line_by_line(text, span)]) if spans else text


def _line_by_line(text: str, span: Span) -> Iterator[Span]:
    """A span over several lines, as one for each, less the quotes and indentation that join them."""
    if not LINE_END.search(text, span.start, span.end):
        yield span
        return
    for line in re.compile(r"[^\r\n]++").finditer(text, span.start, span.end):
        opening = re.match(r"""\s*+(?:[bru]?["']++)?""", line[0])
        start = line.start() + (opening.end() if opening else 0)
        if (end := line.start() + len(line[0].rstrip("\"'\\ ,+)"))) > start:
            yield Span(start, end, span.mask)


class _Literals:
    """The literals of a Python text that stand under secret names."""

    def __init__(self, text: str, blanked: str, tree: ast.AST, first_line: int, names: Names) -> None:
        self._text, self._blanked, self._tree, self._names = text, blanked, tree, names
        self._starts = [0] * first_line + [0, *(end.end() for end in LINE_END.finditer(text))]
        self._strings: bytearray | None = None

    @classmethod
    def parse(cls, text: str, names: Names) -> "_Literals | None":
        blanked = AWKWARD.sub(lambda found: "_" * len(found[0]), text)
        blanked = f"\f{blanked[1:]}" if text.startswith("\ufeff") else blanked
        # A method on its own is indented.
        for heading in ("", "if 1:\n"):
            try:
                return cls(text, blanked, ast.parse(heading + blanked), 1 + bool(heading), names)
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                continue
        return None

    def spans(self) -> list[Span]:
        return [span for name, value, is_given in bindings(self._tree) for span in self._under(name, value, is_given)]

    def is_in_string(self, span: Span) -> bool:
        """Whether it starts inside a string or a comment."""
        if self._strings is None:
            self._strings = bytearray(len(self._text))
            for found in STRING.finditer(self._blanked):
                self._strings[found.start() : found.end()] = b"\1" * len(found[0])
        return bool(self._strings[span.start])

    def _under(self, name: str, node: ast.expr, is_given: bool) -> Iterator[Span]:
        mask = self._names.mask(name)
        if not mask and not name.lower().endswith("key"):
            return
        is_collection = isinstance(node, ast.Dict | ast.List | ast.Tuple | ast.Set)
        for literal in literals_in(node):
            start = self._starts[literal.lineno] + literal.col_offset
            end = self._starts[literal.end_lineno or literal.lineno] + (literal.end_col_offset or 0)
            if type(literal.value) is int:
                if mask and literal.value >= 1000 and is_given and words(name)[-1:] not in (["token"], ["auth"]):
                    yield Span(start, end, f'"{mask}"')
                continue
            parts = [found.span("inside") for found in STRING.finditer(self._blanked, start, end) if found["quote"]]
            value = "".join(self._text[start:end] for start, end in parts)
            if is_secret_literal(name, value, mask, is_given and not is_collection):
                yield from (Span(start, end, mask or KEY) for start, end in parts if start < end)
