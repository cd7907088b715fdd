"""The short commands and their twins in the Python API, on a small and a large project, beside `python -c pass`.

A command's time is a whole process. Its twin's is one call in this process, with opening the store or the index.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import NamedTuple

import whatran
from benchmarks.documents import write_app
from benchmarks.stores import Finished, new_writer, timeline, write
from benchmarks.timing import compare, table

ROUNDS = 3
FLOOR = "python -c pass"
SESSION, ROUTE, FILE = "checkout", "POST /orders/1", "checkout.json"


class Size(NamedTuple):
    modules: int
    recorded_steps: int
    """In the session that the commands name, at full detail."""
    other_sessions: int
    """Of ten steps each."""


SIZES = {"small": Size(5, 20, 2), "large": Size(400, 40, 900)}

Twin = Callable[[], object]


def python(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def with_sessions(call: Callable[[whatran.Sessions], object]) -> Twin:
    def twin() -> None:
        with whatran.Sessions() as sessions:
            call(sessions)

    return twin


def with_code(call: Callable[[whatran.Codebase], object]) -> Twin:
    def twin() -> None:
        with whatran.Codebase() as code:
            call(code)

    return twin


def commands(unit: str) -> Iterator[tuple[str, list[str], Twin | None]]:
    """Each with its further arguments and its twin, in an order that leaves the store as it was."""
    yield "--help", [], None
    yield "--version", [], None
    yield "plugins", [], whatran.list_plugins
    yield "sessions", [], with_sessions(lambda sessions: sessions.list())
    yield "sessions --path", ["/orders", "--limit", "1000"], with_sessions(lambda s: s.list(path="/orders", limit=1000))
    yield "projects", [], with_sessions(lambda sessions: sessions.projects())
    yield "rename", [SESSION, "A title"], with_sessions(lambda sessions: sessions.rename(SESSION, "A title"))
    yield "archive", [SESSION], with_sessions(lambda sessions: sessions.archive(SESSION))
    yield "unarchive", [SESSION], with_sessions(lambda sessions: sessions.unarchive(SESSION))
    yield "pause", [SESSION], with_sessions(lambda sessions: sessions.pause(SESSION))
    yield "resume", [SESSION], with_sessions(lambda sessions: sessions.resume(SESSION))
    yield "mark", ["A label", SESSION], with_sessions(lambda sessions: sessions.mark("A label", SESSION))
    yield "tail --from-start --no-follow", [], with_sessions(lambda sessions: list(sessions.tail(cursor="").poll()))
    yield "export", [SESSION, "-o", FILE], with_sessions(lambda sessions: sessions.export(SESSION, FILE))
    yield "clear", [SESSION, "--yes"], with_sessions(lambda sessions: sessions.clear(SESSION))
    yield "import", [FILE], partial(whatran.import_file, FILE)
    yield "routes", [], with_code(lambda code: code.routes())
    yield "search", ["too large"], with_code(lambda code: code.search("too large"))
    yield "unit", [unit], with_code(lambda code: code.unit(unit))
    yield "deps", [unit], with_code(lambda code: code.deps(unit))
    yield "dependents", [unit], with_code(lambda code: code.dependents(unit))
    yield "path", [ROUTE, unit], with_code(lambda code: code.path(ROUTE, unit))
    yield "impact", [unit], with_code(lambda code: code.impact(unit))
    yield "graph", [unit], with_code(lambda code: code.graph(unit).mermaid())
    yield "graph --session", [SESSION], with_code(lambda code: code.graph(session=SESSION).mermaid())
    yield "show --route", [ROUTE], lambda: str(whatran.assemble(route=ROUTE))


def build(size: Size) -> str:
    """Make the project and its store in the working directory, and say what they hold."""
    lines = write_app(Path(), size.modules)
    recording = f"documents.record({size.modules}, {{{SESSION!r}: {size.recorded_steps}}})"
    python("-c", f"import asyncio; from benchmarks import documents; asyncio.run({recording})")
    with whatran.Sessions() as sessions:
        steps = timeline(10 * size.other_sessions, size.other_sessions)
        write(new_writer(sessions.store.url), [Finished(step) for step in steps])
    return f"{lines:,} lines, {size.other_sessions + 1:,} sessions, {len(steps) + size.recorded_steps:,} steps"


def measure() -> list[tuple[str, ...]]:
    with whatran.Codebase() as code:
        reached = (edge.target for edge in reversed(code.deps(ROUTE, depth=4)))
        cases = list(commands(next(unit for unit in reached if ":service_" in unit)))
    runs = {name: partial(python, "-m", "whatran", *name.split(), *arguments) for name, arguments, _ in cases}
    seconds = compare({FLOOR: partial(python, "-c", "pass")} | runs, rounds=ROUNDS)
    twins = compare({name: twin for name, _, twin in cases if twin}, rounds=ROUNDS)
    return [
        (
            f"`{name}`",
            f"{time * 1000:.0f}",
            f"{time / seconds[FLOOR]:.1f}",
            f"{twins[name] * 1000:.1f}" if name in twins else "",
        )
        for name, time in seconds.items()
    ]


def main() -> None:
    os.environ.update(PYTHONPATH=str(Path(__file__).parent.parent), WHATRAN_PROJECT="bench")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        for name, size in SIZES.items():
            (folder := Path(scratch, name)).mkdir()
            with chdir(folder):
                title = f"Commands on {build(size)}"
                table(title, ("Command", "ms", "Times starting Python", "Its twin in the API, ms"), measure())


if __name__ == "__main__":
    main()
