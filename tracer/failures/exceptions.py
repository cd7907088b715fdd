"""Exceptions as records. Their messages are built from their fields: no `__str__` written in Python is ever called."""

import json
from collections.abc import Callable, Iterable
from traceback import walk_tb
from types import CodeType, FrameType, WrapperDescriptorType
from typing import Any

from tracer.failures.validation import invalid_fields
from tracer.records import TEXT, TYPE, Failure, Frame, Invalid, Place, Value
from tracer.redaction import Secrets
from tracer.redaction.masks import held
from tracer.values import sql_parameters, summarise, summarise_all
from tracer.values.readers import ancestors, attributes, class_name, lineage, namespace

Locate = Callable[[CodeType, int], tuple[Place, bool] | None]

FRAMES = 60
FRAMES_WITH_LOCALS = 10
LOCALS = 40
EXCEPTIONS = 16
"""In one failure, counting its causes and the members of its groups."""
MEMBERS = 8
INVALID = 20

PRIMITIVES = (str, int, bytes, type(None))


def describe(error: BaseException, secrets: Secrets, locate: Locate, *, with_locals: bool) -> Failure:
    described: set[int] = set()

    def record(error: BaseException) -> Failure:
        described.add(id(error))
        stack = _located(walk_tb(_own(error, "__traceback__")), locate)
        shown = _frames(stack, secrets, with_locals)
        invalid = invalid_fields(error, secrets)
        failure = Failure(class_name(type(error)), held(_message(error, invalid, secrets)), shown)
        failure.frames_cut, failure.invalid = len(stack) - len(shown), invalid[:INVALID]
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


def frames(
    stack: Iterable[tuple[FrameType, int]], secrets: Secrets, locate: Locate, *, with_locals: bool
) -> list[Frame]:
    """Records of a stack that runs from the outermost frame to the innermost."""
    return _frames(_located(stack, locate), secrets, with_locals)


def _located(stack: Iterable[tuple[FrameType, int]], locate: Locate) -> list[tuple[FrameType, Place, bool]]:
    return [(frame, *found) for frame, line in stack if (found := locate(frame.f_code, line or 0))]


def _frames(stack: list[tuple[FrameType, Place, bool]], secrets: Secrets, with_locals: bool) -> list[Frame]:
    # In a long stack the app's frames and both ends matter most.
    last = len(stack) - 1
    ranked = sorted(range(len(stack)), key=lambda at: (not (stack[at][2] or last - at < 5), min(3 * at, last - at)))
    kept = [stack[at] for at in sorted(ranked[:FRAMES])]
    records = [Frame(place, in_app) for _, place, in_app in kept]
    if with_locals:
        apps = [(frame, record) for (frame, *_), record in zip(kept, records, strict=True) if record.in_app]
        for frame, record in apps[-FRAMES_WITH_LOCALS:]:
            record.locals = _locals(frame, secrets)
    return records


def _locals(frame: FrameType, secrets: Secrets) -> dict[str, Value] | None:
    if frame.f_code.co_name == "<module>" or not frame.f_code.co_flags & 1:
        # Only a function has locals of its own. A class body's may be a mapping of the app's.
        return None
    named = [(name, value) for name, value in frame.f_locals.items() if type(name) is str and name.isidentifier()]
    shown = summarise_all(dict(named[:LOCALS]), secrets)
    return (shown | {"+": len(named) - LOCALS} if len(named) > LOCALS else shown) or None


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
    # Summarising the fields first also learns the secrets among the arguments, which have no names.
    public = {name: value for name, value in stored.items() if not name.startswith("_") and value is not None}
    fields = summarise_all(dict(list(public.items())[:LOCALS]), secrets)
    message = _builtin_message(error, arguments, public)
    if message is None and (len(arguments) == 1 and type(arguments[0]) is str):
        message = arguments[0]
        if message in public.values() if all(type(value) in PRIMITIVES for value in public.values()) else False:
            message = None
    if message is None and fields:
        message = ", ".join(f"{name}={_spelled(value)}" for name, value in fields.items())
    if message is None:
        message = ", ".join(_text(argument, secrets) for argument in arguments[:10])
    notes = stored.get("__notes__")
    return "\n".join([held(message), *(_text(note, secrets) for note in (notes[:5] if type(notes) is list else ()))])


def _builtin_message(error: BaseException, arguments: tuple[Any, ...], fields: dict[str, Any]) -> str | None:
    """The message of OSError, KeyError and the like, where making it can reach only builtin values."""
    writers = (namespace(base).get("__str__") for base in ancestors(type(error)))
    writer = next(writer for writer in writers if type(writer) is WrapperDescriptorType)
    parts = (*arguments, *fields.values())
    if writer.__objclass__ is BaseException or not all(type(part) in PRIMITIVES for part in parts):
        return None
    return writer(error)  # type: ignore[no-any-return]


def _text(value: object, secrets: Secrets) -> str:
    summary = summarise(value, secrets)
    return summary if type(summary) is str else _spelled(summary)


def _spelled(summary: Value) -> str:
    if type(summary) is dict and summary.keys() == {TYPE, TEXT}:
        return f"{summary[TYPE]}({_spelled(summary[TEXT])})"
    return json.dumps(summary, ensure_ascii=False)
