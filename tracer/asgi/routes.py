"""A request's whole route template, from the part of it that the innermost router knows."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any
from uuid import UUID

from starlette.types import Scope

_PLAIN = r"\\.|[^()\\]"
_GROUP = rf"(?:{_PLAIN}|\((?:{_PLAIN}|\((?:{_PLAIN})*+\))*+\))*+\)"
# A regular expression's group, named or not; Django's and Quart's `<int:id>`; and Litestar's `{id:int}`.
PARAMETER = re.compile(rf"(?<!\\)\((?:\?P<(\w+)>|(?=[\\\[.])){_GROUP}|<(?:[^<>]*:)?(\w+)>|\{{(\w+):\w+\}}")
IN_BRACES = re.compile(r"\{(\w+)\}")
MOUNTED = "/{path}"


@lru_cache(maxsize=4096)
def in_braces(pattern: str) -> str:
    """Any framework's pattern, as `/orders/{id}`."""
    template = PARAMETER.sub(lambda match: f"{{{match[match.lastindex] if match.lastindex else 'value'}}}", pattern)
    return "/" + re.sub(r"[\^\\]|\$$|(?<=/)\?", "", template.removesuffix("\\Z")).removeprefix("/")


def whole_route(path: str, tail: str, parameters: Mapping[str, Any]) -> str:
    """`tail` matched the end of `path`. What comes before it is root_path, mounts and routers' prefixes."""
    if tail.count("/") == path.count("/"):
        return tail
    matched = IN_BRACES.sub(lambda name: _spelled(parameters.get(name[1])), tail)
    prefix = _segments(path)[: -len(_segments(matched)) or None]
    is_bare_prefix = prefix and tail == "/" and not path.endswith("/")
    return route_below("/".join(prefix), "" if is_bare_prefix else tail, parameters)


def route_below(root: str, tail: str, parameters: Mapping[str, Any]) -> str:
    """`tail` matched all that follows `root`, in which outer routers found the parameters that `tail` lacks."""
    prefix = _segments(root)
    end = len(prefix)
    # From the right, because a parameter follows the word that names it: /users/users is /users/{name}.
    for name in reversed([name for name in parameters if f"{{{name}}}" not in tail]):
        text = _spelled(parameters[name])
        loosely = _loosely(text)
        if places := [at for at in range(end) if _loosely(prefix[at]) == loosely]:
            end = places[-1]
            prefix[end] = f"{{{name}}}"
        elif places := [at for at in range(end) if text and text in prefix[at]]:
            end = places[-1] + 1
            prefix[places[-1]] = f"{{{name}}}".join(prefix[places[-1]].rsplit(text, 1))
    return "/".join(["", *prefix]) + tail


def starlette_route(scope: Scope) -> object:
    """The route or mount that led to the scope's endpoint. Only Starlette's recent releases put it in the scope."""
    endpoint, path = scope["endpoint"], scope["path"].removeprefix(scope.get("root_path", ""))
    for route in _with_nested(getattr(scope.get("router"), "routes", ())):
        if not hasattr(route, "endpoint"):
            if getattr(route, "app", None) is endpoint:
                return route
        elif route.endpoint is endpoint and route.path_regex.match(path):
            return route
    return None


def _with_nested(routes: Iterable[Any]) -> Iterator[Any]:
    for route in routes:
        yield route
        yield from _with_nested(getattr(route, "routes", ()))


def _segments(path: str) -> list[str]:
    return [segment for segment in path.split("/") if segment]


def _spelled(value: object) -> str:
    """A converter of the app's may have made a parameter anything, and its `__str__` is not ours to call."""
    kind = type(value)
    return str(value) if kind is str or kind is int or kind is float or kind is UUID else "?"


def _loosely(text: str) -> str:
    """What stays the same when a router converts a segment to an int or a UUID."""
    return text.lower().replace("-", "").lstrip("0")
