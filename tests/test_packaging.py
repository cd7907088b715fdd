"""The project as a user installs it: away from the checkout, with only its declared dependencies."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.driving import under_uvicorn

ROOT = Path(__file__).parent.parent
PACKAGED = ["whatran", "tracer", "indexer", "renderers", "pyproject.toml", "README.md", ".gitignore"]


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


@pytest.mark.timeout(900)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_it_records_and_shows_a_session_with_no_settings(source, tmp_path, package_index):
    copy = tmp_path / "whatran"
    copy.mkdir()
    for name in PACKAGED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, copy / name)
    python = tmp_path / "env" / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    run(sys.executable, "-m", "venv", tmp_path / "env")
    with package_index():
        if source == "wheel":
            run(python, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, copy)
            requirement = next(tmp_path.glob("*.whl"))
        else:
            for command in ("init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm all"):
                run("git", *command.split(), cwd=copy)
            requirement = f"git+{copy.as_uri()}"
        run(
            python,
            "-m",
            "pip",
            "install",
            "--quiet",
            "--constraint",
            ROOT / "requirements.lock",
            requirement,
            "uvicorn",
        )
    shutil.rmtree(copy, ignore_errors=True)
    notes = shutil.copytree(ROOT / "examples/starlette_notes", tmp_path / "notes", ignore=shutil.ignore_patterns(".*"))
    with under_uvicorn("notes:app", cwd=notes, python=python) as client:
        client.get("/books/diary/notes/1")
    document = run(python.with_name("whatran"), "show", cwd=notes)
    assert "KeyError" in document and "async def read_note" in document
