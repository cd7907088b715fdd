"""What there is to say about one step: its bodies, headers, events and exceptions, each with its worth."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, groupby, pairwise

from renderers.document import Fact, short_name
from renderers.templating import counted
from tracer.records import Event, Failure, Frame, Payload, Step
from whatran.assembler.candidates import chain
from whatran.assembler.scope import is_write
from whatran.assembler.wording import clip, show, show_failure, show_named, show_place, show_sql

EVENT_WORTH = {
    "sql": 0.8,
    "note": 1.5,
    "tool": 1.5,
    "http": 1.0,
    "job": 1.0,
    "mail": 1.0,
    "exception": 0.12,
    "template": 0.15,
}
USUAL_WORTH = 0.3
FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")
ALARMS = ("WARNING", "ERROR", "CRITICAL")
TELLING_HEADERS = ("location", "www-authenticate", "retry-after", "allow")

BOILERPLATE = frozenset(
    {"content-length", "accept-encoding", "connection", "keep-alive", "priority", "upgrade-insecure-requests"}
    | {"date", "server", "transfer-encoding", "x-trace-session"}
)


@dataclass(eq=False)
class Item:
    """A fact whose text can be had at any length."""

    kind: str
    worth: float
    """If its step is the subject."""
    text: Callable[[int], str]
    event: Event | None = None
    first: "Item | None" = None
    """The first event of the step that is like it, if that is another."""
    limit: int = 100
    headers: Mapping[str, str] | None = None
    frames: list[Frame] | None = None

    def fact(self, limit: int, count: int, *, for_page: bool) -> Fact:
        fact = Fact(clip(self.kind, 40), self.text(limit), count=count)
        if event := self.event:
            fact.place = clip(show_place(event.place), 100) if event.place else ""
            fact.at_ms, fact.duration_ms = round(event.at_ms, 1), event.duration_ms and round(event.duration_ms, 1)
        if for_page:
            fact.alarming = bool(event and (_failed(event) or _warns(event)))
            fact.headers = _headers_in(fact.text, self.headers) if self.headers else []
            fact.frames = _levels(self.frames, limit) if self.frames else []
        return fact


def is_boilerplate(header: str) -> bool:
    return header in BOILERPLATE or header.startswith("sec-")


def items(step: Step, is_news: Callable[[str, str], bool]) -> Iterator[Item]:
    """In the order in which they happened. `is_news` says which headers to tell of."""
    yield from _payload(step.request, "body", "headers", 3.0, is_news)
    yield from _events(step.events)
    yield from _failure(step.failure, "raised", 2.0)
    if step.waiting:
        yield from _stack(step.waiting, "waiting in", 2.0)
    yield from _payload(step.response, "response", "response headers", 2.0, lambda name, _: is_news(name, ""))
    if step.close_code:
        yield Item("closed", 1.0, lambda _: f"with code {step.close_code}")
    yield from _failure(step.background_failure, "background task raised", 2.0)
    if hot := ", ".join(short_name(run.qualname) for run in step.ran if run.hot):
        yield Item("ran too often to count", 0.3, partial(clip, hot))
    if step.cuts:
        cuts = ", ".join(f"{count} {what}" for what, count in step.cuts.items())
        yield Item("not recorded", 0.1, partial(clip, cuts))


def show_event(event: Event, limit: int) -> str:
    arguments = "" if event.arguments in (None, [], {}) else show(event.arguments, limit)
    result = "" if event.result is None else show(event.result, limit)
    fields = show_named(event.fields or {}, limit)
    if event.kind == "sql":
        parts = [show_sql(event.text, limit), arguments, result and f"→ {result} row{'s' * (result != '1')}", fields]
    elif event.kind == "log":
        extra = {name: value for name, value in (event.fields or {}).items() if name != "logger" or limit > 100}
        parts = [event.label[:40], clip(event.text, limit), arguments, show_named(extra, limit)]
    else:
        label = f"({clip(event.label, 40)})" if event.label and event.kind not in ("http", "template") else ""
        parts = [clip(event.text, limit), label, arguments, result and f"→ {result}", fields]
    if event.failure:
        parts.append("raised " * _failed(event) + show_failure(event.failure, limit))
    return " ".join(filter(None, parts))


def show_headers(headers: Mapping[str, str]) -> str:
    return "; ".join(f"{name}: {headers[name]}" for name in _telling_first(headers))


def _telling_first(headers: Mapping[str, str]) -> list[str]:
    return sorted(headers, key=lambda name: name not in TELLING_HEADERS)


def _headers_in(text: str, headers: Mapping[str, str]) -> list[tuple[str, str]]:
    """As much of the headers as their clipped text has. The last one ends with the count of what was cut."""
    names = _telling_first(headers)
    starts = accumulate((len(f"{name}: {headers[name]}; ") for name in names), initial=0)
    shown = [(name, at) for name, at in zip(names, starts, strict=False) if text.startswith(f"{name}: ", at)]
    return [
        (name, text[at + len(name) + 2 : end - 2]) for (name, at), (_, end) in pairwise([*shown, ("", len(text) + 2)])
    ]


def _show_stack(frames: list[Frame], limit: int) -> str:
    return " → ".join(text for text, _ in _levels(frames, limit))


def _levels(frames: list[Frame], limit: int) -> list[tuple[str, bool]]:
    """The app's frames from the outermost in, and a count of each run of others. To fit, it loses the outermost."""
    levels: list[tuple[str, bool]] = []
    for in_app, run in groupby(frames, key=lambda frame: frame.in_app):
        places = [frame.place for frame in run]
        if in_app:
            levels += [(show_place(place), True) for place in places]
        else:
            levels.append((f"[{counted(len(places), 'library frame')}]", False))
    if not (last := frames[-1]).in_app:
        levels[-1] = f"{levels[-1][0][:-1]}, the last {last.place.file}:{show_place(last.place)}]", False
    kept = max(1, sum(size <= limit for size in accumulate(len(text) + 3 for text, _ in reversed(levels))))
    more = [(f"[{len(levels) - kept} more]", False)] * (kept < len(levels))
    return more + [(clip(text, limit), in_app) for text, in_app in levels[-kept:]]


