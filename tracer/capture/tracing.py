"""Capture by `sys.settrace`, on Python 3.11. A thread is traced only while it works for a step.

Where coverage.py or a debugger holds that hook, `sys.setprofile` gives the functions, but no lines or exceptions.

Once a callback has read `f_locals`, the interpreter writes that copy back to the frame, which would undo what another
thread has done to a closure's variables meanwhile. So reading it afresh is the last thing that each callback does.
"""

import dis
import inspect
import sys
import threading
import weakref
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any, TypeVar

from tracer.capture.callbacks import line, returned, started
from tracer.capture.code import ASYNC, FILES_REMEMBERED, AppCode
from tracer.capture.faults import broke
from tracer.capture.owner import open_trail
from tracer.capture.trail import Trail, current
from tracer.tracebacks import hide_wrapper

T = TypeVar("T")

IS_PER_THREAD = True
NO_LINES = "Lines and caught exceptions were not captured, because coverage or a debugger holds sys.settrace."
NO_HOOK = "No code was captured, because other tools hold both sys.settrace and sys.setprofile."
DISPLACED = "Another tool or a RecursionError stopped tracing during this step, so some code may be missing."

RESUMABLE = ASYNC | inspect.CO_GENERATOR
FIRST_RESUME = bytes([dis.opmap["RESUME"], 0])
RETURN_VALUE, YIELD_VALUE = dis.opmap["RETURN_VALUE"], dis.opmap["YIELD_VALUE"]

_watched: weakref.WeakKeyDictionary[AppCode, None] = weakref.WeakKeyDictionary()
_foreign: set[str] = set()
"""Files that are nobody's app, which is nearly all that the hook sees."""
_get = current.get


class _Thread(threading.local):
    def __init__(self) -> None:
        self.trails: set[Trail] = set()


_thread = _Thread()


def watch(code: AppCode, *, lines: bool) -> None:
    """From now on, report this code to the step that runs it."""
    _watched[code] = None
    _foreign.clear()


def attach(trail: Trail) -> None:
    """This thread starts to work for a step."""
    if not (trail.lists_functions or trail.seeking):
        return
    trails = _thread.trails
    if (tracer := sys.gettrace()) is None and trails and sys.getprofile() is not _profiled:
        for other in trails:
            other.admit(DISPLACED)
    trails.add(trail)
    if tracer is None:
        sys.settrace(_called)
    elif tracer is not _called:
        if sys.getprofile() not in (None, _profiled):
            trail.admit(NO_HOOK)
            return
        sys.setprofile(_profiled)
        if trail.keeps_values:
            trail.admit(NO_LINES)


def detach(trail: Trail) -> None:
    """This thread needs watching no longer, for this step."""
    trails = _thread.trails
    if trail not in trails:
        return
    trails.remove(trail)
    tracing, profiling = sys.gettrace() is _called, sys.getprofile() is _profiled
    if not (tracing or profiling or NO_HOOK in trail.partial):
        trail.admit(DISPLACED)
    if not trails:
        if tracing:
            sys.settrace(None)
        if profiling:
            sys.setprofile(None)


begin, end = attach, detach


def unwatched(function: Callable[..., T]) -> Callable[..., T]:
    """For a function that runs none of the app's code. Tracing would make it take twice as long."""

    def call(*args: Any) -> T:
        if is_tracing := sys.gettrace() is _called:
            sys.settrace(None)
        try:
            return function(*args)
        except BaseException as error:
            hide_wrapper(error)
            raise
        finally:
            if is_tracing and _thread.trails:
                sys.settrace(_called)

    return call


def _called(frame: FrameType, _event: str, _arg: object) -> Callable[..., Any] | None:
    if frame.f_code.co_filename in _foreign:
        frame.f_trace_lines = False  # or the interpreter looks for someone to tell of each line
        return None
    if (trail := _entered(frame)) is None:
        return None
    frame.f_trace_lines = trail.keeps_values
    if frame.f_code.co_freevars:
        frame.f_locals  # noqa: B018
    return _inside


def _entered(frame: FrameType) -> Trail | None:
    """Note a call or a resumption, and return the step if this is its app's code."""
    code = frame.f_code
    trail: Trail | None = _get()
    if trail is None or trail.closed:
        trail = open_trail()
    if trail is None or not (id(code) in trail.functions or trail.code.function(code)):
        if not any((app := ref()) and app.owns(code.co_filename) for ref in _watched.keyrefs()):
            if len(_foreign) >= FILES_REMEMBERED:
                _foreign.clear()
            _foreign.add(code.co_filename)
        return None
    if not code.co_flags & RESUMABLE or code.co_code.startswith(FIRST_RESUME, frame.f_lasti):
        try:
            started(code, 0, up=3)
        except Exception as fault:
            broke(trail, fault)
    return trail


def _inside(frame: FrameType, event: str, arg: Any) -> Callable[..., Any]:
    if ((trail := _get()) is None or trail.closed) and (trail := open_trail()) is None:
        return _inside
    code = frame.f_code
    if event == "line" and (ran := trail.ran.get(id(code))):
        trail.tick = ran.lines[frame.f_lineno] = trail.tick + 1
        return _inside
    try:
        if event == "return":
            _left(trail, frame, code, arg)
        elif event == "line":
            line(code, frame.f_lineno, up=2)
        elif function := trail.code.function(code):
            trail.raised.reached(arg[1], function, frame.f_lineno, trail.tick)
    except Exception as fault:
        broke(trail, fault)
    if code.co_freevars or code.co_cellvars:
        frame.f_locals  # noqa: B018
    return _inside


def _profiled(frame: FrameType, event: str, arg: object) -> None:
    if frame.f_code.co_filename in _foreign:
        return
    if event == "call":
        _entered(frame)
    elif event == "return" and (trail := open_trail()) is not None:
        try:
            _left(trail, frame, frame.f_code, arg)
        except Exception as fault:
            broke(trail, fault)
    if frame.f_code.co_freevars or frame.f_code.co_cellvars:
        frame.f_locals  # noqa: B018


def _left(trail: Trail, frame: FrameType, code: CodeType, result: object) -> None:
    """The one event for a return, a yield and an exception: the last instruction tells them apart."""
    instruction = code.co_code[frame.f_lasti]
    if instruction == RETURN_VALUE:
        returned(code, 0, result, up=3)
    elif instruction != YIELD_VALUE and (function := trail.code.function(code)):
        trail.unwound(function, frame, trail.raised.last_in(function))
