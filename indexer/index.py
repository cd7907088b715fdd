"""The index of a set of code roots, and the questions that it answers."""

import functools
import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from importlib.util import decode_source
from itertools import starmap
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, get_args

import msgspec
from msgspec.structs import replace

from indexer import database as storage
from indexer import effects, rings, wiring
from indexer.discovery import is_text
from indexer.labels import Labels
from indexer.links import Wire
from indexer.matching import Matcher
from indexer.records import Edge, File, Reached, Report, Route, SideEffect, Unit, UnitType
from indexer.refresh import Progress, refresh
from indexer.symbols import handle, templates_called

P = ParamSpec("P")
T = TypeVar("T")

PRECEDENCE = {name: rank for rank, name in enumerate(get_args(UnitType))}
WIRES = msgspec.msgpack.Decoder(list[Wire])
UNITS = """
    SELECT u.id, kind, type, path, qualname, first_line, last_line, parent
    FROM units u JOIN files f ON f.id = u.file WHERE """
EDGES = "SELECT source, target, kind, line, guess, chance, path FROM edges e JOIN files f ON f.id = e.file WHERE "
BATCH = 500
DAMAGE = (sqlite3.DatabaseError, msgspec.DecodeError, ValueError, TypeError, LookupError, AttributeError)
"""SQLite checks its pages but not the values in them, so damage can also show as a value of the wrong shape."""


def _quietly(done: int, total: int) -> None:
    pass


def _self_healing(question: Callable[Concatenate["Index", P], T]) -> Callable[Concatenate["Index", P], T]:
    """Damage can come to light in any question. Then the index is made again, and the question asked again."""

    @functools.wraps(question)
    def ask(index: "Index", /, *args: P.args, **kwargs: P.kwargs) -> T:
        # An iterator would be spent by the time of a second try.
        given: Any = [list(argument) if isinstance(argument, Iterator) else argument for argument in args]
        with index.lock:
            try:
                return question(index, *given, **kwargs)
            except sqlite3.ProgrammingError:  # it was closed
                raise
            except DAMAGE:
                index.rebuild()
                return question(index, *given, **kwargs)

    return ask


