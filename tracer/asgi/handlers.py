"""Which of the app's functions is a request's handler: the one that the framework names, else by a general rule."""

import inspect
from enum import IntEnum
from functools import lru_cache
from types import FrameType, FunctionType
from typing import Any

from tracer.capture.code import AppCode, Function
from tracer.capture.unwrap import layers

METHOD_NAMES = {"HEAD": ("head", "get"), "WS": ("on_receive", "on_connect", "receive", "connect")}
MIDDLEWARE_PARAMETERS = frozenset({"call_next", "get_response", "next_app"})
REQUEST_CLASSES = ("Request", "WebSocket", "Websocket", "HTTPConnection", "ASGIConnection")
FIRST_PARAMETERS = 3


class Claim(IntEnum):
    """How well a function that ran fits the part of the handler."""

    NONE = 0
    ASGI_APP = 1
    """It takes a scope and `send`. The innermost one wins."""
    TAKES_REQUEST = 2
    """It was given a request, and is no closure or middleware. The first one wins."""
    NAMED_FOR_VERB = 3
    """It was given a request, and is called `get` for a GET. This ends the search."""


def named_handler(code: AppCode, endpoint: object, method: str) -> Function | type | None:
    """The app's function behind a framework's endpoint, or its view class if a library's method does the work."""
    marks = vars(endpoint) if type(endpoint) is FunctionType else {}
    view = endpoint if issubclass(type(endpoint), type) else marks.get("view_class") or marks.get("cls")
    if not isinstance(view, type):
        return _innermost(code, endpoint)
    actions = marks.get("actions") or {}  # a REST framework view set's method for each verb
    names = [actions.get(name, name) for name in METHOD_NAMES.get(method, (method.lower(),))]
    functions = (_innermost(code, inspect.getattr_static(view, name, None)) for name in (*names, "dispatch"))
    return next(filter(None, functions), view)


def claim(function: Function, frame: FrameType, method: str) -> Claim:
    parameters, code = function.parameters.names if function.parameters else (), function.code
    if not parameters or "Middleware" in code.co_qualname or not MIDDLEWARE_PARAMETERS.isdisjoint(parameters):
        return Claim.NONE
    is_verb = code.co_name in METHOD_NAMES.get(method, (method.lower(),))
    if (is_verb or "<locals>" not in code.co_qualname) and _was_given_request(parameters, frame):
        if is_verb:
            return Claim.NAMED_FOR_VERB
        return Claim.NONE if code.co_name == "__init__" else Claim.TAKES_REQUEST
    return Claim.ASGI_APP if "scope" in parameters and "send" in parameters else Claim.NONE


def _innermost(code: AppCode, target: object) -> Function | None:
    return next(filter(None, (code.function(layer.__code__) for layer in reversed(list(layers(target))))), None)


def _was_given_request(parameters: tuple[str, ...], frame: FrameType) -> bool:
    variables = frame.f_locals
    values = [variables.get(name) for name in parameters[:FIRST_PARAMETERS]]
    values += [item for value in values if type(value) is tuple for item in value[:FIRST_PARAMETERS]]
    values += [value.get("request") for value in values if type(value) is dict]
    return any(map(_is_request, map(type, values)))


@lru_cache(maxsize=1024)
def _is_request(kind: Any) -> bool:
    return any(base.__name__.endswith(REQUEST_CLASSES) for base in kind.__mro__)
