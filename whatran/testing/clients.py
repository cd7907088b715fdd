"""Puts a tracer between each test client and its app, so that neither the tests nor the app need change."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from starlette.types import ASGIApp, Receive, Scope, Send
from wrapt import CallableObjectProxy, wrap_function_wrapper

from tracer.imports import when_imported
from whatran.testing import django
from whatran.testing.django import Trace


class Traced(CallableObjectProxy):  # type: ignore[type-arg]
    """The app, to a test that reaches through its client for it, but traced when it is called."""

    def __init__(self, app: ASGIApp, trace: Trace) -> None:
        super().__init__(app)
        self._self_traced = trace(app)

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        return self._self_traced(scope, receive, send)


def install(trace: Trace) -> None:
    def built(holder_of: Callable[[Any], Any]) -> Callable[..., None]:
        def init(original: Any, client: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
            original(*args, **kwargs)
            holder = holder_of(client)
            holder.app = Traced(holder.app, trace)

        return init

    wrappers: dict[str, Any] = {
        "starlette.testclient:TestClient.__init__": built(lambda client: client._transport),
        "httpx:ASGITransport.__init__": built(lambda transport: transport),
        "httpx2:ASGITransport.__init__": built(lambda transport: transport),
        "litestar.testing.client.base:BaseTestClient.__init__": built(lambda client: client),
        "django.test.client:AsyncClientHandler.__call__": partial(django.call_async, trace),
        "django.test.client:ClientHandler.__call__": partial(django.call_sync, trace),
    }
    for target, wrapper in wrappers.items():
        module, _, name = target.partition(":")
        when_imported(module, partial(wrap_function_wrapper, name=name, wrapper=wrapper))
