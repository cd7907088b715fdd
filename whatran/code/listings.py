"""A Codebase's answers as text for a terminal or an agent. Source can't move the cursor."""

from collections.abc import Sequence

from indexer import Edge, Report, Route
from whatran.code.answers import Found, Impact, UnitSource, Way
from whatran.listings import plural, printable, table

MAX_SKIPPED = 20
NO_DEPENDENCIES, NO_DEPENDENTS = "It needs no other unit.", "No other unit is known to need it."


def report_text(report: Report) -> str:
    held = f"{plural(report.files, 'file')}, {plural(report.units, 'unit')}, {plural(report.edges, 'edge')}"
    changes = [f"read {plural(report.read, 'file')}"] * bool(report.read)
    changes += [f"dropped {plural(report.removed, 'file')}"] * bool(report.removed)
    lines = [f"The index has {held}; {' and '.join(changes) or 'nothing had changed'}."]
    lines += [printable(f"Skipped {skip.path}: {skip.reason}") for skip in report.skipped[:MAX_SKIPPED]]
    if len(report.skipped) > MAX_SKIPPED:
        lines.append(f"Skipped {len(report.skipped) - MAX_SKIPPED} more; --json lists them all.")
    return "\n".join(lines)


def route_table(routes: list[Route]) -> str:
    rows = [(route.method, route.path, route.handler + _guess(route.guess)) for route in routes]
    return _table(("METHOD", "PATH", "HANDLER"), rows)


def found_text(found: list[Found]) -> str:
    entries = ((f"{f.unit.id} ({f.unit.type}, {f.unit.file}:{f.line})", f"    {f.text}") for f in found)
    return "\n".join(printable(line) for entry in entries for line in entry)


def unit_text(unit: UnitSource) -> str:
    notes = [f"{unit.id} ({unit.type}, {unit.file}:{unit.first_line})"]
    notes += [f"also defined as {', '.join(unit.namesakes)}"] * bool(unit.namesakes)
    notes += [f"handles {route.method} {route.path}{_guess(route.guess)}" for route in unit.routes]
    notes += [f"may send {e.kind} {e.identifier}, from {e.trigger}{_guess(e.guess)}" for e in unit.side_effects]
    source = ("\t".join(map(printable, line.split("\t"))) for line in unit.source_code.split("\n"))
    return "\n".join([*(f"# {printable(note)}" for note in notes), *source])


def edge_table(edges: list[Edge]) -> str:
    """For `deps`, `dependents` and `path`. A column that would only repeat the unit asked about is left out."""
    header = ("FROM", "KIND", "TO", "AT")
    rows = [(edge.source, edge.kind + _guess(edge.guess), edge.target, f"{edge.file}:{edge.line}") for edge in edges]
    shown = [n for n in range(4) if n % 2 or len(rows) == 1 or len({row[n] for row in rows}) > 1]
    return _table(tuple(header[n] for n in shown), [tuple(row[n] for n in shown) for row in rows])


def impact_text(impact: Impact) -> str:
    sessions = [
        f'{seen.session_id}: {"step" if len(seen.steps) == 1 else "steps"} {_numbers(seen.steps)} of "{seen.title}"'
        for seen in impact.sessions
    ]
    sections = {
        "Routes that reach it": [_way(way, way.start) for way in impact.routes],
        "Jobs that reach it": [_way(way, "") for way in impact.jobs],
        "Sessions that ran it": sessions,
    }
    lines = [impact.unit]
    for title, entries in sections.items():
        lines += ["", f"{title}: {len(entries) or 'none'}", *(f"  {entry}" for entry in entries)]
    return "\n".join(map(printable, lines))


def _way(way: Way, start: str) -> str:
    stops = [start, *(edge.target for edge in way.edges)]
    names = [stop.rpartition(":")[2] for stop in stops if stop]
    return " → ".join([way.name, *names]) + _guess(way.guess)


def _numbers(numbers: list[int]) -> str:
    return ", ".join(map(str, numbers[:10])) + f" and {len(numbers) - 10} more" * (len(numbers) > 10)


def _guess(is_guess: bool) -> str:
    return " (guess)" if is_guess else ""


def _table(header: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> str:
    return table({name: [printable(row[n]) for row in rows] for n, name in enumerate(header)}, right=set(), fit=False)
