"""Capture by `sys.monitoring`, on Python 3.12 and newer.

One tool sees each code object start once, and turns on the other tool's events if it is the app's. They must be two,
because a tool with a global start event can't re-arm its local ones. Library code then runs at full speed.
"""

import atexit
import sys
import weakref
from collections.abc import Callable
from types import CodeType, FrameType

from tracer.capture import silence
from tracer.capture.code import ASYNC, AppCode, Function
from tracer.capture.faults import broke
from tracer.capture.owner import open_trail
from tracer.capture.trail import CALLS_KEPT, Trail, current

assert sys.version_info >= (3, 12)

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
_tool = -1
_get, _frame = current.get, sys._getframe


def watch(code: AppCode, *, lines: bool) -> None:
    """From now on, report this code to the step that runs it."""
    global _tool
    _watched[code] = IN_APP_CODE | (EVENTS.LINE | EVENTS.PY_RETURN if lines else 0)
    # Ids 3 and 4 are nobody's; 5 is meant for optimisers and 2 for profilers.
    free = [tool for tool in (3, 4, 5, 2) if sys.monitoring.get_tool(tool) is None]
    if _tool >= 0:
        silence.rearm()
        sys.monitoring.restart_events()  # code that was passed over may be this caller's
    elif len(free) >= 2:
        _tool, finder = free[:2]
        sys.monitoring.use_tool_id(_tool, "whatran")
        sys.monitoring.use_tool_id(finder, "whatran (discovery)")
        for event, callback in CALLBACKS.items():
            sys.monitoring.register_callback(_tool, event, callback)
        sys.monitoring.register_callback(finder, EVENTS.PY_START, _discover)
        sys.monitoring.set_events(_tool, EVERYWHERE)
        sys.monitoring.set_events(finder, EVENTS.PY_START)
        atexit.register(_stop, finder)


def begin(trail: Trail) -> None:
    open_trails.add(trail)
    if silenced:
        silence.rearm()
    elif _tool < 0:
        trail.admit(NO_TOOL)


def end(trail: Trail) -> None:
    open_trails.discard(trail)


def attach(trail: Trail) -> None:
    """This thread starts to work for a step."""
    if trail.asleep:
        silence.wake(trail)


def detach(trail: Trail) -> None:
    """This thread needs watching no longer. Events are not per thread here, so there is nothing to undo."""


def _stop(finder: int) -> None:
    """Code still runs while the interpreter empties its modules, this one among them."""
    sys.monitoring.register_callback(finder, EVENTS.PY_START, None)
    for event in CALLBACKS:
        sys.monitoring.register_callback(_tool, event, None)


def _discover(code: CodeType, _offset: int) -> object:
    wanted = 0
    try:
        for app, events in list(_watched.items()):
            if (function := app.function(code)) is not None:
                wanted |= events & ~EVENTS.PY_RETURN if function.parameters is None else events
                wanted |= EVENTS.PY_RESUME if code.co_flags & ASYNC else 0
    except RecursionError:
        return None  # the app has nearly used up its stack, so we look again at the next call
    if wanted and wanted & ~(before := sys.monitoring.get_local_events(_tool, code)):
        _files.add(code.co_filename)
        sys.monitoring.set_local_events(_tool, code, wanted | before)
        # The interpreter chose whom to tell about this call before we asked to be told.
        if not before:
            _started_slowly(code, _frame(1))
    return sys.monitoring.DISABLE


def _started(code: CodeType, _offset: int) -> object:
    trail = _get()
    if trail is None or trail.tick >= trail.limit:
        return _started_slowly(code, _frame(1))
    # As `Trail.enter`, but most calls need no frame, and making one costs more than counting them.
    try:
        if (ran := trail.ran.get(key := id(code))) is not None:
            ran.count += 1
            ran.last_tick = trail.tick = trail.tick + 1
            if ran.count <= CALLS_KEPT:
                trail.enter_again(ran, key, _frame(1))
        elif not (trail.lists_functions or trail.seeking):
            trail.tick += 1
        elif trail.enter_first(key, code, _frame(1)) and key in silenced:
            silence.rearm()
    except Exception as fault:
        broke(trail, fault)
    return None


def _started_slowly(code: CodeType, frame: FrameType) -> object:
    if (trail := _awake_trail()) is not None:
        try:
            if trail.enter(code, frame) and id(code) in silenced:
                silence.rearm()
        except Exception as fault:
            broke(trail, fault)
    return silence.hit(_tool, trail, code, silence.START)


def _line(code: CodeType, number: int) -> object:
    trail = _get()
    if trail is not None and trail.tick < trail.limit:
        try:
            ran = trail.ran[id(code)]
        except KeyError:
            pass
        else:
            # Each call implies its opening line, which is about half of all the lines that run.
            if (
                ran.last_tick == trail.tick
                and ran.lines.get(number) == ran.first_tick
                and trail.functions[id(code)].opening_offset == _frame(1).f_lasti
            ):
                return sys.monitoring.DISABLE
            ran.lines[number] = trail.tick = trail.tick + 1
            return None
    if (trail := _awake_trail()) is not None:
        try:
            trail.line(code, _frame(1), number)
        except Exception as fault:
            broke(trail, fault)
    return silence.hit(_tool, trail, code, number)


def _returned(code: CodeType, _offset: int, result: object) -> object:
    trail = _get()
    if (calm := trail is not None and trail.tick < trail.limit) or (trail := _awake_trail()) is not None:
        try:
            trail.returned(_frame(1), code, result)
        except Exception as fault:
            broke(trail, fault)
    return None if calm else silence.hit(_tool, trail, code, silence.RETURN)


def _resumed(_code: CodeType, _offset: int) -> None:
    if (trail := _get()) is not None and trail.asleep:
        _awake_trail()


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


def _awake_trail() -> Trail | None:
    if (trail := open_trail()) is not None and trail.asleep:
        silence.wake(trail)
    return trail


CALLBACKS: dict[int, Callable[..., object]] = {
    EVENTS.PY_START: _started,
    EVENTS.LINE: _line,
    EVENTS.PY_RETURN: _returned,
    EVENTS.PY_RESUME: _resumed,
    EVENTS.EXCEPTION_HANDLED: _handled,
    EVENTS.PY_UNWIND: _unwound,
}
