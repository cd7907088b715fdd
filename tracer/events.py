"""The events of a step that has many, capped by kind, so that ten thousand queries can't crowd out one job."""

from collections import Counter, deque
from operator import attrgetter

from tracer.records import Event

FIRST_KEPT, LAST_KEPT, ERRORS_KEPT = 60, 30, 30


class Events:
    __slots__ = ("_counts", "_errors", "_first", "_last")

    def __init__(self, first: list[Event]) -> None:
        self._first = first
        self._counts = dict(Counter(event.kind for event in first))
        self._last: dict[str, deque[Event]] = {}
        self._errors: dict[int, Event] = {}

    def add(self, event: Event) -> None:
        self._counts[event.kind] = count = self._counts.get(event.kind, 0) + 1
        if count <= FIRST_KEPT:
            self._first.append(event)
            return
        last = self._last.get(event.kind) or self._last.setdefault(event.kind, deque(maxlen=LAST_KEPT))
        if len(last) == LAST_KEPT and _is_error(last[0]):
            self.keep(last[0])
        last.append(event)

    def keep(self, event: Event) -> None:
        """Spare an error from the cap."""
        if len(self._errors) < ERRORS_KEPT and not any(event is kept for kept in self._first):
            self._errors[id(event)] = event

    def kept(self) -> tuple[list[Event], dict[str, int]]:
        """The events in order, and how many of each kind were cut."""
        if not self._last:
            return self._first.copy(), {}
        later = self._errors | {id(event): event for last in list(self._last.values()) for event in last.copy()}
        events = sorted([*self._first, *later.values()], key=attrgetter("tick"))
        cuts = self._counts.copy()
        for event in events:
            cuts[event.kind] -= 1
        return events, {f"{kind} events": count for kind, count in cuts.items() if count > 0}


def _is_error(event: Event) -> bool:
    is_refusal = event.kind == "http" and type(event.result) is int and event.result >= 400
    return is_refusal or event.failure is not None or event.label in ("ERROR", "CRITICAL", "error")
