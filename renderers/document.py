"""The Document: what was chosen from a session, as plain data that every format renders.

The fields that are *for a page* say again what a text says, in pieces. Other documents lack them, as they cost tokens.
"""

import json
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

import msgspec
from msgspec import Struct, field

from renderers.formats import renderer
from tracer.errors import WhatranError

Span: TypeAlias = tuple[int, int]
"""A first and a last line number."""
FOLD: Span = (0, 0)
"""In `Unit.spans`, one line of ours that stands for lines which are not shown."""

Level: TypeAlias = Literal["whole", "ran", "key", "signature"]
"""How much of a unit is shown: all, the lines that ran, the lines that matter, or its first line.

The lowest level, a bare name, is in `Omitted.names`.
"""


def short_name(name: str) -> str:
    """An id or a qualname as people say it."""
    return name.replace(".<locals>", "")


class Finding(Struct, omit_defaults=True):
    """A short fact worth reading first."""

    kind: str
    summary: str
    evidence: list[str] = []
    step: int | None = None
    unit: str | None = None


class Fact(Struct, omit_defaults=True):
    """One thing about a step: an event, a body, its headers, an exception or a traceback."""

    kind: str
    text: str
    place: str = ""
    """The app's function and line that caused it."""
    count: int = 1
    """Above 1, it also stands for others like it that are not shown."""
    at_ms: float | None = None
    duration_ms: float | None = None
    alarming: bool = False
    """For a page: it is an event that failed, or a warning in the log."""
    headers: list[tuple[str, str]] = []
    """For a page: the names and values in `text`."""
    frames: list[tuple[str, bool]] = []
    """For a page: the levels of the stack in `text`, each with whether it is the app's."""


class Entry(Struct, omit_defaults=True):
    """A step in the timeline. The fields without a default are in every JSON document."""

    index: int
    id: str
    method: str
    path: str
    route: str | None
    status: int | None
    duration_ms: float
    handler: str | None
    ran: list[str]
    """The units that ran, in order of first entry. Empty if the budget had no room: see `ran_cut`."""
    unit_refs: list[str]
    """The units of `context_pool` that ran in it, or that its code needs."""
    side_effects: list[str]
    query: str = ""
    state: str = "finished"
    failed: bool = False
    origin: str = ""
    """Where it came from: for a job, the step that sent it; in a diff, its session and its number there."""
    request_bytes: int = 0
    response_bytes: int = 0
    ran_cut: int = 0
    repeats: int = 0
    """How many steps with the same method, route and status are folded into this one."""
    repeats_span: Span | None = None
    """The numbers of the first and the last of those steps, this one included."""
    facts: list[Fact] = []


class Interlude(Struct):
    """A mark or a pause, and the number of the first step after it."""

    kind: Literal["mark", "pause"]
    text: str
    before: int


class Line(NamedTuple):
    number: int | None
    """None for a fold or an abridged signature."""
    text: str


class Unit(Struct, omit_defaults=True):
    """A function, method, class, constant or template, as far as it is shown."""

    type: str
    file_path: str
    source_code: str
    line: int
    """Where it starts."""
    level: Level = "whole"
    spans: list[Span] = []
    """The line numbers of `source_code`, in order. Empty if they simply count up from `line`."""
    steps: list[int] = []
    """The steps that it ran in, or if there are many, those that matter most."""
    steps_cut: int = 0
    not_run: list[Span] = []
    """The shown lines that did not run: in the subject if the unit ran there, else in any step."""
    untraced: bool = False
    """It ran, but which of its lines did is not known."""
    remarks: dict[int, str] = {}
    """What is known about the statement that starts at a line, such as that it raised."""
    calls: list[str] = []
    """Arguments and results."""
    warning: str = ""
    """How the text differs from the checkout, or from the code that was loaded."""
    caption: Literal["id", "name", "line"] = "id"
    """How much a heading has room to say: the id and the type, the qualname, or only what its first line doesn't."""
    call_parts: list[tuple[str, str]] = []
    """For a page: each of `calls`, as what it was given and how it ended."""
    troubled: list[int] = []
    """For a page: the lines whose remark is that they raised, or wait."""

    def lines(self) -> Iterator[Line]:
        """The shown text, line by line."""
        texts = self.source_code.split("\n")
        spans = self.spans or [(self.line, self.line + len(texts) - 1)]
        numbers = (number or None for first, last in spans for number in range(first, last + 1))
        return map(Line, numbers, texts)


class SideEffect(Struct, omit_defaults=True):
    """A job or mail that a step caused (observed), or that its code can cause (possible)."""

    type: str
    identifier: str
    trigger_step: int
    certainty: Literal["observed", "possible"]
    trigger: str = ""
    """The unit that sends it."""
    count: int = 1


class Omitted(Struct, omit_defaults=True):
    """What the budget left out."""

    units: int = 0
    names: list[str] = []
    """The ids of those units, best first, as far as there was room."""
    lines: int = 0
    """Folded away in the units that are shown."""
    steps: int = 0
    """Without an entry of their own, whether folded into one or not."""
    details: int = 0
    """Findings, facts, values, side effects and dependencies."""
    tokens: int = 0
    """Roughly what all of that would add."""
    advice: str = ""

    def __bool__(self) -> bool:
        return bool(self.advice)


class Document(Struct, kw_only=True):
    """A session fitted to a token budget. `str()` gives its text in `format`."""

    session_id: str
    generated_at: str
    token_count: int = 0
    """The size of the whole text."""
    estimated: bool = False
    """The tokenizer could not be had, so `token_count` is a cautious estimate."""
    format: str = "markdown"
    title: str = ""
    request_count: int = 0
    failed_count: int = 0
    subject: int | None = None
    """The number of the step that the document is about."""
    notes: list[str] = []
    """How the steps were grouped and chosen, and what the recording lacks."""
    findings: list[Finding] = []
    steps: list[Entry] = []
    interludes: list[Interlude] = []
    usual_headers: str = ""
    """The request headers that every step has, which no step repeats."""
    context_pool: dict[str, Unit] = {}
    """By id. The units of one file are together and in source order, and the file that matters most is first."""
    side_effects: list[SideEffect] = []
    dependency_map: dict[str, list[str]] = {}
    omitted: Omitted = field(default_factory=Omitted)

    def __str__(self) -> str:
        return renderer(self.format)(self)

    def to_json(self) -> str:
        """The same content as JSON. Only `str()` is held to the budget."""
        return renderer("json")(self)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Document":
        try:
            return msgspec.convert(json.loads(text), cls, str_keys=True)
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise WhatranError(f"This is no document from `whatran show --format json`: {error}.") from None

    def timeline(self) -> list[Entry | Interlude]:
        """The steps, with each mark and pause in its place."""
        items: list[Entry | Interlude] = [*self.interludes, *self.steps]
        return sorted(items, key=lambda item: item.index if isinstance(item, Entry) else item.before)

    def files(self) -> dict[str, dict[str, Unit]]:
        """The units by file."""
        files: dict[str, dict[str, Unit]] = {}
        for unit_id, unit in self.context_pool.items():
            files.setdefault(unit.file_path, {})[unit_id] = unit
        return files
