"""What a call, a line and a return add to the trail of the step that they belong to.

`sys.monitoring` calls these directly, and they return their `verdict`: what it is to do about that location. Any other
caller says how far `up` the stack the app's frame is. They run more often than all else, and each instruction counts.
So each does its usual work in one piece, makes a frame object only if it needs one, and starts with its verdict set.
"""

import sys
from types import CodeType

from tracer.capture.faults import broke
from tracer.capture.silence import DISABLE, RETURN, START, rearm, silenced, slowly
from tracer.capture.trail import CALLS_KEPT, current
from tracer.records import Call, Ran
from tracer.values import summarise_result

_get, _frame = current.get, sys._getframe


def started(code: CodeType, _offset: int, up: int = 1, verdict: object = None) -> object:
    trail = _get()
    if trail is None or trail.tick >= trail.limit:
        trail, verdict = slowly(code, START)
        if trail is None:
            return verdict
    trail.tick = tick = trail.tick + 1
    try:
        if (ran := trail.ran.get(key := id(code))) is not None:
            ran.last_tick = tick
            ran.count = count = ran.count + 1
            if count > CALLS_KEPT or not ran.calls:
                return verdict
            function = trail.functions[key]
        else:
            if not (trail.lists_functions or trail.seeking):
                return verdict
            if (function := trail.functions.get(key) or trail.code.function(code)) is None:
                return verdict
            if (trail.seeking or function.is_async) and not trail.meet(function, _frame(up)):
                return verdict
            lines = {function.opening: tick} if function.opening else {}
            ran = trail.ran.setdefault(
                key, Ran(function.file, function.qualname, function.line, tick, tick, 1, lines, [])
            )
            if key in silenced:
                rearm()
            if function.parameters is None or len(trail.ran) > trail.functions_with_values:
                return verdict
        frame = _frame(up)
        trail.open_calls[id(frame)] = call = Call(tick, function.parameters.summarise(frame.f_locals, trail.secrets))
        ran.calls.append(call)
    except Exception as fault:
        broke(trail, fault)
    return verdict


def line(code: CodeType, number: int, up: int = 1, verdict: object = None) -> object:
    trail = _get()
    if trail is None or trail.tick >= trail.limit:
        trail, verdict = slowly(code, number)
        if trail is None:
            return verdict
    try:
        ran = trail.ran[id(code)]
    except KeyError:  # a generator may get here without having been entered in this step
        try:
            if trail.lists_functions:
                started(code, 0, up + 1)
        except Exception as fault:
            broke(trail, fault)
        if (ran := trail.ran.get(id(code))) is None:
            return verdict
        ran.lines.clear()  # its opening line ran before the step began
    # Each call implies its opening line, which is about half of all the lines that run.
    if (
        ran.last_tick == trail.tick
        and ran.lines.get(number) == ran.first_tick
        and trail.functions[id(code)].opening_offset == _frame(1).f_lasti
    ):
        return DISABLE
    ran.lines[number] = trail.tick = trail.tick + 1
    return verdict


def returned(code: CodeType, _offset: int, result: object, up: int = 1, verdict: object = None) -> object:
    trail = _get()
    if trail is None or trail.tick >= trail.limit:
        trail, verdict = slowly(code, RETURN)
        if trail is None:
            return verdict
    trail.tick = tick = trail.tick + 1
    if (call := trail.open_calls.pop(id(_frame(up)), None)) is not None:
        call.ended = tick
        if result is not None:
            try:
                call.result = summarise_result(result, trail.secrets, code.co_name)
            except Exception as fault:
                broke(trail, fault)
    return verdict
