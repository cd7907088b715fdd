"""Switches off `sys.monitoring` events in hot loops, without taking them from a step that still needs them.

Switching off is process-wide. So a location is silenced only when every open step has seen it, and everything is
re-armed when a step begins, or enters a silenced function for the first time. A step that has been open for long
loses its vote, or one idle WebSocket would slow every loop; it re-arms everything when it next moves, and says that
it may have missed something.

There is no lock. The interpreter switches threads only at calls and loops, so what must be atomic is one C call.
"""

import operator
import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from types import CodeType

from tracer.capture.code import ASYNC
from tracer.capture.owner import open_trail
from tracer.capture.stacks import pool_threads
from tracer.capture.trail import CALLS_KEPT, QUIET_TICKS, Trail

if sys.version_info >= (3, 12):
    DISABLE = sys.monitoring.DISABLE
else:
    DISABLE = None

HITS_PER_VOTE = 200
STRIDE = 13
"""In a busy step, about one event in this many is counted, and stands for the rest."""
PATIENCE = 2.0
PATIENCE_WITH_THREADS = 30.0
"""A thread gives no sign when it wakes, so a step that has one keeps its vote for longer."""
MAY_HAVE_MISSED = "While this step waited, a hot loop in other work was not watched; code they share may be missing."

START, RETURN = -1, -2
"""Locations other than lines."""

tool = -1
"""The id under which `sys.monitoring` reports the app's code, once we have one."""
open_trails: set[Trail] = set()
silenced: dict[int, tuple[Callable[[], object], ...]] = {}
"""For each code object that may have a silent location, the calls that re-arm it."""
_hits_outside_steps: Counter[tuple[int, int]] = Counter()
_round = 0


def awake_trail() -> Trail | None:
    if (trail := open_trail()) is not None and trail.asleep:
        wake(trail)
    return trail


def slowly(code: CodeType, location: int) -> tuple[Trail | None, object]:
    """For an event in a busy step, or in none that is plain to see: its step, and what its callback should return."""
    trail = awake_trail()
    return trail, _hit(trail, code, location)


def _hit(trail: Trail | None, code: CodeType, location: int) -> object:
    """Count an event, and now and then hold a vote on its location. Gives DISABLE or None."""
    if sys.version_info < (3, 12):  # nothing can be silenced, so the step needn't ask again
        if trail is not None:
            trail.limit = 0 if trail.closed else trail.tick + QUIET_TICKS
        return None
    counts, weight = _hits_outside_steps, 1
    if trail is not None:
        counts = trail.hits
    if trail is not None and trail.tick >= trail.limit:
        weight = STRIDE
        # The stride varies, or a loop of just that length would show only one of its locations.
        trail.limit = 0 if trail.asleep or trail.closed else trail.tick + STRIDE + trail.tick // STRIDE % 3
    counts[id(code), location] = hits = counts[id(code), location] + weight
    if hits % HITS_PER_VOTE >= weight:
        return None
    # Registered before the vote, so that a step which arrives during it re-arms, and so spoils it.
    voting_in = _round
    if id(code) not in silenced:
        set_events = partial(sys.monitoring.set_local_events, tool, code)
        events = sys.monitoring.get_local_events(tool, code)
        silenced[id(code)] = (partial(set_events, 0), partial(set_events, events), partial(silenced.pop, id(code), 0))
    trails = list(open_trails)
    objectors = [other for other in trails if _needs(other, code, location)]
    # A new task starts with no event in any frame that would wake its step.
    if objectors and location == START and code.co_flags & ASYNC:
        return None
    if objectors and _any_has_a_vote(objectors):
        return None
    for other in objectors:
        other.asleep, other.limit = True, 0
        other.admit(MAY_HAVE_MISSED)
    for other in trails:
        if (ran := other.ran.get(id(code))) is not None:
            ran.hot = True
    return DISABLE if voting_in == _round else None


def rearm() -> None:
    global _round
    _round += 1
    for calls in list(silenced.values()):
        list(map(operator.call, calls))


def wake(trail: Trail) -> None:
    trail.asleep, trail.limit = False, QUIET_TICKS
    rearm()


def _any_has_a_vote(trails: list[Trail]) -> bool:
    now = time.perf_counter()
    recent = [trail for trail in trails if now - trail.began < PATIENCE_WITH_THREADS]
    if any(trail.threads or now - trail.began < PATIENCE for trail in recent):
        return True
    awake = [trail for trail in recent if not trail.asleep]
    return bool(awake) and not pool_threads().keys().isdisjoint(awake)


def _needs(trail: Trail, code: CodeType, location: int) -> bool:
    ran = trail.ran.get(id(code))
    if ran is None:
        return location == START and (trail.lists_functions or trail.seeking)
    if not trail.keeps_values:
        return False
    if location == RETURN:
        # A call that is kept must be seen to end, or a later frame at the same address would take its place.
        return 0 < len(ran.calls) < CALLS_KEPT or any(not call.ended for call in ran.calls)
    return location != START and location not in ran.lines
