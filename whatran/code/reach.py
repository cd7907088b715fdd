"""Questions about what leads to what. networkx gets only the part of the graph that a question can touch."""

from collections.abc import Callable, Iterable
from typing import get_args

from indexer import Edge, Index, Unit
from indexer.effects import leading_to
from indexer.records import EdgeKind

EVERY_KIND: frozenset[EdgeKind] = frozenset(get_args(EdgeKind))
AFFECTING = EVERY_KIND - {"relation"}
"""Through their relations, all the models of an app lead to one another."""
GUESS_LENGTH = 1000
"""A way with a guess in it counts as longer than any without."""
END = ""
"""What every target leads to, so that one search serves them all."""


def with_members(index: Index, unit: Unit) -> list[str]:
    """A unit's id, and those of the units defined inside it."""
    inside = f"{unit.qualname}."
    members = (other for other in index.units_in(unit.file) if other.qualname.startswith(inside))
    return [unit.id, *(other.id for other in members if unit.first_line <= other.first_line <= unit.last_line)]


def around(starts: list[str], edges_of: Callable[[Iterable[str]], list[Edge]], depth: int) -> list[Edge]:
    """The edges up to `depth` steps from some units, the nearest first, less those among the units themselves."""
    found: list[Edge] = []
    own = frozenset(starts)
    seen, frontier = set(own), starts
    for _ in range(depth):
        if not (edges := [edge for edge in edges_of(frontier) if not own.issuperset((edge.source, edge.target))]):
            break
        found += sorted(edges, key=lambda edge: edge.guess)
        frontier = list(dict.fromkeys(end for edge in edges for end in (edge.source, edge.target) if end not in seen))
        seen.update(frontier)
    return found


class Ways:
    """For each unit that leads to a target, the shortest way, by certain edges if there is one."""

    def __init__(self, index: Index, targets: list[str], kinds: frozenset[EdgeKind]) -> None:
        import networkx

        found = sorted(leading_to(index, targets, kinds), key=lambda edge: not edge.guess)
        self._edges = {(edge.target, edge.source): edge for edge in found}
        backwards: networkx.DiGraph[str] = networkx.DiGraph()
        backwards.add_edges_from((END, target) for target in targets)
        for ends, edge in self._edges.items():
            backwards.add_edge(*ends, weight=GUESS_LENGTH if edge.guess else 1)
        # Whole paths, for every unit, would take memory by the square of the longest.
        self._onward, _ = networkx.dijkstra_predecessor_and_distance(backwards, END)
        self.starts = self._onward.keys() - {END}

    def way_from(self, unit: str) -> list[Edge]:
        way = []
        while (following := self._onward[unit][0]) != END:
            way.append(self._edges[following, unit])
            unit = following
        return way
