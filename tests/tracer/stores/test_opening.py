"""Store URLs, and what a store may and may not touch."""

import json
import sqlite3
import sys
from contextlib import closing
from importlib.metadata import EntryPoint

import psycopg
import pymemcache
import pytest
import redis

import whatran
from tests.driving import free_port
from tests.storing import ids, only, paths, record, step
from tracer import plugins
from tracer.stores import StoreError

SECRETS = ["hunter2", "hun/ter2", "hun@ter2", "hun%zzter2", "hun#ter2", "hun?ter2", "hun[ter2", "hun ter2"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ("sessions.db", "like sqlite:///sessions.db"),
        ("mongodb://127.0.0.1", "redis\\+cluster://"),
        ("sqlite://two-slashes.db", "sqlite:///relative.db"),
        ("file://relative/folder", "three slashes"),
        ("redis://127.0.0.1:port", "no Redis URL"),
        ("postgresql://127.0.0.1/db?nonsense=1", "nonsense"),
        ("memcached://127.0.0.1:1,127.0.0.1:2", "one server"),
        ("cache://no_such_module:cache", "cache://module:attribute"),
        ("cache://os:environ", "no set or add or delete method"),
        ({}, "whatran.CacheStore"),
    ],
)
def test_a_wrong_url_says_what_a_right_one_is(project, given, advice):
    with pytest.raises(whatran.WhatranError, match=advice):
        whatran.open_store(given)


@pytest.mark.parametrize(
    ("driver", "module", "scheme"), [("psycopg", "postgres", "postgresql"), ("pymemcache", "memcached", "memcached")]
)
def test_a_missing_driver_names_the_extra(monkeypatch, driver, module, scheme):
    for name in [name for name in sys.modules if name.startswith((driver, f"tracer.stores.{module}"))]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setattr(sys, "path", [path for path in sys.path if "site-packages" not in path])
    with pytest.raises(whatran.WhatranError, match=rf"whatran\[{module}\]"):
        whatran.open_store(f"{scheme}://127.0.0.1")


@pytest.mark.parametrize("scheme", ["redis", "rediss", "redis+cluster", "postgresql", "memcached", "wrong"])
@pytest.mark.parametrize("secret", SECRETS)
def test_no_message_shows_a_password(scheme, secret):
    with pytest.raises(whatran.WhatranError) as raised:
        store = whatran.open_store(f"{scheme}://user:{secret}@127.0.0.1:{free_port()}")
        assert "ter2" not in repr(store)
        store.usage()
    assert "ter2" not in str(raised.value)
    assert raised.value.__cause__ is None


@pytest.mark.parametrize(
    "form", ["redis://{}?password=hunter2", "postgresql://{}?password=hunter2", "redis://hunter2@{}"]
)
def test_no_message_shows_a_password_given_another_way(form):
    with pytest.raises(StoreError, match=r"\*\*\*") as raised:
        whatran.open_store(form.format(f"127.0.0.1:{free_port()}/0")).usage()
    assert "hunter2" not in str(raised.value)


@only("redis-tls", "redis-cluster", "postgresql")
def test_a_wrong_password_is_named_as_the_cause(url):
    with pytest.raises(StoreError, match="password") as raised:
        whatran.open_store(url.replace("open-sesame", "shut-sesame")).usage()
    assert "sesame" not in str(raised.value)


@only("redis-tls")
def test_a_certificate_that_is_not_trusted_is_refused(url):
    with pytest.raises(StoreError, match="certificate"):
        whatran.open_store(url.partition("?")[0]).usage()


def test_caches_that_would_lose_steps_are_refused_by_name(tmp_path):
    from django.core.cache.backends import db, dummy, filebased
    from django.utils.connection import ConnectionProxy

    caches = db.DatabaseCache("table", {}), filebased.FileBasedCache(tmp_path, {}), dummy.DummyCache("", {})
    for cache in (*caches, pymemcache.Client(("127.0.0.1", free_port()))):
        for given in (cache, ConnectionProxy({"default": cache}, "default")):
            with pytest.raises(whatran.WhatranError, match=f"{type(cache).__name__} can't be a store"):
                whatran.CacheStore(given)


def test_a_plugin_adds_a_scheme_and_a_broken_one_is_named(project, monkeypatch):
    (project / "my_store.py").write_text("import whatran\nopen = lambda url: whatran.open_store('memory://' + url)")
    targets = {"mine": "my_store:open", "broken": "no_such_module:Store", "odd": "builtins:str"}
    points = {name: EntryPoint(name, target, "whatran.stores") for name, target in targets.items()}
    monkeypatch.setattr(plugins, "installed", lambda _: points)
    assert whatran.open_store("mine://x").url == "memory://mine://x"
    for name in ("broken", "odd"):
        with pytest.raises(whatran.WhatranError, match=f"plugin {name}"):
            whatran.open_store(f"{name}://")


@only("sqlite", "file")
def test_reading_creates_nothing_and_writing_only_private_files(url, sessions, project):
    assert sessions.list() == list(sessions.tail().poll()) == []
    assert sessions.clear(everything=True) == 0
    assert not (project / "kept").exists()
    record(url, step(files={"a.py": "h"}), sources={"h": "text"})
    assert ids(sessions.list()) == ["s"]
    modes = {path.stat().st_mode & 0o077 for path in [project / "kept", *(project / "kept").rglob("*")]}
    assert modes == {0} or sys.platform == "win32"  # which has no modes


