"""The records that a step is made of, and the session that holds steps. This is the stored format.

A *tick* is a number that rises within one step. It puts lines, calls and events in one order.
"""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias, TypeVar, cast

from msgspec import Raw, Struct, field, json

Detail: TypeAlias = Literal["requests", "calls", "full"]

Grouping: TypeAlias = Literal["callable", "header", "baggage", "cookie", "address", "request", "named", "import"]
"""The rule that gave a step its session. "named" means that code named it: a job, a test, `whatran.step`."""

Value: TypeAlias = Any
"""A summary of one of the app's values, as JSON data: None, bool, int, float, str, list or dict.

A dict with the key TYPE stands for an object of that class: its other keys are the object's fields, or TEXT alone
holds its text (a date, a Decimal, an enum member). A dict, or the last item of a list, has the key MORE to count the
items that were cut. A masked value is the string `[masked: why]`, and a clipped string ends with `[+N chars]`.
"""
TYPE, TEXT, MORE = "@", "=", "+"

S = TypeVar("S", bound=Struct)


def quick_to_set(record: type[S]) -> type[S]:
    """Take away msgspec's hook on assignment, which triples its cost and is there only for the collector."""
    for name in ("__setattr__", "__delattr__"):
        setattr(record, name, getattr(object, name))
    return record


class Fields(Struct, tag_field=TYPE, gc=False):
    """A quicker stand-in for the dictionary of an object's fields, until it is stored as one."""


class Place(Struct, array_like=True, frozen=True, gc=False):
    """A line in a function. `file` is relative to the import root, with forward slashes."""

    file: str
    qualname: str
    first_line: int
    """As in the code object: the line of the first decorator, else of `def`."""
    line: int


class Frame(Struct, omit_defaults=True, gc=False):
    """One level of a stack."""

    place: Place
    in_app: bool = False
    locals: dict[str, Value] | None = None


class Invalid(Struct, omit_defaults=True, gc=False):
    """One field that a validator refused."""

    field: str
    problem: str
    input: Value = None


class Failure(Struct, omit_defaults=True, gc=False):
    """An exception. Frames run from the outermost to the one that raised."""

    type: str
    message: str
    frames: list[Frame] = []
    frames_cut: int = 0
    cause: "Failure | None" = None
    cause_is_context: bool = False
    """The cause was only being handled at the time; it was not named by `raise ... from`."""
    group: "list[Failure]" = []
    invalid: list[Invalid] = []
    tick: int = 0
    """When it was first seen in the app's code, or 0 if unknown."""


@quick_to_set
class Call(Struct, array_like=True, gc=False):
    """The values of one call of a function."""

    began: int
    arguments: dict[str, Value]
    ended: int = 0
    """The tick at which it returned or raised, or 0 if that was not seen."""
    result: Value = None
    raised: str = ""
    """The type of the exception that left it."""


@quick_to_set
class Ran(Struct, array_like=True, gc=False):
    """A code object of the app's that ran in a step: a function, lambda, generator expression or module body."""

    file: str
    qualname: str
    first_line: int
    first_tick: int
    last_tick: int
    """When it was last entered."""
    count: int
    """How often it was entered; a lower bound if `hot`."""
    lines: dict[int, int]
    """Each line that ran, with the tick at which it last did. Empty where lines were not captured."""
    calls: list[Call]
    """The first calls, and the one that raised."""
    hot: bool = False
    """It ran so often that counting stopped. Its lines are complete, but their order is approximate."""


_pack, _split, _unpack = json.Encoder().encode, json.Decoder(list[Raw]).decode, json.Decoder(Ran).decode


def packed(ran: list[Ran]) -> list[Ran]:
    """A stand-in that is stored as the list would be, and that only `changed` can read."""
    try:
        return Raw(_pack(ran))  # type: ignore[return-value]
    except (ValueError, TypeError, RecursionError):  # such as for a lone surrogate, which the writer will replace
        return ran


def changed(ran: list[Ran] | Raw, change: Callable[[Ran], Ran], concerns: Callable[[bytes], bool]) -> list[Ran]:
    """Each record after a change. Of a packed list, only those whose JSON it `concerns` are read."""
    if not isinstance(ran, Raw):
        return list(map(change, ran))
    return [change(_unpack(each)) if concerns(bytes(each)) else cast(Ran, each) for each in _split(ran)]


