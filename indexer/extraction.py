"""Reads one Python file into its definitions, its symbols and its facts."""

import ast
import re
import warnings
from collections import deque
from copy import copy
from typing import Any, Literal, NamedTuple

from indexer import imports
from indexer.annotations import instance_of, is_alias, read_annotation
from indexer.discovery import Source
from indexer.expressions import MAX_TERM, MAX_TEXT
from indexer.facts import (
    CALL,
    DECORATE,
    INSTANCE,
    MANY,
    PLAIN,
    UNKNOWN,
    Argument,
    Definition,
    Site,
    Symbol,
    key_of,
    last_step,
)
from indexer.frameworks import INJECTORS, RULES
from indexer.layout import TEST_PATH
from indexer.records import UnitKind, UnitType
from indexer.statements import Statements

UNREADABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
"""What the parser raises for a text that it can't take."""

SETTINGS_PATH = re.compile(r"(^|/)(settings|config|conf)(/|\.py$)")
ROUTING_NAME = re.compile(r"rout|url|pattern|handlers|controllers|blueprint|(^|_)(app|application|api|bp)$", re.I)
"""Variables that may hold routes. Only these are followed into the route table, which keeps it small."""

Function = ast.FunctionDef | ast.AsyncFunctionDef


class Scope(NamedTuple):
    kind: Literal["module", "class", "function"]
    prefix: str = ""
    """What the qualnames of its definitions begin with."""
    unit: str = ""
    closure: dict[str, str] = {}
    """The local names that a function defined here can see."""


