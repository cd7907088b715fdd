"""A request's whole route template, from the part of it that the innermost router knows."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

# Django's and Quart's `<int:id>`, a regular expression's named group, and Litestar's `{id:int}`.
PARAMETER = re.compile(r"\(\?P<(\w+)>(?:[^()]|\([^()]*\))*\)|<(?:[^<>]*:)?(\w+)>|\{(\w+):\w+\}")


@lru_cache(maxsize=4096)
def in_braces(pattern: str) -> str:
    """Any framework's pattern, as `/orders/{id}`."""
    template = PARAMETER.sub(lambda match: f"{{{match[match.lastindex or 0]}}}", pattern)
    return "/" + re.sub(r"[\^\\]|\\Z$|\$$|(?<=/)\?", "", template.removesuffix("\\Z")).removeprefix("/")


def whole_route(path: str, tail: str, parameters: Mapping[str, Any]) -> str:
    """`tail` matched the end of `path`. What comes before it is root_path, mounts and routers' prefixes."""
    covered = tail.count("/")
    if covered == path.count("/"):
        return tail
    outer = dict(parameters)
    for name in parameters:
        if f"{{{name}}}" in tail:
            covered += str(outer.pop(name)).strip("/").count("/")
    if tail == "/" and not path.endswith("/"):
        tail, covered = "", 0
    elif path.endswith("/") and not tail.endswith("/"):
        covered += 1
    segments = path.split("/")
    prefix = segments[: max(len(segments) - covered, 0)]
    end = len(prefix)
    # From the right, because a parameter follows the word that names it: /users/users is /users/{name}.
    for name, value in reversed(outer.items()):
        text = str(value)
        places = [at for at in range(end) if _loosely(prefix[at]) == _loosely(text) and prefix[at]]
        if places:
            end = places[-1]
            prefix[end] = f"{{{name}}}"
        elif places := [at for at in range(end) if text and text in prefix[at]]:
            end = places[-1] + 1
            prefix[places[-1]] = f"{{{name}}}".join(prefix[places[-1]].rsplit(text, 1))
    return "/".join(prefix) + tail


def _loosely(text: str) -> str:
    """What stays the same when a router converts a segment to an int or a UUID."""
    return text.lower().replace("-", "").lstrip("0")
