"""Finding, titling and filtering sessions, which is the same on every store."""

import time
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

import whatran
from tests.storing import ids, only, paths, record, step
from tracer.records import Failure, Losses
from tracer.sessions import retention, writing
from tracer.sessions.batches import Batch
from tracer.sessions.encoding import session_key
from tracer.settings import Settings
from tracer.stores.sqlite import SqliteStore
from whatran.exports import read_export

pytestmark = only("memory")
BOOM = Failure("ValueError", "amount must be positive")


@pytest.mark.parametrize(
    ("steps", "title"),
    [
        ([{"path": "/healthz"}, {"path": "/cart"}, {"path": "/help"}], "GET /cart"),
        ([{"path": "/"}, {"method": "POST", "path": "/orders"}, {"method": "PUT"}], "POST /orders"),
        ([{"path": "/"}, {"path": "/favicon.ico", "status": 404}], "GET /"),
        ([{"method": "POST"}, {"path": "/admin", "status": 403}], "GET /admin refused: 403"),
        (
            [{"status": 500}, {"path": "/pay", "status": 500, "failure": BOOM}, {"status": 404}],
            "GET /pay failed: ValueError",
        ),
        ([{"background_failure": BOOM}], "GET / failed in the background: ValueError"),
        ([{"kind": "work", "method": "STEP", "path": "nightly import"}], "nightly import"),
    ],
)
def test_the_title_is_the_most_telling_step(url, sessions, steps, title):
    record(url, *(step("together", **fields) for fields in steps))
    for fields in steps:
        record(url, step("one by one", **fields))
    assert [found.title for found in sessions.list()] == [title, title]


def test_an_empty_title_brings_back_the_guess_and_labels_are_redacted(url, sessions):
    record(url, step(path="/cart"))
    assert "hunter2" not in sessions.rename("s", "login with password=hunter2").title
    assert sessions.rename("s", "").title == "GET /cart"


def test_the_default_passes_over_routine_archived_and_other_projects(url, sessions):
    record(url, step("health", "/healthz"))
    assert sessions.find().session_id == "health"
    record(url, step("real"), step("put away"), step("static", "/app.js"), step("theirs", project="other"))
    sessions.archive("put away")
    assert sessions.find().session_id == "real"


def test_a_name_is_an_exact_id_before_it_is_a_prefix(url, sessions):
    record(url, step("check", project="other"), step("checkout"), step("checking"))
    assert [sessions.find(name).session_id for name in ("check", "checko")] == ["check", "checkout"]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda s: s.load("che"), "2 sessions start with 'che'"),
        (lambda s: s.load("chekout"), "Did you mean 'checkout'"),
        (lambda s: s.load(""), "There is no session"),
        (lambda s: [s.pause(), s.pause()], "already paused"),
        (lambda s: s.resume(), "not paused"),
        (lambda s: s.unarchive("checkout"), "not archived"),
        (lambda s: s.mark(" "), "needs some words"),
        (lambda s: s.rename(None, "x" * 501), "Keep it to 500"),
        (lambda s: s.clear(), "Say what to clear"),
        (lambda s: s.list(since="lately"), "like 30m"),
        (lambda s: s.list(limit=-1), "negative"),
        (lambda s: list(s.tail(cursor="1.2").poll()), "not from this store"),
        (lambda s: list(s.tail(cursor="1~x").poll()), "no cursor"),
        (lambda s: whatran.Sessions(s.store, "elsewhere").load(), "but these have: 'demo'"),
        (lambda s: [s.archive(), s.archive(), s.load()], "--archived"),
        (lambda s: s.export(None, "no/folder/s.json"), "Can't write"),
    ],
)
def test_a_mistake_gets_a_message_that_says_what_to_do(url, sessions, attempt, message):
    record(url, step("checkout"), step("checking"))
    with pytest.raises(whatran.WhatranError, match=message):
        attempt(sessions)


