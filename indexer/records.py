"""The records in which the index answers."""

from typing import Literal, TypeAlias

from msgspec import Struct

UnitKind: TypeAlias = Literal["function", "method", "class", "constant", "template"]

UnitType: TypeAlias = Literal[
    "test",
    "template",
    "job",
    "middleware",
    "handler",
    "dependency",
    "mailer",
    "model",
    "setting",
    "schema",
    "service",
    "constant",
]
"""What a unit is for. Where the evidence allows several, the one listed first wins."""

EdgeKind: TypeAlias = Literal[
    "call",
    "reference",
    "annotation",
    "decorator",
    "inherits",
    "override",
    "defines",
    "dependency",
    "validator",
    "middleware",
    "error_handler",
    "signal",
    "relation",
    "template",
    "job",
    "mail",
]


class File(Struct, frozen=True, gc=False):
    """A source file or a template."""

    path: str
    """Relative to the import root, with forward slashes."""
    module: str
    """Its dotted name; for a template, its path."""
    location: str
    """Where it is on this machine."""


class Unit(Struct, frozen=True, gc=False):
    """A function, method, class, constant or template."""

    id: str
    kind: UnitKind
    type: UnitType
    file: str
    """The `path` of its File."""
    qualname: str
    """As Python spells it, `<locals>` included; for a template, its path."""
    first_line: int
    """As in a code object: the line of the first decorator, else of `def`."""
    last_line: int
    parent: str = ""
    """The id of the class or function that it is defined in."""


class Edge(Struct, frozen=True, gc=False):
    """`source` needs `target`. Both are unit ids, but mail, or a job that is not in the code, has a plain name."""

    source: str
    target: str
    kind: EdgeKind
    line: int
    guess: bool
    """It rests on a name alone, and may be wrong."""
    chance: float
    """A rough chance that the target is used when the source runs: lower under conditions and for guesses."""
    file: str
    """The path of the file that `line` is in. That is the source's, unless the edge is declared elsewhere."""


class Reached(Struct, frozen=True, gc=False):
    """A unit that the rings bring in."""

    unit: Unit
    ring: int
    """The least depth that includes it, from 1."""
    chance: float
    """A rough chance, from 0 to 1, that it matters to the units that the rings began from."""
    guess: bool
    """Every way to it passes through a guess."""
    via: Edge
    """The last edge of the likeliest way to it."""


class SideEffect(Struct, frozen=True, gc=False):
    """A job or mail that a unit may send."""

    kind: Literal["job", "mail"]
    identifier: str
    """The job's unit id, else its name; for mail, the library call that sends it."""
    trigger: str
    """The unit that sends it."""
    line: int
    start: str
    """The unit, of those asked about, from which the trigger is reached."""
    guess: bool


class Route(Struct, frozen=True, gc=False):
    """A row of the route table."""

    method: str
    """An HTTP method, "WS", or "*" for any method."""
    path: str
    """The whole template, with each parameter as `{name}`, or `{name:converter}`."""
    handler: str
    file: str
    line: int
    """Where the route is declared."""
    guess: bool = False
    """A part of it could not be read from the source."""


class Skipped(Struct, frozen=True, gc=False):
    """A file that is not in the index, and why."""

    path: str
    reason: str


class Report(Struct, frozen=True):
    """The state of the index after a refresh."""

    files: int
    units: int
    edges: int
    read: int
    """How many files were new or had changed."""
    removed: int
    skipped: list[Skipped]
