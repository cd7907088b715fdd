"""Lays out a session's dependency graph in columns: routes on the left, and what each unit needs to its right.

The graph is small, so importing networkx would take many times as long as the whole layout.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import fmean
from typing import TypeAlias

from renderers.document import Document, Entry, short_name
from renderers.page import listings
from renderers.templating import qualname

MOST_ROUTES = 20
MOST_UNITS = 70
LONGEST_LABEL = 32
CHARACTER, PADDING, HEIGHT, ROW, GAP, MARGIN = 7.3, 20, 26, 36, 56, 12
SWEEPS = 3


@dataclass(eq=False)
class Node:
    name: str
    label: str
    kind: str
    """"step", "failed", "ran", "trouble", "needed" or "effect"."""
    step: str = ""
    """The id of the step that it stands for, if it is no unit."""
    x: float = 0
    y: float = 0
    width: int = 0

    @property
    def text(self) -> str:
        return (
            self.label if len(self.label) <= LONGEST_LABEL else f"{self.label[:9]}…{self.label[10 - LONGEST_LABEL :]}"
        )


Graph: TypeAlias = dict[Node, list[Node]]
"""Every node, with those that it points at."""


@dataclass(frozen=True)
class Link:
    source: int
    target: int
    """Positions in `Picture.nodes`."""
    path: str
    taken: bool
    """Both ends ran."""
    implied: bool
    """A longer way joins the same ends, so this one is drawn only on request."""


@dataclass(frozen=True)
class Picture:
    nodes: list[Node]
    links: list[Link]
    apart: list[Node]
    """Units with no known edge to another that is drawn."""
    left_out: int
    width: int
    height: int
    node_height: int = HEIGHT


def picture(document: Document) -> Picture:
    routes = _routes(document)
    units = dict(islice(_units(document, routes), MOST_UNITS))
    graph: Graph = {}
    for a, b in dict.fromkeys(_edges(document, routes, units)):
        graph.setdefault(a, []).append(b)
        graph.setdefault(b, [])
    essential = _essential(graph)
    nodes = _placed(essential)
    links = [
        Link(nodes.index(a), nodes.index(b), _curve(a, b), _both_ran(a, b), b not in essential[a])
        for a in graph
        for b in graph[a]
    ]
    return Picture(
        nodes,
        links,
        [node for node in units.values() if node not in graph],
        len(document.context_pool) - len(units) + len(routes[MOST_ROUTES:]),
        round(max((node.x + node.width for node in nodes), default=0) + MARGIN),
        round(max((node.y + HEIGHT for node in nodes), default=0) + MARGIN),
    )


def _routes(document: Document) -> list[Entry]:
    """One step for each route: the subject, then those that failed, then the latest."""
    routes: dict[tuple[str, str | None], Entry] = {}
    for entry in sorted(document.steps, key=lambda each: (each.index != document.subject, -each.failed, -each.index)):
        if entry.handler in document.context_pool:
            routes.setdefault((entry.method, entry.handler), entry)
    return list(routes.values())


def _units(document: Document, routes: list[Entry]) -> Iterator[tuple[str, Node]]:
    """Those that matter most come first."""
    pool = document.context_pool
    troubled = listings.troubled(document)
    namesakes = Counter(map(qualname, pool))
    handlers = [entry.handler for entry in routes[:MOST_ROUTES]]
    ran = [name for entry in routes for name in entry.ran]
    for name in dict.fromkeys([*troubled, *handlers, *ran, *sorted(pool, key=lambda name: not pool[name].steps)]):
        if name and name in pool:
            kind = "trouble" if name in troubled else "ran" if pool[name].steps else "needed"
            label = name if namesakes[qualname(name)] > 1 else qualname(name)
            yield name, Node(name, short_name(label), kind)


def _edges(document: Document, routes: list[Entry], units: dict[str, Node]) -> Iterator[tuple[Node, Node]]:
    for entry in sorted(routes[:MOST_ROUTES], key=lambda entry: entry.index):
        label = f"{entry.method} {entry.route or entry.path}"
        if entry.handler in units:
            yield Node(label, label, "failed" if entry.failed else "step", entry.id), units[entry.handler]
    for name, node in units.items():
        yield from ((node, units[need]) for need in document.dependency_map.get(name, ()) if need in units)
    steps = {entry.index: entry.id for entry in document.steps}
    for effect in {(each.trigger, each.identifier): each for each in document.side_effects}.values():
        if effect.trigger in units and effect.trigger != effect.identifier:
            label = f"{effect.type} {qualname(effect.identifier)}"
            sent = Node(f"{label} ({effect.certainty})", label, "effect", steps.get(effect.trigger_step, ""))
            yield units[effect.trigger], units.get(effect.identifier, sent)


def _essential(graph: Graph) -> Graph:
    """The graph less the edges that others imply. An edge between units that ran yields only to others like it."""
    essential = {node: [*targets] for node, targets in graph.items()}
    for a in graph:
        for b in graph[a]:
            essential[a].remove(b)
            if b not in _reach(essential, a, ran=_both_ran(a, b)):
                essential[a].append(b)
    return essential


def _reach(graph: Graph, start: Node, *, ran: bool = False) -> set[Node]:
    """A node and all that it leads to, or only what it leads to through units that ran."""
    reached, pending = {start}, [start]
    for a in pending:
        pending += (new := [b for b in graph[a] if b not in reached and (not ran or _both_ran(a, b))])
        reached.update(new)
    return reached


def _both_ran(a: Node, b: Node) -> bool:
    return "needed" not in (a.kind, b.kind)


def _placed(graph: Graph) -> list[Node]:
    """Give each node its place, level with its neighbours as far as there is room."""
    reach = {node: _reach(graph, node) for node in graph}
    sources = {node: [other for other in graph if node in graph[other]] for node in graph}
    column_of: dict[Node, int] = {}
    # Each goes to the right of all that lead to it, which reach more. The nodes of a cycle share a column.
    for node in sorted(graph, key=lambda node: -len(reach[node])):
        before = (other for other in column_of if node in reach[other] and other not in reach[node])
        column_of[node] = max((column_of[other] + 1 for other in before), default=0)
    # What nothing needs, such as middleware, goes just before what it needs, and not among the routes.
    for node in graph:
        if not node.step and not sources[node]:
            column_of[node] = min(column_of[need] for need in graph[node]) - 1
    columns = [[node for node in graph if column_of[node] == at] for at in sorted(set(column_of.values()))]
    x = MARGIN
    for column in columns:
        width = round(max(len(node.text) for node in column) * CHARACTER + PADDING)
        for row, node in enumerate(column):
            node.x, node.y, node.width = x, row * ROW, width
        x += width + GAP
    for _ in range(SWEEPS):
        for column in (*columns[1:], *columns[-2::-1]):
            _settle(column, {node: fmean(n.y for n in (*sources[node], *graph[node])) for node in column})
    top = min((node.y for node in graph), default=0)
    for node in graph:
        node.y = round(node.y - top + MARGIN)
    return [node for column in columns for node in column]


def _settle(column: list[Node], wanted: dict[Node, float]) -> None:
    column.sort(key=wanted.__getitem__)
    floor = float("-inf")
    for node in column:
        node.y = max(wanted[node], floor)
        floor = node.y + ROW
    drift = fmean(node.y - wanted[node] for node in column)
    for node in column:
        node.y -= drift


def _curve(source: Node, target: Node) -> str:
    x1, y1, x2, y2 = source.x + source.width, source.y + HEIGHT / 2, target.x - 2, target.y + HEIGHT / 2
    pull = max((x2 - x1) / 2, GAP / 2)
    return f"M{x1:g} {y1:g}C{x1 + pull:g} {y1:g} {x2 - pull:g} {y2:g} {x2:g} {y2:g}"