class Index:
    """The units, edges and routes under some roots. It is kept in `folder`, or in memory if that can't be written."""

    def __init__(self, roots: Iterable[Path], folder: Path | None) -> None:
        self.roots = sorted({root.resolve() for root in roots})
        self.report = Report(0, 0, 0, 0, 0, [])
        """From the last refresh."""
        self.lock = threading.RLock()
        self._file = storage.file_in(folder, self.roots) if folder else None
        self._connect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def _connect(self) -> None:
        try:
            self._database = storage.connect(self._file)
        except (OSError, sqlite3.OperationalError):
            self._database, self._file = storage.connect(None), None
        self._forget()

    def _forget(self) -> None:
        self._units: dict[str, Unit | None] = {}
        self._edges: dict[str, list[Edge]] = {}
        for name in [name for name, member in vars(Index).items() if isinstance(member, functools.cached_property)]:
            self.__dict__.pop(name, None)

    @_self_healing
    def refresh(self, progress: Progress = _quietly) -> Report:
        """Read what has changed. This comes before any question."""
        self._forget()
        self.report = refresh(self._database, self.roots, progress)
        return self.report

    def rebuild(self) -> None:
        """Start again from nothing: in a new file, or in memory if the disk is full or read-only."""
        if self._file:
            self._database.close()
            with suppress(OSError, *DAMAGE):
                self._file.unlink(missing_ok=True)
                self._start_again()
                return
        self._file = None
        self._start_again()

    def _start_again(self) -> None:
        self._database.close()
        self._connect()
        self.report = refresh(self._database, self.roots, _quietly)

    @functools.cached_property
    def _files(self) -> dict[str, list[File]]:
        """By base name."""
        files: dict[str, list[File]] = {}
        for row in self._database.execute("SELECT path, module, location FROM files"):
            files.setdefault(row[0].rpartition("/")[2], []).append(File(*row))
        return files

    @_self_healing
    def file_for(self, path: str) -> File | None:
        """The file that a recorded path means. The runtime's import root may be above or below the index's."""
        files = self._files.get(path.rpartition("/")[2], [])
        if exact := [file for file in files if file.path == path]:
            return exact[0]
        if longer := [file for file in files if file.location.replace("\\", "/").endswith(f"/{path}")]:
            return longer[0] if len(longer) == 1 else None
        # A bare `main.py` is too little to go on: any package may have one.
        shorter = [file for file in files if "/" in file.path and path.endswith(f"/{file.path}")]
        return max(shorter, key=lambda file: len(file.path), default=None)

    def text(self, file: File) -> str | None:
        """Today's text, with `\\n` for every line ending, and not yet redacted. None if it can't be read."""
        try:
            location = os.path.realpath(file.location)
            if not os.path.join(location, "").startswith(tuple(os.path.join(root, "") for root in self.roots)):
                return None
            if file.path.endswith(".py"):
                return decode_source(Path(location).read_bytes())
            return Path(location).read_text("utf-8-sig", errors="replace")
        except (OSError, SyntaxError, ValueError, LookupError):
            return None

    @functools.cached_property
    def _given_types(self) -> dict[str, list[UnitType]]:
        """What linking found units to be."""
        types: dict[str, list[UnitType]] = {}
        for unit, name in self._database.execute("SELECT unit, name FROM labels WHERE kind = 'type'"):
            types.setdefault(unit, []).append(name)
        return types

    def _select_units(self, condition: str, *values: object) -> list[Unit]:
        given = self._given_types
        units = list(starmap(Unit, self._database.execute(UNITS + condition, values)))
        for at, unit in enumerate(units):
            if unit.id in given or unit.parent in given:
                inherited = given.get(unit.parent, ()) if unit.kind != "function" else ()
                types = [unit.type, *given.get(unit.id, ()), *inherited]
                units[at] = replace(unit, type=min(types, key=PRECEDENCE.__getitem__))
        self._units |= {unit.id: unit for unit in units}
        return units

    @_self_healing
    def units(self, ids: Iterable[str]) -> dict[str, Unit]:
        """Those of the units that exist."""
        ids = list(ids)
        missing = [unit for unit in ids if unit not in self._units and is_text(unit)]
        for condition, batch in _batches("u.id", missing):
            self._units |= dict.fromkeys(batch)
            self._select_units(condition, *batch)
        return {name: unit for name in ids if (unit := self._units.get(name))}

    def unit(self, unit_id: str) -> Unit | None:
        return self.units([unit_id]).get(unit_id)

    @_self_healing
    def ids(self) -> list[str]:
        return sorted(unit for (unit,) in self._database.execute("SELECT id FROM units"))

    @_self_healing
    def files(self) -> list[File]:
        return sorted((file for files in self._files.values() for file in files), key=lambda file: file.path)

    @_self_healing
    def units_in(self, path: str) -> list[Unit]:
        """The units of the file that a recorded path means, in order."""
        file = self.file_for(path)
        return self._select_units("f.path = ? ORDER BY u.rowid", file.path) if file else []

    def _select_edges(self, condition: str, *values: object) -> list[Edge]:
        rows = self._database.execute(EDGES + condition, values)
        return [Edge(row[0], row[1], row[2], row[3], bool(row[4]), row[5], row[6]) for row in rows]

    @_self_healing
    def edges_from(self, ids: Iterable[str]) -> list[Edge]:
        """What the units need, unit by unit, in the order of their lines."""
        ids = list(dict.fromkeys(ids))
        if missing := [unit for unit in ids if unit not in self._edges and is_text(unit)]:
            found: dict[str, list[Edge]] = {unit: list(self._wiring.edges_from(unit)) for unit in missing}
            stored = [
                edge for terms, batch in _batches("source", missing) for edge in self._select_edges(terms, *batch)
            ]
            for edge in (*stored, *(edge for edge in self._named_edges if edge.source in found)):
                found[edge.source].append(edge)
            self._edges |= {unit: _in_order(edges) for unit, edges in found.items()}
        return [edge for unit in ids for edge in self._edges.get(unit, ())]

    @_self_healing
    def edges_to(self, ids: Iterable[str]) -> list[Edge]:
        """What needs the units."""
        wanted = {unit for unit in ids if is_text(unit)}
        edges = [
            edge for terms, batch in _batches("target", list(wanted)) for edge in self._select_edges(terms, *batch)
        ]
        handlers = self._wiring.handlers() if self._wiring.serves_any(wanted) else []
        joined = (*self._named_edges, *(edge for unit in handlers for edge in self._wiring.edges_from(unit)))
        return _in_order([*edges, *(edge for edge in joined if edge.target in wanted)])

    @_self_healing
    def serving(self, handler: str) -> list[Edge]:
        """The middleware and dependencies of a unit that is known to handle requests, even if it has no route."""
        return list(self._wiring.edges_from(handler, is_known_handler=True))

    @functools.cached_property
    def _effects(self) -> effects.Effects:
        named = [edge for edge in self._named_edges if edge.kind == "job"]
        return effects.Effects(self, _in_order(self._select_edges("kind IN ('job', 'mail')") + named))

    @functools.cached_property
    def _wiring(self) -> wiring.Wiring:
        rows = self._database.execute("SELECT path, wires FROM wires w JOIN files f ON f.id = w.file ORDER BY path")
        return wiring.Wiring(wiring.Placed(wire, path) for path, blob in rows for wire in WIRES.decode(blob))

    @functools.cached_property
    def _named_edges(self) -> list[Edge]:
        """Edges to jobs and tables that the code gives by name."""
        jobs = [(placed, self._labels.job(placed.wire.target)) for placed in self._wiring.by_kind["job"]]
        known = self.units(job for _, job in jobs)
        edges = [
            Edge(wire.node, job if job in known else wire.target, "job", wire.line, wire.guess, 1.0, file)
            for (wire, file), job in jobs
        ]
        for wire, file in self._wiring.by_kind["relation"]:
            if (model := self._labels.model(wire.target)) not in ("", wire.node):
                edges.append(Edge(wire.node, model, "relation", wire.line, False, 1.0, file))
        return edges

    @functools.cached_property
    def _labels(self) -> Labels:
        return Labels(self._database)

    @_self_healing
    def model_for(self, table: str) -> Unit | None:
        """The model of a table."""
        return self.unit(self._labels.model(table))

    @_self_healing
    def job(self, name: str) -> Unit | None:
        """The job that a queue knows by this name."""
        return self.unit(self._labels.job(name))

    @_self_healing
    def template(self, name: str) -> Unit | None:
        """The template that an engine knows by this name."""
        units = self._select_units("handle = ? ORDER BY u.id", handle("template", name)) if is_text(name) else []
        return self.unit(next(iter(templates_called(name, [unit.id for unit in units])), ""))

    @functools.cached_property
    def _routes(self) -> dict[Route, bool]:
        return self._wiring.routes()

    @functools.cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self._routes, {route for route, in_order in self._routes.items() if in_order})

    @_self_healing
    def routes(self) -> list[Route]:
        """The route table, by path. Routes that tests declare are left out."""
        return sorted(self._routes, key=lambda route: (route.path, route.method, route.handler))

    @_self_healing
    def match(self, method: str, path: str) -> Route | None:
        """The route that serves a request. `path` may also be the route's template."""
        return self._matcher.match(method, path)

    def rings(
        self, handlers: Iterable[str], ran: Iterable[str] = (), depth: int = 1, needed: Iterable[str] = ()
    ) -> list[Reached]:
        """What it takes to read the handlers, the units that ran and others that are needed, the likeliest first."""
        return rings.expand(self, list(handlers), list(ran), list(needed), depth)

    @_self_healing
    def side_effects(self, ids: Iterable[str]) -> list[SideEffect]:
        """The jobs and mail that the units may send, through any number of calls."""
        return self._effects.of(ids)


def _batches(column: str, values: list[str]) -> Iterable[tuple[str, list[Any]]]:
    for start in range(0, len(values), BATCH):
        batch = values[start : start + BATCH]
        yield f"{column} IN ({', '.join('?' * len(batch))})", batch


def _in_order(edges: list[Edge]) -> list[Edge]:
    """Sorted, with one edge of each kind between two units."""
    edges = sorted(edges, key=lambda edge: (edge.source, edge.guess, edge.file, edge.line, edge.target, edge.kind))
    first = {(edge.source, edge.target, edge.kind): edge for edge in reversed(edges)}
    return list(reversed(first.values()))
