"""Stores and an export that an earlier release wrote. Never make them again: a new format gets a folder of its own."""

import json
import shutil
from pathlib import Path

import pytest

import whatran
from tests.storing import record, step
from tracer.records import Losses
from whatran.exports import export_bytes, read_export

SAVED = Path(__file__).with_name("format-1")


def test_an_export_of_format_1_opens_with_every_field():
    session = read_export(SAVED / "export.json")
    assert json.loads(export_bytes(session)) == json.loads((SAVED / "export.json").read_bytes())
    assert (session.title, len(session.steps), len(session.sources)) == ("The pay bug", 5, 5)
    assert (len(session.marks), len(session.pauses), session.losses) == (1, 1, Losses(dropped=2))


@pytest.mark.parametrize("form", ["sqlite:///{}/sessions.db", "file://{}/folder"])
def test_a_store_of_format_1_opens_whole_and_takes_more(project, form):
    url, expected = form.format(shutil.copytree(SAVED, project / "saved")), read_export(SAVED / "export.json")
    with whatran.Sessions(url, "shop") as sessions:
        assert sessions.load(expected.id) == expected
        assert [(found.request_count, found.failed) for found in sessions.list(archived=True)] == [(5, 2)]
        assert list(sessions.tail(cursor="", unfinished=True).poll()) == expected.steps
        finished = step(expected.id, id=expected.steps[-1].id, project="shop", revision=2, started=4e9)
        record(url, finished)
        assert sessions.load(expected.id).steps == [*expected.steps[:-1], finished]
        assert sessions.find(expected.id).request_count == 5
