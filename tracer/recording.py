"""A step while it is open: what probes add to, and what the writer thread turns into a record."""

import itertools
import os
import secrets
from collections.abc import Iterator
from contextlib import suppress
from contextvars import ContextVar
from operator import attrgetter
from time import perf_counter
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tracer import clock
from tracer.capture import backend, stacks, trail
from tracer.capture.code import Function
from tracer.capture.trail import FUNCTIONS_WITH_VALUES, Trail
from tracer.events import FIRST_KEPT, Events
from tracer.failures import describe
from tracer.records import Event, Failure, Grouping, Ran, Step, Value, packed
from tracer.redaction import Proof
from tracer.redaction.masks import BRIEF, KEPT
from tracer.values import summarise

if TYPE_CHECKING:
    from tracer.recorder import Recorder

current: "ContextVar[Recording | None]" = trail.current
BODIES_HELD = 128 * 1024
NO_EVENTS: list[Event] = []
"""Shared by the steps that keep none."""


def active() -> "Recording | None":
    """The open step of this context, if it records events."""
    recording = current.get()
    return recording if recording is not None and recording.is_active else None


def _fresh_ids() -> None:
    """Ids are a random word for the process and a count. They start with a letter, so no id is a step's number."""
    global _ids
    word = "".join(secrets.choice("abcdefghjkmnpqrstuvwxyz") for _ in range(9))
    _ids = map(word.__add__, map(str, itertools.count(1)))


_ids: Iterator[str]
_fresh_ids()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_fresh_ids)


