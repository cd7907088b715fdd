"""What holds for every store alike."""

import itertools
import time

import msgspec
import pytest

import whatran
from tests.driving import eventually
from tests.storing import Pending, ids, paths, record, step, write, writer
from tracer.records import Event, Failure, Losses, Mark, Pause
from tracer.sessions import writing
from tracer.sessions.batches import Batch
from tracer.sessions.encoding import session_key
from tracer.stores.base import Edit

HARD_IDS = ["a/b", "a_b", "A_B", "../x", "{x}", "会话", "x" * 2000, "x" * 2001, "a b\r\nc", "nul\0", "", "%s ? $1 *"]


def test_steps_come_back_whole_by_start_time_with_their_sources(url, sessions):
    event = Event("unheard-of", "text", fields={"any": [1, {"thing": None}]})
    late = step(path="/late", started=time.time() + 1, events=[event], files={"app.py": "h1"})
    early = step(path="/early", failure=Failure("ValueError", "no\nway\u2028"), status=500)
    record(url, late, early, sources={"h1": "print('é')\r\n", "h2": "unused"})
    session = sessions.load()
    assert (session.id, session.project, session.steps) == ("s", "demo", [early, late])
    assert (session.sources, session.losses) == ({"h1": "print('é')\r\n"}, Losses())


def test_an_empty_store_reads_as_empty(sessions):
    assert sessions.list() == sessions.projects() == list(sessions.tail(cursor="").poll()) == []
    assert sessions.clear(everything=True) == 0
    with pytest.raises(whatran.WhatranError, match="No sessions have been recorded"):
        sessions.load()


def test_ids_are_any_text_and_all_different(url, sessions):
    record(url, *(step(name, f"/{n}") for n, name in enumerate(HARD_IDS)))
    assert [paths(sessions.load(name)) for name in HARD_IDS] == [[f"/{n}"] for n in range(len(HARD_IDS))]
    assert ids(sessions.list()) == HARD_IDS[::-1]


def test_surrogates_and_nuls_are_stored(url, sessions):
    odd = step("s\udcff", "/\ud800\0", events=[Event("log", arguments={"\udfff": "\\"})], files={"a.py": "h"})
    record(url, odd, sources={"h": "\ud800\0"})
    session = sessions.load("s\udcff")
    assert (paths(session), session.sources) == (["/\\ud800\0"], {"h": "\\ud800\0"})
    assert session.steps[0].events[0].arguments == {"\\udfff": "\\"}
    assert sessions.load(sessions.list()[0].session_id) == session


def test_a_step_and_a_source_of_megabytes_are_stored(url, sessions):
    big = step(query="q" * 2_500_000, files={"a.py": "h"})
    record(url, big, sources={"h": "#" * 2_000_000})
    session = sessions.load()
    assert (session.steps, len(session.sources["h"])) == ([big], 2_000_000)


def test_a_later_revision_replaces_an_unfinished_one(url, sessions):
    recorder, pending = writer(url), Pending(step(path="/slow", state="unfinished", status=None), age=5)
    recorder.begin(pending)
    write(recorder, step(path="/quick"))
    assert (sessions.find().title, sessions.find().failed) == ("GET /slow did not finish", 1)
    pending.step = msgspec.structs.replace(pending.step, state="finished", status=200, revision=1)
    recorder.finish(pending)
    assert recorder.flush(60)
    session, summary = sessions.load(), sessions.find()
    assert [(one.path, one.state) for one in session.steps] == [("/slow", "finished"), ("/quick", "finished")]
    assert (summary.request_count, summary.failed, summary.title, session.losses) == (2, 0, "GET /quick", Losses())
    assert b"unfinished" not in b"".join(sessions.store.pages(session_key("demo", "s")).values())


def test_a_delivery_that_arrives_twice_counts_once(sessions):
    batch = Batch("demo", "s", dropped=3)
    batch.extend([step(), step()])
    for _ in range(2):
        writing.append(sessions.store, [batch], sessions.settings, "writer", 1)
    assert (sessions.find().request_count, sessions.load().losses) == (2, Losses(dropped=3))
    assert len(list(sessions.tail(cursor="").poll())) == 2


def test_the_list_is_by_recency_and_of_any_length(url, sessions):
    record(url, *(step(f"s{n}") for n in range(300)))
    record(url, step("s7"))
    assert ids(sessions.list(limit=3)) == ["s7", "s299", "s298"]
    assert len(set(ids(sessions.list(limit=None)))) == sessions.store.usage().sessions == 300


