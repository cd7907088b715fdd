"""Joins the wires of all files into the route table, and into edges from each handler to what serves it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, cast

from msgspec.structs import replace

from indexer import paths
from indexer.facts import key_of
from indexer.layout import TEST_PATH
from indexer.links import EVERYWHERE, GUESS, MOST_LITERAL, SOME_APP, HookKind, Wire
from indexer.records import Edge, Route

MAX_PLACES = 100
"""How many prefixes one router is listed under. Routers that include each other twice double it at each level."""
CHANCES: dict[HookKind, float] = {"dependency": 1.0, "middleware": 1.0, "error_handler": 0.15}


class Placed(NamedTuple):
    """A wire, with the path of the file that declares it."""

    wire: Wire
    file: str


class Place(NamedTuple):
    """One way in which a node is reached."""

    prefix: str
    nodes: tuple[str, ...]
    """From the outermost to the node itself."""
    guess: bool


class Wiring:
    def __init__(self, wires: Iterable[Placed]) -> None:
        self.by_kind: dict[str, list[Placed]] = defaultdict(list)
        self._parents: dict[str, dict[tuple[str, str], Wire]] = defaultdict(dict)
        self._hooks: dict[str, list[Placed]] = defaultdict(list)
        for placed in _with_apps_named(list(_outside_tests(wires))):
            wire = placed.wire
            self.by_kind[wire.kind].append(placed)
            if wire.kind in ("mount", "remount"):
                self._parents[wire.target][wire.node, wire.path] = wire
            elif wire.kind in CHANCES:
                self._hooks[wire.node].append(placed)
        self._attached = {hook.wire.target for node, hooks in self._hooks.items() if node for hook in hooks}
        self._apps = {wire.node for wire, _ in self.by_kind["app"]}
        self._prefixes = {wire.node: wire for wire, _ in self.by_kind["prefix"] if wire.path}
        self._endpoints: dict[str, list[Wire]] = defaultdict(list)
        for wire, _ in self.by_kind["endpoint"]:
            self._endpoints[wire.target].append(wire)
        self._known_places: dict[str, list[Place]] = {}

    def routes(self) -> dict[Route, bool]:
        """Each route, and whether its app tries routes in the order in which they are declared."""
        ranking = {wire.node for wire, _ in self.by_kind["app"] if wire.target == MOST_LITERAL}
        only = {wire.node: wire.methods for wire, _ in self.by_kind["methods"]}
        found: dict[tuple[str, str, str], tuple[Route, bool]] = {}
        for wire, file in self.by_kind["endpoint"]:
            methods = only.get(wire.target) or wire.methods if wire.methods == ("*",) else wire.methods
            for place in self._places(wire.node):
                if len(place.nodes) == 1 and TEST_PATH.search(file):
                    continue
                path = paths.template(place.prefix + wire.path)
                guess = wire.guess or place.guess or place.nodes[0] not in self._apps
                for method in methods:
                    known = found.get((method, path, wire.target))
                    if known is None or known[0].guess > guess:
                        route = Route(method, path, wire.target, file, wire.line, guess)
                        found[method, path, wire.target] = route, not guess and place.nodes[0] not in ranking
        return dict(found.values())

    def handlers(self) -> list[str]:
        return list(self._endpoints)

    def edges_from(self, handler: str, *, is_known_handler: bool = False) -> Iterator[Edge]:
        """Edges to the middleware, dependencies and error handlers that serve a unit, if it is a handler."""
        if handler not in self._endpoints and not is_known_handler:
            return
        places = [place for wire in self._endpoints.get(handler, ()) for place in self._places(wire.node)]
        nodes = dict.fromkeys(
            [EVERYWHERE, *(node for place in places for node in place.nodes if node), key_of(handler)]
        )
        hooks = {hook.wire.target: (hook, hook.wire.guess) for node in nodes for hook in self._hooks.get(node, ())}
        # What is attached to an unidentified app may serve any handler, and an unplaced handler may be in any app.
        maybe = [hook for hook in self._hooks.get("", ()) if hook.wire.target not in self._attached]
        if self._apps.isdisjoint(nodes):
            maybe += [hook for app in sorted(self._apps) for hook in self._hooks.get(app, ())]
        for hook in maybe:
            hooks.setdefault(hook.wire.target, (hook, True))
        for target, ((wire, file), guess) in hooks.items():
            kind = cast(HookKind, wire.kind)
            if target != handler:
                yield Edge(handler, target, kind, wire.line, guess, CHANCES[kind] * (GUESS if guess else 1.0), file)

    def serves_any(self, units: Iterable[str]) -> bool:
        return not {hook.wire.target for hooks in self._hooks.values() for hook in hooks}.isdisjoint(units)

    def _places(self, node: str) -> list[Place]:
        if node not in self._known_places:
            found: list[Place] = []
            pending = [Place("", (node,), False)]
            for _ in range(MAX_PLACES * 20):
                if not pending or len(found) == MAX_PLACES:
                    break
                prefix, nodes, guess = pending.pop()
                own = self._prefixes.get(nodes[0])
                whole, guess = (own.path + prefix, guess or own.guess) if own else (prefix, guess)
                mounts = [wire for wire in self._parents.get(nodes[0], {}).values() if wire.node not in nodes]
                readable = {wire.node for wire in mounts if not wire.guess}  # the other is an alternative to it
                mounts = [wire for wire in mounts if paths.UNREAD not in wire.path or wire.node not in readable]
                if not mounts:
                    found.append(Place(whole, nodes, guess))
                for wire in reversed(mounts):
                    below = prefix if wire.kind == "remount" else whole
                    pending.append(Place(wire.path + below, (wire.node, *nodes), guess or wire.guess))
            self._known_places[node] = found
        return self._known_places[node]


def _outside_tests(wires: Iterable[Placed]) -> Iterator[Placed]:
    """Tests build apps of their own, and add to the real one. But a router may just have a test's kind of name."""
    return (each for each in wires if each.wire.kind in ("endpoint", "prefix") or not TEST_PATH.search(each.file))


def _with_apps_named(wires: list[Placed]) -> Iterator[Placed]:
    """An app that is passed in as an argument is the only one of that file, or else the only one of all."""
    apps = [placed for placed in wires if placed.wire.kind == "app"]
    for wire, file in wires:
        if wire.node == SOME_APP:
            nodes = {app.wire.node for app in apps if app.file == file} or {app.wire.node for app in apps}
            wire = replace(wire, node=nodes.pop() if len(nodes) == 1 else "")
        yield Placed(wire, file)
