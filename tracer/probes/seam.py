"""The wrapper that stands in for one of a library's functions, and records each call of it as an event.

It hands on every argument, result and exception untouched, and takes its own frame out of tracebacks.
"""

import functools
from collections.abc import Callable, Container
from contextvars import ContextVar, Token
from time import perf_counter
from typing import Any, TypeAlias

from msgspec import Struct

from tracer.recording import Recording, active, current
from tracer.records import Event

Function: TypeAlias = Callable[..., Any]
Begin: TypeAlias = Callable[..., Event | None]
"""Takes the Recording and the call's own arguments, and gives the event to add, if any."""
End: TypeAlias = Callable[["Passage", Any], object]
"""Takes the Passage and the call's result."""


class Passage(Struct):
    """One call on its way through a seam."""

    recording: Recording
    arguments: tuple[Any, ...]
    event: Event
    covers: Container[str] = ()
    """The kinds of event that calls inside this one would only repeat, such as the driver's view of an ORM's query."""
    began: float = 0.0
    token: "Token[Passage | None] | None" = None
    """Set while it encloses other calls. A task that was started inside it may outlive that."""
    fault: Exception | None = None


_innermost: ContextVar[Passage | None] = ContextVar("whatran_passage", default=None)
UNSEEN = Event("")
"""What a passage that added no event holds in place of one."""


def enclosing() -> Passage | None:
    """The call in progress around this code, among those whose seam `covers` anything."""
    passage = _innermost.get()
    return passage if passage and passage.token and passage.recording is current.get() else None


class Seam(Struct, kw_only=True):
    """What to do around each call of one function. `blame` is told of any error in `begin` or `end`."""

    blame: Callable[[Exception], None]
    kind: str = ""
    begin: Begin | None = None
    end: End | None = None
    covers: Container[str] | None = None
    on: bool = True

    def around(self, original: Function, *, awaits: bool) -> Function:
        enter, returned, raised, recording = self.enter, self.returned, self.raised, current.get

        def wrapper(*args: Any, **kwargs: Any) -> Any:
            passage = None if recording() is None else enter(args, kwargs)
            try:
                result = original(*args, **kwargs)
            except BaseException as error:
                raised(passage, error)
                raise
            if passage is not None:
                returned(passage, result)
            return result

        async def async_wrapper(*args: Any, **kwargs: Any) -> Any:
            passage = None if recording() is None else enter(args, kwargs)
            try:
                result = await original(*args, **kwargs)
            except BaseException as error:
                raised(passage, error)
                raise
            if passage is not None:
                returned(passage, result)
            return result

        return standing_in(async_wrapper if awaits else wrapper, original)

    def enter(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Passage | None:
        outer = _innermost.get()
        if outer is not None and self.kind in outer.covers and outer.token and outer.recording is current.get():
            return None
        recording = active()
        if recording is None or not self.on:
            return None
        event = None
        if self.begin is not None:
            try:
                event = self.begin(recording, *args, **kwargs)
                if event is None:
                    return None
                recording.add(event)
            except Exception as error:
                # If the library refuses these arguments too, the mistake was the app's. So wait and see.
                return Passage(recording, args, UNSEEN, fault=error)
        passage = Passage(recording, args, event or UNSEEN)
        if self.covers is not None:
            passage.covers = self.covers
            passage.token = _innermost.set(passage)
        passage.began = perf_counter()
        return passage

    def returned(self, passage: Passage, result: object) -> None:
        _leave(passage)
        if passage.fault is not None:
            self.blame(passage.fault)
        elif self.end is not None:
            try:
                self.end(passage, result)
            except Exception as error:
                self.blame(error)

    def raised(self, passage: Passage | None, error: BaseException) -> None:
        hide_wrapper(error)
        if passage is None:
            return
        _leave(passage)
        if passage.event is not UNSEEN and not isinstance(error, GeneratorExit):
            try:
                passage.event.failure = passage.recording.failure(error)
                passage.recording.keep(passage.event)
            except RecursionError:
                pass  # The app has used up the stack, and is about to hear so.
            except Exception as fault:
                self.blame(fault)


def standing_in(wrapper: Function, original: Function) -> Function:
    """Give a wrapper the original's name and signature, and a frame that `stacklevel` doesn't count."""
    # `warnings` and `logging` pass over frames of the import system, which they know by these two words.
    wrapper.__code__ = wrapper.__code__.replace(co_filename="<whatran, unseen like importlib._bootstrap>")
    return functools.wraps(original)(wrapper)


def hide_wrapper(error: BaseException) -> None:
    """Take the frame that caught `error` out of its traceback. A bare `raise` doesn't put it back."""
    # Not by assignment, which a frozen dataclass would refuse.
    BaseException.with_traceback(error, error.__traceback__ and error.__traceback__.tb_next)


def _leave(passage: Passage) -> None:
    if passage.event is not UNSEEN:
        passage.event.duration_ms = round((perf_counter() - passage.began) * 1e6) / 1e3
    token = passage.token
    if token is not None:
        passage.token = None
        # The collector closes an abandoned coroutine in whichever context is running, and the token is not valid there.
        if _innermost.get() is passage:
            try:
                _innermost.reset(token)
            except ValueError:
                _innermost.set(None)
