"""Finds a SessionTracer that an app has already, so that one put around it can keep the same things private."""

from typing import Any

from tracer.middleware import SessionTracer

INNER_APPS = ("app", "asgi_app", "application", "__wrapped__")
MIDDLEWARE_LISTS = ("user_middleware", "middleware")
DEEPEST = 50


def own_arguments(app: object) -> dict[str, Any]:
    """The arguments that the app gave its own tracer, if it has one."""
    for _ in range(DEEPEST):
        if isinstance(app, SessionTracer):
            return {name: value for name, value in app._arguments.items() if value is not None}
        # Starlette and Litestar keep a middleware's class and arguments, and build it later.
        for name in MIDDLEWARE_LISTS:
            declared = getattr(app, name, None)
            for entry in declared if isinstance(declared, list | tuple) else ():
                if getattr(entry, "cls", None) is SessionTracer or getattr(entry, "middleware", None) is SessionTracer:
                    return dict(entry.kwargs)
        if (app := next((inner for name in INNER_APPS if callable(inner := getattr(app, name, None))), None)) is None:
            break
    return {}
