"""Exceptions as records. Their messages are built from their fields: no `__str__` written in Python is ever called."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from inspect import CO_OPTIMIZED
from traceback import walk_tb
from types import CodeType, FrameType, WrapperDescriptorType
from typing import Any

from tracer.failures.validation import invalid_fields
from tracer.records import MORE, TEXT, TYPE, Failure, Frame, Invalid, Place, Value
from tracer.redaction import Secrets
from tracer.redaction.masks import held
from tracer.values import sql_parameters, summarise, summarise_all
from tracer.values.classes import UNREADABLE, ancestors, attributes, class_name, is_exactly, lineage, namespace

Locate = Callable[[CodeType, int], tuple[Place, bool] | None]

FRAMES = 60
FRAMES_WITH_LOCALS = 10
LOCALS = 40
EXCEPTIONS = 16
"""In one failure, counting its causes and the members of its groups."""
MEMBERS = 8
INVALID = 20
NOTES = 5


def describe(
    error: BaseException, secrets: Secrets, locate: Locate, *, with_locals: bool, briefly: bool = False
) -> Failure:
    """`briefly`, a large value among the locals is only named if the step has shown it as it is."""
    described: set[int] = set()

    def record(error: BaseException) -> Failure:
        described.add(id(error))
        stack = _located(walk_tb(_own(error, "__traceback__")), locate)
        # Locals are read even where they are not kept, since the message may quote a secret among them.
        shown = _frames(stack, secrets, briefly)
        if not with_locals:
            shown = [Frame(frame.place, frame.in_app) for frame in shown]
        failure = Failure(class_name(type(error)), "", shown, len(stack) - len(shown))
        with suppress(*UNREADABLE):
            invalid = invalid_fields(error, secrets)
            failure.invalid, failure.message = invalid[:INVALID], held(_message(error, invalid, secrets))
        if issubclass(type(error), BaseExceptionGroup):
            members = _own(error, "exceptions", BaseExceptionGroup)
            failure.group = [record(member) for member in members[:MEMBERS] if is_new(member)]
        cause = _own(error, "__cause__")
        if cause is None and not _own(error, "__suppress_context__"):
            cause = _own(error, "__context__")
        if cause is not None and is_new(cause):
            failure.cause, failure.cause_is_context = record(cause), cause is not _own(error, "__cause__")
        return failure

    def is_new(error: BaseException) -> bool:
        return id(error) not in described and len(described) < EXCEPTIONS

    return record(error)


def _located(stack: Iterable[tuple[FrameType, int]], locate: Locate) -> list[tuple[FrameType, Place, bool]]:
    return [(frame, *found) for frame, line in stack if (found := locate(frame.f_code, line or 0))]


def _frames(stack: list[tuple[FrameType, Place, bool]], secrets: Secrets, briefly: bool) -> list[Frame]:
    # In a long stack the app's frames and both ends matter most.
    last = len(stack) - 1
    ranked = sorted(range(len(stack)), key=lambda at: (not (stack[at][2] or last - at < 5), min(3 * at, last - at)))
    kept = [stack[at] for at in sorted(ranked[:FRAMES])]
    records = [Frame(place, in_app) for _, place, in_app in kept]
    apps = [(frame, record) for (frame, *_), record in zip(kept, records, strict=True) if record.in_app]
    # The innermost first, so that a large value which is shown only once is shown nearest to the cause.
    for frame, record in reversed(apps[-FRAMES_WITH_LOCALS:]):
        record.locals = _locals(frame, secrets, briefly)
    return records


def _locals(frame: FrameType, secrets: Secrets, briefly: bool) -> dict[str, Value] | None:
    if not frame.f_code.co_flags & CO_OPTIMIZED:
        # Only a function has locals of its own. A class body's may be a mapping of the app's.
        return None
    named = [(name, value) for name, value in frame.f_locals.items() if type(name) is str and name.isidentifier()]
    shown = summarise_all(dict(named[:LOCALS]), secrets, briefly=briefly)
    return (shown | {MORE: len(named) - LOCALS} if len(named) > LOCALS else shown) or None


def _own(error: BaseException, name: str, owner: type = BaseException) -> Any:
    """A builtin attribute, whatever the exception's class has put in its way."""
    return namespace(owner)[name].__get__(error)


def _message(error: BaseException, invalid: list[Invalid], secrets: Secrets) -> str:
    bases, stored, arguments = lineage(type(error)), attributes(error), _own(error, "args")
    if invalid:
        problems = "; ".join(f"{item.field}: {item.problem}" if item.field else item.problem for item in invalid[:3])
        return problems + (f"; and {len(invalid) - 3} more" if len(invalid) > 3 else "")
    if "builtins.BaseExceptionGroup" in bases:
        members = _own(error, "exceptions", BaseExceptionGroup)
        return f"{_text(_own(error, 'message', BaseExceptionGroup), secrets)} ({len(members)} in the group)"
    if "sqlalchemy.StatementError" in bases and type(statement := stored.get("statement")) is str:
        parameters = None if stored.get("hide_parameters") else sql_parameters(statement, stored["params"], secrets)
        given = f"\nwith {_spelled(parameters)}" if parameters else ""
        return f"{_text(arguments[0], secrets)}\nin {held(statement)}{given}"
    if "status_code" in stored and "detail" in stored:
        extra = f" {_text(stored['extra'], secrets)}" if stored.get("extra") is not None else ""
        return f"{_text(stored['status_code'], secrets)}: {_text(stored['detail'], secrets)}{extra}"
    message = _plain_message(error, arguments, stored, secrets)
    notes = stored.get("__notes__")
    return "\n".join([message, *(_text(note, secrets) for note in (notes[:NOTES] if type(notes) is list else ()))])


def _plain_message(error: BaseException, arguments: tuple[Any, ...], stored: dict[str, Any], secrets: Secrets) -> str:
    public = {name: value for name, value in stored.items() if not name.startswith("_") and value is not None}
    # Summarising the fields first also learns the secrets among the arguments, which have no names.
    fields = summarise_all(dict(list(public.items())[:LOCALS]), secrets)
    writers = [space["__str__"] for space in map(namespace, ancestors(type(error))) if "__str__" in space]
    builtin = next(writer for writer in writers if type(writer) is WrapperDescriptorType)
    # The message of OSError, KeyError and the like can be asked for, where that reaches only builtin values.
    if builtin.__objclass__ is not BaseException and all(
        is_exactly(part, str, int, bytes) or part is None for part in (*arguments, *public.values())
    ):
        text = held(builtin(error))
    else:
        text = ", ".join(_text(argument, secrets) for argument in arguments[:10])
    if not fields or (text and writers[0] is builtin):
        return text
    # The class writes its own message, most likely from these.
    listed = ", ".join(f"{name}={_spelled(value)}" for name, value in fields.items() if value != text)
    is_sentence = len(arguments) == 1 and type(arguments[0]) is str
    return f"{text} ({listed})" if is_sentence and listed else listed or text


def _text(value: object, secrets: Secrets) -> str:
    summary = summarise(value, secrets)
    return summary if type(summary) is str else _spelled(summary)


def _spelled(summary: Value) -> str:
    if type(summary) is dict and summary.keys() == {TYPE, TEXT}:
        return f"{summary[TYPE]}({_spelled(summary[TEXT])})"
    return json.dumps(summary, ensure_ascii=False)
