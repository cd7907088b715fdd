import asyncio
import contextlib
import threading

import pytest
from fastapi import BackgroundTasks, FastAPI, HTTPException, WebSocket
from fastapi.responses import FileResponse, JSONResponse, StreamingResponse

import whatran
from tests.driving import client_of, eventually, exchange, http_scope, stored, visit

pytestmark = pytest.mark.usefixtures("project")
every_detail = pytest.mark.parametrize("detail", ["requests", "calls", "full"])


class OutOfStock(Exception):
    pass


def take(count):
    raise OutOfStock(f"only 2 of {count}")


def build(detail="full", wrap=False, layered=False):
    app = FastAPI()
    app.add_exception_handler(OutOfStock, lambda request, error: JSONResponse({}, 409))
    if layered:
        app.middleware("http")(lambda request, call_next: call_next(request))

    @app.get("/crash")
    def crash():
        return 1 / 0

    @app.get("/handled")
    async def handled():
        take(3)

    @app.get("/missing")
    async def missing():
        raise HTTPException(404, "no such thing")

    @app.get("/typed")
    async def typed(count: int):
        return count

    @app.get("/later")
    async def later(tasks: BackgroundTasks):
        tasks.add_task(asyncio.sleep, 0.2)
        tasks.add_task(int, "x")

    @app.get("/stream")
    async def stream(endless: bool = False):
        async def chunks():
            yield b"abc"
            await (asyncio.Future() if endless else asyncio.sleep(0))
            yield b"defg"

        return StreamingResponse(chunks())

    @app.get("/file")
    async def file():
        return FileResponse(__file__)

    @app.get("/reset/{token}")
    async def reset(token: str):
        raise ValueError(f"{token} has expired")

    @app.websocket("/echo/{room}")
    async def echo(socket: WebSocket, room: str):
        if room == "locked":
            return await socket.close()
        await socket.accept()
        async for text in socket.iter_text():
            await socket.send_text(text * 2)
        return None

    if wrap:
        return whatran.SessionTracer(app, code=__file__, detail=detail)
    app.add_middleware(whatran.SessionTracer, code=__file__, detail=detail)
    return app


def app_frames(failure):
    return [frame.place.qualname.rpartition(".")[2] for frame in failure.frames if frame.in_app]


@every_detail
@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize("layered", [False, True])
def test_exceptions_are_recorded_whether_they_escape_or_become_responses(detail, wrap, layered):
    paths = ["/crash", "/handled", "/missing", "/typed?count=many", "/nowhere"]
    crash, handled, missing, typed, nowhere = visit(build(detail, wrap, layered), *(f"GET {path}" for path in paths))
    assert (crash.status, crash.escaped, crash.failure.type) == (500, True, "ZeroDivisionError")
    assert app_frames(crash.failure)[-1] == "crash" and crash.background_failure is None
    assert (handled.status, handled.escaped, handled.failure.message) == (409, False, "only 2 of 3")
    assert app_frames(handled.failure)[-2:] == ["handled", "take"]
    assert (missing.status, app_frames(missing.failure)[-1]) == (404, "missing")
    assert typed.status == 422 and "count" in typed.failure.invalid[0].field
    assert (nowhere.status, nowhere.failure, nowhere.handler, nowhere.route) == (404, None, None, None)
    assert not [event for step in (crash, handled, missing) for event in step.events if event.kind == "exception"]


@pytest.mark.parametrize("wrap", [False, True])
def test_background_tasks_are_outside_the_duration_and_fail_apart(wrap):
    first, second = visit(build(wrap=wrap), "GET /later", "GET /stream")
    assert (first.status, first.failure, first.background_failure.type) == (200, None, "ValueError")
    assert (second.started - first.started) * 1000 - first.duration_ms >= 190


def test_sizes_count_every_chunk():
    [step] = visit(build(), "GET /stream?page=2")
    assert (step.path, step.query, step.response_bytes, step.state) == ("/stream", "page=2", 7, "finished")


