"""Stores that are down, hung, full, read-only, damaged or forgetful."""

import logging
import os
import shutil
import sqlite3
import threading
from contextlib import closing, contextmanager

import psycopg
import pytest

import whatran
from tests import servers
from tests.driving import eventually, not_on_windows
from tests.storing import Pending, ids, only, paths, record, step, unprivileged, write, writer
from tracer import delivery
from tracer.records import Losses
from tracer.sessions.encoding import session_key
from tracer.stores import StoreError
from tracer.stores.blobs import page_name

KEY = session_key("demo", "s")


def warnings(caplog):
    return [entry.getMessage() for entry in caplog.records if entry.levelno >= logging.WARNING]


@pytest.fixture
def survives(project, caplog, monkeypatch):
    """Checks that through a fault, steps wait up to a bound, the rest are counted, and there is one warning."""
    monkeypatch.setattr(delivery, "MAX_BACKLOG_BYTES", 10_000)

    def check(url, fault, cause, *, keeps_data=True):
        recorder = writer(url)
        write(recorder, step(path="/before"))
        with fault(recorder.store):
            recorder.finish(Pending(step(path="/held", query="x" * 100_000)))
            eventually(lambda: warnings(caplog))
            for _ in range(500):
                recorder.finish(Pending(step(path="/during")))
            assert not recorder.flush(0.3)
            eventually(lambda: recorder._delivery.dropped > 400)
        with whatran.Sessions(url) as sessions:
            eventually(lambda: recorder.flush(5))
            write(recorder, step(path="/after"))
            session = sessions.load()
        recorder.store.close()
        assert [path for path in paths(session) if path != "/during"] == ["/before"] * keeps_data + ["/held", "/after"]
        assert session.losses == Losses(dropped=500 - paths(session).count("/during"))
        (warning,) = warnings(caplog)
        assert cause in warning
        assert servers.PASSWORD not in caplog.text

    return check


@pytest.mark.parametrize(
    "kind", [lambda: servers.Redis(password=servers.PASSWORD), servers.Memcached, servers.Postgres]
)
def test_a_server_that_is_down(survives, kind):
    with kind() as server:

        @contextmanager
        def down(_):
            server.stop()
            yield
            server.start()

        survives(server.url, down, f"127.0.0.1:{server.port}", keeps_data=kind is servers.Postgres)


@pytest.mark.parametrize("kind", [servers.Redis, servers.Memcached])
def test_a_server_that_hangs(survives, kind, monkeypatch):
    with kind() as server:

        @contextmanager
        def hung(_):
            # Only for now, since on a busy machine a sound write can take longer.
            with server.frozen(), monkeypatch.context() as patch:
                patch.setattr(delivery, "HUNG_AFTER", 0.3)
                patch.setattr(delivery, "PATIENCE", 0.1)
                yield

        survives(server.url, hung, "slow or hung")


@pytest.mark.parametrize(
    ("on", "off", "cause"),
    [
        ("CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0", "maxmemory"),
        ("CONFIG SET min-replicas-to-write 1", "CONFIG SET min-replicas-to-write 0", "replicas"),
    ],
)
def test_a_redis_that_is_full_or_refuses_writes(survives, on, off, cause):
    with servers.Redis() as server, server.client() as client:

        @contextmanager
        def refusing(_):
            client.execute_command(*on.split())
            yield
            client.execute_command(*off.split())

        survives(server.url, refusing, cause)


@pytest.mark.parametrize(("on", "cause"), [("max_page_count = 1", "is full"), ("query_only = 1", "readonly")])
def test_an_sqlite_file_that_is_full_or_read_only(survives, project, monkeypatch, on, cause):
    @contextmanager
    def limited(store):
        connect = store._connect
        with monkeypatch.context() as patch:
            patch.setattr(store, "_connect", lambda create: (connect(create=create), store._db.execute(f"PRAGMA {on}")))
            store.close()
            yield
        store.close()

    survives(f"sqlite:///{project}/s.db", limited, cause)


def test_a_folder_whose_disk_fills_in_the_middle_of_a_write(survives, project):
    resource = pytest.importorskip("resource")

    @contextmanager
    def full(store):
        put, before = store._put, resource.getrlimit(resource.RLIMIT_FSIZE)

        def limited(*arguments, **options):
            resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, before[1]))
            try:
                put(*arguments, **options)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, before)

        store._put = limited
        yield
        del store._put

    survives((project / "kept").as_uri(), full, "File too large")


def test_a_postgres_that_is_read_only(survives, postgres_url):
    @contextmanager
    def read_only(store):
        with psycopg.connect(postgres_url, autocommit=True) as admin:
            admin.execute(f"ALTER DATABASE {admin.info.dbname} SET default_transaction_read_only = on")
            store.close()
            with whatran.Sessions(postgres_url) as reader:
                assert paths(reader.load()) == ["/before"]
            yield
            admin.execute(f"ALTER DATABASE {admin.info.dbname} RESET ALL")

    survives(postgres_url, read_only, "read-only")


