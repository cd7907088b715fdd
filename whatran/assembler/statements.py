"""A unit's source cut into statements, which are the pieces that a document shows or folds."""

import ast
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, TypeAlias

from indexer import Unit

LONGEST = 6
"""A statement of more lines is cut into pieces, so that it can be shown in part."""
PIECE = 4

Role: TypeAlias = Literal["signature", "decorator", "prose", "clause", "plain", "decision", "trivial", "elsewhere"]
"""Prose is a docstring or a comment. A clause is a line such as `else:`. A trivial statement, such as an import or
`items = []`, has little that can be wrong. Elsewhere is a unit of its own.
"""
Definition: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


@dataclass(eq=False, slots=True)
class Statement:
    """Some lines: a simple statement, or the head of a compound one."""

    first: int
    last: int
    role: Role
    parent: "Statement | None"
    """What must be shown for it to make sense."""
    label: str = ""
    """For a signature its short form; for a unit that is elsewhere its name; for an assignment its target."""
    whole: range = range(0)
    """The lines which show that it ran, if they are more than its own."""

    @property
    def lines(self) -> range:
        return range(self.first, self.last + 1)

    def lineage(self) -> Iterator["Statement"]:
        statement: Statement | None = self
        while statement:
            yield statement
            statement = statement.parent


def split(unit: Unit, lines: Sequence[str], elsewhere: frozenset[int]) -> list[Statement]:
    """The statements of a unit in order, given its file's lines. Definitions that start at `elsewhere` stay whole."""
    own = lines[unit.first_line - 1 : unit.last_line]
    if unit.kind != "template" and own:
        # Only this unit is parsed, which is many times cheaper than its file.
        opening = ["if 1:"] if own[0][:1].isspace() else []
        try:
            with warnings.catch_warnings(action="ignore"):
                body = ast.parse("\n".join([*opening, *own])).body
            nodes = body[0].body if opening and isinstance(body[0], ast.If) else body
            return _Splitter(lines, unit.first_line - 1 - len(opening), elsewhere).unit(nodes, unit)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            pass
    return list(_pieces(unit.first_line, unit.first_line + len(own) - 1, None, range(0)))


class _Splitter:
    def __init__(self, lines: Sequence[str], offset: int, elsewhere: frozenset[int]) -> None:
        self.lines, self.offset, self.elsewhere = lines, offset, elsewhere
        self.found: list[Statement] = []
        self.covered = 0

    def unit(self, nodes: list[ast.stmt], unit: Unit) -> list[Statement]:
        self.covered = unit.first_line - 1
        if len(nodes) == 1 and isinstance(node := nodes[0], Definition):
            first = node.lineno + self.offset
            self.add(unit.first_line, first - 1, "decorator", None)
            last = self.head_end(first, node.body[0])
            one_liner = last >= node.body[0].lineno + self.offset
            indent = self.lines[first - 1][: node.col_offset]
            self.add(first, last, "signature", None, "" if one_liner else indent + _short_signature(node))
            self.block(node.body, None, in_class=isinstance(node, ast.ClassDef))
        else:
            self.block(nodes, None)
        self.add(self.covered + 1, unit.last_line, "plain", None)
        return self.found

    def block(self, nodes: list[ast.stmt], parent: Statement | None, *, in_class: bool = False) -> None:
        for node in nodes:
            first, last = self.start(node), (node.end_lineno or node.lineno) + self.offset
            self.comments(first, parent)
            if isinstance(node, Definition) and (in_class or first in self.elsewhere):
                self.add(first, last, "elsewhere", parent, node.name)
            elif isinstance(node, ast.Match):
                head = self.add(first, self.head_end(first, node.cases[0].pattern), "plain", parent)
                for case in node.cases:
                    self.clause(case.body, head, "plain")
            elif isinstance(body := getattr(node, "body", None), list):
                self.compound(node, body, first, parent)
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and node.value.value is not ...:
                self.add(first, last, "prose", parent)
            else:
                self.add(first, last, _role(node), parent, _target(node))

    def compound(self, node: ast.stmt, body: list[ast.stmt], first: int, parent: Statement | None) -> None:
        head = self.add(
            first, self.head_end(first, body[0]), "clause" if isinstance(node, ast.Try) else _role(node), parent
        )
        self.block(body, head)
        for handler in getattr(node, "handlers", ()):
            self.clause(handler.body, head, "clause")
        for rest in filter(None, (getattr(node, "orelse", None), getattr(node, "finalbody", None))):
            if self.lines[self.start(rest[0]) - 1].lstrip().startswith("elif") and isinstance(rest[0], ast.If):
                self.block(rest, head)
            else:
                self.clause(rest, head, "clause")

    def clause(self, body: list[ast.stmt], parent: Statement | None, role: Role) -> None:
        """The tree has no node for `else:`, so a clause is taken to start at the next line of code."""
        later = range(self.covered + 1, self.start(body[0]) + 1)
        first = next((number for number in later if self.is_code(number)), later.stop - 1)
        self.comments(first, parent)
        head = self.add(first, self.head_end(first, body[0]), role, parent)
        if head and head is not parent and role == "clause":
            head.whole = range(first, (body[-1].end_lineno or 0) + self.offset + 1)
        self.block(body, head)

    def add(self, first: int, last: int, role: Role, parent: Statement | None, label: str = "") -> Statement | None:
        """Add the lines that no statement has yet, and return what is to be the parent of those below."""
        first = max(first, self.covered + 1)
        if first > last:
            return parent
        self.covered = last
        if last - first < LONGEST or role in ("elsewhere", "signature"):
            self.found.append(head := Statement(first, last, role, parent, label))
        else:
            whole = range(first, last + 1)
            self.found.append(head := Statement(first, first, role, parent, label, whole))
            self.found += _pieces(first + 1, last, head, whole, role)
        return head

    def comments(self, before: int, parent: Statement | None) -> None:
        if written := [number for number in range(self.covered + 1, before) if self.lines[number - 1].strip()]:
            self.add(written[0], written[-1], "prose", parent)

    def start(self, node: ast.stmt | ast.pattern) -> int:
        decorators: list[ast.expr] = getattr(node, "decorator_list", [])
        return (decorators[0] if decorators else node).lineno + self.offset

    def head_end(self, first: int, inside: ast.stmt | ast.pattern) -> int:
        """The last line of code before `inside`, or its own line if the head ends there."""
        start = self.start(inside)
        before = self.lines[start - 1][: inside.col_offset].strip()
        if before and isinstance(inside, ast.stmt):
            return start
        return next((number for number in range(start - 1, first, -1) if self.is_code(number)), first)

    def is_code(self, number: int) -> bool:
        return self.lines[number - 1].lstrip()[:1] not in ("", "#")


