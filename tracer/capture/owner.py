"""Whose work the running code is, for the cases that one look at the ContextVar doesn't settle."""

import sys

from tracer.capture.trail import Trail, current


def open_trail() -> Trail | None:
    """The open step that this code runs for. A new greenlet has an empty context, so its parents are asked."""
    trail: Trail | None = current.get()
    if trail is None and (running := getattr(sys.modules.get("greenlet"), "getcurrent", None)):
        greenlet = running()
        while trail is None and (greenlet := greenlet.parent) is not None:
            trail = greenlet.gr_context.get(current) if greenlet.gr_context else None
    return None if trail is None or trail.closed else trail