def _payload(
    payload: Payload | None, body: str, head: str, worth: float, is_news: Callable[[str, str], bool]
) -> Iterator[Item]:
    if payload is None:
        return
    if headers := {name: value for name, value in payload.headers.items() if is_news(name, value)}:
        telling = not headers.keys().isdisjoint(TELLING_HEADERS)
        yield Item(head, 1.0 if telling else 0.04, partial(clip, show_headers(headers)), limit=60, headers=headers)
    if payload.body not in (None, ""):
        is_page = isinstance(payload.body, str) and payload.body.lstrip().startswith("<")
        # A form's values are all strings, which in JSON would look like the client's choice.
        form = "form " * payload.headers.get("content-type", "").lower().startswith(FORMS)
        yield Item(body, worth * (0.03 if is_page else 1), lambda limit: form + show(payload.body, limit), limit=160)


def _events(events: list[Event]) -> Iterator[Item]:
    firsts: dict[object, Item] = {}
    seen: Counter[object] = Counter()
    for event in events:
        likeness = event.kind, event.text, event.place, event.failure and event.failure.type
        seen.update((likeness, event.kind))
        # The tenth query says less than the first, and a repeat less still.
        worth = _worth(event) / seen[likeness] ** 2 / (1 if event.failure else seen[event.kind] ** 0.5)
        item = Item("caught" if event.kind == "exception" else event.kind, worth, partial(show_event, event), event)
        item.first = firsts.get(likeness)
        firsts.setdefault(likeness, item)
        yield item
        if event.failure and not item.first:
            yield from _details(event.failure, 0.05)


def _worth(event: Event) -> float:
    if _warns(event):
        return 0.8 if event.failure else 3.0
    if _failed(event):
        return 3.0
    if is_write(event):
        return 4.0
    return EVENT_WORTH.get(event.kind, USUAL_WORTH)


def _warns(event: Event) -> bool:
    return event.kind == "log" and event.label in ALARMS


def _failed(event: Event) -> bool:
    return bool(event.failure) and event.kind != "exception"


def _failure(failure: Failure | None, verb: str, worth: float) -> Iterator[Item]:
    if failure:
        yield Item(verb, worth / 4, partial(show_failure, failure))  # a finding is likely to say it too
        yield from _details(failure, worth)


def _details(failure: Failure, worth: float) -> Iterator[Item]:
    """Its traceback and refused fields, and the same of each exception behind it."""
    role: dict[int, str] = {}
    for place, current in enumerate(chain(failure), 1):
        role.update({id(member): "group member" for member in current.group})
        role[id(current.cause)] = "while handling" if current.cause_is_context else "caused by"
        if current is not failure:
            yield Item(role[id(current)], worth / place / 4, partial(show_failure, current))
        for invalid in current.invalid:
            text = f"{invalid.field}: {invalid.problem}, got {show(invalid.input)}"
            yield Item("invalid", worth / place / 4, partial(clip, text))
        if current.frames:
            kind = f"traceback less {current.frames_cut} frames" if current.frames_cut else "traceback"
            yield from _stack(current.frames, kind, worth / place**2)


def _stack(frames: list[Frame], kind: str, worth: float) -> Iterator[Item]:
    yield Item(kind, worth, partial(_show_stack, frames), limit=160, frames=frames)
    with_locals = [frame for frame in frames if frame.locals]
    for at, frame in enumerate(with_locals):
        yield Item("locals", worth / 2 / (len(with_locals) - at) ** 2, partial(_show_locals, frame), limit=30)


def _show_locals(frame: Frame, limit: int) -> str:
    named = clip(show_named(frame.locals or {}, limit), 7 * limit)
    return f"of {clip(short_name(frame.place.qualname), 100)}: {named}"
