"""What a framework's rule works with: one site, with ways to read its arguments and to record what it declares."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from indexer.facts import CALL, Argument, Site, key_of
from indexer.links import SOME_APP, HookKind, LabelKind, Links, Wire
from indexer.paths import UNREAD
from indexer.records import EdgeKind, UnitType
from indexer.resolver import Resolver
from indexer.values import Value

ABSENT = Argument()
HOOK_TYPES: dict[HookKind, UnitType] = {
    "dependency": "dependency",
    "middleware": "middleware",
    "error_handler": "handler",
}


class Declaration:
    def __init__(self, site: Site, resolver: Resolver, links: Links) -> None:
        self.site, self.resolver, self._links = site, resolver, links
        self.name = site.name
        self.owner = site.owner
        """The unit that holds the site; for a decorator, the one decorated."""
        self.node = site.value.node
        """For a call, what stands for its result."""
        self.guess = False
        """The rule was chosen by a name alone."""

    def argument(self, *places: int | str) -> Argument:
        """The first argument that is given at one of these positions or keywords."""
        call = self.site.value
        for place in places:
            if place in call.keywords if isinstance(place, str) else place < len(call.items):
                return call.keywords[place] if isinstance(place, str) else call.items[place]
        return ABSENT

    def has(self, *places: int | str) -> bool:
        return self.argument(*places) is not ABSENT

    def path(self, *places: int | str) -> str:
        return self.text(self.argument(*places))

    def text(self, argument: Argument) -> str:
        """The string that an argument spells, through constants, `+` and f-strings."""
        if argument is ABSENT or argument.text is not None:
            return argument.text or ""
        if argument.items and not argument.node:
            return "".join(map(self.text, argument.items))
        text = None if argument.node else self.value(argument).text
        return UNREAD if text is None else text

    def methods(self, *places: int | str) -> tuple[str, ...]:
        """HTTP methods, given as strings or as members of an enum."""
        names = (item.text or item.term.rpartition(".")[2] for item in self.each(self.argument(*places)))
        return tuple(name.upper() for name in names if name.isalpha())

    def each(self, argument: Argument) -> Iterator[Argument]:
        """The items of a collection, however nested, or else the argument itself."""
        if argument.term or argument.node or argument.text is not None:
            yield argument
        else:
            for item in argument.items:
                yield from self.each(item)

    def value(self, argument: Argument) -> Value:
        """What an argument names, in code or as a dotted string; for a call, what is called."""
        if argument.text and re.fullmatch(r"[\w.]+[.:]\w+", argument.text):
            module, _, name = argument.text.replace(":", ".").rpartition(".")
            return self.resolver.value(f"{self.module(module)}:{name}")
        return self.resolver.value(argument.term)

    def module(self, name: str) -> str:
        """The module that a string names, whether from the import root or from a folder around this file."""
        parts = (self.site.subject if self.site.form != "call" else self.node).partition(":")[0].split(".")
        candidates = (".".join([*parts[:n], name]) for n in range(len(parts)))
        return next(filter(self.resolver.symbols.has_module, candidates), name)

    @property
    def receiver(self) -> Value:
        """The object whose method is called."""
        head = self.site.value.term.rpartition(".")[0]
        return self.resolver.value(head if ":" in head else "")

    @property
    def router(self) -> str:
        """The node of the app or router whose method is called."""
        receiver = self.receiver
        is_app = receiver.kind == "outside" and not receiver.name.endswith(("Router()", "Blueprint()"))
        return receiver.origin or (SOME_APP if is_app else "")

    @property
    def enclosing_class(self) -> str:
        return self.site.subject.rpartition("/")[0]

    def bases(self, package: str, class_key: str = "") -> set[str]:
        """The names of the bases from one library that a class has, by default the one being defined."""
        outside = self.resolver.lineage(class_key or self.site.subject).outside
        return {name.rpartition(".")[2].removesuffix(CALL) for name in outside if name.startswith(package)}

    def node_of(self, argument: Argument | Value) -> str:
        if isinstance(argument, Value):
            return argument.name if argument.kind in ("function", "class") else argument.origin
        if argument.node:
            made = self.resolver.value(f"{argument.term}.{CALL}") if self.value(argument).kind == "function" else None
            return made.origin if made else argument.node
        return self.node_of(self.value(argument))

    def units(self, argument: Argument) -> list[str]:
        """The app's units that an argument hands over, with those inside any call such as `Depends(...)`."""
        found = []
        for item in self.each(argument):
            value = self.value(item)
            found += self.resolver.entered(value)
            if value.kind == "class":
                found += self.resolver.entered(Value("instance", value.name))
            elif value.kind != "function" and not item.node:
                found += [unit for unit, *_ in self.resolver.evaluate(item.term)[1][-1:]]
            for inner in (*item.items, *item.keywords.values()):
                found += self.units(inner) if inner.term or inner.items else ()
        return list(dict.fromkeys(found))

    def edge(self, kind: EdgeKind, targets: Iterable[str], *, source: str = "", guess: bool = False) -> None:
        for target in targets:
            self._links.add(source or self.owner, target, kind, self.site.line, guess or self.guess, 1.0)

    def label(self, kind: LabelKind, name: str | None, unit: str = "") -> None:
        if name and (unit or self.owner):
            self._links.labels.add((kind, name, unit or self.owner))

    def is_a(self, unit_type: UnitType, unit: str = "") -> None:
        self.label("type", unit_type, unit)

    def callbacks(self, pattern: str, kind: EdgeKind = "defines") -> None:
        """Link the class being defined to those of its methods that the framework calls."""
        names = [method.text or "" for method in self.site.value.items if re.fullmatch(pattern, method.text or "")]
        self.edge(kind, [symbol.unit for _, symbol in self.resolver.methods(self.site.subject, *names)])

    def as_validator(self) -> None:
        """Link the class around a decorated method to it."""
        if owner := self.resolver.symbols.get(self.enclosing_class):
            self.edge("validator", [self.owner], source=owner.unit)

    def wire(
        self,
        kind: Literal["app", "prefix", "mount", "remount", "endpoint", "methods", "job", "relation"] | HookKind,
        node: str,
        target: str = "",
        path: str = "",
        methods: Iterable[str] = (),
    ) -> None:
        guess = self.guess or UNREAD in path
        self._links.wires.append(Wire(kind, node, target, path, tuple(methods), self.site.line, guess))

    def mount(self, node: str, children: Argument, path: str = "") -> None:
        for child in self.each(children):
            if child.text is None and (target := self.node_of(child)):
                self.wire("mount", node, target, path)

    def endpoint(self, node: str, path: str, handler: str, methods: Iterable[str]) -> None:
        # By a name alone, `@thing.get("key")` is a route only if it looks like one.
        if handler and (not self.guess or path.startswith("/")):
            self.wire("endpoint", node, handler, path, methods)
            self.is_a("handler", handler)

    def view(self, node: str, path: str, view: Value, methods: Iterable[str], verbs: dict[str, str]) -> None:
        """Route to a function, or to a class's methods. `verbs` gives the method's name for each HTTP method."""
        found = False
        for verb, name in verbs.items() if view.kind in ("class", "instance") else ():
            for key, method in self.resolver.methods(view.name, name):
                self.endpoint(node, path, method.unit, [verb])
                if not key.startswith(f"{view.name}/"):  # inherited, so it is the view's class that says what it does
                    self.edge("override", filter(None, [view.unit]), source=method.unit)
                found = True
        if not found:
            self.endpoint(node, path, next(iter(self.resolver.entered(view)), ""), methods)

    def hook(self, kind: HookKind, node: str, argument: Argument | None = None) -> None:
        """Make what an argument names, or else the decorated function, serve every handler under a node."""
        for units in map(self.units, self.each(argument)) if argument else [[self.owner]]:
            for unit in units:
                if not unit.endswith(".__init__") or kind == "dependency":
                    self.wire(kind, node, unit)
            symbol = self.resolver.symbols.get(key_of(units[0])) if units else None
            if symbol and symbol.kind != "variable":
                self.is_a(HOOK_TYPES[kind], units[0])

    def sends_job(self, job: Argument | Value) -> None:
        """Note that the unit may send a job, given as a function or by name."""
        value = self.value(job) if isinstance(job, Argument) else job
        if value.kind == "function":
            self._links.add(self.owner, value.unit, "job", self.site.line, value.guess, 1.0)
            self.is_a("job", value.unit)
        elif isinstance(job, Argument) and job.text and self.owner:
            self.wire("job", self.owner, job.text)

    def relates_to(self, model: Argument) -> None:
        """Link the model being defined to another, given as a class or by name."""
        value = self.value(model)
        if value.kind == "class":
            self.edge("relation", [value.unit])
            return
        label, _, name = (model.text or (value.name if value.kind == "unknown" else "")).rpartition(".")
        units = self.resolver.symbols.named("class", name) if name else []
        home = label or self.owner.partition(":")[0]
        near = units if len(units) == 1 else [unit for unit in units if f".{home}." in f".{unit.replace(':', '.')}"]
        self.edge("relation", near[:1], guess=len(near) > 1)
