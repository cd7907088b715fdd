"""Ranking passes for code that left no trace of its own, which takes its weight from the lines that use it."""

import statistics
from collections.abc import Iterator
from itertools import product

from indexer import Edge
from whatran.assembler.candidates import ANY_LINE, OWN_FIELD, Candidate, Pool
from whatran.assembler.evidence import Evidence

USED = 0.1
"""A line of a class, a constant or a template, beside the line that ran and used it."""
SKIPPED = 0.01
"""A line of a function that was not called."""
MAY_RUN = 0.5
"""Any line, where nothing is known of what ran."""
FIELD = 0.15


def needed_by_other_code(evidence: Evidence) -> None:
    pool = evidence.pool
    ranked = {each: each.weights() for each in pool.candidates.values() if each.factors}
    usual = statistics.median(max(weights.values()) for weights in ranked.values()) if ranked else 1.0
    wanted = {unit_id: usual * USED * max(map(pool.scope.relevance, steps)) for unit_id, steps in pool.needed.items()}

    def pass_on(source: Candidate) -> None:
        for unit_id, weight in _needs(source, ranked.get(source) or source.weights(), pool, usual):
            wanted[unit_id] = max(wanted.get(unit_id, 0), weight)

    for candidate in ranked:
        pass_on(candidate)
    for unit_id in (*pool.needed, *(reached.unit.id for reached in pool.rings), *pool.candidates):
        if not (candidate := pool.candidates[unit_id]).factors:
            candidate.scale("needed by other code", wanted.get(unit_id) or usual * SKIPPED * USED)
            pass_on(candidate)


def fields_that_methods_use(evidence: Evidence) -> None:
    pool = evidence.pool
    for method in evidence.ticks:
        owners = filter(None, map(pool.candidates.get, pool.owners(method)))
        if not (others := [owner for owner in owners if owner is not method]):
            continue
        weights = method.weights()
        for number, text in enumerate(method.text.source(method.unit), method.unit.first_line):
            for name, owner in product(OWN_FIELD.findall(text), others):
                weight = FIELD * weights.get(number, weights[ANY_LINE])
                owner.fields[name] = max(owner.fields.get(name, 0), weight)


def _needs(source: Candidate, weights: dict[int, float], pool: Pool, usual: float) -> Iterator[tuple[str, float]]:
    for edge in pool.edges.get(source.unit.id, ()):
        if not source.runs:
            yield edge.target, weights[ANY_LINE] * edge.chance * MAY_RUN
            continue
        kind = pool.candidates[edge.target].unit.kind
        share = SKIPPED if kind in ("function", "method") or _is_plumbing(edge, kind) else USED
        # A signature's line has no weight of its own.
        weight = weights.get(edge.line) or (max(weights.values()) / 4 if edge.kind != "call" else weights[ANY_LINE])
        # What a suspect line uses is needed to read it, but is not nearly as suspect.
        yield edge.target, min(weight, (weight * usual) ** 0.5) * edge.chance * share


def _is_plumbing(edge: Edge, kind: str) -> bool:
    """Such as the `router` of `@router.get`."""
    return edge.kind == "decorator" and kind == "constant"
