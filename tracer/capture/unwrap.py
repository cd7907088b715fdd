"""Finds the plain functions inside a callable, without running any of the app's code."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import FunctionType, MethodType

DEEPEST = 20
WRAPPER_NAMES = frozenset({"wrapper", "wrapped", "inner", "decorated", "wrapped_view", "decorated_function"})


def layers(target: object) -> Iterator[FunctionType]:
    """The functions that calling `target` leads through, from the outermost wrapper in."""
    for _ in range(DEEPEST):
        if target is None:
            return
        if type(target) is FunctionType:
            yield target
            target = vars(target).get("__wrapped__") or _enclosed(target)
        elif type(target) is MethodType:
            target = target.__func__
        elif type(target) is partial:
            target = target.func
        else:
            inner = (inspect.getattr_static(target, name, None) for name in ("__wrapped__", "func", "__call__"))
            target = next((found for found in inner if type(found) in (FunctionType, MethodType, partial)), None)


def _enclosed(function: FunctionType) -> FunctionType | None:
    """What a decorator's wrapper calls, where the decorator didn't use `functools.wraps`."""
    code = function.__code__
    if not (code.co_flags & inspect.CO_VARARGS or code.co_name.strip("_") in WRAPPER_NAMES):
        return None
    inside = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # an empty cell
            inside.append(cell.cell_contents)
    functions = [value for value in inside if type(value) is FunctionType and value is not function]
    return functions[0] if len(functions) == 1 else None
