"""A step's facts, sorted into the parts of its page: what went wrong, the request, the waterfall and the response."""

from dataclasses import dataclass, field

from renderers.document import Entry, Fact

REQUEST = ("headers", "body")
RESPONSE = ("response headers", "response", "closed")
TROUBLE = ("raised", "background task raised", "waiting in")
THINNEST = 0.6
"""In percent, so that the shortest event can still be seen."""


@dataclass
class Bar:
    """An event in the waterfall. `start` and `width` are in percent."""

    fact: Fact
    start: float
    width: float
    details: list[Fact] = field(default_factory=list)


@dataclass
class Story:
    length_ms: float
    """Until the last event ended, which may be after the response."""
    troubles: list[list[Fact]] = field(default_factory=list)
    """Each exception or hang, followed by its traceback, locals and causes."""
    request: list[Fact] = field(default_factory=list)
    bars: list[Bar] = field(default_factory=list)
    response: list[Fact] = field(default_factory=list)
    cuts: list[Fact] = field(default_factory=list)


def story(entry: Entry) -> Story:
    ends = ((fact.at_ms or 0) + (fact.duration_ms or 0) for fact in entry.facts)
    told = Story(max(entry.duration_ms, 0.1, *ends))
    following = told.request
    for fact in entry.facts:
        if fact.at_ms is not None:
            width = max(100 * (fact.duration_ms or 0) / told.length_ms, THINNEST)
            told.bars.append(Bar(fact, min(100 * fact.at_ms / told.length_ms, 100 - width), width))
            following = told.bars[-1].details
        elif fact.kind in REQUEST:
            told.request.append(fact)
        elif fact.kind in RESPONSE:
            told.response.append(fact)
        elif fact.kind == "not recorded":
            told.cuts.append(fact)
        elif fact.kind in TROUBLE or following is told.request:
            told.troubles.append(following := [fact])
        else:
            following.append(fact)
    return told