def test_a_path_may_hold_what_means_something_in_a_url(project):
    folder = project / "50% #1 é"
    for url in (f"sqlite:///{folder}/s.db", folder.as_uri()):
        record(url, step(path="/kept"))
        with whatran.Sessions(url) as sessions:
            assert paths(sessions.load()) == ["/kept"]
    assert {"s.db", "steps"} <= {path.name for path in folder.iterdir()}


def test_the_default_store_is_in_a_folder_that_git_ignores(project):
    with whatran.Sessions() as sessions:
        record(sessions.store, step())
    assert (project / ".whatran/.gitignore").read_text() == "*\n"
    assert (project / ".whatran/sessions.db").exists()


@only("file")
def test_a_folders_jsonl_files_hold_steps_and_nothing_else(url, project):
    record(url, step("a", "/1"), step("b", "/会话"))
    lines = [line for file in (project / "kept").rglob("*.jsonl") for line in file.read_text("utf-8").splitlines()]
    assert sorted(json.loads(line)["path"] for line in lines) == ["/1", "/会话"]


@only("sqlite", "file")
def test_clearing_leaves_no_trace_of_ours_on_disk_and_all_of_the_users(url, sessions, project):
    (project / "kept/sources").mkdir(parents=True)
    (project / "kept/sources/mine.py").write_text("mine")
    record(url, step(path="/needle", files={"a.py": "h"}), sources={"h": "needle"})
    assert sessions.clear(everything=True) == 1
    assert (project / "kept/sources/mine.py").read_text() == "mine"
    assert not any(b"needle" in content for content in contents(project / "kept").values())


def test_a_database_that_is_also_the_apps_keeps_its_rows_and_its_mode(project):
    with closing(sqlite3.connect("app.db")) as db, whatran.Sessions("sqlite:///app.db") as sessions:
        db.executescript("CREATE TABLE sessions (id); INSERT INTO sessions (rowid, id) VALUES (7, 'own')")
        record(sessions.store, step(path="/needle"))
        assert sessions.clear(everything=True) == 1
        assert db.execute("SELECT sessions.rowid, * FROM sessions, pragma_journal_mode").fetchall() == [
            (7, "own", "delete")
        ]
    assert b"needle" not in (project / "app.db").read_bytes()


@only("redis")
def test_redis_keys_expire_unless_archived_and_clearing_takes_only_ours(url, sessions):
    with redis.Redis.from_url(url) as client:
        client.set("the-apps", "own")
        record(url, step(files={"a.py": "h"}), sources={"h": "text"}, ttl=1000)
        assert all(900 < client.ttl(key) <= 1001 for key in client.keys("whatran:*"))
        sessions.archive()
        assert {client.ttl(key) for key in client.keys("whatran:*")} == {-1}
        sessions.clear(everything=True)
        assert client.keys() == [b"the-apps"]


@only("redis-cluster")
def test_sessions_spread_over_a_clusters_nodes(url, redis_cluster):
    record(url, *(step(f"{{same}}{n}") for n in range(90)))
    for node in redis_cluster:
        with node.client() as client:
            assert len(client.keys("*:pages:*")) >= 10


@only("postgresql")
def test_postgres_tables_appear_with_the_first_write_beside_the_apps(url, sessions):
    tables = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
    with psycopg.connect(url, autocommit=True) as db:
        db.execute("CREATE TABLE sessions AS SELECT 7")
        assert (sessions.list(), db.execute(tables).fetchall()) == ([], [("sessions",)])
        record(url, step(path="/kept"))
        assert paths(sessions.load()) == ["/kept"]
        sessions.clear(everything=True)
        assert db.execute("SELECT * FROM sessions").fetchall() == [(7,)]


@only("sqlite", "file", "redis", "postgresql", "memcached")
def test_a_store_of_a_newer_format_is_refused_unharmed(url, project):
    record(url, step(path="/kept"))

    def set_format(version):
        with whatran.open_store(url) as store:
            if url.startswith("redis"):
                with redis.Redis.from_url(url) as client:
                    client.hset("whatran:{0}:store", "format", version)
            elif url.startswith(("file", "memcached")):
                with store._locked():
                    store._put("store", b'{"format": %d}' % version)
            else:
                store._check_format = lambda _: None
                store._run(f"UPDATE whatran_store SET format = {version}")

    set_format(2)
    before = contents(project)
    with whatran.Sessions(url) as sessions:
        attempts = sessions.list, sessions.tail, lambda: sessions.load("s"), lambda: sessions.clear(everything=True)
        for attempt in (*attempts, lambda: sessions.store.update(["0" * 32], lambda *_: None)):
            with pytest.raises(StoreError, match=r"format 2.*Upgrade whatran"):
                attempt()
    assert contents(project) == before
    set_format(1)
    with whatran.Sessions(url) as sessions:
        assert paths(sessions.load()) == ["/kept"]
