"""What linking one file yields. Each row belongs to that file, whichever units it is about."""

from typing import Literal, TypeAlias

from msgspec import Struct

from indexer.records import EdgeKind

HookKind: TypeAlias = Literal["dependency", "middleware", "error_handler"]
LabelKind: TypeAlias = Literal["type", "table", "job"]
GUESS = 0.7
"""What a guess multiplies a chance by."""
EVERYWHERE = "*"
"""The node of what a project's settings apply to every request."""
SOME_APP = "?"
"""The node of an app that was passed in as an argument."""
MOST_LITERAL = "most literal"
"""The target of an app that prefers the most literal route to the first one declared."""


class Wire(Struct, array_like=True, frozen=True, gc=False):
    """A piece of how the app is put together. Pieces from different files are joined when a question is asked.

    A *node* stands for an app, a router, a list of routes or a handler; "" is one that could not be identified.

    kind           says that
    app            `node` is an application, so its paths are whole
    prefix         `node` puts `path` before all its routes
    mount          `node` includes the node `target`, under `path`
    remount        the same, but `path` replaces the target's own prefix
    endpoint       `node` sends `methods` on `path` to the unit `target`
    methods        the handler `node` accepts only `methods`
    (a HookKind)   the unit `target` serves every handler under `node`
    job, relation  the unit `node` refers to a job or a table by the name `target`
    """

    kind: Literal[
        "app",
        "prefix",
        "mount",
        "remount",
        "endpoint",
        "methods",
        "dependency",
        "middleware",
        "error_handler",
        "job",
        "relation",
    ]
    node: str
    target: str
    path: str
    methods: tuple[str, ...]
    line: int
    guess: bool


class Links:
    def __init__(self) -> None:
        self.edges: dict[tuple[str, str], tuple[EdgeKind, int, bool, float]] = {}
        self.labels: set[tuple[LabelKind, str, str]] = set()
        """A unit's type, or the table or job name that it goes by: kind, name, unit."""
        self.wires: list[Wire] = []

    def add(self, source: str, target: str, kind: EdgeKind, line: int, guess: bool, chance: float) -> None:
        """Add an edge. Two units have one between them: the certain over the guessed, then the most telling kind."""
        if source == target or not source:
            return
        if guess:
            chance *= GUESS
        if known := self.edges.get((source, target)):
            chance = max(chance, known[3])
            if (known[2], PLAINNESS.get(known[0], 0), known[1]) <= (guess, PLAINNESS.get(kind, 0), line):
                kind, line, guess, _ = known
        self.edges[source, target] = kind, line, guess, chance


PLAINNESS: dict[EdgeKind, int] = {"decorator": 1, "call": 2, "annotation": 3, "reference": 4, "defines": 5}
