"""Routes with a secret parameter, such as `/reset/{token}`, whose paths turn up again in other steps' headers."""

import re

from tracer.asgi.routes import IN_BRACES
from tracer.records import Payload
from tracer.redaction import Secrets

ROUTES_REMEMBERED = 100
URL_HEADERS = ("referer", "location", "hx-current-url")
PATH_OF_URL = re.compile(r"(?:[^/?#]*//[^/?#]*)?([^?#]*)")


class SecretRoutes(dict[str, list[str]]):
    """The segments of each such route that has been served."""

    def note(self, route: str, secrets: Secrets) -> None:
        if len(self) < ROUTES_REMEMBERED and any(map(secrets.rules.is_secret, IN_BRACES.findall(route))):
            self[route] = route.rstrip("/").split("/")

    def teach(self, secrets: Secrets, payload: Payload | None) -> None:
        for header in URL_HEADERS:
            if payload and (url := payload.headers.get(header)) and (found := PATH_OF_URL.match(url)):
                segments = found[1].rstrip("/").split("/")
                for route in self.values():
                    if len(route) == len(segments):
                        _learn(secrets, list(zip(route, segments, strict=True)))


def _learn(secrets: Secrets, pairs: list[tuple[str, str]]) -> None:
    if all("{" in pattern or pattern == segment for pattern, segment in pairs):
        for pattern, segment in pairs:
            for name in IN_BRACES.findall(pattern):
                secrets.learn(name, segment)