def test_projects_with_the_same_id_keep_apart(url, sessions):
    record(url, step("s", "/ours"), step("s", "/theirs", project="other"), step("t", "/t", project="other"))
    assert [paths(sessions.load(name)) for name in (None, "s", "t")] == [["/ours"], ["/ours"], ["/t"]]
    assert [(found.project, found.session_count) for found in sessions.projects()] == [("other", 2), ("demo", 1)]
    assert sessions.clear(project="other") == 2
    assert [(found.project, found.session_id) for found in sessions.list()] == [("demo", "s")]


def test_past_max_steps_the_oldest_go_with_their_sources(url, sessions):
    recorder = writer(url, {"old": "1", "new": "2"}, max_steps=5)
    write(recorder, step(path="/0", status=500, files={"a.py": "old"}))
    for start in (1, 4, 7):
        write(recorder, *(step(path=f"/{n}", files={"a.py": "new"}) for n in range(start, start + 3)))
    session, summary = sessions.load(), sessions.find()
    assert (paths(session), session.losses) == (["/5", "/6", "/7", "/8", "/9"], Losses(trimmed=5))
    assert (summary.request_count, summary.failed) == (5, 0)
    assert sessions.store.sources(["old", "new"]) == {"new": b"2"}
    assert len(sessions.store.pages(session_key("demo", "s"))) == 2


def test_past_max_sessions_the_least_recent_go_but_not_archived_ones(url, sessions):
    recorder = writer(url, dict.fromkeys(["kept", "a", "b", "c", "shared"], "text"), max_sessions=2)
    for name in ("kept", "a", "b", "c"):
        write(recorder, step(name, files={"own.py": name, "shared.py": "shared"}))
        if name == "kept":
            sessions.archive(name)
    assert (ids(sessions.list()), ids(sessions.list(archived=True))) == (["c", "b"], ["kept"])
    assert sessions.store.missing_sources(["kept", "a", "b", "c", "shared"]) == {"a"}
    assert sessions.store.pages(session_key("demo", "a")) == {}


def test_past_max_bytes_old_sessions_go_and_then_old_steps(url, sessions):
    recorder = writer(url, max_bytes=250_000)
    for name in "abc":
        write(recorder, step(name, query="x" * 100_000))
    assert ids(sessions.list()) == ["c", "b"]
    write(recorder, *(step("c", f"/{n}", query="x" * 100_000) for n in range(3)))
    assert (ids(sessions.list()), paths(sessions.load()), sessions.load().losses.trimmed) == (["c"], ["/1", "/2"], 2)


def test_an_expired_session_is_hidden_and_then_removed(url, sessions, monkeypatch):
    recorder = writer(url, {"h": "text"}, ttl=600)
    write(recorder, step("gone", files={"a.py": "h"}), step("again", "/before"), step("kept"))
    sessions.archive("kept")
    now = time.time
    for name in ("earliest", "latest"):
        monkeypatch.setattr(f"tracer.clock.{name}", lambda: now() + 601)
    assert ids(sessions.list(archived=None)) == ["kept"]
    write(recorder, step("again", "/after"))
    assert (paths(sessions.load("again")), sessions.load("again").losses) == (["/after"], Losses())
    assert (sessions.store.head(session_key("demo", "gone")), sessions.store.sources(["h"])) == (None, {})
    assert sessions.unarchive("kept").request_count == 1


def test_a_source_that_the_store_lost_is_sent_again(url, sessions):
    recorder = writer(url, {"h": "text"})
    write(recorder, step(files={"a.py": "h"}))
    sessions.store.drop_sources(["h"])
    assert sessions.load().sources == {}
    write(recorder, step(files={"a.py": "h"}))
    assert sessions.load().sources == {"h": "text"}
    sessions.clear(everything=True)
    assert sessions.store.sources(["h"]) == {}
    write(recorder, step(files={"a.py": "h"}))
    assert sessions.load().sources == {"h": "text"}


