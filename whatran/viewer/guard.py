"""Keeps other sites, other machines and this machine's other users away from what was recorded.

The token travels in the URL and never in a cookie: a browser sends a cookie to every port of its host, the app's too.
"""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since a forwarded one has another number.
LOOPBACK_HOST = re.compile(r"(?i)(?:127\.0\.0\.1|localhost|\[::1\])(?::[0-9]{1,5})?")


class Guard:
    def __init__(self, app: ASGIApp, token: str, policy: str) -> None:
        self.app, self.token = app, token
        self.headers = {
            "content-security-policy": f"{policy}; connect-src 'self'; frame-ancestors 'none'",
            "cache-control": "no-store",
            "cross-origin-opener-policy": "same-origin",
            "cross-origin-resource-policy": "same-origin",
            "referrer-policy": "same-origin",
            "x-content-type-options": "nosniff",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self.headers)
            await send(message)

        refusal = self._refusal(Request(scope))
        await (PlainTextResponse(refusal, 403) if refusal else self.app)(scope, receive, send_guarded)

    def _refusal(self, request: Request) -> str:
        host = request.headers.get("host", "")
        if not LOOPBACK_HOST.fullmatch(host):
            return (
                "The viewer answers only as 127.0.0.1 or localhost. From another machine, forward its port with ssh -L."
            )
        if request.headers.get("origin") not in (None, f"http://{host}"):
            return "The viewer takes no requests from other sites."
        if not secrets.compare_digest(request.query_params.get("token", "").encode(), self.token.encode()):
            return "The token is missing or old: each start makes a new one. Use the URL that `whatran serve` printed."
        return ""
