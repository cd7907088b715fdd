import pytest

import whatran
from tests.driving import cli, stored


@pytest.fixture
def exported(project):
    clipped = whatran.Payload(body=[*range(50), {"+": 950}])
    step = whatran.Step("a1", "theirs", "other", 1e9, "GET", "/", "header", "full", response=clipped)
    with whatran.Sessions("sqlite:///first.db") as sessions:
        sessions.add(whatran.Session("theirs", "other", "", [step]))
        return sessions.export("theirs", "session.json")


def test_an_export_comes_back_as_it_was_in_its_own_project(exported):
    assert "Added 1 step to session theirs" in cli("import", "session.json").stderr
    assert stored("theirs") == exported


def test_a_file_that_is_read_whole_cannot_be_followed(exported):
    reports = whatran.follow_file("session.json")
    assert next(reports).added == 1
    with pytest.raises(whatran.WhatranError, match="can't follow"):
        next(reports)


@pytest.mark.parametrize(
    ("file", "importer", "words"),
    [
        ("missing.har", None, "Can't read missing.har"),
        (".", None, "Name a file"),
        ("pyproject.toml", None, "The importers are: export, har"),
        ("pyproject.toml", "csv", "There is no importer 'csv'"),
        (None, None, "Name the file"),
        (None, "har", "Name the file"),
    ],
)
def test_a_mistake_is_refused_with_what_to_do(project, file, importer, words):
    with pytest.raises(whatran.WhatranError, match=words):
        whatran.import_file(file, importer=importer)
    assert not (project / ".whatran").exists()