def test_a_pause_binds_every_writer_and_is_kept_with_marks_and_title(url, sessions):
    first, second = writer(url), writer(url)
    write(first, step(path="/before"))
    in_flight = step(path="/in-flight")
    sessions.pause(reason="lunch")
    write(first, step(path="/during"), in_flight, step("other"))
    slow = step(path="/started-during")
    sessions.resume("s")
    sessions.mark("about to pay", "s")
    sessions.rename("s", "The pay bug")
    write(second, slow, step(path="/after"))
    session = sessions.load("s")
    assert (paths(session), session.title) == (["/before", "/in-flight", "/after"], "The pay bug")
    ((pause,), (mark,)) = session.pauses, session.marks
    assert (pause.reason, mark.label) == ("lunch", "about to pay")
    assert in_flight.started <= pause.at <= pause.ended <= mark.at


def test_a_tail_resumes_after_any_step_with_none_lost_or_repeated(url, sessions):
    record(url, step("old", "/old"))
    cursor = sessions.tail().cursor
    recorder, expected = writer(url), [f"/{name}/{n}" for n in range(4) for name in "abc"]
    for half in (expected[:6], expected[6:]):
        write(recorder, *(step(path[1], path) for path in half))
    seen = []
    while one := next((tail := sessions.tail(cursor=cursor)).poll(), None):
        seen.append(one.path)
        cursor = tail.cursor
    assert sorted(seen, key=lambda path: path[1]) == sorted(expected)
    sessions.clear(everything=True)
    write(recorder, step("a", "/after-clear"))
    assert [one.path for one in sessions.tail(cursor=cursor).poll()] == ["/after-clear"]


def test_a_tail_follows_live_and_moves_past_what_its_filter_passed_over(url, sessions):
    tail, recorder = sessions.tail(errors=True), writer(url)
    for one in (step(), step(path="/bad", status=500), step()):
        recorder.finish(Pending(one))
    assert [one.path for one in itertools.islice(tail, 1)] == ["/bad"]
    assert recorder.flush(60)
    assert list(tail.poll()) == list(sessions.tail(cursor=tail.cursor).poll()) == []


def test_an_export_imports_equal_and_only_once(sessions, tmp_path):
    steps = [step(path=f"/{n}", project="far", started=1000.0 + n, files={"a.py": "../h"}) for n in range(1200)]
    notes = [Mark(1001.5, "here")], [Pause(1002.5, "why", 1002.6)], Losses(dropped=2)
    session = whatran.Session("s", "far", "Named", steps, {"../h": "text"}, *notes)
    assert [sessions.add(session), sessions.add(session)] == [1200, 0]
    sessions.export("s", tmp_path / "s.json")
    assert whatran.exports.read_export(tmp_path / "s.json") == sessions.load("s") == session
    assert sessions.find("s").request_count == len(list(sessions.tail(cursor="").poll())) == 1200


def test_adding_keeps_the_highest_revision(sessions):
    for revision, added in ((1, 2), (2, 1), (0, 0)):
        steps = [step(path=f"/r{revision}", id="a", revision=revision, started=1.0), step(id="b", started=2.0)]
        assert sessions.add(whatran.Session("s", "demo", "", steps)) == added
    assert (paths(sessions.load()), sessions.find().request_count) == (["/r2", "/"], 2)
    assert sessions.load().losses == Losses()


@pytest.mark.parametrize("damage", [lambda page: page[:-30], lambda page: page.replace(b'"/2"', b"\xff\0")])
def test_a_torn_or_corrupt_record_is_skipped_and_counted(url, sessions, damage):
    record(url, *(step(path=f"/{n}") for n in range(3)))
    key = session_key("demo", "s")
    page = damage(b"".join(sessions.store.pages(key).values()))
    sessions.store.update([key], lambda _, head: Edit(head, time.time(), 1, add={0: page}))
    record(url, step(path="/3"))
    assert (paths(sessions.load()), sessions.load().losses) == (["/0", "/1", "/3"], Losses(corrupt=1))


def test_a_corrupt_head_does_not_empty_its_session(url, sessions):
    record(url, step(path="/0"), step(path="/1", status=500))
    sessions.store.update([session_key("demo", "s")], lambda _, head: Edit(head[:20], time.time(), 1))
    assert (paths(sessions.load()), sessions.find().failed) == (["/0", "/1"], 1)
    record(url, step(path="/2"))
    assert paths(sessions.load()) == ["/0", "/1", "/2"]


def test_steps_are_stored_without_a_flush(url, sessions):
    recorder = writer(url)
    recorder.finish(Pending(step()))
    assert ids(eventually(sessions.list)) == ["s"]
