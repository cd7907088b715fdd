import asyncio
import contextvars
import copy
import subprocess
import sys

import pytest
from fastapi import FastAPI
from hypothesis import given
from hypothesis import strategies as st

import whatran
from tests.driving import client_of, exchange, free_port, http_scope, stored, under_uvicorn, visit

pytestmark = pytest.mark.usefixtures("project")

NAMES = [b"host", b"cookie", b"content-type", b"content-length", b"baggage", b"x-trace-session", b"authorization"]
VALUES = [b"application/json", b"multipart/form-data; boundary=x", b"text/event-stream", b"text/plain; charset=no"]
headers = st.lists(st.tuples(st.sampled_from(NAMES) | st.binary(), st.sampled_from(VALUES) | st.binary()), max_size=5)
body = st.binary() | st.sampled_from([b'{"a": [1, {"password": "x', b"--x\r\n\r\n", b"data: 1\n\n"])


def message(kind, **optional):
    return st.fixed_dictionaries({"type": st.just(kind)}, optional=optional)


incoming = st.one_of(
    message("http.request", body=body, more_body=st.booleans()),
    message("http.disconnect"),
    message("websocket.receive", text=st.text(st.characters()) | st.none(), bytes=body | st.none()),
    message("websocket.disconnect", code=st.integers(1000, 1015)),
)
outgoing = st.one_of(
    message("http.response.start", status=st.integers(100, 599), headers=headers, trailers=st.booleans()),
    message("http.response.body", body=body, more_body=st.booleans()),
    message("http.response.pathsend", path=st.text()),
    message("http.response.trailers", headers=headers),
    message("websocket.accept"),
    message("websocket.send", text=st.text(st.characters()), bytes=body),
    message("websocket.close", code=st.integers(1000, 1015)),
    message("unheard.of"),
)
errors = st.sampled_from([ValueError, OSError, asyncio.CancelledError, StopAsyncIteration])
scripts = st.lists(outgoing | incoming.map(lambda sent: [sent]) | errors, max_size=8)


async def scripted(scope, receive, send):
    for action in scope["script"]:
        if isinstance(action, list):
            scope["log"].append(("received", await receive()))
        elif isinstance(action, dict):
            await send(action)
        else:
            raise action("as scripted")


async def observe(app, scope, script, sends_allowed):
    """Everything that the app and the server can see of each other."""
    script, log = copy.deepcopy(script), []
    inbox = [action[0] for action in script if isinstance(action, list)]
    scope = copy.deepcopy(scope) | {"script": script, "log": log}

    async def receive():
        log.append("asked")
        return inbox.pop(0)

    async def send(sent):
        log.append(("sent", sent))
        if len(log) > sends_allowed:
            raise ConnectionResetError("gone")

    before = dict(contextvars.copy_context())
    try:
        await app(scope, receive, send)
    except BaseException as error:
        log.append((type(error), error.args, error.__context__))
    return scope, dict(contextvars.copy_context()) == before


@pytest.mark.parametrize("detail", ["requests", "full"])
def test_the_app_and_the_server_cannot_tell(detail):
    traced = whatran.SessionTracer(scripted, code=__file__, detail=detail, sample=1)

    @given(
        st.sampled_from(["http", "websocket"]),
        st.text(st.characters()),
        st.binary(),
        headers,
        scripts,
        st.integers(0, 12),
    )
    def check(kind, path, query, sent_headers, script, sends_allowed):
        scope = {"type": kind, "method": "POST", "path": f"/{path}", "query_string": query, "headers": sent_headers}
        with_us, without = (asyncio.run(observe(app, scope, script, sends_allowed)) for app in (traced, scripted))
        assert with_us == without

    for _ in range(3):
        check()
    assert whatran.flush(60)


def test_added_twice_it_records_once_but_a_call_to_itself_is_another_step():
    app = FastAPI()
    app.add_middleware(whatran.SessionTracer, code=__file__)

    @app.get("/inner")
    async def inner():
        pass

    @app.get("/outer")
    async def outer():
        async with client_of(app) as client:
            await client.get("/inner")

    steps = visit(whatran.SessionTracer(app, code=__file__), "GET /outer")
    assert [step.path for step in steps] == ["/outer", "/inner"]


def test_a_wrong_setting_is_raised_where_the_app_is_wrapped():
    with pytest.raises(whatran.WhatranError, match=r"exclude_path is not a setting\. Did you mean exclude_paths"):
        whatran.SessionTracer(scripted, exclude_path="/x")


WRONG = """
import fastapi, whatran
app = fastapi.FastAPI()
app.add_middleware(whatran.SessionTracer, detail="all")
"""


def test_a_wrong_setting_stops_uvicorn_with_its_cause(project):
    (project / "wrong.py").write_text(WRONG)
    command = [sys.executable, "-m", "uvicorn", "wrong:app", "--port", str(free_port())]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode and "detail is wrong" in done.stderr


def test_with_no_lifespan_a_wrong_setting_is_logged_once_and_the_app_served(project, capfd):
    (project / "wrong.py").write_text(WRONG)
    with under_uvicorn("wrong:app", "--lifespan", "off", cwd=project) as client:
        assert [client.get("/docs").status_code for _ in range(2)] == [200, 200]
    assert capfd.readouterr().err.count("detail is wrong") == 1


def test_the_last_request_is_stored_when_the_server_is_stopped(project):
    (project / "right.py").write_text(WRONG.replace(', detail="all"', ""))
    with under_uvicorn("right:app", cwd=project) as client:
        client.get("/docs")
    assert [step.path for step in stored().steps] == ["/docs"]


def test_recording_imports_nothing_that_only_reading_needs():
    heavy = ["networkx", "jinja2", "tiktoken", "click", "redis", "mcp", "rich", "indexer", "renderers"]
    script = f"import sys, whatran; whatran.SessionTracer(None); print(set({heavy}) & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_a_module_that_hides_one_of_our_packages_is_named(project):
    (project / "tracer.py").write_text("")
    done = subprocess.run(
        [sys.executable, "-c", "import whatran; whatran.SessionTracer"], capture_output=True, text=True
    )
    assert f"{project / 'tracer.py'} hides" in done.stderr and "Rename it" in done.stderr


def test_a_request_with_hundreds_of_headers_is_stored_with_its_first_ones():
    async def app(scope, receive, send):
        pass

    headers = {f"x-{number}": "value" for number in range(300)}
    asyncio.run(exchange(whatran.SessionTracer(app), http_scope(headers=headers)))
    [step] = stored().steps
    assert list(step.request.headers) == list(headers)[:200] and step.cuts == {"items of large values": 100}
