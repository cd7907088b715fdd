"""What happens around each call of a function that a probe has wrapped: an event is begun, timed and ended."""

from collections.abc import Callable, Container
from contextvars import ContextVar, Token
from time import perf_counter
from typing import Any, TypeAlias

from msgspec import Struct

from tracer.recording import Recording, current
from tracer.records import Event, quick_to_set
from tracer.tracebacks import is_interruption

Begin: TypeAlias = Callable[..., Event | None]
"""Takes the Recording and the call's own arguments, and gives the event to add, if any."""
End: TypeAlias = Callable[["Passage", Any], object]
"""Takes the Passage and the call's result."""
After: TypeAlias = Callable[[Recording, Any, tuple[Any, ...]], object]
"""Takes the Recording, the call's result and its positional arguments."""


@quick_to_set
class Passage(Struct):
    """One call on its way through a seam."""

    recording: Recording
    arguments: tuple[Any, ...]
    event: Event
    began: float = 0.0
    covers: Container[str] = ()
    """The kinds of event that calls inside this one would only repeat, such as the driver's view of an ORM's query."""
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

    def enter(self, recording: Recording, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Passage | None:
        outer = _innermost.get()
        if outer is not None and self.kind in outer.covers and outer.token and outer.recording is recording:
            return None
        if not self.on:
            return None
        event = UNSEEN
        if self.begin is not None:
            try:
                if (begun := self.begin(recording, *args, **kwargs)) is None:
                    return None
                recording.add(event := begun)
            except Exception as error:
                if is_interruption(error):
                    raise
                # If the library refuses these arguments too, the mistake was the app's. So wait and see.
                return Passage(recording, args, UNSEEN, fault=error)
        passage = Passage(recording, args, event, perf_counter())
        if self.covers is not None:
            passage.covers = self.covers
            passage.token = _innermost.set(passage)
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

    def raised(self, passage: Passage, error: BaseException) -> None:
        _leave(passage)
        if passage.event is not UNSEEN and not isinstance(error, GeneratorExit):
            try:
                passage.event.failure = passage.recording.failure(error)
                passage.recording.keep(passage.event)
            except RecursionError:
                pass  # The app has used up the stack, and is about to hear so.
            except Exception as fault:
                self.blame(fault)


class Entry(Struct, gc=False):
    recording: Recording
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class Sequel(Struct, kw_only=True):
    """A lighter seam, for calls that are no event themselves: it only tells `after` of each that returns."""

    blame: Callable[[Exception], None]
    after: After
    on: bool = True

    enter = Entry

    def returned(self, entry: Entry, result: object) -> None:
        if self.on and entry.recording.is_active:
            try:
                self.after(entry.recording, result, entry.args)
            except Exception as error:
                self.blame(error)

    def raised(self, entry: Entry, error: BaseException) -> None:
        pass


def _leave(passage: Passage) -> None:
    if passage.event is not UNSEEN:
        passage.event.duration_ms = (perf_counter() - passage.began) * 1e3
    token = passage.token
    if token is not None:
        passage.token = None
        # The collector closes an abandoned coroutine in whichever context is running, and the token is not valid there.
        if _innermost.get() is passage:
            try:
                _innermost.reset(token)
            except ValueError:
                _innermost.set(None)
