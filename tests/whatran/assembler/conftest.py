"""A small app with a bug, recorded once, and a copy of its project for each test."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import whatran


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    root = tmp_path_factory.mktemp("recorded") / "depot"
    shutil.copytree(Path(__file__).with_name("depot"), root, ignore=shutil.ignore_patterns("__pycache__"))
    (root / "pyproject.toml").write_text('[project]\nname = "depot"\nversion = "0"\n')
    subprocess.run([sys.executable, "visit.py"], cwd=root, check=True, timeout=120)
    (root / "visit.py").unlink()
    return root


@pytest.fixture
def depot(recorded, tmp_path, monkeypatch):
    """The project, with its sessions, as the working directory."""
    root = shutil.copytree(recorded, tmp_path / "depot")
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def fails(depot):
    """A health check, a parcel with a rebate that makes its total negative, a listing, and a payment that fails."""
    with whatran.Sessions() as sessions:
        return sessions.load("fails")
