"""Choosing by worth per token, and finding the most that fits the budget.

Every part of a document is offered with a worth and a rough cost. The offers are put in one order, best first, and
real renderings tell how far down that order the budget reaches. So any format is fitted, a plugin's too.
"""

import bisect
import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from renderers.document import Document
from renderers.tokens import Tokenizer
from tracer.errors import WhatranError
from whatran.assembler.wording import UNLIMITED, rough_tokens

CLOSE_ENOUGH = 0.99
LOOK_AHEAD = 800
"""Rough tokens. The whole document has no "Left out", so it may fit although a little less does not."""
TOP_UP_TRIES = 40

Choice: TypeAlias = dict[object, int]
"""For each part that was chosen, how much of it: a length, a count or a level, as its section sees fit."""
FOR_PAGE = "for a page"
"""A part that is never offered, as it costs nothing: the fields of a Document that only a page uses."""


@dataclass(eq=False, slots=True)
class Offer:
    """Raises `part` to `amount`."""

    part: object
    amount: int
    cost: int
    density: float
    """Its worth per token. The body of the subject's request has about 0.1."""
    unlocks: Callable[[], Iterable["Offer"]] = tuple
    """The offers that make sense only after this one. They are worked out only if it is reached."""
    after: "Offer | None" = field(default=None, repr=False)


def growing(part: object, worth: float, text: Callable[[int], str], limit: int, overhead: int = 4) -> Offer:
    """Offer a text clipped at `limit`, and then ever more of it for ever less."""

    def offer(limit: int, density: float, paid: int) -> Offer:
        shown = text(limit)
        if shown == whole:
            return Offer(part, UNLIMITED, max(1, rough_tokens(shown) + overhead - paid), density)
        size = rough_tokens(shown) + overhead
        more = limit + max(60, limit // 8)
        return Offer(
            part, limit, max(1, size - paid), density, lambda: [offer(more, min(first, 0.02) * 30 / more, size)]
        )

    whole = text(UNLIMITED)
    first = worth / (rough_tokens(text(limit)) + overhead)
    return offer(limit, first, 0)


class Ranking:
    """The offers in order, worked out as far as anyone has asked."""

    def __init__(self, streams: Iterable[Iterable[Offer]]) -> None:
        """Each stream is in order already."""
        self.offers: list[Offer] = []
        self.totals = [0]
        """The rough cost of the first so many offers."""
        self._rest = iter(heapq.merge(*streams, key=lambda offer: -offer.density))

    def reach(self, cost: float) -> int:
        """How many offers it takes to spend `cost`; all of them, if they cost less."""
        while self.totals[-1] < cost and (offer := next(self._rest, None)):
            self.offers.append(offer)
            self.totals.append(self.totals[-1] + offer.cost)
        return min(bisect.bisect_left(self.totals, cost), len(self.offers))

    def ends_within(self, cost: float) -> bool:
        self.reach(cost)
        return self.totals[-1] < cost


def chosen(offers: Iterable[Offer]) -> Choice:
    return {offer.part: offer.amount for offer in offers}


def fit(ranking: Ranking, compose: Callable[[Choice, bool], Document], budget: int, tokenizer: Tokenizer) -> Document:
    """The best document within the budget. `compose` is told what was chosen, and whether that is everything."""

    def measured(offers: Sequence[Offer], *, whole: bool = False) -> Document:
        document = compose(chosen(offers), whole)
        document.token_count = budget  # some formats print it, and no true count has more digits
        document.token_count = tokenizer.count(str(document))
        return document

    def everything(within: float) -> Document | None:
        document = measured(ranking.offers, whole=True) if ranking.ends_within(within) else None
        return document if document and document.token_count <= budget else None

    if document := everything(budget):
        return recounted(document, tokenizer)
    best, taken = _longest_start(ranking, measured, budget)
    horizon = ranking.totals[taken] + LOOK_AHEAD
    if document := everything(horizon):
        return recounted(document, tokenizer)
    if best.token_count > budget:
        raise WhatranError(
            f"A budget of {budget} tokens is too small for any document of this session in {best.format}. "
            f"Give --budget {recounted(best, tokenizer).token_count} or more."
        )
    rest = ranking.offers[taken : ranking.reach(horizon)]
    return recounted(_topped_up(best, ranking.offers[:taken], rest, measured, budget), tokenizer)


def best_first(offers: Iterable[Offer]) -> Iterator[Offer]:
    """These offers and all that they unlock."""
    arrival = itertools.count()
    heap = [(-offer.density, next(arrival), offer) for offer in offers]
    heapq.heapify(heap)
    while heap:
        yield (best := heapq.heappop(heap)[2])
        for offer in best.unlocks():
            offer.after = best
            heapq.heappush(heap, (-offer.density, next(arrival), offer))


def _longest_start(
    ranking: Ranking, measured: Callable[[Sequence[Offer]], Document], budget: int
) -> tuple[Document, int]:
    """The document of the most offers that fit, and their number. It interpolates, as renderings take time."""
    best, low = measured([]), 0
    floor, high, high_size = best.token_count, 0, 0
    for attempt in itertools.count():
        if best.token_count >= budget * CLOSE_ENOUGH or high == low + 1:
            break
        if high:
            rate = (ranking.totals[high] - ranking.totals[low]) / (high_size - best.token_count)
        else:
            rate = ranking.totals[low] / (best.token_count - floor) if best.token_count > floor else 1.0
        aim = ranking.totals[low] + max(rate, 0.2) * (budget * (1 + CLOSE_ENOUGH) / 2 - best.token_count)
        count = (low + high) // 2 if high and attempt > 5 else max(ranking.reach(aim), low + 1)
        if (count := min(count, high - 1 if high else len(ranking.offers))) == low:
            break
        if (document := measured(ranking.offers[:count])).token_count <= budget:
            best, low = document, count
        else:
            high, high_size = count, document.token_count
    return best, low


def _topped_up(
    best: Document,
    taken: list[Offer],
    rest: list[Offer],
    measured: Callable[[Sequence[Offer]], Document],
    budget: int,
) -> Document:
    """Spend what is left on later offers, since the next in order was too big."""
    have, tries = {None, *taken}, 0
    for offer in rest:
        room = budget - best.token_count
        if room <= budget * (1 - CLOSE_ENOUGH) + 5 or tries > TOP_UP_TRIES * (1 if room > budget / 12 else 0.1):
            break
        if offer.after in have and offer.cost <= room:
            if (document := measured([*taken, offer])).token_count <= budget:
                best, taken = document, [*taken, offer]
                have.add(offer)
            else:
                tries += 1
    return best


def recounted(document: Document, tokenizer: Tokenizer) -> Document:
    """Make the count true of the text that prints it."""
    for _ in range(2):
        printed, document.token_count = document.token_count, tokenizer.count(str(document))
        if printed == document.token_count:
            break
    return document
