"""Turns expressions into terms, and notes each one that a unit uses.

This runs for every node of every file, so it dispatches on exact types and visits only the fields that can hold names.
"""

import ast
import builtins
from collections.abc import Callable, Iterable
from typing import Any

from indexer.discovery import TEMPLATE_SUFFIXES, TEXT_SUFFIXES
from indexer.facts import (
    CALL,
    EACH,
    INSTANCE,
    ITEM,
    MANY,
    PLAIN,
    SUPER,
    UNKNOWN,
    Argument,
    Facts,
    Site,
    Uses,
    last_step,
)
from indexer.frameworks import FETCHERS, RULES, WATCHED_KEYWORDS

BRANCH, LOOP, RARE = 0.6, 0.85, 0.15
"""The chance of entering one arm of a condition, the body of a loop, and code that only an error reaches."""
MAX_TERM = 400
MAX_TEXT = 200

BUILTINS = frozenset(dir(builtins))
SAME_ITEMS = frozenset({"list", "tuple", "set", "frozenset", "sorted", "reversed", "iter", "aiter"})
ONE_ITEM = frozenset({"next", "anext", "min", "max"})
FILE_SUFFIXES = TEMPLATE_SUFFIXES + TEXT_SUFFIXES


class Expressions:
    """The expressions of one module."""

    def __init__(self, module: str) -> None:
        self.module = module
        self.facts = Facts()
        self.globals: dict[str, str] = {}
        self.locals: dict[str, str] = {}
        self.owner = ""
        """The unit being read."""
        self.uses: Uses = {}
        self.chance = 1.0
        self.class_key = ""
        self.annotated = PLAIN
        """The type that the expression being read stands beside, as a parameter's default does."""
        self.yielded = PLAIN

    def use(self, node: ast.expr) -> str:
        """Read an expression that is evaluated, and give its term."""
        term: str = READERS.get(type(node), Expressions._any)(self, node)
        if len(term) > 1 and term[-1] != "=":
            known = self.uses.get(term)
            if known is None or known[1] < self.chance:
                self.uses[term] = node.lineno, self.chance
        return term

    def note(self, term: str, line: int) -> None:
        if len(term) <= MAX_TERM and (term not in self.uses or self.uses[term][1] < self.chance):
            self.uses[term] = line, self.chance

    def term(self, node: ast.expr) -> str:
        """Read an expression whose term the caller will extend, and note."""
        term: str = READERS.get(type(node), Expressions._any)(self, node)
        if len(term) < MAX_TERM - 100:
            return term
        self.note(term, node.lineno)
        return UNKNOWN

    def lookup(self, name: str) -> str:
        term = self.locals.get(name)
        if term is None:
            term = self.globals.get(name)
        if term is None:
            return PLAIN if name in BUILTINS else f"{self.module}:{name}"
        return term

    def bind(self, target: ast.expr, term: str) -> None:
        """Give local names to a value."""
        if type(target) is ast.Name:
            self.locals[target.id] = term and f"{term if len(term) < MAX_TERM // 2 else UNKNOWN}.{target.id}="
        elif isinstance(target, ast.Tuple | ast.List):
            for element in target.elts:
                self.bind(element, UNKNOWN)
        elif isinstance(target, ast.Starred):
            self.bind(target.value, PLAIN)
        else:
            self.use(target)

    def step(self, node: ast.expr, mark: str) -> str:
        """Read an expression on which Python takes a step of its own, such as iterating."""
        if len(term := self.term(node)) < 2:
            return UNKNOWN
        self.note(term := f"{term}.{mark}", node.lineno)
        return term

    def argument(self, node: ast.expr) -> Argument:
        """Read an expression in enough detail for a framework's rule."""
        match node:
            case ast.Constant(value=str(text)):
                self._constant(node)
                may_be_name = len(text) <= MAX_TEXT and text.isprintable() and " " not in text and "://" not in text
                return Argument(text=text if may_be_name else None)
            case ast.Constant(value=True):
                return Argument(text="True")
            case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Set(elts=parts) | ast.JoinedStr(values=parts):
                return Argument(items=[self.argument(part) for part in parts])
            case ast.BinOp(op=ast.Add()):
                return Argument(items=[self.argument(part) for part in _operands(node)])
            case ast.Starred(value=inner) | ast.FormattedValue(value=inner) | ast.Await(value=inner):
                return self.argument(inner)
            case ast.Dict():
                self._each(key for key in node.keys if key)
                return Argument(items=[self.argument(value) for value in node.values])
            case ast.Call():
                call = self.detailed_call(node, self.term(node.func))
                self.note(f"{call.term or UNKNOWN}.{CALL}", node.lineno)
                return call
        return Argument(self.use(node))

    def detailed_call(self, node: ast.Call, callee: str) -> Argument:
        items = [self.argument(item) for item in node.args]
        keywords = {keyword.arg or "**": self.argument(keyword.value) for keyword in node.keywords}
        call = Argument(callee, None, items, keywords, f"{self.module}:{node.lineno}:{node.col_offset}")
        if _is_watched(name := last_step(callee), node):
            self.facts.sites.append(Site("call", name, call, node.lineno, self.owner, self.annotated))
        return call

    def _name(self, node: ast.Name) -> str:
        return self.locals.get(node.id) or self.lookup(node.id)

    def _attribute(self, node: ast.Attribute) -> str:
        term = self.term(node.value)
        return term and f"{term}.{node.attr}"

    def _call(self, node: ast.Call) -> str:
        function = node.func
        if not (callee := self.term(function)):
            return self._plain_call(node)
        name = function.attr if type(function) is ast.Attribute else last_step(callee)
        if _is_watched(name, node):
            self.detailed_call(node, callee)
            return f"{callee}.{CALL}"
        first = self._arguments(node)
        if name in FETCHERS and last_step(first)[:1].isupper():
            self.note(f"{callee}.{CALL}", node.lineno)
            return f"{first}.{INSTANCE}.="
        return f"{callee}.{CALL}"

    def _plain_call(self, node: ast.Call) -> str:
        first = self._arguments(node)
        name = node.func.id if type(node.func) is ast.Name else ""
        if name == "super" and self.class_key:
            return f"{self.class_key}.=.{SUPER}"
        if name in SAME_ITEMS:
            return first
        if name in ONE_ITEM and first:
            return f"{first}.{EACH}"
        return PLAIN if name and name not in ("getattr", "type") else UNKNOWN

    def _arguments(self, node: ast.Call) -> str:
        terms = [self.use(item) for item in node.args]
        for keyword in node.keywords:
            self.use(keyword.value)
        return terms[0] if terms else PLAIN

    def _constant(self, node: ast.Constant) -> str:
        text = node.value
        if type(text) is str and text.endswith(FILE_SUFFIXES) and len(text) <= MAX_TEXT and text.isprintable():
            self.facts.templates.append((self.owner, text, node.lineno))
        return PLAIN

    def _subscript(self, node: ast.Subscript) -> str:
        self.use(node.slice)
        term = self.term(node.value)
        if type(node.slice) is ast.Slice:
            return term
        return f"{term}.{ITEM}" if term else UNKNOWN

    def _await(self, node: ast.Await) -> str:
        return self.term(node.value)

    def _either(self, first: str, others: Iterable[ast.expr]) -> str:
        chance, self.chance = self.chance, self.chance * BRANCH
        terms = [first, *map(self.use, others)]
        self.chance = chance
        return next((term for term in terms if term and term[0] != UNKNOWN), None) or max(terms)

    def _boolean(self, node: ast.BoolOp) -> str:
        return self._either(self.use(node.values[0]), node.values[1:])

    def _conditional(self, node: ast.IfExp) -> str:
        self.use(node.test)
        return self._either(PLAIN, (node.body, node.orelse))

    def _binary(self, node: ast.BinOp) -> str:
        first = [self.use(operand) for operand in _operands(node)][0]  # noqa: RUF015 - each operand must be read
        return first if type(node.op) is ast.BitOr else first and UNKNOWN

    def _compare(self, node: ast.Compare) -> str:
        self.use(node.left)
        return self._each(node.comparators)

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> str:
        outer, chance = self.locals, self.chance
        self.locals = dict(outer)
        for generator in node.generators:
            self.bind(generator.target, self.step(generator.iter, EACH))
            self.chance *= LOOP
            self._each(generator.ifs)
        if isinstance(node, ast.DictComp):
            self.use(node.key)
        element = node.value if isinstance(node, ast.DictComp) else node.elt
        term = self.use(element) if element else PLAIN
        self.locals, self.chance = outer, chance
        return term and f"{term}.=.{MANY}.="

    def _lambda(self, node: ast.Lambda) -> str:
        outer = self.locals
        self.locals = outer | {parameter.arg: f"{UNKNOWN}.{parameter.arg}=" for parameter in node.args.args}
        self.use(node.body)
        self.locals = outer
        return PLAIN

    def _named(self, node: ast.NamedExpr) -> str:
        self.bind(node.target, term := self.use(node.value))
        return term

    def _yield(self, node: ast.Yield) -> str:
        self.yielded = (self.use(node.value) if node.value else PLAIN) or self.yielded
        return UNKNOWN

    def _each(self, nodes: Iterable[ast.expr]) -> str:
        for node in nodes:
            self.use(node)
        return PLAIN

    def _any(self, node: ast.expr) -> str:
        return self._each(child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))