@quick_to_set
class Event(Struct, omit_defaults=True, gc=False):
    """Something inside a step. Plugins may add kinds, so readers must show a kind that they don't know.

    kind       text                 label                   arguments       result
    sql        the statement        the driver              its parameters  the row count
    http       method and URL       the client library      the body sent   the status
    redis      the command                                  its arguments
    log        the message          the level
    exception  (see `failure`: one that the app's code caught, at `place`)
    template   its name             the engine
    job        its name             the queue, "background" its arguments
    mail       the subject                                  the addresses
    message    "sent", "received"   "websocket", "sse"                      the message
    tool       its name             "ok", "error"           its arguments   its result
    note       the app's words
    """

    kind: str
    text: str = ""
    label: str = ""
    arguments: Value = None
    result: Value = None
    fields: dict[str, Value] | None = None
    """Anything more, by name: a logger, a note's keywords, a tool call's idempotency key."""
    failure: Failure | None = None
    link: str = ""
    """The id of the job that was sent."""
    place: Place | None = None
    """The app's line that caused it."""
    tick: int = 0
    at_ms: float = 0.0
    """Time since the step began."""
    duration_ms: float | None = None


class Payload(Struct, omit_defaults=True, gc=False):
    """The headers and body of a request or a response. A JSON or form body is data; any other is text."""

    headers: dict[str, str] = {}
    body: Value = None


@quick_to_set
class Step(Struct, omit_defaults=True, gc=False):
    """One HTTP request, WebSocket connection, job run, named piece of work or imported agent turn."""

    id: str
    session: str
    project: str
    started: float
    """Seconds since the epoch."""
    method: str
    """The HTTP method, or for the other kinds "WS", "JOB", "STEP" or "TURN"."""
    path: str
    """The request's path, or the name of the job, work or turn."""
    grouping: Grouping
    detail: Detail
    kind: Literal["http", "websocket", "job", "work", "turn"] = "http"
    revision: int = 0
    """A step is written again as it goes on. The highest revision wins."""
    state: Literal["finished", "unfinished", "disconnected", "cancelled"] = "finished"
    query: str = ""
    route: str | None = None
    handler: Place | None = None
    status: int | None = None
    close_code: int | None = None
    duration_ms: float = 0.0
    """Until the response ended, so without background tasks. For an unfinished step, until it was written."""
    request_bytes: int = 0
    response_bytes: int = 0
    failure: Failure | None = None
    escaped: bool = False
    """The failure left the app, and was not turned into a response inside it."""
    background_failure: Failure | None = None
    waiting: list[Frame] = []
    """Where an unfinished step was, outermost first."""
    request: Payload | None = None
    response: Payload | None = None
    ran: list[Ran] = []
    """In order of first entry."""
    events: list[Event] = []
    files: dict[str, str] = {}
    """The content hash of the stored text of each app file that the step refers to."""
    stale: list[str] = []
    """Files whose text on disk no longer matched the loaded code, so that line numbers can't be trusted."""
    cuts: dict[str, int] = {}
    """How many of each thing were cut to keep the step small, such as {"sql events": 9800}."""
    partial: list[str] = []
    """Each way in which code capture was incomplete, as a sentence."""
    parent: str = ""
    """For a job, the id of the step that sent it."""
    link: str = ""
    """For a job, the `link` of the event that sent it."""


class Mark(Struct, frozen=True):
    """A label in a session's timeline."""

    at: float
    label: str


class Pause(Struct, frozen=True, omit_defaults=True):
    """A time in which a session was not recorded. `ended` is None while it lasts."""

    at: float
    reason: str = ""
    ended: float | None = None


class Losses(Struct, omit_defaults=True):
    """How many steps of a session are missing, by cause."""

    dropped: int = 0
    """Never stored: the queue was full or the store was failing."""
    trimmed: int = 0
    """The oldest, removed by retention."""
    evicted: int = 0
    """Forgotten by a cache."""
    corrupt: int = 0
    """Stored, but unreadable."""


class Session(Struct, omit_defaults=True):
    """A session as read from a store: all that a document needs besides the index."""

    id: str
    project: str
    title: str
    steps: list[Step]
    """By start time. A step's number is its position, from 1."""
    sources: dict[str, str] = {}
    """Redacted source texts by content hash. A text that the store has lost is absent."""
    marks: list[Mark] = []
    pauses: list[Pause] = []
    losses: Losses = field(default_factory=Losses)
    archived: bool = False
