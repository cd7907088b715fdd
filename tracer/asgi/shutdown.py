"""Stores the last steps when a server stops. uvicorn ends its process by the signal it caught, which skips `atexit`.

The flush blocks the event loop, which has nothing left to serve.
"""

from functools import cache, wraps
from types import ModuleType
from typing import Any

from starlette.types import Message, Send
from wrapt import register_post_import_hook

from tracer.writer import flush


def flushing_at_shutdown(send: Send) -> Send:
    """For a lifespan's messages."""

    async def send_once_flushed(message: Message) -> None:
        if message["type"].startswith("lifespan.shutdown."):
            flush()
        await send(message)

    return send_once_flushed


@cache
def install() -> None:
    """For where we see no lifespan: in Django, in a mounted app, or with the server's turned off."""
    register_post_import_hook(_follow_uvicorn, "uvicorn.server")


def _follow_uvicorn(module: ModuleType) -> None:
    shutdown = module.Server.shutdown

    @wraps(shutdown)
    async def shutdown_and_flush(*args: Any, **kwargs: Any) -> None:
        try:
            await shutdown(*args, **kwargs)
        finally:
            flush()

    module.Server.shutdown = shutdown_and_flush
