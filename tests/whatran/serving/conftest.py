"""A small app with recorded sessions, and a copy of its project for each test."""

import shutil
from pathlib import Path

import pytest

from tests.whatran.serving.riding import ride


@pytest.fixture(scope="session")
def recorded_bikes(tmp_path_factory):
    root = tmp_path_factory.mktemp("recorded") / "bikes"
    shutil.copytree(Path(__file__).with_name("bikes"), root, ignore=shutil.ignore_patterns("__pycache__"))
    (root / "pyproject.toml").write_text('[project]\nname = "bikes"\nversion = "0"\n')
    ride(root, "long", "markup", "fine", "fails")
    return root


@pytest.fixture
def bikes(recorded_bikes, tmp_path, monkeypatch):
    """The project as the working directory. Its latest session, `fails`, ends in a ZeroDivisionError."""
    root = shutil.copytree(recorded_bikes, tmp_path / "bikes")
    monkeypatch.chdir(root)
    return root
