"""Finds names in modules and classes, as Python would, or by a guess where the object is unknown."""

import datetime
import io
import re
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

from msgspec.structs import replace

from indexer.facts import PLAIN, Symbol, key_of
from indexer.frameworks import COMMON_METHODS
from indexer.symbols import Symbols
from indexer.values import Circular, Hit, Lineage, Outcome, Value

T = TypeVar("T")

FOREIGN_METHODS = COMMON_METHODS | frozenset(
    name
    for kind in (str, bytes, int, list, dict, set, deque, io.TextIOWrapper, re.Pattern, re.Match, datetime.datetime)
    for name in dir(kind)
)
FOREIGN_METHODS |= {"debug", "info", "warning", "error", "exception", "connect", "to_dict"}
"""An unknown object with one of these is far likelier to be Python's or a library's than to be the app's."""
MAX_NAMESAKES = 8
CONSTRUCTORS = ("__new__", "__init__", "__post_init__")
_UNDER_WAY: tuple[Any, tuple[int, ...]] = (None, ())


class Lookup(ABC):
    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.memory: dict[str, tuple[Any, tuple[int, ...]]] = {}

    @abstractmethod
    def evaluate(self, term: str) -> Outcome: ...

    @abstractmethod
    def value(self, term: str) -> Value: ...

    def remember(self, topic: str, work: Callable[[str], T], subject: str) -> T:
        """`work(subject)`, done once. Whoever asks again is taken to have asked all that the work did."""
        asked = self.symbols.asked
        known = self.memory.get(topic)
        if known is None:
            self.memory[topic], start = _UNDER_WAY, len(asked)
            try:
                answer = work(subject)
            except BaseException:
                del self.memory[topic]
                raise
            questions = asked[start:]
            self.memory[topic] = answer, tuple(questions if len(questions) < 16 else set(questions))
            return answer
        if known is _UNDER_WAY:
            raise Circular
        asked += known[1]
        return known[0]  # type: ignore[no-any-return]

    def module(self, candidates: str) -> Value:
        names = candidates.split("|")
        found = next(filter(self.symbols.has_module, names), None)
        return Value("module", found) if found else Value("outside", names[0])

    def in_module(self, module: str, name: str) -> Outcome:
        if symbol := self.symbols.get(key := f"{module}:{name}"):
            return self.outcome(key, symbol)
        if self.symbols.has_module(f"{module}.{name}"):
            return Value("module", f"{module}.{name}"), ()
        if self.symbols.is_namespace(module):  # a folder of the project may share its name with a library
            return Value("outside", f"{module}.{name}"), ()
        if found := self._through_stars(module, name):
            return found
        fallback = self.symbols.get(f"{module}:__getattr__")
        return Value("unknown", name), ((fallback.unit, "call", False),) if fallback and fallback.unit else ()

    def _through_stars(self, module: str, name: str) -> Outcome | None:
        pending, seen, libraries = [module], set[str](), list[str]()
        while pending:
            if (current := pending.pop()) in seen:
                continue
            seen.add(current)
            if current != module:
                exports = self.symbols.get(f"{current}:__all__")
                if name not in exports.parts if exports and exports.term == PLAIN else name.startswith("_"):
                    continue
                symbol = self.symbols.get(key := f"{current}:{name}")
                if symbol and symbol.term != f"{module}:{name}":  # it may have the name from the module that asks
                    return self.outcome(key, symbol)
                if exports and self.symbols.has_module(f"{current}.{name}"):
                    return Value("module", f"{current}.{name}"), ()
            stars = self.symbols.get(f"{current}:*")
            for source in (self.module(term[:-1]) for term in (stars.parts if stars else ())):
                (pending if source.kind == "module" else libraries).append(source.name)
        return (Value("outside", f"{libraries[-1]}.{name}"), ()) if libraries else None

    def outcome(self, key: str, symbol: Symbol, *, guess: bool = False) -> Outcome:
        """What naming a symbol gives, and the unit that it touches."""
        if symbol.kind == "import":
            return self.evaluate(symbol.term)
        if symbol.kind == "function" or symbol.kind == "class":
            return Value(symbol.kind, key, guess, symbol.unit), ((symbol.unit, "reference", guess),)
        hint = key[max(key.rfind("/"), key.rfind(":")) + 1 :]
        value = Value("later", symbol.term, guess, "", key, hint, text=symbol.text)
        hits: list[Hit] = [
            (unit, "dependency", guess) for term in symbol.parts for unit in self.entered(self.value(term))
        ]
        if symbol.unit:
            hits.append((symbol.unit, "call" if symbol.kind == "property" else "reference", guess))
        return value, tuple(hits)

    def lineage(self, class_key: str) -> Lineage:
        return self.remember(f"{class_key} lineage", self._lineage, class_key)

    def _lineage(self, class_key: str) -> Lineage:
        classes, outside = [class_key], list[str]()
        symbol = self.symbols.get(class_key)
        for base in map(self.value, symbol.parts if symbol else ()):
            if base.kind == "class":
                inherited = self.lineage(base.name)
                classes += inherited.classes
                outside += inherited.outside
            elif base.kind == "outside":
                outside.append(base.name)
        # Keeping each class's last place puts a shared base after all that derive from it, as Python does.
        return Lineage(tuple(reversed(dict.fromkeys(reversed(classes)))), tuple(dict.fromkeys(outside)))

    def member(self, class_key: str, name: str, *, inherited_only: bool = False) -> tuple[str, Symbol] | None:
        if not inherited_only and (own := self.symbols.get(key := f"{class_key}/{name}")):
            return key, own
        for owner in self.lineage(class_key).classes[1:]:
            if symbol := self.symbols.get(key := f"{owner}/{name}"):
                return key, symbol
        return None

    def methods(self, class_key: str, *names: str) -> list[tuple[str, Symbol]]:
        """Those of the named methods that a class has."""
        members = (self.member(class_key, name) for name in names)
        return [member for member in members if member and member[1].kind == "function"]

    def entered(self, value: Value) -> list[str]:
        """The units that run when a value is called."""
        if value.kind == "class":
            return [value.unit, *(symbol.unit for _, symbol in self.methods(value.name, *CONSTRUCTORS))]
        if value.kind == "instance":
            return [symbol.unit for _, symbol in self.methods(value.name, "__call__")]
        return [value.unit] if value.kind == "function" else []

    def guess(self, hint: str, name: str, *, from_library: bool = False) -> Outcome | None:
        """An unknown object's attribute: from the class that the object is named after, else by its own name.

        What came out of a library is likely to be the library's, so there a name of one word is too little to go on.
        """
        classes = self.symbols.named("class", hint) if hint else ()
        member = self.member(key_of(classes[0]), name) if len(classes) == 1 else None
        if not member and ("_" in name or not from_library):
            member = self.remember(f"{name} alone", self._only_member, name)
        if not member:
            return None
        value, hits = self.outcome(*member, guess=True)
        # A method that is not called is likelier to be some other object's field. The call adds the hit.
        return replace(value, guess=True), () if member[1].kind == "function" else hits

    def _only_member(self, name: str) -> tuple[str, Symbol] | None:
        """The one method of this name, or the one that all others of the name override."""
        units = () if name in FOREIGN_METHODS else self.symbols.named("method", name)
        if not 0 < len(units) <= MAX_NAMESAKES:
            return None
        owners = [key_of(unit).rpartition("/")[0] for unit in units]
        shared = set(owners).intersection(*(self.lineage(owner).classes for owner in owners))
        member = self.member(shared.pop(), name) if len(shared) == 1 else None
        return None if member and member[1].kind == "property" and self.symbols.has_field(name) else member
