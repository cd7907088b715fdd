"""The code section: which units are shown, how they depend on each other, and which are left out."""

import heapq
import statistics
from collections import defaultdict
from collections.abc import Iterator

from renderers.document import Document
from renderers.templating import printable
from whatran.assembler.candidates import ANY_LINE, Candidate, Pool
from whatran.assembler.fitting import Choice, Offer, best_first
from whatran.assembler.showing import LINE_COST, USUAL_DENSITY, Showing

PACE = 45
"""After N tokens of code, more of it is worth at most about PACE / N per token."""
NAMED_FROM = 3000
"""The tokens of code from which every caption names its unit, and every fold its lines."""
NAMES_SHOWN = 30


class Code:
    def __init__(self, pool: Pool, candidates: list[Candidate]) -> None:
        self.pool = pool
        nested = defaultdict(set)
        for candidate in pool.candidates.values():
            nested[candidate.unit.parent].add(candidate.unit.first_line)
        self.nested = {unit_id: frozenset(nested.get(unit_id, ())) for unit_id in pool.candidates}
        showings = (Showing(candidate, self) for candidate in candidates)
        self.showings = sorted(showings, key=lambda showing: -showing.worth)
        known = [weight for each in self.showings for line, weight in each.weights.items() if line]
        weights = known or [each.weights[ANY_LINE] for each in self.showings] or [1.0]
        self.scale = USUAL_DENSITY * LINE_COST / statistics.median(weights)

    def offers(self) -> Iterator[Offer]:
        captions = Offer("captions", 1, 100, PACE / NAMED_FROM)
        return iter(heapq.merge(self._paced(), [captions], key=lambda offer: -offer.density))

    def _paced(self) -> Iterator[Offer]:
        """Code is ranked against code. Against the other sections, it counts for less the more of it there is."""
        spent = 0
        names = [self._names(1)] if self.showings else []
        promising = sorted(self.showings, key=lambda showing: -showing.promise)
        for offer in best_first([*(showing.offer(rank) for rank, showing in enumerate(promising)), *names]):
            offer.density = min(offer.density, PACE / (spent + 400))
            spent += offer.cost
            yield offer

    def fill(self, document: Document, choice: Choice) -> None:
        shown = [showing for showing in self.showings if showing in choice]
        files = list(dict.fromkeys(showing.candidate.unit.file for showing in shown))
        shown.sort(key=lambda each: (files.index(each.candidate.unit.file), each.candidate.unit.first_line))
        document.context_pool = {showing.candidate.unit.id: showing.unit(choice) for showing in shown}
        omitted, document.dependency_map = document.omitted, {}
        for showing in shown:
            unit_id = showing.candidate.unit.id
            targets = (edge.target for edge in self.pool.edges.get(unit_id, ()) if edge.target in document.context_pool)
            if (needs := list(dict.fromkeys(targets))) and (showing, "needs") in choice:
                document.dependency_map[unit_id] = needs
            omitted.lines += showing.cut(choice).hidden
            omitted.details += len(showing.calls) - len(document.context_pool[unit_id].calls)
            omitted.details += bool(needs) and (showing, "needs") not in choice
        left = [showing.candidate.unit for showing in self.showings if showing not in choice]
        omitted.units, omitted.names = len(left), [unit.id for unit in left[: choice.get("names", 0)]]
        omitted.tokens += LINE_COST * (omitted.lines + sum(unit.last_line - unit.first_line + 2 for unit in left))

    def explain(self, document: Document) -> Iterator[str]:
        total = sum(showing.worth for showing in self.showings)
        for showing in self.showings:
            unit_id = showing.candidate.unit.id
            shown = document.context_pool.get(unit_id)
            level = shown.level if shown else "name" if unit_id in document.omitted.names else "left out"
            yield printable(f"{level:9} {showing.worth / total:6.1%}  {unit_id}: {showing.reasons()}")

    def _names(self, count: int) -> Offer:
        return Offer("names", count, 10, 0.03 / count**1.5, lambda: [self._names(count + 1)] * (count < NAMES_SHOWN))
