"""whatran and its peers, each set up as its own docs say and kept off the network.

Each takes an app, the folder of its code and a scratch folder. It returns the app to call, and a function that
finishes whatever work is still queued, and `checks` that there was some.
"""

import importlib.util
import logging
import os
import sys
import threading
from functools import partial


def bare(app, code, scratch):
    return app, lambda checks=True: None


def with_idle_hooks(app, code, scratch):
    """No recorder, but what the interpreter charges any: hooks that tell the app's code from the rest, and no more."""
    foreign = set()

    def idle(*event):
        pass

    def called(frame, event, argument):
        if frame.f_code.co_filename in foreign:
            frame.f_trace_lines = False
            return None
        if frame.f_code.co_filename.startswith(code):
            return idle
        foreign.add(frame.f_code.co_filename)
        return None

    def discover(function, offset):
        if function.co_filename.startswith(code):
            sys.monitoring.set_local_events(3, function, sum(events))
        return sys.monitoring.DISABLE

    if sys.version_info < (3, 12):
        sys.settrace(called)
        threading.settrace(called)
    else:
        events = [getattr(sys.monitoring.events, name) for name in ("PY_START", "LINE", "PY_RETURN")]
        for tool in (3, 4):
            sys.monitoring.use_tool_id(tool, "benchmark")
        for event in events:
            sys.monitoring.register_callback(3, event, idle)
        sys.monitoring.register_callback(4, events[0], discover)
        sys.monitoring.set_events(4, events[0])
    return bare(app, code, scratch)


def with_whatran(app, code, scratch, detail):
    import whatran

    def settle(checks=True):
        assert whatran.flush(60) or not checks, "steps were dropped"

    logging.getLogger("whatran").setLevel(logging.ERROR)
    return whatran.SessionTracer(app, store=f"sqlite:///{scratch}/sessions.db", code=code, detail=detail), settle


def _in_memory_spans():
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))

    def settle(checks=True):
        assert exporter.get_finished_spans() or not checks, "nothing was traced"
        exporter.clear()

    return provider, settle


def with_starlette_opentelemetry(app, code, scratch):
    from starlette.middleware.opentelemetry import OpenTelemetryMiddleware

    provider, settle = _in_memory_spans()
    return OpenTelemetryMiddleware(app, tracer_provider=provider), settle


def with_instrumented_opentelemetry(app, code, scratch):
    from opentelemetry.instrumentation.fastapi import FastAPIInstrumentor
    from opentelemetry.instrumentation.sqlalchemy import SQLAlchemyInstrumentor

    provider, settle = _in_memory_spans()
    FastAPIInstrumentor.instrument_app(app, tracer_provider=provider)
    instrumentor = SQLAlchemyInstrumentor()
    instrumentor.instrument(engine=app.state.engine, tracer_provider=provider, skip_dep_check=True)
    assert instrumentor.is_instrumented_by_opentelemetry
    return app, settle


def with_sentry(app, code, scratch):
    import sentry_sdk
    from sentry_sdk.transport import Transport

    class Discard(Transport):
        def capture_envelope(self, envelope):
            envelope.serialize()

    sentry_sdk.init("http://public@localhost/1", traces_sample_rate=1.0, transport=Discard)
    return app, lambda checks=True: sentry_sdk.flush()


def with_kolo(app, code, scratch):
    """Kolo has no ASGI middleware, so it is turned on around each request, without its extra export process."""
    os.environ["KOLO_PATH"] = scratch
    import kolo
    from kolo.core import wait_for_pending_saves

    async def recorded(scope, receive, send):
        with kolo.enable({"auto_emit": False}, _save_in_thread=True):
            await app(scope, receive, send)

    return recorded, lambda checks=True: wait_for_pending_saves()


RECORDERS = {
    "bare": bare,
    "Idle hooks": with_idle_hooks,
    **{f'whatran, detail="{detail}"': partial(with_whatran, detail=detail) for detail in ("requests", "calls", "full")},
    "OpenTelemetry, Starlette's middleware": with_starlette_opentelemetry,
    "OpenTelemetry, FastAPI and SQLAlchemy": with_instrumented_opentelemetry,
    "Sentry with tracing": with_sentry,
    "Kolo": with_kolo,
}


def available(app_name):
    """The recorders that are installed and that suit an app."""
    unsuited = {"bare", "OpenTelemetry, FastAPI and SQLAlchemy" if app_name == "trivial" else ""}
    absent = {"Kolo"} if importlib.util.find_spec("kolo") is None else set()
    return [name for name in RECORDERS if name not in unsuited | absent]
