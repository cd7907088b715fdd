"""The places in the app's source that set up a SessionTracer, found without running it."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

NAME = "SessionTracer"


class Use(NamedTuple):
    place: str
    keywords: list[str]


def uses(files: Iterable[str]) -> Iterator[Use]:
    for file in files:
        with suppress(OSError, SyntaxError, ValueError, RecursionError):
            if NAME.encode() in (text := Path(file).read_bytes()):
                nodes = list(ast.walk(ast.parse(text)))
                calls = [call for call in nodes if isinstance(call, ast.Call)]
                for node in filter(_is_tracer, nodes):
                    given = [word.arg for c in calls if node in (c.func, *c.args) for word in c.keywords if word.arg]
                    yield Use(f"{file}:{getattr(node, 'lineno', 1)}", given)


def _is_tracer(node: ast.AST) -> bool:
    return (isinstance(node, ast.Name) and node.id == NAME) or (isinstance(node, ast.Attribute) and node.attr == NAME)
