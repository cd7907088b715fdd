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
from tracer.values import summarise_arguments

CALLS_KEPT = 2
FUNCTIONS_WITH_VALUES = 2000
QUIET_TICKS = 2000
"""A step with fewer ticks than this has no hot loop, so capture doesn't look for one."""

current: ContextVar[Any] = ContextVar("whatran", default=None)
"""The Trail of the step that this context belongs to. It may be closed, because tasks outlive their requests."""


class Trail:
    # What every step sets is in slots, which are fastest. The rest has its default on the class, and costs nothing.
    __slots__ = (
        *("__dict__", "began", "closed", "code", "functions", "functions_with_values", "handler", "keeps_values"),
        *("limit", "lists_functions", "open_calls", "ran", "rules", "secrets", "seeking", "task", "threads", "tick"),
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
        self.functions_with_values = FUNCTIONS_WITH_VALUES if self.keeps_values else 0
        if self.keeps_values:
            self.secrets = Secrets(rules)
            """Any other step has them only after `own_secrets`."""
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
        self.open_calls: dict[int, Call] = {}
        """By the id of the frame."""
        self.threads: list[int] = []
        """The other threads that are working for this step now, besides any that `pool_threads` finds."""

    def own_secrets(self) -> Secrets:
        """Most steps with no values never need them."""
        if not hasattr(self, "secrets"):
            self.secrets = Secrets(self.rules)
        return self.secrets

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

    def meet(self, function: Function, frame: FrameType) -> bool:
        """The first entry of a coroutine, or of any function while `seeking`. Returns whether to list it."""
        if function.is_async and (loop := asyncio._get_running_loop()):
            self.task = asyncio.current_task(loop)
        if self.seeking:
            self.consider(function, frame)
        return self.lists_functions or self.seeking

    def unwound(self, function: Function, frame: FrameType, error: BaseException | None) -> None:
        """An exception left a function. `error` is None where the backend can't tell which."""
        self.tick += 1
        is_error = error is None or self.raised.left(error, function, is_handler=function is self.handler)
        ran, call = self.ran.get(id(function.code)), self.open_calls.pop(id(frame), None)
        if call is None and is_error and self.keeps_values and ran and function.parameters is not None:
            # A later call, whose arguments were not kept. They may have been assigned to since.
            call = Call(self.tick, summarise_arguments(function.parameters.names, frame.f_locals, self.secrets))
            ran.calls[CALLS_KEPT:] = [call]
        if call is not None:
            call.ended, call.raised = self.tick, "an exception" if error is None else type(error).__name__

    def functions_run(self) -> tuple[list[Function], list[Ran]]:
        """What has run. A backend may leave out a function's opening line, so that is filled in from its calls."""
        records = self.ran.copy()
        for key, ran in records.items():
            if ran.count > 1 and (opening := self.functions[key].opening) and ran.lines.get(opening, 0) < ran.last_tick:
                ran.lines[opening] = ran.last_tick
        return [*map(self.functions.__getitem__, records)], [*records.values()]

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