def test_an_sqlite_file_that_another_program_keeps_locked(survives, project, monkeypatch):
    monkeypatch.setattr("tracer.stores.sqlite.TIMEOUT", 0.1)

    @contextmanager
    def locked(_):
        with closing(sqlite3.connect(project / "s.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            yield

    survives(f"sqlite:///{project}/s.db", locked, "locked")


@only(pytest.param("sqlite", marks=not_on_windows("an open file can't be deleted")), "file")
def test_a_store_that_is_deleted_under_a_running_app_starts_afresh(url, sessions, project):
    recorder = writer(url, {"h": "text"})
    write(recorder, step(path="/before", files={"a.py": "h"}))
    assert paths(sessions.load()) == ["/before"]
    shutil.rmtree(project / "kept")
    assert sessions.list() == []
    write(recorder, step(path="/after", files={"a.py": "h"}))
    assert (paths(sessions.load()), sessions.load().sources) == (["/after"], {"h": "text"})


@pytest.mark.parametrize("name", ["sqlite:///{}/s.db", "file://{}"])
def test_a_read_only_store_reads_and_a_forbidden_one_names_the_fix(project, name):
    with unprivileged() as (folder, as_user):
        url = name.format(folder / "kept")
        record(url, step(path="/kept"))

        def read():
            with whatran.Sessions(url) as sessions, as_user():
                return paths(sessions.load())

        files = [folder / "kept", *(folder / "kept").rglob("*")]
        for path in files:
            path.chmod(0o555 if path.is_dir() else 0o444)
        assert read() == ["/kept"]
        for path in reversed(files):
            path.chmod(0)
        with pytest.raises(StoreError, match=r"No permission .* chown .*--user"):
            read()
        for path in files:
            path.chmod(0o700)


def test_a_redis_user_who_may_only_read_can_read(project):
    with servers.Redis() as server, server.client() as client:
        record(server.url, step(path="/kept", files={"a.py": "h"}), sources={"h": "text"})
        client.execute_command("ACL", "SETUSER", "reader", "on", ">pw", "~whatran:*", "+@read")
        with whatran.Sessions(server.url.replace("//", "//reader:pw@")) as sessions:
            assert paths(sessions.load()) == [one.path for one in sessions.tail(cursor="").poll()] == ["/kept"]


@only("memcached", "django")
@pytest.mark.parametrize("lost", [[page_name(KEY, 1)], [page_name(KEY, 1), f"steps/{KEY}/head"]])
def test_what_a_cache_evicted_is_counted(url, sessions, lost):
    for batch in (["/0"], ["/1", "/2"], ["/3"]):
        record(url, *(step(path=path) for path in batch))
    for name in lost:
        sessions.store._cache.delete(f"whatran:{name}")
    assert (paths(sessions.load()), sessions.load().losses) == (["/0", "/3"], Losses(evicted=2))
    record(url, step(path="/4"))
    assert (paths(sessions.load()), sessions.load().losses) == (["/0", "/3", "/4"], Losses(evicted=2))


@only("django")
def test_a_cache_that_evicts_a_whole_session_or_its_catalog_carries_on(url, sessions):
    record(url, step(), step("other"))
    for name in (page_name(KEY, 0), f"steps/{KEY}/head"):
        sessions.store._cache.delete(f"whatran:{name}")
    record(url, step(path="/again"))
    assert (paths(sessions.load("s")), sessions.load("s").losses.evicted) == (["/again"], 1)
    sessions.store._cache.delete("whatran:catalog")
    record(url, step("new"))
    assert ids(sessions.list()) == ["new", "s", "other"]


@only("file")
@pytest.mark.parametrize("damage", [lambda text: text + b'{"torn', lambda text: text[:-9], lambda text: b"\xff" + text])
def test_damage_to_every_file_of_a_folder_empties_no_session(url, sessions, project, damage):
    record(url, *(step(name, f"/{n}") for name in "ab" for n in range(3)))
    for file in (path for path in (project / "kept").rglob("*") if path.is_file()):
        file.write_bytes(damage(file.read_bytes()))
    record(url, step("b", "/3"))
    assert ids(sessions.list()) == ["b", "a"]
    assert {"/1", "/3"} <= set(paths(sessions.load("b")))
    assert len(sessions.load("a").steps) >= 2
    assert sessions.load("a").losses.corrupt >= 1


@only("file")
def test_a_stray_line_is_counted_and_pushes_no_step_out(url, sessions, project):
    record(url, step(path="/0"), step(path="/1"))
    (page,) = (project / "kept").rglob("*.jsonl")
    page.write_bytes(page.read_bytes().replace(b"\n", b'\n{"torn\n', 1))
    record(url, step(path="/2"))
    assert (paths(sessions.load()), sessions.load().losses) == (["/0", "/1", "/2"], Losses(corrupt=1))


@only("file")
def test_a_file_that_is_in_use_for_a_moment_is_waited_for(url, sessions, monkeypatch):
    replace, in_use = os.replace, [PermissionError()] * 3

    def as_on_windows(source, target):
        if in_use:
            raise in_use.pop()
        replace(source, target)

    monkeypatch.setattr("tracer.stores.files.RETRIES", 5)
    monkeypatch.setattr(os, "replace", as_on_windows)
    assert (sessions.add(whatran.Session("s", "demo", "", [step()])), in_use) == (1, [])


def test_a_file_that_is_no_database_is_named_and_left_alone(project):
    (project / "notes.db").write_text("my notes " * 100)
    with (
        whatran.Sessions("sqlite:///notes.db") as sessions,
        pytest.raises(StoreError, match=r"notes\.db.*Move it away"),
    ):
        sessions.add(whatran.Session("s", "demo", "", [step()]))
    assert (project / "notes.db").read_text() == "my notes " * 100


@only("memory")
def test_a_store_that_never_returns_does_not_hold_up_the_app_or_flush(url, sessions, monkeypatch):
    recorder, release, update = writer(url), threading.Event(), sessions.store.update
    monkeypatch.setattr(sessions.store, "update", lambda *arguments: release.wait(60) and update(*arguments))
    recorder.finish(Pending(step()))
    assert not recorder.flush(0.2)
    release.set()
    assert recorder.flush(60)
    assert sessions.find().request_count == 1
