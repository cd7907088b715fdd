"""Django's test clients pass no ASGI messages, so each request and its response are played to the tracer as some."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias

from starlette.types import ASGIApp, Message, Receive, Scope, Send

Trace: TypeAlias = Callable[[ASGIApp], ASGIApp]


async def call_async(trace: Trace, handle: Any, _handler: object, args: tuple[Scope], _kwargs: object) -> Any:
    (asked,) = args
    query = asked.get("query_string", b"")
    scope = {**asked, "query_string": query.encode() if isinstance(query, str) else query}
    return await _exchange(trace, scope, _peek(asked, "_body_file"), lambda: handle(asked))


def call_sync(trace: Trace, handle: Any, _handler: object, args: tuple[dict[str, Any]], _kwargs: object) -> Any:
    (environ,) = args
    headers = [
        (name.removeprefix("HTTP_").replace("_", "-").lower().encode(), str(value).encode("latin-1", "replace"))
        for name, value in environ.items()
        if name.startswith(("HTTP_", "CONTENT_"))
    ]
    scope = {
        "type": "http",
        "method": environ["REQUEST_METHOD"],
        "path": environ["PATH_INFO"].encode("latin-1", "replace").decode(errors="replace"),
        "query_string": environ.get("QUERY_STRING", "").encode("latin-1", "replace"),
        "headers": headers,
    }

    async def answer() -> Any:
        return handle(environ)

    # Nothing in it waits, so it needs no event loop. Django would refuse to run queries inside one.
    try:
        _exchange(trace, scope, _peek(environ, "wsgi.input"), answer).send(None)
    except StopIteration as done:
        return done.value


def _peek(request: Scope, key: str) -> bytes:
    from django.test.client import FakePayload

    if not isinstance(request.get(key), FakePayload):
        return b""
    body: bytes = request[key].read()
    request[key] = FakePayload(body)
    return body


async def _exchange(trace: Trace, scope: Scope, body: bytes, answer: Callable[[], Awaitable[Any]]) -> Any:
    response = None

    async def app(_scope: Scope, receive: Receive, send: Send) -> None:
        nonlocal response
        await receive()
        response = await answer()
        headers = [(name.lower().encode(), value.encode("latin-1")) for name, value in response.items()]
        headers += [(b"set-cookie", cookie.OutputString().encode()) for cookie in response.cookies.values()]
        await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
        await send({"type": "http.response.body", "body": b"" if response.streaming else response.content})

    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    async def send(_message: Message) -> None:
        pass

    await trace(app)(scope, receive, send)
    return response
