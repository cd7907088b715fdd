"""The ASGI middleware."""

import logging
import os
import re
import sys
from collections.abc import Callable, Iterable
from datetime import timedelta

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tracer.asgi import frameworks
from tracer.asgi.admission import COOKIE, Admission
from tracer.asgi.request import Request
from tracer.asgi.routing import scopes_in
from tracer.capture.stacks import outward
from tracer.errors import WhatranError
from tracer.recorder import Recorder
from tracer.recording import current
from tracer.records import Detail
from tracer.settings import Settings
from tracer.stores import Store
from tracer.writer import flush

logger = logging.getLogger("whatran")


class SessionTracer:
    """Records each request to `app` as a step of a session.

    An argument that is left out comes from `WHATRAN_<NAME>`, else from `[tool.whatran]` in pyproject.toml, else has
    its default. docs/settings.md describes them.
    """

    def __init__(
        self,
        app: ASGIApp,
        store: str | Store | None = None,
        code: Iterable[str | os.PathLike[str]] | os.PathLike[str] | None = None,
        detail: Detail | None = None,
        session_id: Callable[[Scope], str | None] | None = None,
        cookie: bool | None = None,
        exclude_paths: Iterable[str] | None = None,
        token: str | None = None,
        sample: float | None = None,
        redact: Iterable[str | re.Pattern[str]] | None = None,
        enabled: bool | None = None,
        *,
        project: str | None = None,
        ttl: float | str | timedelta | None = None,
        max_sessions: int | None = None,
        max_steps: int | None = None,
        max_bytes: int | None = None,
        **unknown: object,
    ) -> None:
        arguments = {name: value for name, value in locals().items() if name not in ("self", "app", "unknown")}
        self.app = app
        self._arguments = arguments
        self._admission: Admission | None = None
        self._mistake: WhatranError | None = None
        try:
            self._set_up(Settings.load(**arguments, **unknown))
        except WhatranError as mistake:
            # `add_middleware` builds us inside the server's first call, where an exception would be swallowed.
            if not any(scopes_in(outward(sys._getframe(1)))):
                raise
            self._mistake = mistake

    def _set_up(self, settings: Settings) -> None:
        if not settings.enabled:
            return
        self._recorder = recorder = Recorder.shared(settings)
        self._admission = Admission(settings, recorder.rules)
        frameworks.install()
        if not recorder.is_announced:
            recorder.is_announced = True
            flag = " --store URL" if settings.origins["store"] == "argument" else ""
            # A warning, because servers show no lower level unless told to, and nobody should miss this.
            logger.warning(
                "whatran is recording %s (detail: %s) in %s. To read the latest session: whatran show%s",
                *(self._admission.describe(), settings.detail, recorder.store.url, flag),
            )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        kind = scope["type"]
        if self._admission is None or (kind != "http" and kind != "websocket"):
            return await self._pass_on(scope, receive, send)
        outer = current.get()
        if outer is not None and _is_recording(outer, scope):
            return await self.app(scope, receive, send)
        if type(scope.get("headers")) is not list and not _list_headers(scope):
            return await self.app(scope, receive, send)
        session, grouping, new_cookie = self._admission.ticket(scope)
        if new_cookie:
            send = _setting_cookie(send, new_cookie, scope)
        if session is None:
            # A server may carry a context over from the previous request on the connection.
            current.set(None)
            try:
                return await self.app(scope, receive, send)
            finally:
                current.set(outer)
        request = Request(self._recorder, session, grouping, scope, receive, send)
        token = current.set(request)
        request.open()
        try:
            request.coroutine = running = self.app(scope, request.receive, request.send)
            await running
        except BaseException as error:
            request.escaped(error)
            raise
        finally:
            request.close()
            if current.get() is request:  # not so when the collector closes an abandoned coroutine
                current.reset(token)

    async def _pass_on(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._mistake is not None:
            if scope["type"] == "lifespan":
                await receive()
                await send({"type": "lifespan.startup.failed", "message": f"whatran: {self._mistake}"})
                raise self._mistake
            logger.error("whatran is not recording: %s", self._mistake)
            self._mistake = None
        if scope["type"] != "lifespan" or self._admission is None:
            return await self.app(scope, receive, send)

        async def send_once_flushed(message: Message) -> None:
            # After this, uvicorn ends its process with the signal that it caught, which skips `atexit`.
            if message["type"].startswith("lifespan.shutdown."):
                flush()  # it blocks the loop, which has nothing left to serve
            await send(message)

        return await self.app(scope, receive, send_once_flushed)


def _is_recording(outer: object, scope: Scope) -> bool:
    """Whether a tracer further out has this request already, as opposed to one that the app makes to itself."""
    if not isinstance(outer, Request) or outer.closed or outer.step.status is not None:
        return False
    ours = outer.scope
    is_same_client = ours.get("client") == scope.get("client") and ours.get("method") == scope.get("method")
    return ours is scope or (is_same_client and outer.step.path.rstrip("/").endswith(scope["path"].rstrip("/")))


def _list_headers(scope: Scope) -> bool:
    """ASGI allows any iterable, which reading could use up. Returns whether the scope has headers at all."""
    if "headers" in scope and not isinstance(scope["headers"], tuple):
        scope["headers"] = list(scope["headers"])
    return "headers" in scope


def _setting_cookie(send: Send, value: str, scope: Scope) -> Send:
    secure = "; Secure" if scope.get("scheme") == "https" else ""
    header = (b"set-cookie", f"{COOKIE}={value}; Path=/; HttpOnly; SameSite=Lax{secure}".encode())

    async def send_with_cookie(message: Message) -> None:
        if message["type"] == "http.response.start":
            message = {**message, "headers": [*message.get("headers", ()), header]}
        await send(message)

    return send_with_cookie