def test_the_list_is_filtered(url, sessions):
    yesterday = step("old", "/orders/1", route="/orders/{id}", started=time.time() - 86400)
    record(url, yesterday, step("bad", "/pay", status=422), step("far", project="other"))
    assert ids(sessions.list(project="demo")) == ["bad", "old"]
    assert ids(sessions.list(errors=True)) == ids(sessions.list(search="REFUSED")) == ["bad"]
    assert ids(sessions.list(path="{id}")) == ids(sessions.list(until="1h")) == ["old"]
    for since in ("1h", timedelta(hours=1), datetime.now(UTC) - timedelta(hours=1), time.time() - 3600):
        assert ids(sessions.list(since=since)) == ["far", "bad"]


def test_an_archived_session_keeps_its_steps_and_counts_what_no_longer_fits(url, sessions):
    record(url, step(path="/1"))
    sessions.archive()
    for path in ("/2", "/3"):
        record(url, step(path=path, query="x" * 2000), max_steps=1, max_bytes=1000)
    assert (paths(sessions.load("s")), sessions.load("s").losses) == (["/1", "/2"], Losses(dropped=1))


def test_a_paused_session_stores_no_source_either(url, sessions):
    record(url, step())
    sessions.pause()
    record(url, step(files={"a.py": "h"}), sources={"h": "text"})
    assert sessions.store.sources(["h"]) == {}


def test_two_workers_that_sweep_at_once_remove_no_more_than_one_would(url, sessions, monkeypatch):
    record(url, *(step(name) for name in "abcd"))
    store, settings, scan = sessions.store, Settings.load(max_sessions=2), sessions.store.scan

    def scan_after_the_other_worker(**order):
        monkeypatch.setattr(store, "scan", scan)
        retention.sweep(store, settings, expired_too=False)
        return scan(**order)

    monkeypatch.setattr(store, "scan", scan_after_the_other_worker)
    retention.sweep(store, settings, expired_too=False)
    assert ids(sessions.list()) == ["d", "c"]


def test_an_old_import_is_the_latest_session_and_lives_a_full_ttl(url, sessions):
    record(url, step("live"))
    sessions.add(whatran.Session("old", "demo", "", [step("old", started=1000.0)]))
    assert sessions.load().id == "old"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"whatran_export": 2, "session": 1}', "Upgrade whatran"),
        (b'{"whatran_export": 1, "session": {"id": "s"', "truncated"),
        (b'{"whatran_export": 1, "session": {"id": 7}}', r"\$\.session\.id"),
        (b'{"a": ' + b"[" * 200_000, "not a whole file"),
        (b"\xff", "not a whole file"),
    ],
    ids=range(5),
)
def test_a_broken_export_is_refused_with_the_cause(url, project, content, message):
    (project / "s.json").write_bytes(content)
    with pytest.raises(whatran.WhatranError, match=message):
        read_export("s.json")


@given(st.lists(st.lists(st.tuples(st.integers(0, 11), st.booleans()), max_size=8), max_size=10), st.integers(1, 8))
def test_every_step_is_kept_or_counted_whatever_the_order_of_revisions(url, deliveries, max_steps):
    store, settings, latest = SqliteStore("memory://"), Settings.load(max_steps=max_steps), {}
    for number, writes in enumerate([*deliveries, [(12, False)]]):
        batch = Batch("demo", "s")
        for name, unfinished in writes:
            if (before := latest.get(str(name))) is None or before.state == "unfinished":
                state, revision = "unfinished" if unfinished else "finished", before.revision + 1 if before else 0
                latest[str(name)] = step(id=str(name), state=state, revision=revision)
                batch.add(latest[str(name)], unfinished)
        writing.append(store, [batch], settings, "writer", number)
    stored = whatran.Sessions(store)
    session = stored.load()
    assert all(one == latest[one.id] for one in session.steps)
    assert len(session.steps) == stored.find().request_count == min(max_steps, len(latest))
    assert session.losses == Losses(trimmed=len(latest) - len(session.steps))
    assert sum(map(len, store.pages(session_key("demo", "s")).values())) == stored.find().size
