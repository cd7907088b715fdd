import asyncio
import dataclasses
import signal
import sqlite3
import sys
import types
from contextlib import closing

import pytest
import redis.asyncio

import whatran
from tests.driving import eventually, stored
from tests.tracer.probes.inside import events_of, recorded, request, run_script, step_of, traced
from tracer import probes

pytestmark = pytest.mark.usefixtures("project")


def test_every_probe_attaches_to_its_library_and_none_imports_it():
    script = """
        import importlib, sys
        from tracer import probes

        probes.install()
        probes.install()
        libraries = {module.partition(".")[0] for module in probes.BUILT_IN} - {"logging", "sqlite3"}
        assert not libraries & sys.modules.keys(), libraries & sys.modules.keys()
        assert "tracer.probes.redis" not in sys.modules
        assert not probes._probes["redis"]._seams
        for module in probes.BUILT_IN:
            assert type(importlib.import_module(module).__loader__).__name__ == "SourceFileLoader"
        idle = [name for name, probe in probes._probes.items() if probe.is_off or not probe._seams]
        assert not idle, idle
    """
    assert run_script(script).stderr == ""


WITNESS = """
    import datetime, inspect, logging, sqlite3, sys, warnings, whatran
    from serving import serve

    logging.basicConfig(stream=sys.stdout, level="INFO", format="%(pathname)s:%(lineno)d %(funcName)s %(message)s")
    logging.getLogger("whatran").disabled = True
    early = sqlite3.connect(":memory:", check_same_thread=False)
    early.set_trace_callback(print)

    def work():
        import httpx, jinja2, redis.asyncio, sqlalchemy

        engine = sqlalchemy.create_engine("sqlite://", creator=lambda: early)
        with engine.connect() as connection:
            print(connection.execute(sqlalchemy.text("SELECT :n"), {"n": 1}).all())
            for mistake in (
                lambda: connection.execute(sqlalchemy.text("SELECT nonsense")),
                lambda: early.execute(),
                lambda: early.execute(b"SELECT 1"),
                lambda: jinja2.Template("{{ 1 // 0 }}").render(),
            ):
                try:
                    mistake()
                except Exception:
                    logging.exception("refused")
        logging.getLogger("shop").info("done")
        whatran.tool(lambda: (logging.info("my caller's line", stacklevel=2), warnings.warn("old", stacklevel=2)))()
        early.execute("SELECT ?", [datetime.date.min])
        print(type(early), type(early.execute("SELECT 2")), type(sqlite3.connect("")) is sqlite3.Connection)
        for function in (httpx.Client.send, httpx.AsyncClient.send, redis.asyncio.Redis.execute_command):
            print(function.__qualname__, inspect.iscoroutinefunction(function), *inspect.signature(function).parameters)
        print(logging.getLogger().handlers, engine.dispatch.before_cursor_execute.__len__())

    serve(work, traced=sys.argv[1] == "traced")
"""


def test_the_app_prints_the_same_queries_logs_tracebacks_and_types_with_us_as_without():
    bare, with_us = run_script(WITNESS, "bare"), run_script(WITNESS, "traced")
    assert (with_us.stdout, with_us.stderr) == (bare.stdout, bare.stderr)
    queries = [event.text for event in recorded("sql") if event.text.startswith("SELECT")]
    assert queries == ["SELECT ?", "SELECT nonsense", "SELECT ?", "SELECT 2"]
    assert "script.py" in with_us.stderr.partition("UserWarning: old")[0]


def test_probes_live_beside_sentry_and_opentelemetry_whichever_comes_first():
    script = """
        import logging, sys, httpx, sentry_sdk, sqlalchemy, whatran
        from opentelemetry.instrumentation.sqlalchemy import SQLAlchemyInstrumentor
        from opentelemetry.sdk.trace import TracerProvider, export
        from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
        from sentry_sdk.integrations.httpx import HttpxIntegration
        from sentry_sdk.integrations.logging import LoggingIntegration
        from sentry_sdk.integrations.sqlalchemy import SqlalchemyIntegration
        from serving import serve

        class Nowhere(sentry_sdk.transport.Transport):
            def capture_envelope(self, envelope):
                pass

        if sys.argv[1] == "us":
            whatran.SessionTracer(None)
        crumbs, spans, provider = [], InMemorySpanExporter(), TracerProvider()
        sentry_sdk.init(
            "http://key@127.0.0.1/1",
            transport=Nowhere,
            integrations=[HttpxIntegration(), LoggingIntegration(), SqlalchemyIntegration()],
            auto_enabling_integrations=False,
            before_breadcrumb=lambda crumb, _: crumbs.append(crumb),
        )
        provider.add_span_processor(export.SimpleSpanProcessor(spans))
        SQLAlchemyInstrumentor().instrument(tracer_provider=provider, skip_dep_check=True)

        def work():
            with sqlalchemy.create_engine("sqlite://").connect() as connection:
                connection.execute(sqlalchemy.text("SELECT 41")).all()
            httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(204))).get("http://shop.test/")
            logging.getLogger("shop").warning("low on lamps")

        serve(work)
        assert {"SELECT 41", "low on lamps"} <= {crumb.get("message") for crumb in crumbs}, crumbs
        assert [crumb for crumb in crumbs if crumb.get("type") == "http"], crumbs
        assert sum("SELECT 41" in span.attributes.values() for span in spans.get_finished_spans()) == 1
    """
    run_script(script, "us")
    run_script(script, "them")
    assert [event.result for event in recorded("sql") if event.text == "SELECT 41"] == [1, 1]
    assert [event.result for event in recorded("http")] == [204, 204]
    assert [event.text for event in recorded("log")] == ["low on lamps"] * 2