class Extraction(Statements):
    """One file, read on creation. Raises one of UNREADABLE."""

    def __init__(self, source: Source, content: bytes | str) -> None:
        super().__init__(source.module)
        self.definitions: list[Definition] = []
        self.symbols: dict[str, Symbol] = {}
        self._source = source
        self._is_test = bool(TEST_PATH.search(source.path))
        self._holds_settings = bool(SETTINGS_PATH.search(source.path))
        self._scope = Scope("module")
        self._counts: dict[str, int] = {}
        self._self = self._returned = PLAIN
        # Bodies are read after the scope around them, whose later names they can see.
        self._bodies: deque[tuple[Function, Scope, str, dict[str, str], Symbol]] = deque()
        self.readers |= {
            ast.FunctionDef: self._function,
            ast.AsyncFunctionDef: self._function,
            ast.ClassDef: self._class,
            ast.Import: self._import,
            ast.ImportFrom: self._import,
            ast.Assign: lambda node: self._assign(node, node.targets, node.value),
            ast.AugAssign: lambda node: self._assign(node, [node.target], node.value),
            ast.AnnAssign: lambda node: self._assign(node, [node.target], node.value, node.annotation),
            ast.Return: self._return,
        }
        if alias := getattr(ast, "TypeAlias", None):
            self.readers[alias] = lambda node: self._assign(node, [node.name], node.value)
        try:
            with warnings.catch_warnings(action="ignore"):  # the app's bad escapes are not ours to report
                self.block(ast.parse(content).body)
                while self._bodies:
                    self._body(*self._bodies.popleft())
        finally:
            self.readers.clear()  # they refer to us, and the collector is off while files are read
        self.definitions.sort(key=lambda definition: definition.first_line)

    def _enter_unit(self, name: str, kind: UnitKind, node: Any) -> str:
        qualname = self._scope.prefix + name
        count = self._counts[qualname] = self._counts.get(qualname, 0) + 1
        unit = f"{self.module}:{qualname}" if count == 1 else f"{self.module}:{qualname}#{count}"
        first_line = node.decorator_list[0].lineno if kind != "constant" and node.decorator_list else node.lineno
        unit_type: UnitType = "test" if self._is_test else "service"
        if kind == "constant" and not self._is_test:
            unit_type = "setting" if self._holds_settings else "constant"
        parent = self._scope.unit
        self.definitions.append(Definition(unit, kind, unit_type, qualname, first_line, node.end_lineno, parent))
        if self._scope.kind == "function":
            self.facts.companions.append((parent, unit, first_line))
        self.owner, self.chance = unit, 1.0
        self.uses = self.facts.uses[unit] = {}
        return unit

    def _key(self, name: str) -> str:
        return f"{self.module}:{self._scope.prefix.replace('.', '/')}{name}"

    def _declare(self, name: str, symbol: Symbol, line: int, *, adds: bool = False) -> None:
        """Bind a name in this scope. With `adds`, an earlier definition stays the one that the name means."""
        key = self._key(name)
        earlier = self.symbols.get(key)
        is_vague = earlier and earlier.kind == "variable" and len(earlier.term) < 2 <= len(symbol.term)
        if earlier and not is_vague and (self.is_fallback or (adds and earlier.kind != "import")):
            if earlier.unit and symbol.unit and earlier.unit != symbol.unit:
                self.facts.companions.append((earlier.unit, symbol.unit, line))
            return
        self.symbols[key] = symbol
        names = self.globals if self._scope.kind == "module" else self.locals
        names[name] = symbol.term if symbol.kind == "import" else key

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for name, term in imports.bindings(node, self._source):
            if name == "*":
                self.symbols.setdefault(self._key("*"), Symbol("import")).parts += (term,)
            elif self._scope.kind == "function":
                self.locals[name] = term
            else:
                self._declare(name, Symbol("import", term=term), node.lineno)

    def _decorators(self, node: Function | ast.ClassDef) -> list[str]:
        names = []
        for decorator in node.decorator_list:
            if isinstance(decorator, ast.Call):
                value = self.detailed_call(decorator, self.term(decorator.func))
            else:
                value = Argument(self.term(decorator))
            if value.term:
                self.note(f"{value.term}.{DECORATE}", decorator.lineno)
            names.append(name := last_step(value.term) or getattr(decorator, "id", ""))
            if name in RULES["decorator"]:
                self.facts.sites.append(
                    Site("decorator", name, value, decorator.lineno, self.owner, key_of(self.owner))
                )
        return names

    def _class(self, node: ast.ClassDef) -> None:
        outer = self.owner, self.uses, self.chance, self._scope, self.locals, self.class_key, self.is_fallback
        unit, key = self._enter_unit(node.name, "class", node), self._key(node.name)
        self._decorators(node)
        bases = [read_annotation(self, base) for base in node.bases]
        keywords = {keyword.arg or "**": self.argument(keyword.value) for keyword in node.keywords}
        symbol = Symbol("class", unit, parts=tuple(base for base in bases if len(base) > 1 and base != key))
        if symbol.parts:
            methods = [Argument(text=item.name) for item in node.body if isinstance(item, Function)]
            self.facts.sites.append(Site("class", "", Argument(PLAIN, None, methods, keywords), node.lineno, unit, key))
        self._declare(node.name, symbol, node.lineno)
        self._scope = Scope("class", f"{self._scope.prefix}{node.name}.", unit, self._scope.closure)
        self.locals, self.class_key, self.is_fallback = dict(self.locals), key, False
        self.block(node.body)
        self.owner, self.uses, self.chance, self._scope, self.locals, self.class_key, self.is_fallback = outer

    def _function(self, node: Function) -> None:
        outer = self.owner, self.uses, self.chance
        scope, in_class = self._scope, self._scope.kind == "class"
        unit = self._enter_unit(node.name, "method" if in_class else "function", node)
        decorators = self._decorators(node) if node.decorator_list else []
        parameters = self._parameters(node.args)
        names = list(parameters)
        if in_class and names and "staticmethod" not in decorators:
            takes_class = "classmethod" in decorators or names[0] == "cls"
            parameters[names.pop(0)] = f"{self.class_key}.=" if takes_class else f"{self.class_key}.{INSTANCE}.="
        if (signature := " ".join(names)) in RULES["signature"]:
            self.facts.sites.append(Site("signature", signature, Argument(), node.lineno, unit, key_of(unit)))
        is_property = any(name.endswith(("property", "declared_attr")) for name in decorators)
        returns = instance_of(read_annotation(self, node.returns)) if node.returns else UNKNOWN
        symbol = Symbol("property" if is_property else "function", unit, returns)
        self._declare(
            node.name, symbol, node.lineno, adds=in_class and not {"setter", "deleter"}.isdisjoint(decorators)
        )
        inner = Scope("function", f"{scope.prefix}{node.name}.<locals>.", unit, scope.closure)
        self._bodies.append((node, inner, self.class_key, parameters, symbol))
        self.owner, self.uses, self.chance = outer

    def _parameters(self, node: ast.arguments) -> dict[str, str]:
        positional = node.posonlyargs + node.args
        defaults = [*[None] * (len(positional) - len(node.defaults)), *node.defaults, *node.kw_defaults]
        terms = {}
        for parameter, default in zip(positional + node.kwonlyargs, defaults, strict=True):
            declared = read_annotation(self, parameter.annotation) if parameter.annotation else UNKNOWN
            term = instance_of(declared)
            if default and type(default) is not ast.Constant:
                self.annotated = declared
                value = self.argument(default)
                self.annotated = PLAIN
                if term == UNKNOWN and (provider := _provider(value)):
                    term = f"{provider}.{CALL}"
            terms[parameter.arg] = term and f"{term}.{parameter.arg}="
        return terms | {rest.arg: PLAIN for rest in (node.vararg, node.kwarg) if rest}

    def _body(self, node: Function, scope: Scope, class_key: str, parameters: dict[str, str], symbol: Symbol) -> None:
        self.locals = scope.closure | parameters
        self._scope, self.class_key = scope._replace(closure=self.locals), class_key
        self.owner, self.uses = scope.unit, self.facts.uses[scope.unit]
        self._self = f"{class_key}.{INSTANCE}.="
        self._returned = self.yielded = PLAIN
        self.block(node.body)
        inferred = f"{self.yielded}.=.{MANY}" if self.yielded else self._returned
        if inferred and len(inferred) < MAX_TERM and (symbol.term == UNKNOWN or self._is_local_router(inferred)):
            symbol.term = inferred

    def _return(self, node: ast.Return) -> None:
        if node.value:
            term = self._value(node.value, self.owner.rpartition(":")[2].rpartition(".")[2], self.owner)
            if len(self._returned) < 2 or self._is_local_router(term):
                self._returned = term

    def _is_local_router(self, term: str) -> bool:
        """An annotation gives only a type, while an app or a list of routes that is returned keeps its identity."""
        symbol = self.symbols.get(term) if "<locals>" in term else None
        made = symbol.term.removesuffix(f".{CALL}") if symbol and symbol.kind == "variable" else UNKNOWN
        return made == PLAIN or last_step(made)[:1].isupper()

    def _assign(
        self, node: ast.stmt, targets: list[ast.expr], value: ast.expr | None, annotation: ast.expr | None = None
    ) -> None:
        first, in_module = targets[0], self._scope.kind == "module"
        named = first.elts[0] if type(first) is ast.Tuple and first.elts else first
        name = named.id if type(named) is ast.Name else getattr(named, "attr", "")
        outer = self.owner, self.uses, self.chance
        if in_module and type(named) is ast.Name:
            if name == "__all__":
                self._exports(value)
                return
            self._enter_unit(name, "constant", node)
        holder, known_sites = self._holder(named, name), len(self.facts.sites)
        self.annotated = declared = read_annotation(self, annotation) if annotation else PLAIN
        term = self._value(value, name, holder) if value else UNKNOWN
        self.annotated = PLAIN
        if len(declared) > 1 or (annotation and not value):
            term = instance_of(declared)
        is_none = type(value) is ast.Constant and value.value is None and len(term) < 2
        if self._scope.kind != "function":
            text = value.value if isinstance(value, ast.Constant) else None
            is_path = isinstance(text, str) and text[:1] in ("", "/") and len(text) <= MAX_TEXT and text.isprintable()
            providers = map(_provider, (site.value for site in self.facts.sites[known_sites:] if in_module))
            parts = tuple(filter(None, providers)) if value and type(value) is not ast.Call else ()
            symbol = Symbol("variable", self.owner, UNKNOWN if is_none else term, parts, str(text) if is_path else None)
            self._declare_variables(targets, symbol, node.lineno)
        elif type(node) is not ast.AugAssign:
            for target in targets:
                self._assign_local(target, term, holder if target is first else "", is_none=is_none)
        self.owner, self.uses, self.chance = outer

    def _holder(self, target: ast.expr, name: str) -> str:
        """The id that an assigned name would have as a unit, or "" for a local that needs no symbol."""
        if type(target) is ast.Name:
            needs_symbol = self._scope.kind != "function" or ROUTING_NAME.search(name)
            return f"{self.module}:{self._scope.prefix}{name}" if needs_symbol else ""
        on_self = type(target) is ast.Attribute and self.locals.get(getattr(target.value, "id", "")) == self._self
        return f"{self.class_key}/{name}" if on_self and self._self else ""

    def _value(self, node: ast.expr, name: str, holder: str) -> str:
        """Read what is assigned to `name`, or what the function `name` returns."""
        if not holder:
            return self.use(node)
        in_function = self._scope.kind == "function"
        is_list = isinstance(node, ast.List | ast.Tuple | ast.BinOp | ast.Attribute) and ROUTING_NAME.search(name)
        if is_list or (name in RULES["assignment"] and not in_function):
            value = self.argument(node)
            self.facts.sites.append(Site("assignment", name, value, node.lineno, self.owner, key_of(holder)))
            return f"{value.term}.{CALL}" if value.node and value.term else value.term
        term = read_annotation(self, node) if not in_function and is_alias(node) else self.use(node)
        sites = self.facts.sites
        if (
            sites
            and type(node) is ast.Call
            and sites[-1].value.node == f"{self.module}:{node.lineno}:{node.col_offset}"
        ):
            sites[-1].value.node = key_of(holder)
        return term

    def _declare_variables(self, targets: list[ast.expr], symbol: Symbol, line: int) -> None:
        for target in targets:
            if isinstance(target, ast.Name):
                self._declare(target.id, copy(symbol), line, adds=True)
            elif isinstance(target, ast.Tuple | ast.List):
                self._declare_variables(target.elts, Symbol("variable", symbol.unit), line)
            else:
                self.use(target)

    def _assign_local(self, target: ast.expr, term: str, holder: str, *, is_none: bool) -> None:
        if is_none:
            if type(target) is ast.Name and target.id in self.locals:
                return
            term = UNKNOWN
        key = key_of(holder)
        if not holder or isinstance(target, ast.Tuple):
            self.bind(target, term)
        elif not isinstance(target, ast.Name):
            class_symbol = self.symbols.get(self.class_key)
            field = self.symbols.setdefault(key, Symbol("variable", class_symbol.unit if class_symbol else ""))
            if field.kind == "variable" and field.term == UNKNOWN:
                field.term = term
            self.use(target)
        elif self.symbols.setdefault(key, Symbol("variable", term=term)).term == term:
            self.locals[target.id] = key
        else:
            self.bind(target, term)

    def _exports(self, value: ast.expr | None) -> None:
        """Note `__all__`. One that is computed is taken to hold every public name."""
        key = self._key("__all__")
        symbol = self.symbols.setdefault(key, Symbol("variable", term=PLAIN))
        if isinstance(value, ast.List | ast.Tuple) and all(isinstance(item, ast.Constant) for item in value.elts):
            names = (str(getattr(item, "value", "")) for item in value.elts)
            symbol.parts += tuple(name for name in names if name.isidentifier())
        else:
            symbol.term = UNKNOWN


def _provider(call: Argument) -> str:
    """The term of the function in a call such as `Depends(get_session)`."""
    return call.items[0].term if call.items and last_step(call.term) in INJECTORS else PLAIN
