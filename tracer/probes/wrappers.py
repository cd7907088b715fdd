"""The function that stands in for one of a library's, and that the app can't tell from it.

It hands on every argument, result and exception untouched, and stays out of tracebacks, warnings and log records.
"""

import functools
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

from tracer.capture import backend
from tracer.recording import Recording, current
from tracer.tracebacks import hide_wrapper

Function: TypeAlias = Callable[..., Any]


class Observer(Protocol):
    """What a wrapper tells about each call inside an active step. `enter` gives a state for the other two, or None."""

    on: bool

    def enter(self, recording: Recording, args: tuple[Any, ...], kwargs: dict[str, Any], /) -> Any: ...
    def returned(self, state: Any, result: object, /) -> None: ...
    def raised(self, state: Any, error: BaseException, /) -> None: ...


def observed(original: Function, observer: Observer, *, awaits: bool) -> Function:
    enter, returned = backend.unwatched(observer.enter), backend.unwatched(observer.returned)
    raised, get = observer.raised, current.get

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        recording = get()
        state = enter(recording, args, kwargs) if recording is not None and recording.is_active else None
        try:
            result = original(*args, **kwargs)
        except BaseException as error:
            hide_wrapper(error)
            if state is not None:
                raised(state, error)
            raise
        if state is not None:
            returned(state, result)
        return result

    async def async_wrapper(*args: Any, **kwargs: Any) -> Any:
        recording = get()
        state = enter(recording, args, kwargs) if recording is not None and recording.is_active else None
        try:
            result = await original(*args, **kwargs)
        except BaseException as error:
            hide_wrapper(error)
            if state is not None:
                raised(state, error)
            raise
        if state is not None:
            returned(state, result)
        return result

    return standing_in(async_wrapper if awaits else wrapper, original)


def standing_in(wrapper: Function, original: Function) -> Function:
    """Give a wrapper the original's name and signature, and a frame that `stacklevel` doesn't count."""
    # `warnings` and `logging` pass over frames of the import system, which they know by these two words.
    wrapper.__code__ = wrapper.__code__.replace(co_filename="<whatran, unseen like importlib._bootstrap>")
    return functools.wraps(original)(wrapper)
