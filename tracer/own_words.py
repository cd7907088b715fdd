"""The app's own words: `note`, `tool` and `step`."""

import functools
import inspect
from collections.abc import AsyncIterator, Callable, Generator
from contextlib import aclosing
from typing import Any, TypeVar, cast, overload

from tracer.errors import WhatranError
from tracer.probes.calls import arguments_of
from tracer.probes.probe import Probe
from tracer.probes.seam import Passage, Seam, enclosing
from tracer.probes.text import plain
from tracer.probes.wrappers import Function, observed, standing_in
from tracer.recorder import Recorder
from tracer.recording import Recording, active, current
from tracer.records import Event, Value
from tracer.tracebacks import hide_wrapper
from tracer.values import name_of_result, summarise_all

F = TypeVar("F", bound=Function)

MAX_TOOL_FIELDS = 100
"""Past this, a note inside a tool stays a note, since those are capped and counted."""

_probe = Probe("tool")


def note(text: str = "", /, **fields: object) -> None:
    """Add the app's words, and any values, to the current step. Outside a step it does nothing.

    With no text, inside a `tool`, the values become fields of that tool call.
    """
    if (recording := active()) is None:
        return
    values = summarise_all(fields, recording.secrets)
    if not isinstance(text, str):
        recording.add(Event("note", arguments=recording.value(text), fields=values or None))
    elif text or not _add_to_tool_call(values):
        recording.add(Event("note", plain(text), fields=values or None))


def _add_to_tool_call(values: dict[str, Value]) -> bool:
    if not (call := enclosing()) or call.event.kind != "tool":
        return False
    if fits := len(fields := {**(call.event.fields or {}), **values}) <= MAX_TOOL_FIELDS:
        call.event.fields = fields
    return fits


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(function: str | None = None, /, *, name: str | None = None, **fields: object) -> Callable[[F], F]: ...
def tool(function: Any = None, /, *, name: str | None = None, **fields: object) -> Any:
    """Record each call of a function as an LLM tool call. `fields` are added to every call's event."""
    if function is None or isinstance(function, str):
        return functools.partial(tool, name=function or name, **fields)
    if isinstance(function, staticmethod | classmethod):
        return type(function)(tool(None, name=name, **fields)(function.__func__))
    if not callable(function) or isinstance(function, type):
        raise WhatranError(
            f"whatran.tool takes a function, not a {type(function).__name__}. Put it directly above the `def`."
        )
    title = plain(name or getattr(function, "__name__", type(function).__name__))

    def begin(recording: Recording, /, *args: object, **kwargs: object) -> Event:
        arguments = arguments_of(recording, function, args, kwargs)
        return Event("tool", title, arguments=arguments, fields=summarise_all(fields, recording.secrets) or None)

    def end(call: Passage, result: object) -> None:
        call.event.label = "ok"
        call.event.result = call.recording.value(result, name_of_result(result, title))

    seam = _ToolSeam(blame=_probe.blame, kind="tool", begin=begin, end=end)
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        return seam.around_generator(function)
    seam.covers = ()  # so that `note` finds the call
    awaits = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
    return observed(function, seam, awaits=awaits)


class step:
    """Record work outside a request as a step: by `with`, or as a decorator of a sync or async function.

    The session defaults to that of the step around it, else to `name`.
    """

    def __init__(self, name: str, *, session: str | None = None) -> None:
        for what, value in (("name", name), ("session", name if session is None else session)):
            if not isinstance(value, str) or not value:
                raise WhatranError(f'The {what} of a whatran.step must be some text, such as "nightly import".')
        self._name, self._session = plain(name), session and str.__str__(session)
        self._handler: object = None

    def __enter__(self) -> None:
        session = self._session or (outer.session if (outer := current.get()) and not outer.closed else self._name)
        self._work = Recorder.latest().work(self._name, session=session, handler=self._handler)
        self._work.__enter__()

    def __exit__(self, *outcome: Any) -> None:
        self._work.__exit__(*outcome)

    def __call__(self, function: F) -> F:
        def anew() -> step:
            each = step(self._name, session=self._session)
            each._handler = function
            return each

        def wrapper(*args: Any, **kwargs: Any) -> Any:
            with anew():
                return function(*args, **kwargs)

        async def async_wrapper(*args: Any, **kwargs: Any) -> Any:
            with anew():
                return await function(*args, **kwargs)

        return cast(F, functools.wraps(function)(async_wrapper if inspect.iscoroutinefunction(function) else wrapper))


class _ToolSeam(Seam):
    def raised(self, passage: Passage, error: BaseException) -> None:
        if passage.event.kind == "tool":
            passage.event.label = "ok" if isinstance(error, GeneratorExit) else "error"
        Seam.raised(self, passage, error)

    def around_generator(self, original: Function) -> Function:
        """The call lasts until the last item. Frameworks tell the two kinds of generator from other functions."""

        def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            passage = self.enter(recording, args, kwargs) if (recording := active()) else None
            try:
                result = yield from original(*args, **kwargs)
            except BaseException as error:
                hide_wrapper(error)
                if passage is not None:
                    self.raised(passage, error)
                raise
            if passage is not None:
                self.returned(passage, result)
            return result

        async def async_wrapper(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
            passage = self.enter(recording, args, kwargs) if (recording := active()) else None
            try:
                async with aclosing(original(*args, **kwargs)) as items:
                    advance = items.asend(None)
                    while True:
                        try:
                            item = await advance
                        except StopAsyncIteration:
                            break
                        try:
                            advance = items.asend((yield item))
                        except Exception as thrown:
                            advance = items.athrow(thrown)
            except BaseException as error:
                hide_wrapper(error)
                if passage is not None:
                    self.raised(passage, error)
                raise
            if passage is not None:
                self.returned(passage, None)

        return standing_in(async_wrapper if inspect.isasyncgenfunction(original) else wrapper, original)
