"""Tells whatran's own use of a library from the app's.

The writer works outside every step. But an app may read its own sessions inside one, through the Python API.
"""

import sys
from types import FrameType

from tracer.recording import Recording

READERS = ("tracer.stores.", "indexer.", "renderers.")


def is_our_call(recording: Recording) -> bool:
    """For a seam's `begin`: whether one of our modules lies between the library and the app's nearest line."""
    in_app = recording.code.functions
    frame: FrameType | None = sys._getframe(4)  # nearer frames are the seam's
    while frame is not None and in_app.get(id(frame.f_code)) is None:
        if frame.f_globals.get("__name__", "").startswith(READERS):
            return True
        frame = frame.f_back
    return False