def test_a_client_that_leaves_is_no_failure():
    scope = http_scope("/stream", query_string=b"endless=1")
    asyncio.run(exchange(build(), scope, [{"type": "http.request"}, {"type": "http.disconnect"}]))
    [step] = stored().steps
    assert (step.state, step.failure) == ("disconnected", None)


def test_a_send_that_fails_is_a_disconnect():
    async def send(message):
        raise ConnectionResetError

    with pytest.raises(Exception):  # noqa: B017
        asyncio.run(build()(http_scope("/stream", asgi={"spec_version": "2.4"}), asyncio.Future, send))
    [step] = stored().steps
    assert (step.state, step.failure, step.escaped) == ("disconnected", None, False)


def test_pathsend_ends_a_response():
    sent = asyncio.run(exchange(build(), http_scope("/file", extensions={"http.response.pathsend": {}})))
    [step] = stored().steps
    assert sent[-1]["type"] == "http.response.pathsend"
    assert (step.status, step.state, step.response_bytes) == (
        200,
        "finished",
        int(dict(sent[0]["headers"])[b"content-length"]),
    )


def test_a_response_with_trailers_ends_after_them():
    async def app(scope, receive, send):
        await send({"type": "http.response.start", "status": 200, "trailers": True})
        await send({"type": "http.response.body"})
        raise OutOfStock

    with pytest.raises(OutOfStock):
        asyncio.run(exchange(whatran.SessionTracer(app), http_scope()))
    [step] = stored().steps
    assert step.failure and not step.background_failure


def test_websockets_are_steps():
    app = build()
    talk = [{"type": "websocket.connect"}, {"type": "websocket.receive", "text": "é"}]
    for room in ("open", "locked"):
        scope = http_scope(f"/echo/{room}", type="websocket")
        asyncio.run(exchange(app, scope, [*talk, {"type": "websocket.disconnect", "code": 1001}]))
    opened, locked = stored().steps
    assert (opened.method, opened.route, opened.status, opened.close_code) == ("WS", "/echo/{room}", 101, 1001)
    assert (opened.request_bytes, opened.response_bytes, locked.status) == (2, 4, 403)
    assert opened.handler.qualname.endswith("echo")


@every_detail
def test_secrets_in_paths_queries_and_messages_never_reach_the_store(detail, project):
    token, key = "afTx29wL7q"[::-1], "Zk3" * 4  # this file is stored too, and must not spell them
    failed, passed = visit(build(detail), f"GET /reset/{token}?page=3", f"GET /typed?count=1&key={key}")
    raw = b"".join(file.read_bytes() for file in (project / ".whatran").iterdir())
    assert token.encode() not in raw and key.encode() not in raw
    assert "has expired" in failed.failure.message
    assert (failed.route, failed.query) == ("/reset/{token}", "page=3") and passed.query.startswith("count=1&key=")


@every_detail
def test_a_hung_step_is_written_with_where_it_waits_and_then_finished(detail):
    app, release = FastAPI(), threading.Event()
    app.middleware("http")(lambda request, call_next: call_next(request))

    def wait_for_lock():
        release.wait()

    async def poll_for_lock():
        while not release.is_set():
            await asyncio.sleep(0.05)

    @app.get("/thread")
    def in_thread():
        wait_for_lock()

    @app.get("/task")
    async def in_task():
        await poll_for_lock()

    async def play():
        async with client_of(whatran.SessionTracer(app, code=__file__, detail=detail)) as client:
            hung = asyncio.gather(client.get("/thread"), client.get("/task"))
            try:
                return await asyncio.to_thread(eventually, lambda: len(steps := stored("visit").steps) == 2 and steps)
            finally:
                release.set()
                await hung

    waits = {step.path: [f.place.qualname for f in step.waiting if f.in_app][-1] for step in asyncio.run(play())}
    assert waits["/thread"].endswith("wait_for_lock") and waits["/task"].endswith("poll_for_lock")
    assert [(step.state, step.status, step.waiting) for step in stored("visit").steps] == [("finished", 200, [])] * 2


