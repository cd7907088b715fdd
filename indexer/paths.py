"""Route templates: one spelling for every framework's, and matching a request's path against it."""

import re

UNREAD = "{?}"
"""Stands in a route for a part that is computed."""
ANGLED = re.compile(r"<(?:(\w+)(?:\([^)]*\))?:)?(\w+)>")
GROUP = re.compile(r"\((?:\?P<(\w+)>)?((?:[^()\\]|\\.|\((?:[^()\\]|\\.)*\))*)\)")
PARAMETER = re.compile(r"\{([^{}:]*)(?::([^{}]*))?\}")
CONVERTERS = {"int": r"-?\d+", "float": r"-?[\d.]+", "uuid": r"[0-9a-fA-F-]+", "path": ".*"}


def from_pattern(pattern: str) -> str:
    """The template that a regular expression comes nearest to. The expression itself is never run."""

    def parameter(group: re.Match[str]) -> str:
        converter = {".*": ":path", ".+": ":path", r"\d+": ":int", "[0-9]+": ":int"}.get(group[2], "")
        return f"{{{group[1] or 'value'}{converter}}}"

    template = GROUP.sub(parameter, pattern.removeprefix("^").removesuffix("$").removesuffix(r"\Z"))
    return template.replace("/?", "/").replace("\\", "")


def template(path: str) -> str:
    """A joined path with one leading slash, no doubled ones, and its parameters in braces."""
    braced = ANGLED.sub(lambda found: f"{{{found[2]}:{found[1]}}}" if found[1] else f"{{{found[2]}}}", path)
    return re.sub("//+", "/", f"/{braced}")


def shape(route: str) -> str:
    """A template without the names of its parameters."""
    return PARAMETER.sub("{}", template(route))


def expression(route: str) -> str:
    """A regular expression for the paths that a template accepts."""
    literals = PARAMETER.split(route)[::3]
    parameters = [".*" if name == "?" else CONVERTERS.get(kind, "[^/]+") for name, kind in PARAMETER.findall(route)]
    return "".join(re.escape(literal) + after for literal, after in zip(literals, [*parameters, ""], strict=True))