def _is_watched(name: str, node: ast.Call) -> bool:
    if name in RULES["call"]:
        return True
    # The app's own subclass of a router may have any name.
    return bool(node.keywords) and name[:1].isupper() and any(k.arg in WATCHED_KEYWORDS for k in node.keywords)


def _operands(node: ast.BinOp) -> list[ast.expr]:
    """The operands of `a + b + c`, without recursion, since generated code may chain thousands."""
    operands: list[ast.expr] = []
    left: ast.expr = node
    while type(left) is ast.BinOp:
        operands.append(left.right)
        left = left.left
    return [left, *reversed(operands)]


READERS: dict[type[ast.expr], Callable[[Expressions, Any], str]] = {
    ast.Name: Expressions._name,
    ast.Attribute: Expressions._attribute,
    ast.Call: Expressions._call,
    ast.Constant: Expressions._constant,
    ast.Subscript: Expressions._subscript,
    ast.Await: Expressions._await,
    ast.BoolOp: Expressions._boolean,
    ast.IfExp: Expressions._conditional,
    ast.BinOp: Expressions._binary,
    ast.Compare: Expressions._compare,
    ast.Lambda: Expressions._lambda,
    ast.NamedExpr: Expressions._named,
    ast.Yield: Expressions._yield,
    ast.UnaryOp: lambda self, node: self.use(node.operand) and PLAIN,
    ast.FormattedValue: lambda self, node: self.use(node.value) and PLAIN,
    ast.JoinedStr: lambda self, node: self._each(node.values),
    ast.Dict: lambda self, node: self._each(filter(None, node.keys)) or self._each(node.values),
    **dict.fromkeys((ast.List, ast.Tuple, ast.Set), lambda self, node: self._each(node.elts)),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), Expressions._comprehension),
}
