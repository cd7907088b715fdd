"""Live stacks: the app's line that is running now, and where a step that has not finished is waiting."""

import gc
import sys
from collections.abc import Iterator
from contextvars import Context
from itertools import takewhile
from types import AsyncGeneratorType, CoroutineType, FrameType, GeneratorType

from tracer.capture.trail import QUIET_TICKS, Trail, current
from tracer.records import Frame, Place

LIBRARY_FRAMES_KEPT = 4
FRAMES_KEPT = 40
STATEMENTS_REMEMBERED = 500
POOLS = ("anyio.", "trio.")

_depths: dict[str, int] = {}
"""How far up the stack each statement's caller last was. An ORM's frames are many, and each is costly to look at."""


def caller(trail: Trail, statement: str = "") -> Place | None:
    """The innermost line of the app's on this stack, or on that of a greenlet which this one works for."""
    if depth := _depths.get(statement):
        try:
            guess = sys._getframe(depth)
            ran = trail.ran[id(guess.f_code)]
            # Nothing has run since this line began, so no function of the app's can be further in.
            if ran.lines[line := guess.f_lineno] == trail.tick < QUIET_TICKS:
                return Place(ran.file, ran.qualname, ran.first_line, line)
        except (KeyError, ValueError):
            pass
    functions = trail.functions
    frame: FrameType | None = sys._getframe(depth := 2)
    greenlet = None
    while True:
        while frame is not None:
            if id(frame.f_code) in functions:
                if (found := trail.ran.get(id(frame.f_code))) is None:
                    return None  # such as the `main` that started the server
                if statement and greenlet is None:
                    if len(_depths) >= STATEMENTS_REMEMBERED:
                        _depths.clear()
                    _depths[statement] = depth
                return Place(found.file, found.qualname, found.first_line, frame.f_lineno)
            frame, depth = frame.f_back, depth + 1
        if greenlet is None and (running := getattr(sys.modules.get("greenlet"), "getcurrent", None)):
            greenlet = running()
        if greenlet is None or (greenlet := greenlet.parent) is None:
            return None
        frame = greenlet.gr_frame


def outward(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def pool_threads() -> dict[Trail, list[int]]:
    """The threads of anyio's and trio's pools, by step. A worker holds its job's context in a variable."""
    working: dict[Trail, list[int]] = {}
    for thread, top in sys._current_frames().items():
        for frame in outward(top.f_back):
            if "context" in frame.f_code.co_varnames and frame.f_globals.get("__name__", "").startswith(POOLS):
                context = frame.f_locals.get("context")
                if type(context) is Context and (trail := context.get(current)) is not None:
                    working.setdefault(trail, []).append(thread)
                    break
    return working


def waiting(trail: Trail, coroutine: object) -> list[Frame]:
    """A step's stack, outermost first, through its own coroutine, its latest task and a thread that works for it."""
    stack = list(_awaiting(coroutine))
    if trail.task is not None and (task := trail.task.get_coro()) is not coroutine:
        inside = list(_awaiting(task))
        stack += [] if stack and stack[0] in inside else inside
    threads = sys._current_frames()
    working = [threads[ident] for ident in list(trail.threads) or pool_threads().get(trail, []) if ident in threads]
    # A coroutine that blocks its loop awaits nothing. Its frames are on the loop's thread.
    blocking = [top for top in threads.values() if stack and stack[-1] in outward(top)]
    for top in (blocking or working)[:1]:
        frames = list(outward(top))
        stack += reversed(frames[: frames.index(stack[-1])] if blocking else frames)
    located = [found for frame in stack if (found := trail.locate(frame.f_code, frame.f_lineno or 0))]
    library = list(takewhile(lambda found: not found[1], reversed(located[-LIBRARY_FRAMES_KEPT:])))
    kept = [*(found for found in located if found[1]), *reversed(library)]
    return [Frame(place, in_app) for place, in_app in kept[-FRAMES_KEPT:]]


def _awaiting(awaitable: object) -> Iterator[FrameType]:
    while awaitable is not None:
        if isinstance(awaitable, CoroutineType):
            frame, awaitable = awaitable.cr_frame, awaitable.cr_await
        elif isinstance(awaitable, GeneratorType):
            frame, awaitable = awaitable.gi_frame, awaitable.gi_yieldfrom
        elif isinstance(awaitable, AsyncGeneratorType):
            frame, awaitable = awaitable.ag_frame, awaitable.ag_await
        elif type(awaitable).__name__ in ("async_generator_asend", "coroutine_wrapper"):
            frame, awaitable = None, next(iter(gc.get_referents(awaitable)), None)  # they have no attribute for it
        else:
            return
        if frame is not None:
            yield frame
