"""Finds the route that serves a request."""

import re
from collections.abc import Container, Iterable, Iterator

from indexer import paths
from indexer.records import Route

MAX_PATH = 2000


class Matcher:
    """`in_order` holds the routes of frameworks that try them as declared. The others prefer the most literal."""

    def __init__(self, routes: Iterable[Route], in_order: Container[Route]) -> None:
        self._in_order = in_order
        # A path that is all computed would fit every request.
        shaped = (
            (route, paths.shape(route.path))
            for route in routes
            if route.path.replace(paths.UNREAD, "").strip("/") or route.path == "/"
        )
        ranked = sorted(
            shaped, key=lambda pair: (pair[0].guess, -len(pair[1].replace("{}", "")), pair[0].method == "*")
        )
        self._routes = [(route, shape, shape.partition("{}")[0]) for route, shape in ranked]

    def match(self, method: str, path: str) -> Route | None:
        """Tries the path as a template, as it is, with or without a last slash, and below a prefix that is unknown."""
        method, path = method.upper(), "/" + path.partition("?")[0].lstrip("/")
        if len(path) > MAX_PATH:
            return None
        wanted = {method, "*", "GET" if method == "HEAD" else method}
        if "{}" in (shape := paths.shape(path)):
            for route, its_shape, _ in self._routes:
                if its_shape == shape and route.method in wanted:
                    return route
        other = path.removesuffix("/") if path.endswith("/") else f"{path}/"
        for candidate, below in ((path, False), (other, False), (path, True)):
            if fitting := list(self._fitting(wanted, candidate, below=below)):
                best = fitting[0]
                rivals = (route for route in fitting if route.file == best.file and route in self._in_order)
                return min(rivals, key=lambda route: route.line) if best in self._in_order else best
        return None

    def _fitting(self, methods: set[str], path: str, *, below: bool) -> Iterator[Route]:
        for route, _, start in self._routes:
            # Checking the literal start first spares compiling an expression for nearly every route.
            may_fit = route.guess and start != "/" and start in path if below else path.startswith(start)
            if may_fit and route.method in methods and re.fullmatch(".*" * below + paths.expression(route.path), path):
                yield route
