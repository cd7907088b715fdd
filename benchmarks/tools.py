"""`run`, `doctor`, `pytest --whatran` and the importers, each on a small and a large input, beside a floor."""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, closing
from functools import partial
from itertools import chain, count
from pathlib import Path

import whatran
from benchmarks.timing import compare, table
from tests.driving import served
from tests.goose import Goose
from tests.installing import install_goose_plugin

ROUTE = """
@app.post("/things{0}/{{number}}")
async def thing{0}(number: int, body: dict):
    return {{"total": sum(number * price for price in body["prices"])}}
"""
TESTS = """
import pytest
from fastapi.testclient import TestClient
from app import app

@pytest.fixture(scope="session")
def client():
    with TestClient(app) as client:
        yield client

@pytest.mark.parametrize("number", range({}))
def test_thing(client, number):
    assert client.post(f"/things0/{{number}}", json={{"prices": [1, 2]}}).json() == {{"total": 3 * number}}
"""
HEADERS = [{"name": f"x-header-{number}", "value": "some ordinary value"} for number in range(12)]
BODY = {"prices": list(range(20))}

Row = tuple[str, str, dict[str, Callable[[], object]]]
stores = (f"sqlite:///store-{number}.db" for number in count())


def python(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", *arguments], capture_output=True, check=True)


def har_rows() -> Iterator[Row]:
    for size in (20, 10_000):
        entries = [
            {
                "startedDateTime": f"2026-05-01T10:00:00.{number:06}Z",
                "request": {
                    "method": "POST",
                    "url": f"http://localhost/things{number % 50}/{number}",
                    "headers": HEADERS,
                    "postData": {"mimeType": "application/json", "text": json.dumps(BODY)},
                },
                "response": {
                    "status": 200,
                    "headers": HEADERS,
                    "content": {"text": json.dumps([{"id": number + n, "name": f"thing {n}"} for n in range(20)])},
                },
            }
            for number in range(size)
        ]
        (file := Path(f"{size}.har")).write_text(json.dumps({"log": {"entries": entries}}, indent=2))
        yield (
            "import a HAR file",
            f"{size:,} entries, {file.stat().st_size / 1e6:.1f} MB",
            {
                "json.loads": lambda file=file: json.loads(file.read_bytes()),
                "ours": lambda file=file: whatran.import_file(file, next(stores)),
            },
        )


def goose_rows() -> Iterator[Row]:
    def parse(path: Path) -> object:
        with closing(sqlite3.connect(path)) as database:
            return [json.loads(text) for (text,) in database.execute("SELECT content_json FROM messages")]

    for sessions in (1, 200):
        goose = Goose(Path(f"goose-{sessions}.db"))
        for session in range(sessions):
            goose.begin(str(session))
            for turn in range(25):
                goose.says("user", f"Question {turn}")
                for call in range(4):
                    goose.calls(f"{turn}.{call}", "shell", command=f"cat file{call}.py")
                    goose.answers(f"{turn}.{call}", f"line {session} {turn} {call} of the output\n" * 20)
                goose.says("assistant", "An answer.")
        goose.database.close()
        size, floor = f"{sessions * 250:,} messages", {"parsing every row": partial(parse, goose.path)}
        again = partial(whatran.import_file, goose.path, next(stores))
        again()
        yield "import goose", size, floor | {"ours": lambda path=goose.path: whatran.import_file(path, next(stores))}
        yield "import goose, nothing new", size, floor | {"ours": again}


def run_rows() -> Iterator[Row]:
    def serve(requests: int, *command: str) -> None:
        with served(*command, "app:app", "--port", "{port}", "--log-level", "error", cwd=".") as client:
            for number in range(requests):
                client.post(f"/things0/{number}", json=BODY).raise_for_status()

    for size in (2, 500):
        servers = {"uvicorn": partial(serve, size, "uvicorn"), "ours": partial(serve, size, "whatran", "run")}
        yield "run: start, serve, stop", f"{size:,} requests", servers


def pytest_rows() -> Iterator[Row]:
    for size in (2, 500):
        Path(file := f"test_{size}.py").write_text(TESTS.format(size))
        plain = partial(python, "pytest", file)
        floor = {"pytest -p no:whatran": partial(plain, "-p", "no:whatran")}
        if size == 2:
            yield "pytest without the flag", "2 tests", floor | {"ours": plain}
        yield "pytest --whatran", f"{size:,} tests", floor | {"ours": partial(plain, "--whatran")}


def doctor_rows() -> Iterator[Row]:
    for size, code in (("1 file", "app.py"), ("all of Django", "django")):
        doctor = partial(python, "whatran", "doctor", "--code", code)
        yield "doctor", size, {"whatran sessions": partial(python, "whatran", "sessions"), "ours": doctor}


def measured(rows: Iterator[Row]) -> Iterator[tuple[str, ...]]:
    for what, size, contenders in rows:
        (floor, least), (_, ours) = compare(contenders, rounds=3, clock=cpu_seconds).items()
        yield what, size, f"{ours:.3f} s", f"{floor}: {least:.3f} s", f"{ours / least:.2f}"


def cpu_seconds() -> float:
    """This process's, and those of its children that have ended."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("pyproject.toml").touch()
        Path("app.py").write_text("import fastapi\napp = fastapi.FastAPI()\n" + "".join(map(ROUTE.format, range(50))))
        install_goose_plugin(site := Path(folder, ".site"))
        sys.path.append(str(site))
        rows = chain(har_rows(), goose_rows(), run_rows(), pytest_rows(), doctor_rows())
        table("Tools and importers, in CPU time", ("What", "Input", "Ours", "Beside", "Ratio"), list(measured(rows)))


if __name__ == "__main__":
    main()