def _pieces(first: int, last: int, parent: Statement | None, whole: range, role: Role = "plain") -> Iterator[Statement]:
    # A few closing brackets are no piece of their own.
    starts = range(first, max(last - 1, first + 1), PIECE) if first <= last else ()
    for start, following in pairwise([*starts, last + 1]):
        yield Statement(start, following - 1, role, parent, whole=whole)


def _short_signature(node: Definition) -> str:
    if isinstance(node, ast.ClassDef):
        return ""
    given = node.args
    positional = [*given.posonlyargs, *given.args]
    required = len(positional) - len(given.defaults)
    # Without a sign of its default, a call that leaves an argument out would look wrong.
    names = [argument.arg + "=…" * (at >= required) for at, argument in enumerate(positional)]
    names += [f"*{given.vararg.arg}"] if given.vararg else ["*"] * bool(given.kwonlyargs)
    names += [
        each.arg + "=…" * bool(default) for each, default in zip(given.kwonlyargs, given.kw_defaults, strict=True)
    ]
    names += [f"**{given.kwarg.arg}"] if given.kwarg else []
    shown = names if len(names) <= 8 else [*names[:6], "..."]
    return f"{'async ' * isinstance(node, ast.AsyncFunctionDef)}def {node.name}({', '.join(shown)}):"


def _role(node: ast.stmt) -> Role:
    value = getattr(node, "value", None)
    if isinstance(node, ast.If | ast.While) or isinstance(value, ast.Compare | ast.BoolOp | ast.IfExp | ast.UnaryOp):
        return "decision"
    if isinstance(node, ast.Assign | ast.AnnAssign):
        empty = (isinstance(value, ast.List) and not value.elts) or (isinstance(value, ast.Dict) and not value.keys)
        return "trivial" if empty or isinstance(value, ast.Constant) else "plain"
    if isinstance(node, ast.Return):
        is_getter = isinstance(value, ast.Attribute) and isinstance(value.value, ast.Name)
        return "trivial" if value is None or is_getter else "plain"
    return "trivial" if isinstance(node, ast.Import | ast.ImportFrom | ast.Pass | ast.Global) else "plain"


def _target(node: ast.stmt) -> str:
    """`x`, for `x = ...`, `x: int` and `self.x = ...`."""
    target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
    return target.id if isinstance(target, ast.Name) else target.attr if isinstance(target, ast.Attribute) else ""
