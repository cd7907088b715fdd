"""Walks edges backwards, to find what may lead to a unit when the app runs."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from indexer.records import Edge, EdgeKind, SideEffect

if TYPE_CHECKING:
    from indexer.index import Index

RUNS: frozenset[EdgeKind] = frozenset(
    {"call", "reference", "decorator", "override", "defines", "dependency", "validator", "middleware", "signal"}
)
"""Edges along which running the source may run the target, in the same request or job."""


def leading_to(index: "Index", ids: Iterable[str], kinds: frozenset[EdgeKind]) -> list[Edge]:
    """Every edge of these kinds that lies on a way to one of the units."""
    edges: list[Edge] = []
    frontier = set(ids)
    seen = set(frontier)
    while frontier:
        found = [edge for edge in index.edges_to(frontier) if edge.kind in kinds]
        edges += found
        frontier = {edge.source for edge in found} - seen
        seen |= frontier
    return edges


class Effects:
    """Senders are few, so this finds all that leads to them once, and then looks for each unit in that."""

    def __init__(self, index: "Index", sendings: list[Edge]) -> None:
        self._onward: dict[str, list[Edge]] = defaultdict(list)
        for edge in (*sendings, *leading_to(index, {edge.source for edge in sendings}, RUNS)):
            self._onward[edge.source].append(edge)

    def of(self, ids: Iterable[str]) -> list[SideEffect]:
        found = [effect for start in dict.fromkeys(ids) for effect in self._from(start)]
        return sorted(found, key=lambda effect: (effect.guess, effect.kind, effect.identifier, effect.trigger))

    def _from(self, start: str) -> Iterator[SideEffect]:
        pending, seen = deque([(start, False)]), set()
        while pending:
            unit, guessed = pending.popleft()
            if unit in seen:
                continue
            seen.add(unit)
            for edge in self._onward.get(unit, ()):
                guess = guessed or edge.guess
                if edge.kind == "job" or edge.kind == "mail":
                    yield SideEffect(edge.kind, edge.target, unit, edge.line, start, guess)
                else:  # certain ways go first, so that a unit counts as guessed only if there is no other
                    (pending.append if guess else pending.appendleft)((edge.target, guess))