class Recording(Trail):
    __slots__ = ("_capped", "_events", "_packed", "coroutine", "ended", "is_active", "recorder", "session", "step")

    _reported: tuple[BaseException, ...] = ()
    _swallowed: tuple[Event, ...] = ()

    def __init__(self, recorder: "Recorder", session: str, grouping: Grouping, method: str, path: str) -> None:
        Trail.__init__(self, recorder.code, recorder.rules, recorder.detail)
        self.recorder = recorder
        step_id = next(_ids)
        self.session = session = session or f"request-{step_id}"
        self.step = step = replace(recorder.blank_step)
        step.id, step.session, step.started = step_id, session, clock.now()
        step.method, step.path, step.grouping = method, path, grouping
        self.coroutine: object = None
        """What the step's own task is running, to find where it waits."""
        self.is_active = self.keeps_values
        """It is open, and records events."""
        self.ended = False
        """The answer is complete. What runs after this is background work."""
        self._events: list[Event] = [] if self.keeps_values else NO_EVENTS
        self._packed: tuple[list[Function], list[Ran]] | None = None
        self._capped: Events | None = None
        """Takes over the events once there are enough for a cap to apply."""

    @property
    def id(self) -> str:
        return self.step.id

    def elapsed_ms(self) -> float:
        return (perf_counter() - self.began) * 1e3

    def value(self, value: object, name: str = "") -> Value:
        return summarise(value, self.secrets, name)

    def failure(self, error: BaseException, *, briefly: bool = False) -> Failure:
        failure = describe(error, self.own_secrets(), self.locate, with_locals=self.keeps_values, briefly=briefly)
        failure.tick = self.raised.tick_of(error)
        return failure

    def add(self, event: Event) -> None:
        """Add an event as it starts. Its result and duration may be filled in later."""
        if self.keeps_values:
            if event.place is None:
                event.place = stacks.caller(self, event.text if event.kind == "sql" else "")
            self.tick = event.tick = self.tick + 1
            event.at_ms = self.elapsed_ms()
            if len(self._events) < FIRST_KEPT:
                self._events.append(event)
            else:
                self._capped = capped = self._capped or Events(self._events)
                capped.add(event)

    def keep(self, event: Event) -> None:
        """Spare from the cap an event that has since failed."""
        if self._capped is not None:
            self._capped.keep(event)

    def fail(self, error: BaseException, *, escaped: bool) -> None:
        """Record the step's exception, which a later one replaces."""
        step, known = self.step, any(error is reported for reported in self._reported)
        if known and not escaped:
            return
        failure = Failure(type(error).__name__, "")
        with suppress(RecursionError):  # the app may have left us no stack
            failure = self.failure(error)
        if self.ended and not (known and step.background_failure is None):
            step.background_failure = failure
        else:
            step.failure, step.escaped = failure, escaped
        self._reported = (*self._reported[-1:], error)

    def end(self) -> None:
        self.ended = True
        self.step.duration_ms = self.elapsed_ms()

    def open(self) -> None:
        self.recorder.writer.begin(self)
        backend.begin(self)

    def close(self) -> None:
        """Stop recording, let go of the app's objects, and hand the step to the writer."""
        backend.end(self)
        if not self.ended:
            self.end()
        if self.has_raised:
            self._swallowed = self._describe_swallowed(briefly=True)
            self.raised.release()
            self._reported = ()
        self.closed, self.is_active, self.limit = True, False, 0
        self.coroutine = self.task = None
        self.recorder.writer.finish(self, self._pack() if self.keeps_values else 1)

    def _pack(self) -> int:
        """Encode what ran, and return roughly how much memory the step then holds, in the writer's units.

        It is many small objects, which in the queue would leave the processor's caches and set off the collector.
        """
        functions, ran = self.functions_run()
        self._packed = functions, packed(ran)
        self.ran = {}
        bodies = min(self.step.request_bytes + self.step.response_bytes, BODIES_HELD)
        count = len(self.secrets.seen)
        texts = min(count * BRIEF // 2 + self.secrets.weight, count * KEPT)
        return 1 + 2 * len(self._events) + len(ran) // 4 + (2 * texts + bodies) // 4096

    def _describe_swallowed(self, *, briefly: bool = False) -> tuple[Event, ...]:
        """Only the last time may be brief, since what a revision has shown is replaced."""
        if not self.keeps_values:
            return ()
        return tuple(
            Event(
                "exception",
                failure=self.failure(sighting.error, briefly=briefly),
                place=replace(sighting.function.place, line=sighting.line),
                tick=sighting.tick,
                at_ms=(sighting.at - self.began) * 1e3,
            )
            for sighting in self.raised.swallowed(self._reported)
        )

    def to_step(self) -> Step | Proof:
        """The step as it stands, redacted or nearly. The writer thread calls this, maybe while the step is open."""
        closed = self.closed
        if self.step.revision or not closed:
            self.step.revision += 1
        step = self.step if closed else self._unfinished()
        step.duration_ms = _rounded(step.duration_ms)
        functions: list[Function] = []
        if self.lists_functions:
            functions, step.ran = self._packed or self._copy_of_ran()
            if self.keeps_values and len(functions) > FUNCTIONS_WITH_VALUES:
                step.cuts = step.cuts | {"functions' values": len(functions) - FUNCTIONS_WITH_VALUES}
            if self.partial:
                step.partial = list(self.partial)
        if (handler := self.handler) is not None:
            functions = [*functions, handler]
            step.handler = handler.place
        if self.keeps_values:
            step.events, cuts = self._capped.kept() if self._capped else (self._events.copy(), {})
            if self.has_raised:
                swallowed = self._swallowed if closed else self._describe_swallowed()
                step.events = sorted([*step.events, *swallowed], key=attrgetter("tick"))
                cuts |= {"caught exceptions": self.raised.cut} if self.raised.cut else {}
            for event in step.events:
                event.at_ms = _rounded(event.at_ms)
                if event.duration_ms:
                    event.duration_ms = _rounded(event.duration_ms)
            if cuts:
                step.cuts = step.cuts | cuts
        if self.has_located:
            functions = [*functions, *self.located.copy()]
        step.files, step.stale = self.recorder.sources.files(functions)
        return self._redacted(step)

    def _copy_of_ran(self) -> tuple[list[Function], list[Ran]]:
        functions, ran = self.functions_run()
        keep = self.keeps_values  # another tracer in the process may have turned lines on
        return functions, [replace(r, lines=r.lines.copy() if keep else {}, calls=r.calls.copy()) for r in ran]

    def _redacted(self, step: Step) -> Step | Proof:
        return Proof(step, self.own_secrets(), summarised=True)

    def _unfinished(self) -> Step:
        duration = self.step.duration_ms if self.ended else self.elapsed_ms()
        return replace(
            self.step, state="unfinished", duration_ms=duration, waiting=stacks.waiting(self, self.coroutine)
        )


def _rounded(ms: float) -> float:
    """To the microsecond. `round` takes several times as long."""
    return (ms * 1e3 + 0.5) // 1 / 1e3
