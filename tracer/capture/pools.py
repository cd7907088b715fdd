"""Which steps the threads of anyio's and trio's pools are working for.

Those pools carry the context by themselves. The answer is seldom needed, so it is looked up and not kept.
"""

import sys
from contextvars import Context

from tracer.capture.trail import Trail, current

POOLS = ("anyio.", "trio.")


def pool_threads() -> dict[Trail, list[int]]:
    """A worker holds its job's context in a variable, until the job is done."""
    working: dict[Trail, list[int]] = {}
    for thread, top in sys._current_frames().items():
        frame = top.f_back
        while frame is not None:
            if "context" in frame.f_code.co_varnames and frame.f_globals.get("__name__", "").startswith(POOLS):
                context = frame.f_locals.get("context")
                if type(context) is Context and (trail := context.get(current)) is not None:
                    working.setdefault(trail, []).append(thread)
                    break
            frame = frame.f_back
    return working
