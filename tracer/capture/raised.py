"""The exceptions that passed through the app's functions in one step, and what became of each."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tracer.capture.code import Function

KEPT = 20
KEPT_PER_LINE = 3
CONTROL_FLOW = (StopIteration, StopAsyncIteration)


@dataclass(slots=True)
class Sighting:
    error: BaseException
    tick: int
    at: float
    function: Function
    """The outermost function of the app's that it reached."""
    line: int
    left: bool = False
    """It left that function too, so a library caught it, or nobody did."""
    left_handler: bool = False


class Raised:
    def __init__(self) -> None:
        self.cut = 0
        self._sightings: dict[int, Sighting] = {}
        self._latest: BaseException | None = None
        self._last_in: dict[Function, BaseException] = {}
        self._per_line: Counter[tuple[Function, int]] = Counter()

    def reached(self, error: BaseException, function: Function, line: int, tick: int) -> None:
        """An exception was raised in a function, or came up into it."""
        self._last_in[function] = error
        if (sighting := self._sightings.get(id(error))) is not None:
            sighting.function, sighting.line, sighting.left = function, line, False
        elif error is not self._latest and _is_error(error):
            self._latest = error
            self._per_line[function, line] += 1
            if self._per_line[function, line] > KEPT_PER_LINE:
                self.cut += 1
                return
            if len(self._sightings) >= KEPT:  # the first half stays, and the second half rolls
                self._sightings.pop(list(self._sightings)[KEPT // 2], None)
                self.cut += 1
            self._sightings[id(error)] = Sighting(error, tick, time.perf_counter(), function, line)

    def left(self, error: BaseException, function: Function, *, is_handler: bool) -> bool:
        """An exception left a function. Returns whether it is an error, and not just a way to end a loop or task."""
        if (sighting := self._sightings.get(id(error))) is not None and sighting.function is function:
            sighting.left = True
            sighting.left_handler |= is_handler
        return _is_error(error)

    def last_in(self, function: Function) -> BaseException | None:
        return self._last_in.get(function)

    def tick_of(self, error: BaseException) -> int:
        sighting = self._sightings.get(id(error))
        return sighting.tick if sighting else 0

    def behind(self, status: int) -> BaseException | None:
        """The exception that an error response stands for, where no framework has said."""
        sightings = [sighting for sighting in list(self._sightings.values()) if not _is_protocol(sighting)]
        causes = [sighting for sighting in sightings if sighting.left_handler or sighting.left]
        candidates = causes or (sightings if status >= 500 else [])
        return candidates[-1].error if candidates else None

    def swallowed(self, reported: Iterable[BaseException]) -> list[Sighting]:
        """The ones that no reported exception, and no other one here, holds as its cause or member."""
        sightings = list(self._sightings.values())
        told = {id(error) for top in reported for error in (top, *_inside(top))}
        told.update(id(error) for sighting in sightings for error in _inside(sighting.error))
        return [sighting for sighting in sightings if id(sighting.error) not in told and not _is_protocol(sighting)]

    def release(self) -> None:
        """Let go of the exceptions, whose frames hold the app's objects."""
        self._sightings.clear()
        self._last_in.clear()
        self._latest = None


def _is_error(error: BaseException) -> bool:
    return issubclass(type(error), Exception) and not issubclass(type(error), CONTROL_FLOW)


def _is_protocol(sighting: Sighting) -> bool:
    """Whether it was a method's way to tell a library "no such thing", as `__getattr__` tells `hasattr`."""
    is_answer = issubclass(type(sighting.error), AttributeError | LookupError) and sighting.left
    return is_answer and sighting.function.code.co_name.startswith("__")


def _inside(top: BaseException) -> Iterator[BaseException]:
    seen, pending = {id(top)}, [top]
    while pending:
        error = pending.pop()
        members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
        for inner in (error.__cause__, error.__context__, *members):
            if inner is not None and id(inner) not in seen:
                seen.add(id(inner))
                pending.append(inner)
                yield inner
