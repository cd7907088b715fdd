import contextvars
import threading

import msgspec
import pytest

import whatran
from tests.driving import eventually
from tests.storing import Pending, paths, step, write, writer
from tracer import delivery
from tracer import writer as writer_module
from tracer.records import Event, Losses


@pytest.fixture
def sessions(project):
    with whatran.Sessions("sqlite:///store.db") as opened:
        yield opened


class Blocking(Pending):
    """Holds the writer's thread until it is released."""

    def __init__(self):
        super().__init__(step(path="/blocking"))
        self.reached, self.released = threading.Event(), threading.Event()

    def to_step(self):
        self.reached.set()
        self.released.wait(60)
        return self.step


def test_flush_with_nothing_recorded_is_true_and_creates_nothing(sessions, project):
    assert writer(sessions.store).flush(0)
    assert not (project / "store.db").exists()


def test_steps_from_many_threads_are_all_stored(sessions):
    recorder = writer(sessions.store, max_steps=10_000)
    threads = [threading.Thread(target=write, args=(recorder, *(step() for _ in range(500)))) for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(sessions.load().steps) == 4000


def test_heavy_steps_fill_the_queue_sooner(sessions):
    recorder, blocking = writer(sessions.store), Blocking()
    recorder.finish(blocking)
    assert blocking.reached.wait(60)
    for _ in range(6):
        recorder.finish(Pending(step()), writer_module.MAX_QUEUE // 4)
    blocking.released.set()
    assert not recorder.flush(60)
    assert (len(sessions.load().steps), sessions.load().losses) == (5, Losses(dropped=2))


def test_past_the_queues_bound_steps_are_counted_and_one_flush_says_so(sessions, monkeypatch, caplog):
    monkeypatch.setattr(writer_module, "MAX_QUEUE", 10)
    recorder, blocking = writer(sessions.store), Blocking()
    recorder.finish(blocking)
    assert blocking.reached.wait(60)
    for _ in range(25):
        recorder.finish(Pending(step()))
    blocking.released.set()
    assert [recorder.flush(60), recorder.flush(60)] == [False, True]
    assert (len(sessions.load().steps), sessions.load().losses) == (11, Losses(dropped=15))
    assert len(caplog.records) == 1


def test_a_burst_bigger_than_the_backlog_waits_for_a_healthy_store(sessions, monkeypatch):
    for limit, value in (("MAX_BACKLOG_BYTES", 2000), ("MAX_BACKLOG_SESSIONS", 3), ("PATIENCE", 60)):
        monkeypatch.setattr(delivery, limit, value)
    write(writer(sessions.store), *(step(f"s{n}") for n in range(50)), *(step("busy") for _ in range(100)))
    assert sum(found.request_count for found in sessions.list(limit=None)) == 150


def test_drops_in_more_sessions_than_the_backlog_can_name_are_still_counted(sessions, monkeypatch):
    monkeypatch.setattr(delivery, "MAX_BACKLOG_SESSIONS", 3)
    monkeypatch.setattr(delivery, "PATIENCE", 0)
    recorder = writer(sessions.store)
    with sessions.store._lock:
        for n in range(50):
            recorder.finish(Pending(step(f"s{n}")))
        eventually(lambda: recorder._delivery.dropped >= 44)
    assert not recorder.flush(60)
    assert sessions.find("(dropped)").losses.dropped > 30
    assert sum(found.request_count + found.losses.dropped for found in sessions.list(limit=None)) == 50


def test_a_step_that_cannot_be_made_or_encoded_takes_no_other_with_it(sessions):
    recorder, unmakeable = writer(sessions.store), Pending(step())
    unmakeable.to_step = lambda: 1 / 0
    unencodable = Pending(step(events=[Event("note", arguments=object())]))
    for pending in (Pending(step(path="/1")), unmakeable, unencodable, Pending(step(path="/2"))):
        recorder.finish(pending)
    assert not recorder.flush(60)
    assert (paths(sessions.load()), sessions.load().losses) == (["/1", "/2"], Losses(dropped=2))


def test_a_store_with_a_bug_loses_that_batch_and_not_the_next(sessions, monkeypatch):
    recorder = writer(sessions.store)
    with monkeypatch.context() as patch:
        patch.setattr(sessions.store, "update", lambda *_: 1 / 0)
        recorder.finish(Pending(step()))
        assert not recorder.flush(60)
    write(recorder, step(path="/next"))
    assert (paths(sessions.load()), sessions.load().losses) == (["/next"], Losses(dropped=1))


def test_an_open_step_is_written_again_and_again_and_kept_once(sessions, monkeypatch):
    monkeypatch.setattr(writer_module, "UNFINISHED_AFTER", 0.01)

    class Hanging(Pending):
        def to_step(self):
            self.step = msgspec.structs.replace(self.step, revision=self.step.revision + 1)
            return self.step

    recorder, pending = writer(sessions.store, max_steps=2), Hanging(step(path="/socket", state="unfinished"))
    recorder.begin(pending)
    eventually(lambda: sessions.list() and sessions.load().steps[0].revision >= 3)
    write(recorder, step(), step(), step(path="/last"))
    recorder.finish(pending)
    assert recorder.flush(60)
    assert (paths(sessions.load()), sessions.load().losses) == (["/socket", "/last"], Losses(trimmed=2))


def test_a_young_open_step_is_not_written(sessions):
    recorder, young = writer(sessions.store), Pending(step(state="unfinished"), age=-3600)
    recorder.begin(young)
    write(recorder, step(path="/finished"))
    assert paths(sessions.load()) == ["/finished"]
    recorder.finish(young)


def test_a_discarded_step_is_not_written_even_at_exit(sessions):
    recorder, unwanted = writer(sessions.store), Pending(step(state="unfinished"), age=-3600)
    recorder.begin(unwanted)
    recorder.discard(unwanted)
    assert recorder.flush(60, exiting=True)
    assert sessions.list() == []


def test_an_idle_writers_threads_end_and_come_back(sessions, monkeypatch):
    monkeypatch.setattr(writer_module, "IDLE_AFTER", 0.05)
    recorder, others = writer(sessions.store), set(threading.enumerate())
    for _ in range(3):
        write(recorder, step())
        eventually(lambda: set(threading.enumerate()) <= others)
    assert sessions.find().request_count == 3


def test_the_writer_does_not_inherit_the_context_that_started_it(sessions):
    ambient, pending = contextvars.ContextVar("ambient", default="/empty"), Pending(step())
    pending.to_step = lambda: step(path=ambient.get())
    ambient.set("/inherited")
    recorder = writer(sessions.store)
    recorder.finish(pending)
    assert recorder.flush(60)
    assert paths(sessions.load()) == ["/empty"]
