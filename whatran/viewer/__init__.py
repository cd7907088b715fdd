"""The viewer: a local web page over the Python API. It needs the `server` extra."""

import contextlib
import secrets
import socket
from collections.abc import Callable

import uvicorn

from tracer.errors import WhatranError
from whatran.assembler import Code
from whatran.sessions import Sessions
from whatran.viewer.app import Viewer

LOOPBACK = "127.0.0.1"


def serve(store: str | None, code: Code, port: int, ready: Callable[[str], object]) -> None:
    """Serve until interrupted. `ready` is given the URL, once a request to it would be answered."""
    with Sessions(store) as sessions:
        sessions.list(limit=1)  # so that a store that can't be read stops us here
        viewer = Viewer(sessions, code, token=secrets.token_urlsafe(24))
        with _listen(port) as listener, contextlib.suppress(KeyboardInterrupt):
            # No access log, as every URL holds the token.
            config = uvicorn.Config(
                viewer.app(), log_level="warning", access_log=False, lifespan="off", ws="none", proxy_headers=False
            )
            ready(f"http://{LOOPBACK}:{listener.getsockname()[1]}{viewer.url('/')}")
            uvicorn.Server(config).run([listener])


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise WhatranError(
            f"Can't listen on port {port}: {reason}. Give another --port, or none for a free one."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on sockets of its own making
    return listener
