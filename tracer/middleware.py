"""The ASGI middleware."""

import logging
import os
import re
import sys
import weakref
from collections.abc import Callable, Iterable
from datetime import timedelta

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tracer.asgi import frameworks, nesting, shutdown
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

logger = logging.getLogger("whatran")
_get, _set, _reset = current.get, current.set, current.reset

_admissions: weakref.WeakKeyDictionary[Recorder, Admission] = weakref.WeakKeyDictionary()
"""Litestar builds a middleware for each route, and what is logged once must be so for them all."""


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
        self._admission = _admissions.get(recorder)
        if self._admission is None:
            self._admission = _admissions[recorder] = Admission(settings, recorder.rules)
            frameworks.install()
            shutdown.install()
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
        outer = _get()
        request = None
        try:
            if outer is not None and isinstance(outer, Request) and nesting.is_recording(outer, scope):
                nesting.impose(outer, scope, self._recorder, self._admission)
                outer = None
            else:
                if type(scope["headers"]) is not list and not isinstance(scope["headers"], tuple):
                    scope["headers"] = list(scope["headers"])  # ASGI allows any iterable, which reading could use up
                session, grouping, new_cookie = self._admission.ticket(scope)
                if new_cookie:
                    send = _setting_cookie(send, new_cookie, scope)
                if session is not None:
                    request = Request(self._recorder, session, grouping, scope, receive, send)
        except Exception as error:
            self._admission.pass_over(f"reading its scope raised {type(error).__name__}", once="fault")
        if request is None:
            if outer is None:
                return await self.app(scope, receive, send)
            # A server may carry a context over from the previous request on the connection.
            _set(None)
            try:
                return await self.app(scope, receive, send)
            finally:
                _set(outer)
        token = _set(request)
        request.open()
        try:
            request.coroutine = running = self.app(scope, request.receive, request.send)
            await running
        except BaseException as error:
            request.escaped(error)
            raise
        finally:
            request.close()
            if _get() is request:  # not so when the collector closes an abandoned coroutine
                _reset(token)

    async def _pass_on(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._mistake is not None:
            if scope["type"] == "lifespan":
                await receive()
                await send({"type": "lifespan.startup.failed", "message": f"whatran: {self._mistake}"})
                raise self._mistake
            logger.error("whatran is not recording: %s", self._mistake)
            self._mistake = None
        return await self.app(scope, receive, send)


def _setting_cookie(send: Send, value: str, scope: Scope) -> Send:
    secure = "; Secure" if scope.get("scheme") == "https" else ""
    header = (b"set-cookie", f"{COOKIE}={value}; Path=/; HttpOnly; SameSite=Lax{secure}".encode())

    async def send_with_cookie(message: Message) -> None:
        if message["type"] == "http.response.start":
            message = {**message, "headers": [*message.get("headers", ()), header]}
        await send(message)

    return send_with_cookie
