"""Stores the last steps when uvicorn stops. It ends its process by the signal that it caught, which skips `atexit`.

The lifespan is no place for this: Django has none, a mounted app sees none, and test clients run one for each test.
"""

import asyncio
from functools import cache, wraps
from types import ModuleType
from typing import Any

from tracer.imports import when_imported
from tracer.writer import flush_all


@cache
def install() -> None:
    when_imported("uvicorn.server", _follow_uvicorn)


def _follow_uvicorn(module: ModuleType) -> None:
    shutdown = module.Server.shutdown

    @wraps(shutdown)
    async def shutdown_and_flush(*args: Any, **kwargs: Any) -> None:
        await shutdown(*args, **kwargs)
        await asyncio.to_thread(flush_all)

    module.Server.shutdown = shutdown_and_flush
