import gc

import pytest
from msgspec.structs import replace

import whatran
from tests.storing import only, paths, record, step
from whatran import shelf as shelves
from whatran.shelf import Shelf


@pytest.fixture
def shelf():
    return Shelf()


def test_a_live_session_is_read_only_as_far_as_it_is_new(shelf, sessions, url, monkeypatch):
    record(url, step(path="/1"), step(path="/2"))
    first = shelf.load(sessions, "s")
    record(url, step(path="/3"), step("other"), max_steps=2)
    sessions.mark("here", "s")
    whole = sessions.load("s")
    monkeypatch.setattr(shelves.reading, "read_pages", None)
    second = shelf.load(sessions, "s")
    assert second == whole == shelf.load(sessions, "s")
    assert paths(second) == ["/2", "/3"]
    assert second.steps[0] is first.steps[1]


@only("sqlite")
@pytest.mark.parametrize("later", [0, 1])
def test_a_session_that_was_cleared_and_made_again_is_not_taken_for_the_old_one(shelf, sessions, url, later):
    record(url, old := step(path="/old", started=2e9))
    shelf.load(sessions, "s")
    sessions.clear("s")
    with pytest.raises(whatran.WhatranError, match="no session"):
        shelf.load(sessions, "s")
    record(url, replace(old, path="/new", started=2e9 + later))
    assert paths(shelf.load(sessions, "s")) == ["/new"]


@only("sqlite")
def test_steps_that_the_changes_lack_are_still_found(shelf, sessions, url, monkeypatch):
    record(url, step(path="/1"))
    shelf.load(sessions, "s")
    record(url, step(path="/2"))
    monkeypatch.setattr(sessions.store, "changes", lambda cursor: [])
    assert paths(shelf.load(sessions, "s")) == ["/1", "/2"]


@only("sqlite")
def test_small_sessions_are_kept_together_and_a_large_one_gives_way(shelf, sessions, url, monkeypatch, request):
    monkeypatch.setattr(shelves, "LARGE", 1000)
    request.addfinalizer(gc.unfreeze)
    record(url, step("a"), step("b"), step("large", "/" + "x" * 1000))
    first = {name: shelf.load(sessions, name).steps[0] for name in ("large", "a", "b")}
    assert [name for name in ("a", "b", "large") if shelf.load(sessions, name).steps[0] is first[name]] == ["a", "b"]
