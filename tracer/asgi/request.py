"""The recording of one HTTP request or WebSocket connection, which watches its ASGI messages as they pass."""

import logging
import sys
import traceback
from collections.abc import Iterable
from contextlib import suppress
from types import FrameType
from typing import Any

from msgspec.structs import replace
from starlette.types import Message, Receive, Scope, Send

from tracer.asgi.routes import whole_route
from tracer.asgi.routing import Routing
from tracer.capture import backend
from tracer.capture.stacks import outward
from tracer.exchange import Side, side_of, websocket_event
from tracer.recorder import Recorder
from tracer.records import Grouping, Step
from tracer.redaction import Proof

NOTHING: dict[str, Any] = {}
GOODBYES = frozenset({"ClientDisconnect", "ClientDisconnectedError", "WebSocketDisconnect"})
"""What the frameworks raise to say that the client has left."""

logger = logging.getLogger("whatran")


class Request(Routing):
    __slots__ = ("_already_handling", "_query", "_receive", "_request", "_response", "_send", "_start")

    _refusal: type[OSError] | None = None
    """What the server's `send` raised."""

    def __init__(
        self, recorder: Recorder, session: str, grouping: Grouping, scope: Scope, receive: Receive, send: Send
    ) -> None:
        Routing.__init__(self, recorder, session, grouping, scope)
        self._receive = receive
        self._send = send
        self._query = scope.get("query_string")
        self._start: Message = NOTHING
        self._already_handling = sys.exception()
        self._request = side_of(scope) if self.keeps_values else None
        self._response: Side | None = None

    async def receive(self) -> Message:
        message = await self._receive()
        if not self.closed:
            try:
                kind, step = message["type"], self.step
                if kind == "http.request":
                    step.request_bytes += len(message.get("body") or b"")
                    if self._request is not None:
                        self._request.take(message)
                elif kind == "websocket.receive":
                    step.request_bytes += self._passed("received", message)
                elif kind == "websocket.disconnect":
                    step.close_code = step.close_code or message.get("code", 1005)
                # It also comes after every complete response, and a client need not wait for an empty last message.
                elif kind == "http.disconnect" and not (
                    self.ended or 0 < _content_length(self._start) <= step.response_bytes
                ):
                    step.state = "disconnected"
            except Exception:  # a malformed message is for the app to refuse
                logger.debug("whatran could not read a message", exc_info=True)
        return message

    async def send(self, message: Message) -> None:
        if not self.closed:
            try:
                kind = message["type"]
                if kind == "http.response.body" or kind == "websocket.http.response.body":
                    self.step.response_bytes += len(message.get("body", b""))
                    has_more = message.get("more_body")
                    if not (has_more or self._start.get("trailers")) and kind == "http.response.body":
                        self.end()
                    if (response := self._response) is not None:
                        if has_more or response.stream:
                            for event in response.events_in(message):
                                self.add(event)
                        response.take(message)
                elif kind == "http.response.start":
                    self._start = message
                    self._answered(message["status"], message)
                else:
                    self._sent_other(kind, message)
            except Exception:  # a malformed message is for the server to refuse
                logger.debug("whatran could not read a message", exc_info=True)
        try:
            await self._send(message)
        except OSError as refusal:
            if not self.closed:
                self.step.state, self._refusal = "disconnected", type(refusal)
            raise
        except Exception:
            self.ended = False  # the server refused the message, so what follows is no background task's failure
            raise

    def escaped(self, error: BaseException) -> None:
        """An exception is leaving the app."""
        if self.closed:
            return
        if not isinstance(error, Exception | SystemExit):
            if self.step.state == "finished" and not self.ended:
                self.step.state = "cancelled"
            return
        if not self.is_routed:
            self._read_scopes(reversed([frame for frame, _ in traceback.walk_tb(error.__traceback__)]))
        self.fail(error, escaped=True)
        if self.step.escaped and self.step.status is None:
            self.step.status = 500  # what the layer outside us will answer

    def fail(self, error: BaseException, *, escaped: bool) -> None:
        step = self.step
        if (step.state != "disconnected" and step.close_code is None) or not self._is_goodbye(error):
            Routing.fail(self, error, escaped=escaped)
        elif not any(error is reported for reported in self._reported):
            self._reported += (error,)  # nor is it one that the app swallowed

    def close(self) -> None:
        step = self.step
        if not self.ended:
            if self.closed:
                return
            if step.status is None and step.state == "finished" and step.close_code is None:
                step.status = 500  # what a server answers for an app that didn't
        if not self.is_routed:
            self._read_scopes(())
        if self._reported:
            with suppress(AttributeError, LookupError, TypeError, ValueError):  # the app has garbled them
                self.own_secrets().learn_headers(self.scope["headers"])
            if self._is_routing_miss():
                step.failure = None
        self.scope = self._start = NOTHING
        self._already_handling = self._endpoint = None
        Routing.close(self)

    def withdraw(self) -> None:
        """Stop recording, and store nothing."""
        backend.end(self)
        self.closed, self.is_active, self.limit = True, False, 0
        self.recorder.writer.discard(self)

    def _is_goodbye(self, error: BaseException) -> bool:
        """Whether it says only that the client has left, which is nobody's failure."""
        if isinstance(error, ExceptionGroup):
            return all(map(self._is_goodbye, error.exceptions))
        return type(error) is self._refusal or type(error).__name__ in GOODBYES

    def _read_scopes(self, frames: Iterable[FrameType]) -> None:
        try:
            self.read_scope(self.scope)
            if not self.is_routed:
                self.search_scopes(frames)
        except Exception:  # the app uses a framework's keys for something else
            logger.debug("whatran could not read a scope", exc_info=True)

    def _answered(self, status: int, start: Message | None) -> None:
        self.step.status = status = int(status)
        if self.keeps_values and start is not None:
            self._response = side_of(start)
        if not self.is_routed:
            self.read_scope(self.scope)
            if not self.is_routed:
                self.search_scopes(outward(sys._getframe(2)))
        if self.seeking:
            self.stop_seeking()
        if status >= 400 and self.step.failure is None:
            error = sys.exception()
            if error is self._already_handling or not isinstance(error, Exception):
                error = self.raised.behind(status) if self.has_raised else None
            if error is not None:
                self.fail(error, escaped=False)

    def _sent_other(self, kind: str, message: Message) -> None:
        step = self.step
        if kind == "websocket.send":
            step.response_bytes += self._passed("sent", message)
        elif kind == "websocket.accept":
            self._answered(101, message)
        elif kind == "websocket.close":
            step.close_code = step.close_code or message.get("code", 1000)
            if step.status is None:
                self._answered(403, None)
        elif kind == "websocket.http.response.start":
            self._answered(message["status"], message)
        elif kind in ("http.response.pathsend", "http.response.zerocopysend", "http.response.trailers"):
            if kind != "http.response.trailers":  # the server reads the file, so only the header tells its size
                step.response_bytes = _content_length(self._start) or step.response_bytes + (message.get("count") or 0)
            is_last = kind == "http.response.trailers" or not self._start.get("trailers")
            if is_last and not (message.get("more_body") or message.get("more_trailers")):
                self.end()

    def _passed(self, direction: str, message: Message) -> int:
        """Record a WebSocket message, and give its size."""
        if self.keeps_values:
            self.add(websocket_event(direction, message))
        if (text := message.get("text")) is None:
            return len(message.get("bytes") or b"")
        return len(text) if text.isascii() else len(text.encode(errors="replace"))

    def _is_routing_miss(self) -> bool:
        """Routers raise to say 404 and 405, and the status tells all of that."""
        status, failure = self.step.status, self.step.failure
        if failure is None or not (status == 405 or (status == 404 and not self.is_routed)):
            return False
        return not any(frame.in_app for frame in failure.frames)

    def _redacted(self, step: Step) -> Step | Proof:
        if not self.closed and not self.is_routed:
            self._read_scopes(())
        if self.template is not None:
            step.route = whole_route(step.path, self.template, self.parameters)
        query = self._query.decode(errors="backslashreplace") if self._query else ""
        if self._request is None and step.failure is None and step.background_failure is None:
            path, query_shown = self.rules.url(step.path, query, self.parameters)
            if path is not step.path:
                step = replace(step, path=path, route=step.route and self.rules.text(step.route))
            step.query = query_shown
            return step
        secrets, secret_routes = self.own_secrets(), self.recorder.secret_routes
        step.query = query
        if not self.rules.names.plain.issuperset(self.parameters):
            for name, value in self.parameters.items():
                secrets.learn(name, value)
            if (path := self.rules.url(step.path, "", self.parameters)[0]) != step.path:
                step = replace(step, path=path)
                if step.route:
                    secret_routes.note(step.route, secrets)
        if self._request is not None:
            step.request = self._request.payload()
            step.response = self._response.payload() if self._response else None
            if secret_routes:
                secret_routes.teach(secrets, step.request)
                secret_routes.teach(secrets, step.response)
        return Proof(step, secrets, summarised=True)


def _content_length(start: Message) -> int:
    headers = start.get("headers")
    length = dict(headers).get(b"content-length", b"") if isinstance(headers, list | tuple) else b""
    return int(length) if length.isdigit() else 0
