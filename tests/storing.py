"""Steps made by hand, a writer to store them with, and a fixture that is an empty store of each kind in turn."""

import itertools
import os
import sys
import tempfile
import time
import types
import uuid
from contextlib import contextmanager
from pathlib import Path

import diskcache
import pymemcache
import pytest

import whatran
from tests.servers import PASSWORD
from tracer.records import Step
from tracer.settings import Settings
from tracer.writer import Writer

SHARED = ["sqlite", "file", "redis", "redis-cluster", "postgresql", "memcached", "diskcache"]
KINDS = [*SHARED, "redis-tls", "memory", "django"]
CHILD_ENVIRONMENT = {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), "."])}

_numbers = itertools.count()


def step(session="s", path="/", **fields):
    defaults = {"id": f"step{next(_numbers)}", "project": "demo", "started": time.time(), "method": "GET"}
    defaults |= {"grouping": "header", "detail": "requests", "status": 200}
    return Step(session=session, path=path, **defaults | fields)


class Pending:
    def __init__(self, step, age=0.0):
        self.step, self.session, self.began = step, step.session, time.perf_counter() - age

    def to_step(self):
        return self.step


def writer(url, sources=None, **settings):
    return Writer(whatran.open_store(url), Settings.load(**settings), (sources or {}).get)


def record(url, *steps, sources=None, **settings):
    """Store steps as an app would."""
    recorder = writer(url, sources, **settings)
    write(recorder, *steps)
    recorder.store.close()


def write(recorder, *steps):
    for one in steps:
        recorder.finish(Pending(one))
    assert recorder.flush(60)


def paths(session):
    return [one.path for one in session.steps]


def ids(summaries):
    return [summary.session_id for summary in summaries]


@pytest.fixture(params=KINDS)
def url(request, project, monkeypatch):
    """The URL of an empty store, with the project `demo` around it. Parametrize it indirectly to choose the kinds."""
    fixture = request.getfixturevalue
    match request.param:
        case "sqlite":
            yield f"sqlite:///{project}/kept/store.db"
        case "file":
            yield (project / "kept").as_uri()
        case "memory":
            yield f"memory://{uuid.uuid4()}"
        case "redis":
            yield fixture("redis_url")
        case "redis-tls":
            yield _emptied(fixture("redis_tls_server")).url
        case "redis-cluster":
            nodes = [_emptied(node) for node in fixture("redis_cluster")]
            yield f"redis+cluster://:{PASSWORD}@127.0.0.1:{nodes[0].port}"
        case "postgresql":
            yield fixture("postgres_server").new_schema()
        case "memcached":
            client = pymemcache.Client(("127.0.0.1", fixture("memcached_server").port))
            client.flush_all(noreply=False)
            client.close()
            yield fixture("memcached_server").url
        case "diskcache":
            (project / "caches.py").write_text("import diskcache\ncache = diskcache.Cache('kept')\n")
            with diskcache.Cache(project / "kept") as cache:
                yield _named(cache, monkeypatch)
        case "django":
            from django.core.cache.backends.locmem import LocMemCache

            yield _named(LocMemCache(uuid.uuid4().hex, {"OPTIONS": {"MAX_ENTRIES": 100_000}}), monkeypatch)


@pytest.fixture
def sessions(url):
    with whatran.Sessions(url) as opened:
        yield opened


def only(*kinds):
    return pytest.mark.parametrize("url", kinds, indirect=True)


@contextmanager
def unprivileged():
    """A folder that anyone may enter, and a context in which permissions bind us even if we are root."""
    if not hasattr(os, "seteuid"):
        pytest.skip("there is no effective user here")

    @contextmanager
    def as_user():
        before = os.geteuid()
        os.seteuid(before or 65534)
        try:
            yield
        finally:
            os.seteuid(before)

    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder), as_user


def _emptied(server):
    with server.client() as client:
        client.flushall()
    return server


def _named(cache, monkeypatch):
    module = types.ModuleType("caches")
    module.cache = cache
    monkeypatch.setitem(sys.modules, "caches", module)
    return "cache://caches:cache"
