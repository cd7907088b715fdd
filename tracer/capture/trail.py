"""The trail that one step leaves through the app's code. Both capture backends feed it, from any thread."""

import asyncio
from collections import Counter
from contextvars import ContextVar
from functools import cached_property
from time import perf_counter
from types import CodeType, FrameType
from typing import Any

from tracer.capture.code import OUR_FOLDERS, AppCode, Function
from tracer.capture.raised import Raised
from tracer.records import Call, Detail, Place, Ran
from tracer.redaction import Rules, Secrets
from tracer.values import summarise_arguments, summarise_result

CALLS_KEPT = 2
FUNCTIONS_WITH_VALUES = 2000
QUIET_TICKS = 2000
"""A step with fewer ticks than this has no hot loop, so capture doesn't look for one."""

current: ContextVar[Any] = ContextVar("whatran", default=None)
"""The Trail of the step that this context belongs to. It may be closed, because tasks outlive their requests."""


class Trail:
    # What every step sets is in slots, which are fastest. The rest has its default on the class, and costs nothing.
    __slots__ = (
        *("__dict__", "_repeated", "_secrets", "began", "closed", "code", "entered", "functions", "handler"),
        *("keeps_values", "limit", "lists_functions", "open_calls", "ran", "rules", "seeking", "task", "threads"),
        "tick",
    )

    asleep = False
    """Hot code was silenced without this step's consent, and must be re-armed when it next moves."""
    partial: tuple[str, ...] = ()
    has_raised = False
    has_located = False

    def __init__(self, code: AppCode, rules: Rules, detail: Detail) -> None:
        self.code = code
        self.functions = code.functions
        self.rules = rules
        self.lists_functions = detail != "requests"
        self.keeps_values = detail == "full"
        self._secrets: Any = Secrets(rules) if self.keeps_values else None
        self.began = perf_counter()
        self.closed = False
        self.tick = 0
        self.limit = QUIET_TICKS
        """At this tick, a callback takes its slow path. Zero while the step is closed or asleep."""
        self.seeking = False
        """Whether `consider` wants to see each function at its first entry."""
        self.handler: Function | None = None
        self.task: asyncio.Task[Any] | None = None
        """The task that most recently entered a new coroutine of the app's."""
        self.ran: dict[int, Ran] = {}
        """By the id of the code object."""
        self.entered: list[Function] = []
        self._repeated: list[tuple[Ran, int]] = []
        """The functions that were called more than once, each with its opening line."""
        self.open_calls: dict[int, Call] = {}
        """By the id of the frame."""
        self.threads: list[int] = []
        """The other threads that are working for this step now, besides any that `pool_threads` finds."""

    @property
    def secrets(self) -> Secrets:
        """Most steps with no values never need them."""
        secrets: Secrets = self._secrets or Secrets(self.rules)
        self._secrets = secrets
        return secrets

    @cached_property
    def raised(self) -> Raised:
        self.has_raised = True
        return Raised()

    @cached_property
    def hits(self) -> Counter[tuple[int, int]]:
        """Events by code object and location, of those that took the slow path."""
        return Counter()

    @cached_property
    def located(self) -> set[Function]:
        """Functions that a recorded place refers to, whether or not they are in `ran`."""
        self.has_located = True
        return set()

    def enter(self, code: CodeType, frame: FrameType) -> bool:
        """A function was called. Returns whether this was the first time."""
        if (ran := self.ran.get(key := id(code))) is not None:
            ran.count += 1
            ran.last_tick = self.tick = self.tick + 1
            if ran.count <= CALLS_KEPT:
                self.enter_again(ran, key, frame)
            return False
        if self.lists_functions or self.seeking:
            return self.enter_first(key, code, frame)
        self.tick += 1
        return False

    def enter_first(self, key: int, code: CodeType, frame: FrameType) -> bool:
        """`key` is the id of the code. Returns whether it is the app's."""
        self.tick = tick = self.tick + 1
        if (function := self.functions.get(key) or self.code.function(code)) is None:
            return False
        if function.is_async and (loop := asyncio._get_running_loop()):
            self.task = asyncio.current_task(loop)
        if self.seeking:
            self.consider(function, frame)
            if not (self.lists_functions or self.seeking):
                return True
        self.entered.append(function)
        lines = {function.opening: tick} if function.opening else {}
        ran = self.ran.setdefault(key, Ran(function.file, function.qualname, function.line, tick, tick, 1, lines, []))
        if self.keeps_values and len(self.ran) <= FUNCTIONS_WITH_VALUES:
            self._open_call(ran, function, frame)
        return True

    def enter_again(self, ran: Ran, key: int, frame: FrameType) -> None:
        """For a call that has been counted, and is among the first."""
        function = self.functions[key]
        if function.opening:
            self._repeated.append((ran, function.opening))
        if ran.calls:
            self._open_call(ran, function, frame)

    def line(self, code: CodeType, frame: FrameType, number: int) -> None:
        """A line is about to run. A generator may get here without having been entered in this step."""
        if id(code) not in self.ran:
            if not (self.lists_functions and self.enter(code, frame)):
                return
            self.ran[id(code)].lines.clear()  # its opening line ran before the step began
        self.tick = self.ran[id(code)].lines[number] = self.tick + 1

    def returned(self, frame: FrameType, code: CodeType, result: object) -> None:
        """A function has returned."""
        self.tick += 1
        if (call := self.open_calls.pop(id(frame), None)) is not None:
            call.ended = self.tick
            if result is not None:
                call.result = summarise_result(result, self._secrets, code.co_name)

    def unwound(self, function: Function, frame: FrameType, error: BaseException | None) -> None:
        """An exception left a function. `error` is None where the backend can't tell which."""
        self.tick += 1
        is_error = error is None or self.raised.left(error, function, is_handler=function is self.handler)
        ran, call = self.ran.get(id(function.code)), self.open_calls.pop(id(frame), None)
        if call is None and is_error and self.keeps_values and ran and function.parameters is not None:
            # A later call, whose arguments were not kept. They may have been assigned to since.
            call = Call(self.tick, summarise_arguments(function.parameters.names, frame.f_locals, self._secrets))
            ran.calls[CALLS_KEPT:] = [call]
        if call is not None:
            call.ended, call.raised = self.tick, "an exception" if error is None else type(error).__name__

    def functions_run(self) -> list[Ran]:
        """What has run. A backend may leave out a function's opening line, so that is filled in from its calls."""
        for ran, opening in self._repeated:
            if ran.lines.get(opening, 0) < ran.last_tick:
                ran.lines[opening] = ran.last_tick
        return list(self.ran.values())

    def consider(self, function: Function, frame: FrameType) -> None:
        """Called while `seeking`; a subclass that sets it looks for its handler here."""

    def locate(self, code: CodeType, line: int) -> tuple[Place, bool] | None:
        """A line's place and whether it is the app's; None for our own code, which no stack should show."""
        if (function := self.code.function(code)) is not None:
            self.located.add(function)
        elif code.co_filename.startswith(OUR_FOLDERS):
            return None
        file, in_app = self.code.file(code.co_filename)
        return Place(file, code.co_qualname, code.co_firstlineno, line), in_app

    def admit(self, gap: str) -> None:
        """Say that capture was incomplete."""
        if gap not in self.partial:
            self.partial += (gap,)

    def _open_call(self, ran: Ran, function: Function, frame: FrameType) -> None:
        if function.parameters is not None:
            call = Call(self.tick, function.parameters.summarise(frame.f_locals, self._secrets))
            self.open_calls[id(frame)] = call
            ran.calls.append(call)
