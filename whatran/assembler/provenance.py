"""Where a value that was present at a failure first appears in the session."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import msgspec

from tracer.records import MORE, TEXT, TYPE, Failure, Frame, Place, Step, Value
from whatran.assembler.facts import show_event
from whatran.assembler.scope import Scope
from whatran.assembler.wording import show_call

MOST_SUSPECTS = 2
Scalar: TypeAlias = int | float | str


@dataclass(frozen=True)
class Appearance:
    step: int
    tick: int
    how: str
    place: Place | None = None
    context: str = ""


def suspects(failure: Failure, frame: Frame, line: str) -> list[tuple[str, Scalar]]:
    """The distinctive values in a frame that the exception's message quotes or names, or that its line names.

    An ordinary count or amount recurs by chance in a long session, so it is followed only if the message quotes it.
    """
    words = set(re.findall(r"\w+", f"{failure.message} {line}"))
    quoted: dict[Scalar, str] = {}
    named: dict[Scalar, str] = {}
    for name, local in (frame.locals or {}).items():
        for path, value in _scalars(local, name):
            if _is_distinctive(value):
                if re.search(rf"(?<![\w.-]){re.escape(str(value))}(?![\w-])", failure.message):
                    quoted.setdefault(value, path)
                elif words.issuperset(path.split(".")) and not (isinstance(value, int) and value > 0):
                    named.setdefault(value, path)
    return [(path, value) for value, path in (quoted or named).items()][:MOST_SUSPECTS]


def first_appearance(value: Scalar, scope: Scope) -> Appearance | None:
    needle = _encoded(value).strip(b'"')
    for number, step in scope.steps.items():
        if number > (scope.subject or number):
            break
        # Encoding a step is many times faster than walking it.
        if needle in _encoded(step) and (found := list(_appearances(value, number, step))):
            return min(found, key=lambda appearance: appearance.tick)
    return None


def _appearances(value: Scalar, number: int, step: Step) -> Iterator[Appearance]:
    def holds(data: Value) -> bool:
        return any(each == value and type(each) is type(value) for _, each in _scalars(data, ""))

    if str(value) in re.split(r"[/&=]", f"{step.path}/{step.query}"):
        yield Appearance(number, -1, "In its URL")
    if step.request and holds(step.request.body):
        yield Appearance(number, -1, "In its request body")
    for run in step.ran:
        place = Place(run.file, run.qualname, run.first_line, 0)
        for call in run.calls:
            if holds(call.arguments):
                yield Appearance(number, call.began, "Passed to", place, show_call(call, 30))
            elif call.ended and holds(call.result):
                yield Appearance(number, call.ended, "Returned by", place, show_call(call, 30))
    for event in step.events:
        if holds([event.arguments, event.fields, None if event.kind == "sql" else event.result]):
            yield Appearance(number, event.tick, f"In {event.kind} from", event.place, show_event(event, 80))
    if step.response and holds(step.response.body):
        yield Appearance(number, 2**63, "In its response")


def _scalars(data: Value, path: str) -> Iterator[tuple[str, Scalar]]:
    pending = [(path, data)]
    for path, data in pending:
        if isinstance(data, dict):
            pending += [
                (path if key == TEXT else f"{path}.{key}", item)
                for key, item in data.items()
                if key not in (TYPE, MORE)
            ]
        elif isinstance(data, list):
            pending += [(f"{path}[{at}]", item) for at, item in enumerate(data)]
        elif isinstance(data, int | float | str) and not isinstance(data, bool):
            yield path, data


def _is_distinctive(value: Scalar) -> bool:
    """Whether meeting it twice is unlikely to be chance."""
    if isinstance(value, str):
        return 3 <= len(value) <= 200 and not value.startswith("[masked")
    return value < -1 or value > 600 or not float(value).is_integer()


def _encoded(data: object) -> bytes:
    return msgspec.json.encode(data)
