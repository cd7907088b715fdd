"""Chooses the units that each depth adds to a document, and their order.

A ring is a step in a reader's eyes, which is not always an edge. What belongs to a unit comes with it at no cost in
depth: a schema's validators and bases, a function's decorators, dependencies and inner functions, and the overrides
that a call may land in.
"""

import heapq
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from indexer.records import Edge, EdgeKind, Reached, Unit

if TYPE_CHECKING:
    from indexer.index import Index

ONWARD: frozenset[EdgeKind] = frozenset({"call", "reference", "annotation", "relation", "template", "signal"})
"""The edges that lead into the next ring."""
PER_RING = 0.7
DID_NOT_RUN = 0.25
"""For a function that the runtime did not see, or that ran once when its module was imported."""
FLOOR = 0.15
"""A guess or an override is left out below this chance. What is certain never is."""


class Way(NamedTuple):
    """A way to a unit. In this order of fields, the least is the best."""

    ring: int
    guess: bool
    doubt: float
    """The chance, negated."""
    unit: str
    via: int
    """A place in the list of edges taken, or -1 for a seed."""


def expand(index: "Index", handlers: list[str], ran: list[str], needed: list[str], depth: int) -> list[Reached]:
    seeds = index.units([*handlers, *ran, *needed]) if depth else {}
    rings = _Rings(index, seeds, set(handlers), set(ran))
    settled: dict[str, Way] = {}
    taken: list[Edge] = []
    pending = sorted(Way(0, False, -1.0, unit, -1) for unit in seeds)
    while pending:
        way = heapq.heappop(pending)
        if way.unit in settled:
            continue
        settled[way.unit] = way
        if way.unit not in rings.edges:  # one query for all that wait is far cheaper than one for each
            rings.prepare([way.unit, *(waiting.unit for waiting in pending)])
        for edge, cost, factor in rings.onward(way.unit, at_limit=way.ring == depth):
            ring, guess, chance = way.ring + cost, way.guess or edge.guess, -way.doubt * factor
            if edge.target not in settled and (chance >= FLOOR or not (guess or edge.kind == "override")):
                heapq.heappush(pending, Way(ring, guess, -chance, edge.target, len(taken)))
                taken.append(edge)
    reached = [
        Reached(rings.units[way.unit], max(way.ring, 1), -way.doubt * PER_RING**way.ring, way.guess, taken[way.via])
        for way in settled.values()
        if way.via >= 0
    ]
    return sorted(reached, key=lambda item: (item.ring, item.guess, -item.chance, item.unit.id))


class _Rings:
    """Says which edges lead on from a unit, at what cost in depth, and how likely each is to matter."""

    def __init__(self, index: "Index", seeds: dict[str, Unit], handlers: set[str], ran: set[str]) -> None:
        self.units = dict(seeds)
        self.edges: dict[str, list[Edge]] = {}
        """From each unit that has been prepared. The units that they lead to are in `units`."""
        self._index, self._seeds, self._handlers, self._ran = index, seeds, handlers, ran
        self._classes = {unit.parent for unit in seeds.values()}
        """The classes known to be in use, whose overrides are likelier than others'."""

    def prepare(self, ids: list[str]) -> None:
        new: dict[str, list[Edge]] = {unit: [] for unit in ids if unit not in self.edges}
        for edge in (edges := self._index.edges_from(new)):
            new[edge.source].append(edge)
        for handler in self._handlers.intersection(new):
            new[handler] += (served := self._serving(handler))
            edges += served
        self.edges |= new
        self.units |= self._index.units({edge.target for edge in edges})

    def onward(self, unit_id: str, *, at_limit: bool) -> Iterator[tuple[Edge, int, float]]:
        source, edges = self.units[unit_id], self.edges[unit_id]
        overrides = sum(edge.kind == "override" for edge in edges)
        if source.kind == "class":
            self._classes.add(unit_id)
        for edge in edges:
            if (target := self.units.get(edge.target)) is None or edge.kind == "job":
                continue
            is_inside = target.parent == unit_id
            cost = int(not is_inside and (edge.kind in ONWARD or unit_id in self._seeds))
            if not (cost and at_limit) and (factor := self._factor(edge, source, target, overrides)):
                yield edge, cost, factor

    def _serving(self, handler: str) -> list[Edge]:
        unit, edges = self._seeds[handler], self._index.serving(handler)
        if unit.kind == "method":  # a view's class holds its template, its schemas and its permissions
            edges.append(Edge(handler, unit.parent, "reference", unit.first_line, False, 1.0, unit.file))
        return edges

    def _factor(self, edge: Edge, source: Unit, target: Unit, overrides: int) -> float:
        if target.type == "test" and source.type != "test":
            return 0.0
        if edge.kind == "override" and source.id in self._seeds and target.kind != "class":
            return 0.0  # it is known to be the one that runs
        factor = edge.chance
        if edge.kind == "override" and target.parent not in self._classes:
            factor /= overrides
        if target.kind in ("function", "method"):
            if source.id in self._ran and (edge.guess or edge.kind == "override"):
                return 0.0  # had it been right, the runtime would have seen the target
            if self._ran or (source.kind == "constant" and edge.kind == "call"):
                factor *= DID_NOT_RUN
        return factor
