"""Capture by `sys.monitoring`, on Python 3.12 and newer.

One tool sees each code object start once, and turns on the other tool's events if it is the app's. They must be two,
because a tool with a global start event can't re-arm its local ones. Library code then runs at full speed.
"""

import atexit
import sys
import weakref
from collections.abc import Callable
from types import CodeType
from typing import TypeVar

from tracer.capture import callbacks, silence
from tracer.capture.code import ASYNC, AppCode, Function
from tracer.capture.faults import broke
from tracer.capture.owner import open_trail
from tracer.capture.trail import Trail, current

assert sys.version_info >= (3, 12)

T = TypeVar("T")

open_trails, silenced = silence.open_trails, silence.silenced
EVENTS = sys.monitoring.events
IN_APP_CODE, EVERYWHERE = EVENTS.PY_START, EVENTS.EXCEPTION_HANDLED | EVENTS.PY_UNWIND
if sys.version_info >= (3, 15):  # exceptions can be watched in some code alone
    IN_APP_CODE, EVERYWHERE = IN_APP_CODE | EVERYWHERE, 0
IS_PER_THREAD = False
NO_TOOL = "No code was captured, because other tools hold the ids of sys.monitoring."

_watched: weakref.WeakKeyDictionary[AppCode, int] = weakref.WeakKeyDictionary()
_files: set[str] = set()
"""Exceptions are reported from all code, and this tells the app's apart at the least cost."""
_get, _frame = current.get, sys._getframe


def watch(code: AppCode, *, lines: bool) -> None:
    """From now on, report this code to the step that runs it."""
    _watched[code] = IN_APP_CODE | (EVENTS.LINE | EVENTS.PY_RETURN if lines else 0)
    # Ids 3 and 4 are nobody's; 5 is meant for optimisers and 2 for profilers.
    free = [tool for tool in (3, 4, 5, 2) if sys.monitoring.get_tool(tool) is None]
    if silence.tool >= 0:
        silence.rearm()
        sys.monitoring.restart_events()  # code that was passed over may be this caller's
    elif len(free) >= 2:
        silence.tool, finder = free[:2]
        sys.monitoring.use_tool_id(silence.tool, "whatran")
        sys.monitoring.use_tool_id(finder, "whatran (discovery)")
        for event, callback in CALLBACKS.items():
            sys.monitoring.register_callback(silence.tool, event, callback)
        sys.monitoring.register_callback(finder, EVENTS.PY_START, _discover)
        sys.monitoring.set_events(silence.tool, EVERYWHERE)
        sys.monitoring.set_events(finder, EVENTS.PY_START)
        atexit.register(_stop, finder)


def begin(trail: Trail) -> None:
    open_trails.add(trail)
    if silenced:
        silence.rearm()
    elif silence.tool < 0:
        trail.admit(NO_TOOL)


end = open_trails.discard


def attach(trail: Trail) -> None:
    """This thread starts to work for a step."""
    if trail.asleep:
        silence.wake(trail)


def detach(trail: Trail) -> None:
    """This thread needs watching no longer. Events are not per thread here, so there is nothing to undo."""


def unwatched(function: Callable[..., T]) -> Callable[..., T]:
    """For a function that runs none of the app's code. Here that costs nothing anyway."""
    return function


def _stop(finder: int) -> None:
    """Code still runs while the interpreter empties its modules, this one among them."""
    sys.monitoring.register_callback(finder, EVENTS.PY_START, None)
    for event in CALLBACKS:
        sys.monitoring.register_callback(silence.tool, event, None)


def _discover(code: CodeType, _offset: int) -> object:
    wanted = 0
    try:
        for app, events in list(_watched.items()):
            if (function := app.function(code)) is not None:
                wanted |= events & ~EVENTS.PY_RETURN if function.parameters is None else events
                wanted |= EVENTS.PY_RESUME if code.co_flags & ASYNC else 0
    except RecursionError:
        return None  # the app has nearly used up its stack, so we look again at the next call
    if wanted and wanted & ~(before := sys.monitoring.get_local_events(silence.tool, code)):
        _files.add(code.co_filename)
        sys.monitoring.set_local_events(silence.tool, code, wanted | before)
        # The interpreter chose whom to tell about this call before we asked to be told.
        if not before:
            callbacks.started(code, 0, up=2)
    return sys.monitoring.DISABLE


def _resumed(_code: CodeType, _offset: int) -> None:
    if (trail := _get()) is not None and trail.asleep:
        silence.awake_trail()


def _handled(code: CodeType, _offset: int, error: BaseException) -> None:
    if code.co_filename in _files and (trail := open_trail()) and (function := trail.functions.get(id(code))):
        try:
            _reached(trail, function, error)
        except Exception as fault:
            broke(trail, fault)


def _unwound(code: CodeType, _offset: int, error: BaseException) -> None:
    if code.co_filename in _files and (trail := open_trail()) and (function := trail.functions.get(id(code))):
        try:
            _reached(trail, function, error)
            trail.unwound(function, _frame(1), error)
        except Exception as fault:
            broke(trail, fault)


def _reached(trail: Trail, function: Function, error: BaseException) -> None:
    """An exception that reaches a function is handled there or leaves it. RAISE would fire for most awaits too."""
    entry = error.__traceback__
    if entry is not None and entry.tb_frame.f_code is function.code:
        trail.raised.reached(error, function, entry.tb_lineno, trail.tick)


CALLBACKS: dict[int, Callable[..., object]] = {
    EVENTS.PY_START: callbacks.started,
    EVENTS.LINE: callbacks.line,
    EVENTS.PY_RETURN: callbacks.returned,
    EVENTS.PY_RESUME: _resumed,
    EVENTS.EXCEPTION_HANDLED: _handled,
    EVENTS.PY_UNWIND: _unwound,
}
