"""A call of one of the app's functions that a job or a tool stands for: its name, and its arguments by name."""

import functools
import inspect
from collections.abc import Mapping, Sequence
from types import FunctionType, MethodType
from typing import Any

from tracer.recording import Recording
from tracer.records import Value
from tracer.values import summarise_all

MAX_WRAPPERS = 16


def unwrapped(function: Any) -> tuple[FunctionType | None, int]:
    """The plain function behind decorators, partials and methods, and how many arguments those have bound."""
    bound = 0
    for _ in range(MAX_WRAPPERS):
        if type(function) is MethodType:
            function, bound = function.__func__, bound + 1
        elif type(function) is functools.partial:
            bound += len(function.args)
            function = function.func
        elif type(function) is FunctionType and "__wrapped__" not in vars(function):
            break
        elif (inner := inspect.getattr_static(function, "__wrapped__", None)) is not None:
            function = inner
        else:
            break
    return (function if type(function) is FunctionType else None), bound


def name_of(function: object) -> str:
    """`module:qualname` of a function, or of the class of any other callable."""
    named = unwrapped(function)[0] or type(function)
    return f"{named.__module__}:{named.__qualname__}"


def arguments_of(recording: Recording, function: object, args: Sequence[object], kwargs: Mapping[str, object]) -> Value:
    """Positional arguments take their parameters' names, so that they can be masked by name; else their positions."""
    inner, bound = unwrapped(function)
    names = inner.__code__.co_varnames[bound : inner.__code__.co_argcount] if inner else ()
    named = {names[at] if at < len(names) else str(at): value for at, value in enumerate(args)}
    for receiver in {"self", "cls"}.intersection(names[:1]):
        named.pop(receiver, None)
    return summarise_all({**named, **kwargs}, recording.secrets) or None
