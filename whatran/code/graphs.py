"""Graphs of a unit or a session, and their text for Mermaid and Graphviz."""

import re
from collections.abc import Container, Iterable
from typing import TYPE_CHECKING

from msgspec import Struct

from indexer import Edge, Index

if TYPE_CHECKING:
    from tracer.records import Session

MAX_NODES = 150
MAX_ARROWS = 450
"""Mermaid refuses to draw more than 500."""
MAX_LABEL = 100


class Node(Struct, frozen=True):
    id: str
    type: str
    """A unit's type; "step" for a request of a session; "outside" for mail, or a job that is not in the code."""


class Arrow(Struct, frozen=True):
    source: str
    target: str
    kind: str
    """An edge's kind, or from a step "handler" or "ran"."""
    guess: bool = False


class Graph(Struct, frozen=True):
    nodes: list[Node]
    edges: list[Arrow]
    omitted: int
    """How many edges were left out to keep it drawable, the farthest first."""

    def mermaid(self) -> str:
        def quoted(text: str) -> str:
            return re.sub(r"[^\w .:/,-]|(?<![^\W_])_|_(?![^\W_])", lambda match: f"#{ord(match[0])};", _label(text))

        names = self._names()
        lines = ["flowchart LR"]
        lines += [f'    {names[node.id]}["{quoted(node.id)}<br/>{node.type}"]' for node in self.nodes]
        for edge in self.edges:
            arrow = f"-. {edge.kind}? .->" if edge.guess else f"-- {edge.kind} -->"
            lines.append(f"    {names[edge.source]} {arrow} {names[edge.target]}")
        return "\n".join(lines + [f"    %% {self.omitted} more edges were left out"] * bool(self.omitted))

    def dot(self) -> str:
        def quoted(text: str) -> str:
            return _label(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")

        names = self._names()
        lines = ["digraph whatran {", "    rankdir=LR;", "    node [shape=box];"]
        lines += [f'    {names[node.id]} [label="{quoted(node.id)}\\n{node.type}"];' for node in self.nodes]
        for edge in self.edges:
            style = f'label="{edge.kind}?", style=dashed' if edge.guess else f'label="{edge.kind}"'
            lines.append(f"    {names[edge.source]} -> {names[edge.target]} [{style}];")
        return "\n".join(lines + [f"    // {self.omitted} more edges were left out"] * bool(self.omitted) + ["}"])

    def _names(self) -> dict[str, str]:
        return {node.id: f"n{number}" for number, node in enumerate(self.nodes)}


def of_unit(index: Index, members: list[str], edges: list[Edge]) -> Graph:
    """The first of `members` is the unit; any of the rest that has an edge is tied to it."""
    ends = {end for edge in edges for end in (edge.source, edge.target)}
    ties = [Arrow(members[0], member, "defines") for member in members[1:] if member in ends]
    return _graph(index, members[:1], [*ties, *_arrows(edges)])


def of_session(index: Index, session: "Session", depth: int) -> Graph:
    """Each distinct request, with the code that it ran; where that was not recorded, the code that it can run."""
    from whatran.code.sightings import StepUnits

    units_of = StepUnits(index)
    handlers: list[Arrow] = []
    ran: dict[str, dict[str, None]] = {}
    unobserved = []
    for step in session.steps:
        name, units = f"{step.method} {step.route or step.path}", units_of(step)
        ran.setdefault(name, {}).update(dict.fromkeys(units))
        handler = step.handler and units_of.at(step.handler.file, step.handler.qualname, step.handler.first_line)
        if not units and step.kind in ("http", "websocket") and (route := index.match(step.method, step.path)):
            handler = route.handler
        if handler:
            handlers.append(Arrow(name, handler, "handler"))
            unobserved += [] if step.ran else [handler]
    arrows = handlers
    for name, seen in ran.items():
        inner = _arrows(edge for edge in index.edges_from(seen) if edge.target in seen or edge.kind in ("job", "mail"))
        reached = {arrow.target for arrow in inner} | {arrow.target for arrow in handlers if arrow.source == name}
        arrows = arrows + inner + [Arrow(name, unit, "ran") for unit in seen if unit not in reached]
    arrows += _arrows(reached.via for reached in index.rings(unobserved, depth=depth))
    return _graph(index, list(ran)[: MAX_NODES // 3], arrows, steps=ran)


def _arrows(edges: Iterable[Edge]) -> list[Arrow]:
    return [Arrow(edge.source, edge.target, edge.kind, edge.guess) for edge in edges]


def _graph(index: Index, first: list[str], arrows: list[Arrow], steps: Container[str] = ()) -> Graph:
    names, arrows, kept = dict.fromkeys(first), list(dict.fromkeys(arrows)), list[Arrow]()
    for arrow in arrows:
        new = dict.fromkeys(end for end in (arrow.source, arrow.target) if end not in names)
        if len(names) + len(new) <= MAX_NODES and len(kept) < MAX_ARROWS:
            names |= new
            kept.append(arrow)
    units = index.units(names)
    nodes = [
        Node(name, units[name].type if name in units else "step" if name in steps else "outside") for name in names
    ]
    return Graph(nodes, kept, len(arrows) - len(kept))


def _label(text: str) -> str:
    shown = text if len(text) <= MAX_LABEL else f"…{text[1 - MAX_LABEL :]}"
    return "".join(character if character.isprintable() else "\N{REPLACEMENT CHARACTER}" for character in shown)
