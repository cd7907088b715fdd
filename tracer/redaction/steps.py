"""Where in a step the app's data is. Ids, places, hashes and our own labels are not among it."""

from collections.abc import Callable

from msgspec.structs import replace

from tracer.records import Call, Event, Failure, Frame, Invalid, Payload, Ran, Step, Value

Change = Callable[[Value], Value]


def rewritten(step: Step, change: Change, *, calls: bool) -> Step:
    """A copy with every text and value changed; the values of calls only if asked."""
    return replace(
        step,
        path=change(step.path),
        # The mark makes its first name read like the others.
        query=step.query and change(f"?{step.query}").removeprefix("?"),
        failure=step.failure and _failure(step.failure, change),
        background_failure=step.background_failure and _failure(step.background_failure, change),
        waiting=step.waiting and _frames(step.waiting, change),
        request=step.request and _payload(step.request, change),
        response=step.response and _payload(step.response, change),
        ran=[_ran(ran, change) for ran in step.ran] if calls else step.ran,
        events=[_event(event, change) for event in step.events],
    )


def _payload(payload: Payload, change: Change) -> Payload:
    return Payload(change(payload.headers), change(payload.body))


def _event(event: Event, change: Change) -> Event:
    event = replace(event)
    event.text = change(event.text)
    if event.arguments is not None:
        event.arguments = change(event.arguments)
    if event.result is not None:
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
