"""Where in a step the app's data is. Ids, places, hashes and our own labels are not among it."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from tracer.records import Call, Event, Failure, Frame, Invalid, Payload, Ran, Step, Value, changed

Change = Callable[[Value], Value]


def rewritten(
    step: Step, change: Change, change_headers: Change, *, calls: bool, concerns: Callable[[bytes], bool] = bool
) -> Step:
    """A copy with every text and value changed; the values of calls and the parameters of queries only if asked.

    `concerns` tells from a record's JSON whether the change may do anything to it.
    """
    step = replace(step)
    step.path = change(step.path)
    if step.query:
        step.query = change(f"?{step.query}").removeprefix("?")  # the mark makes its first name read like the others
    if step.failure:
        step.failure = _failure(step.failure, change)
    if step.background_failure:
        step.background_failure = _failure(step.background_failure, change)
    if step.waiting:
        step.waiting = _frames(step.waiting, change)
    if request := step.request:
        step.request = Payload(change_headers(request.headers), change(request.body))
    if response := step.response:
        step.response = Payload(change_headers(response.headers), change(response.body))
    if calls:
        step.ran = changed(step.ran, partial(_ran, change=change), concerns)
    step.events = [_event(event, change, calls) for event in step.events]
    return step


def _event(event: Event, change: Change, calls: bool) -> Event:
    event = replace(event)
    event.text = change(event.text)
    if event.arguments is not None and (calls or event.kind != "sql"):
        event.arguments = change(event.arguments)
    if event.result is not None and (calls or event.kind != "sql"):
        event.result = change(event.result)
    if event.fields:
        event.fields = change(event.fields)
    if event.failure:
        event.failure = _failure(event.failure, change)
    return event


def _ran(ran: Ran, change: Change) -> Ran:
    calls = [
        Call(call.began, change(call.arguments), call.ended, change(call.result), call.raised) for call in ran.calls
    ]
    return replace(ran, calls=calls)


def _frames(frames: list[Frame], change: Change) -> list[Frame]:
    return [replace(frame, locals=change(frame.locals)) if frame.locals else frame for frame in frames]


def _failure(failure: Failure, change: Change) -> Failure:
    return replace(
        failure,
        message=change(failure.message),
        frames=_frames(failure.frames, change),
        cause=failure.cause and _failure(failure.cause, change),
        group=[_failure(member, change) for member in failure.group],
        invalid=[Invalid(change(item.field), change(item.problem), change(item.input)) for item in failure.invalid],
    )