@pytest.mark.parametrize("backend", ["sqlite", "redis", "postgres"])
def test_our_own_traffic_is_never_recorded_even_when_the_app_reads_its_sessions(backend, request, monkeypatch):
    if backend != "sqlite":
        monkeypatch.setenv("WHATRAN_STORE", request.getfixturevalue(f"{backend}_url"))
    earlier = step_of(lambda: None)

    def work():
        with whatran.step("inner", session="inner"):
            pass
        assert whatran.flush(60)
        assert "GET /" in str(whatran.assemble(earlier.session))

    assert events_of(work) == []


def test_a_call_that_hangs_shows_in_the_unfinished_step(redis_url):
    async def work():
        async with redis.asyncio.Redis.from_url(redis_url, socket_timeout=None) as client:
            await client.blpop("never")

    async def play():
        hanging = asyncio.create_task(request(traced(work), "hang"))
        (step,) = await asyncio.to_thread(eventually, lambda: stored("hang").steps)
        hanging.cancel()
        await asyncio.wait([hanging])
        return step

    (event,) = asyncio.run(play()).events
    assert (event.text, event.duration_ms) == ("BLPOP", None)


def test_a_mistake_of_the_apps_leaves_the_probe_on():
    def work():
        with closing(sqlite3.connect(":memory:")) as database:
            with pytest.raises(TypeError):
                database.execute(None)
            database.execute("SELECT 1")

    assert [event.text for event in events_of(work, "sql")] == ["SELECT 1"]
    assert not probes._probes["sqlite3"].is_off


@pytest.fixture
def library():
    @dataclasses.dataclass(frozen=True)
    class Refused(Exception):
        why: str

    class Client:
        def call(self, name):
            return name.upper()

        @classmethod
        async def connect(cls):
            return cls

        @staticmethod
        def refuse():
            raise Refused("no")

    return types.SimpleNamespace(Client=Client, Refused=Refused)


def test_any_kind_of_method_can_be_recorded(library):
    probe = whatran.Probe("library")
    for name in ("call", "connect", "refuse"):
        probe.record(library.Client, name, lambda *args, name=name: whatran.Event("rpc", name, arguments=args[1:]))

    async def work():
        assert library.Client().call("a") == "A"
        assert await library.Client().connect() is library.Client
        with pytest.raises(library.Refused):
            library.Client().refuse()

    call, connect, refuse = events_of(work, "rpc")
    assert (call.arguments, connect.text) == (["a"], "connect")
    assert refuse.failure.type.endswith("Refused")


@pytest.mark.parametrize("broken", ["describe", "finish"])
def test_a_probe_that_fails_turns_off_with_one_warning(library, broken, caplog):
    hooks = {"describe": lambda *_: whatran.Event("rpc"), "finish": str} | {broken: lambda *_: 1 / 0}
    probe = whatran.Probe("library")
    probe.record(library.Client, "call", **hooks)

    def work():
        assert [library.Client().call(name) for name in "abc"] == ["A", "B", "C"]

    assert len(events_of(work)) == (broken == "finish")
    (warning,) = [record.message for record in caplog.records if " probe " in record.message]
    assert warning.startswith("whatran turned its library probe off: ZeroDivisionError")


@pytest.mark.parametrize("interrupted", ["describe", "finish"])
def test_a_time_limit_that_strikes_inside_a_probe_still_reaches_the_app(library, interrupted):
    def time_is_up(*_):
        raise TimeoutError

    hooks = {"describe": lambda *_: whatran.Event("rpc"), "finish": str}
    probe = whatran.Probe("library")
    probe.record(library.Client, "call", **hooks | {interrupted: lambda *_: signal.raise_signal(signal.SIGINT)})

    async def work():
        library.Client().call("a")

    before = signal.signal(signal.SIGINT, time_is_up)
    try:
        with pytest.raises(TimeoutError):
            step_of(work)
    finally:
        signal.signal(signal.SIGINT, before)
    assert not probe.is_off


SMS_PROBE = """
import whatran

def attach(probe, sms):
    probe.record(sms.Client, "send", describe, finish=lambda status: status)

def describe(client, to, text, **options):
    return whatran.Event("sms", to, arguments={"text": text, **options})
"""


def test_plugins_load_with_their_library_and_a_broken_one_warns_once(project):
    info = project / "plugin-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[whatran.probes]\nsms = sms_probe:attach\nfax = missing:attach\n")
    (project / "sms_probe.py").write_text(SMS_PROBE)
    (project / "sms.py").write_text("class Client:\n    def send(self, to, text, **options): return 'queued'\n")
    (project / "fax.py").write_text("")
    script = """
        import sys
        from serving import serve

        def work():
            assert "sms_probe" not in sys.modules
            import fax, sms
            sms.Client().send("555", "Your order has left", api_key="correct-horse-battery")

        serve(work)
    """
    assert run_script(script).stderr.count("The plugin fax of plugin is broken") == 1
    (event,) = recorded("sms")
    assert (event.text, event.result, event.place.qualname) == ("555", "queued", "work")
    assert event.arguments["api_key"].startswith("[masked")


@pytest.mark.skipif(sys.version_info < (3, 14), reason="threads can inherit the context since Python 3.14")
def test_aiosqlites_thread_stays_out_of_the_step_that_it_inherits(monkeypatch):
    monkeypatch.setenv("PYTHON_THREAD_INHERIT_CONTEXT", "1")
    script = """
        import asyncio, aiosqlite
        from serving import serve

        async def query():
            async with aiosqlite.connect(":memory:") as db:
                await db.execute("SELECT 1")

        serve(lambda: asyncio.run(query()))
    """
    run_script(script)
    assert [event.label for event in recorded("sql")] == ["aiosqlite"]
