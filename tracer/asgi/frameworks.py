"""What frameworks know about a request but don't put in its scope: the route, the view, and the exceptions that they
turn into responses."""

import logging
import pkgutil
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from wrapt import wrap_function_wrapper

from tracer.asgi.request import Request
from tracer.imports import when_imported
from tracer.recording import current
from tracer.tracebacks import hide_wrapper

Listener = Callable[[Request, tuple[Any, ...], Any], None]

logger = logging.getLogger("whatran")


def _exception_handled(request: Request, arguments: tuple[Any, ...], _result: object) -> None:
    for argument in arguments:
        if issubclass(type(argument), Exception):
            request.fail(argument, escaped=False)


def _django_routed(request: Request, arguments: tuple[Any, ...], match: Any) -> None:
    request.routed_below(arguments[0].META.get("SCRIPT_NAME", ""), match.func, match.route, match.kwargs)


def _ninja_routed(request: Request, _arguments: tuple[Any, ...], operation: Any) -> None:
    """Django's view for a path is Ninja's own, and picks an operation by the method."""
    if operation is not None:
        request.routed(operation.view_func, None, request.parameters)


def _quart_routed(request: Request, _arguments: tuple[Any, ...], _result: object) -> None:
    quart = pkgutil.resolve_name("quart")
    asked = quart.websocket if request.step.kind == "websocket" else quart.request
    if rule := asked.url_rule:
        view = quart.current_app.view_functions[rule.endpoint]
        request.routed_below(asked.root_path, view, rule.rule, asked.view_args)


# Each is told after the call. For a coroutine function, that is before its body runs.
LISTENERS: dict[str, Listener] = {
    "django.core.handlers.base:BaseHandler.resolve_request": _django_routed,
    "django.core.handlers.exception:response_for_exception": _exception_handled,
    "litestar.middleware._internal.exceptions.middleware:ExceptionHandlerMiddleware.handle_request_exception": (
        _exception_handled
    ),
    "ninja.main:NinjaAPI.on_exception": _exception_handled,
    "ninja.operation:PathView._find_operation": _ninja_routed,
    "quart.app:Quart.handle_user_exception": _exception_handled,
    "quart.app:Quart.preprocess_request": _quart_routed,
    "quart.app:Quart.preprocess_websocket": _quart_routed,
    "rest_framework.views:APIView.handle_exception": _exception_handled,
    "starlette._exception_handler:_lookup_exception_handler": _exception_handled,
}


@cache
def install() -> None:
    for target, listener in LISTENERS.items():
        module, _, name = target.partition(":")
        when_imported(module, partial(_listen, name, listener))


def _listen(name: str, listener: Listener, module: Any) -> None:
    def wrapper(original: Any, _instance: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            result = original(*args, **kwargs)
        except BaseException as error:
            hide_wrapper(error)
            raise
        if isinstance(request := current.get(), Request) and not request.closed:
            try:
                listener(request, (*args, *kwargs.values()), result)
            except Exception:
                logger.debug("whatran could not follow %s", name, exc_info=True)
        return result

    # If this version of the framework has no such function, the general rules for handlers and exceptions still apply.
    wrap_function_wrapper(module, name, wrapper)
