"""How long indexing takes beside a bare `ast.parse` of the same files, what a refresh costs, and how both grow.

    python -m benchmarks.index [PACKAGE_OR_FOLDER...] [--repomix PROGRAM] [--aider PYTHON] [--rounds N]

The packages are copied first, so that one of their files can be edited. Peers are timed if they are named, or for
repomix if it is on the PATH. Growth is measured on ten copies of the first package.
"""

import argparse
import importlib.util
import itertools
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.timing import compare, table
from indexer import Index

PARSE = """
import ast, pathlib, time, warnings
warnings.simplefilter("ignore")
texts = [file.read_bytes() for file in pathlib.Path().rglob("*.py")]
began = time.perf_counter()
for text in texts:
    ast.parse(text)
print(time.perf_counter() - began)
"""
REPO_MAP = """
import pathlib
from aider.io import InputOutput
from aider.repomap import RepoMap
class Model:
    def token_count(self, text): return len(text) // 4
files = [str(file.resolve()) for file in pathlib.Path().rglob("*.py")]
assert RepoMap(root=".", main_model=Model(), io=InputOutput(pretty=False)).get_repo_map([], files)
"""
GROWTH = """
import os, pathlib, resource
from indexer import Index
Index([pathlib.Path()], pathlib.Path()).refresh()
peaks = (resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
print(sum(os.times()[:4]), sum(peaks))
"""
AN_HOUR = 3600


def _program(name: str) -> str:
    """A peer is run in another folder, and a mistake in its name should show before the minutes of timing."""
    if not (found := shutil.which(name)):
        raise argparse.ArgumentTypeError(f"there is no program {name}")
    return os.path.abspath(found)


PEERS = argparse.ArgumentParser(add_help=False)
PEERS.add_argument("--repomix", type=_program, default=shutil.which("repomix"), help="the repomix program")
PEERS.add_argument("--aider", type=_program, metavar="PYTHON", help="a Python that has aider-chat")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, parents=[PEERS]
    )
    parser.add_argument("packages", nargs="*", default=["django", "sqlalchemy"])
    parser.add_argument("--rounds", type=int, default=3, help="how often to time each cold run")
    options = parser.parse_args()
    columns = {}
    for package in options.packages:
        with tempfile.TemporaryDirectory() as folder:
            lines = _copy(package, Path(folder), copies=1)
            columns[f"{Path(package).name}, {lines:,} lines"] = _measure(Path(folder), options)
    rows = ([name, *(column[name] for column in columns.values())] for name in next(iter(columns.values())))
    table(f"Indexing on {os.cpu_count()} cores", ["", *columns], rows)
    _growth(options.packages[0])


def _copy(package: str, project: Path, copies: int) -> int:
    """Copy a package's Python files. Each further copy gets a name of its own, and imports itself by that."""
    spec = None if os.path.isdir(package) else importlib.util.find_spec(package)
    source = Path(spec.submodule_search_locations[0] if spec else package).resolve()
    (project / "pyproject.toml").write_text('[project]\nname = "measured"\n')
    own_import = re.compile(rb"\b(from|import) %s\b" % source.name.encode())
    lines = 0
    for suffix, file in itertools.product(["", *map(str, range(1, copies))], source.rglob("*.py")):
        name = source.name + suffix
        copy = project / name / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content := own_import.sub(rb"\1 " + name.encode(), file.read_bytes()))
        os.utime(copy, (time.time() - AN_HOUR,) * 2)
        lines += content.count(b"\n")
    return lines


def _run(project: Path, *command: str) -> str:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("WHATRAN_")}
    return subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True, check=True).stdout


def _measure(project: Path, options: argparse.Namespace) -> dict[str, str]:
    state, parses = project / ".whatran", []

    def cold(*command: str) -> Callable[[], object]:
        def run() -> None:
            for cache in (state, *project.glob(".aider*")):
                shutil.rmtree(cache, ignore_errors=True)
            _run(project, *command)

        return run

    contenders = {"parse": lambda: parses.append(float(_run(project, sys.executable, "-P", "-c", PARSE)))}
    if options.repomix:
        contenders["repomix --compress"] = cold(options.repomix, "--compress", "--include", "**/*.py", "--stdout")
    if options.aider:
        contenders["aider's repo map, cold"] = cold(options.aider, "-P", "-c", REPO_MAP)
    contenders["whatran index, cold"] = cold(sys.executable, "-P", "-m", "whatran", "index")
    seconds = compare(contenders, rounds=options.rounds)
    seconds["parse"] = parse = statistics.median(parses)  # parsing alone: not starting Python, nor reading the files
    cells = {name: f"{time:.2f} s, {time / parse:.1f}x parse" for name, time in seconds.items()}
    for name, time_taken in _refreshes(project, state).items():
        cells[name] = f"{time_taken * 1000:.0f} ms, {time_taken / seconds['whatran index, cold']:.1%} of cold"
    return cells | {"parse": f"{parse:.2f} s"}


def _refreshes(project: Path, state: Path) -> dict[str, float]:
    """Each refresh opens the index anew. The file that is edited is the one that most others depend on."""
    with Index([project], state) as index:
        index.refresh()
        edges, units = index.edges_from(index.ids()), index.units(index.ids())
        users = {(edge.file, edge.target) for edge in edges if edge.target in units}
        hub = project / Counter(units[target].file for _, target in users).most_common(1)[0][0]
    original = hub.read_text("utf-8")

    def refresh(texts: Iterator[str] | None) -> Callable[[], object]:
        def run() -> None:
            if texts:
                hub.write_text(next(texts), "utf-8")
            with Index([project], state) as index:
                assert index.refresh().read == bool(texts)

        return run

    added = (f"{original}\nclass Added{n}:\n    def method{n}(self): ...\n" for n in itertools.count())
    seconds = compare({"refresh, no change": refresh(None)})
    seconds |= compare({"refresh, the most used file added to": refresh(added)})
    return seconds | compare({"refresh, that file emptied or restored": refresh(itertools.cycle(["", original]))})


def _growth(package: str) -> None:
    rows, first = [], None
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            lines = _copy(package, Path(folder), copies)
            figures = [lines, *map(float, _run(Path(folder), sys.executable, "-P", "-c", GROWTH).split())]
        first = first or figures
        rows.append([f"{lines:,}", *(f"{now / then:.1f}x" for now, then in zip(figures, first, strict=True))])
    table("Growth", ["lines", "code", "CPU time, workers included", "peak memory, with one worker"], rows)


if __name__ == "__main__":
    main()
