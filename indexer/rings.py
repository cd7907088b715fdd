"""Chooses the units that each depth adds to a document, and their order.

A ring is a step in the reader's eyes, not an edge. What belongs to a unit comes with it at no cost in depth: a schema's
validators and bases, a function's decorators and inner functions, the overrides that a call may land in.
"""

import heapq
from typing import TYPE_CHECKING

from indexer.records import Reached

if TYPE_CHECKING:
    from indexer.index import Index

FLOOR = 0.2


def expand(index: "Index", handlers: list[str], ran: list[str], needed: list[str], depth: int) -> list[Reached]:
    seeds = index.units([*handlers, *ran, *needed])
    best: dict[str, Reached] = {}
    rings = dict.fromkeys(seeds, 0)
    pending: list[tuple[float, int, str, bool]] = [(-1.0, 0, unit, False) for unit in seeds]
    heapq.heapify(pending)
    while pending and depth:
        negative, ring, source, guess = heapq.heappop(pending)
        edges = index.edges_from([source]) + (index.serving(source) if source in handlers else [])
        units = index.units(edge.target for edge in edges)
        for edge in edges:
            if (unit := units.get(edge.target)) is None or edge.kind == "job":
                continue
            far = max(1, ring + (edge.kind in ("call", "reference", "annotation", "relation", "template")))
            chance = -negative * edge.chance
            if far <= depth and far < rings.get(unit.id, 99):
                rings[unit.id] = far
                best.setdefault(unit.id, Reached(unit, far, chance, guess or edge.guess, edge))
                heapq.heappush(pending, (-chance, far, unit.id, guess or edge.guess))
    return sorted(best.values(), key=lambda reached: (reached.guess, -reached.chance))