def test_a_cancelled_step_says_so():
    async def hang(scope, receive, send):
        await asyncio.Future()

    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(exchange(whatran.SessionTracer(hang), http_scope()), 0.01))
    assert stored().steps[0].state == "cancelled"


START = {"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"2")]}


def step_of(app, *incoming, scope=None):
    with contextlib.suppress(Exception, SystemExit):
        asyncio.run(exchange(whatran.SessionTracer(app, code=__file__), scope or http_scope(), incoming))
    [step] = stored().steps
    return step


def test_a_failure_after_the_client_has_left_is_still_a_failure():
    async def app(scope, receive, send):
        await receive()
        raise TimeoutError("the database is slow")

    step = step_of(app, {"type": "http.disconnect"})
    assert (step.state, step.failure.type) == ("disconnected", "TimeoutError")


def test_a_failure_is_kept_when_its_error_page_cannot_be_sent():
    async def send(message):
        raise ConnectionResetError

    with pytest.raises(ConnectionResetError):
        asyncio.run(build(wrap=True)(http_scope("/crash"), None, send))
    assert stored().steps[0].failure.type == "ZeroDivisionError"


def test_a_websocket_s_peer_may_leave():
    app = FastAPI()

    @app.websocket("/")
    async def listen(socket: WebSocket):
        await socket.accept()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(socket.receive_text())

    talk = [{"type": "websocket.connect"}, {"type": "websocket.disconnect", "code": 1001}]
    step = step_of(app, *talk, scope=http_scope(type="websocket"))
    assert (step.status, step.close_code, step.failure, step.events) == (101, 1001, None, [])


def test_a_client_that_has_the_whole_body_has_not_left_early():
    async def app(scope, receive, send):
        await send(START)
        await send({"type": "http.response.body", "body": b"ok", "more_body": True})
        await receive()

    assert step_of(app, {"type": "http.disconnect"}).state == "finished"


def test_a_last_message_that_the_server_refuses_is_the_step_s_failure():
    async def send(message):
        if message.get("body"):
            raise RuntimeError("longer than Content-Length")

    with pytest.raises(RuntimeError):
        asyncio.run(build()(http_scope("/typed", query_string=b"count=1"), None, send))
    [step] = stored().steps
    assert (step.failure.type, step.background_failure) == ("RuntimeError", None)


def test_an_app_that_returns_with_no_answer_has_failed():
    assert step_of(lambda *arguments: asyncio.sleep(0)).status == 500


def test_a_handler_that_exits_has_failed():
    async def app(scope, receive, send):
        raise SystemExit(2)

    step = step_of(app)
    assert (step.state, step.status, step.failure.type) == ("finished", 500, "SystemExit")


def test_a_malformed_message_from_the_server_reaches_the_app():
    async def app(scope, receive, send):
        await send(START | {"status": 200 + (await receive())["body"]})

    assert step_of(app, {"type": "http.request", "body": 4}).status == 204


def test_a_secret_in_one_step_s_path_is_masked_in_the_next_one_s_referer():
    token, app = "afTx29wL7q"[::-1], build()
    referer = {"referer": f"http://localhost:8000/reset/{token}?page=3"}
    visit(app, f"GET /reset/{token}")
    asyncio.run(exchange(app, http_scope("/stream", headers=referer | {"x-trace-session": "visit"})))
    shown = stored("visit").steps[1].request.headers["referer"]
    assert token not in shown and shown.startswith("http://localhost:8000/reset/")


def test_a_wrong_method_is_told_by_its_status_alone():
    [step] = visit(build(), "POST /crash")
    assert (step.status, step.route, step.failure) == (405, "/crash", None)
