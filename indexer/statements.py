"""Reads the statements of control flow, keeping track of local names and of the chance that each line runs."""

import ast
from collections.abc import Callable
from typing import Any

from indexer.expressions import BRANCH, LOOP, RARE, Expressions
from indexer.facts import EACH, ENTER, INSTANCE, UNKNOWN


class Statements(Expressions):
    """The statements of one module that define nothing. A subclass adds readers for those that do."""

    def __init__(self, module: str) -> None:
        super().__init__(module)
        self.is_fallback = False
        """In an `else` or `except`, whose definitions yield to those before it."""
        self.readers: dict[type[ast.stmt], Callable[[Any], object]] = {
            ast.Expr: lambda node: self.use(node.value),
            ast.If: self._if,
            ast.For: self._for,
            ast.AsyncFor: self._for,
            ast.While: self._while,
            ast.With: self._with,
            ast.AsyncWith: self._with,
            ast.Try: self._try,
            ast.TryStar: self._try,
            ast.Raise: self._raise,
            ast.Match: self._match,
        }

    def block(self, body: list[ast.stmt], likelihood: float = 1.0, *, fallback: bool = False) -> None:
        outer = self.chance, self.is_fallback
        self.chance *= likelihood
        self.is_fallback |= fallback
        readers = self.readers
        for node in body:
            readers.get(type(node), self._any)(node)
        self.chance, self.is_fallback = outer

    def _if(self, node: ast.If) -> None:
        chance, fallback = self.chance, self.is_fallback
        while True:  # not recursion, since generated code may chain thousands of `elif`
            self.use(node.test)
            self.block(node.body, RARE if type(node.body[-1]) is ast.Raise else BRANCH)
            if len(node.orelse) != 1 or type(node.orelse[0]) is not ast.If:
                break
            node = node.orelse[0]
            self.chance, self.is_fallback = chance * BRANCH, True
        if node.orelse:
            self.block(node.orelse, BRANCH, fallback=True)
        self.chance, self.is_fallback = chance, fallback

    def _for(self, node: ast.For | ast.AsyncFor) -> None:
        self.bind(node.target, self.step(node.iter, EACH))
        self.block(node.body + node.orelse, LOOP)

    def _while(self, node: ast.While) -> None:
        self.use(node.test)
        self.block(node.body + node.orelse, LOOP)

    def _with(self, node: ast.With | ast.AsyncWith) -> None:
        for item in node.items:
            term = self.step(item.context_expr, ENTER)
            if item.optional_vars:
                self.bind(item.optional_vars, term)
        self.block(node.body)

    def _try(self, node: ast.Try | ast.TryStar) -> None:
        self.block(node.body)
        for handler in node.handlers:
            caught = self._rarely(handler.type)
            if handler.name:
                self.locals[handler.name] = caught and f"{caught}.{INSTANCE}.{handler.name}="
            self.block(handler.body, RARE, fallback=True)
        self.block(node.orelse + node.finalbody)

    def _raise(self, node: ast.Raise) -> None:
        if node.exc:
            self.use(node.exc)

    def _rarely(self, node: ast.expr | None) -> str:
        chance, self.chance = self.chance, self.chance * RARE
        term = self.use(node) if node else UNKNOWN
        self.chance = chance
        return term

    def _match(self, node: ast.Match) -> None:
        self.use(node.subject)
        for case in node.cases:
            for pattern in ast.walk(case.pattern):
                if isinstance(pattern, ast.MatchClass | ast.MatchValue):
                    self.use(pattern.cls if isinstance(pattern, ast.MatchClass) else pattern.value)
                elif isinstance(pattern, ast.MatchAs | ast.MatchStar) and pattern.name:
                    self.locals[pattern.name] = f"{UNKNOWN}.{pattern.name}="
            if case.guard:
                self.use(case.guard)
            self.block(case.body, BRANCH)
