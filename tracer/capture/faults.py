"""What becomes of an exception inside a capture callback, which would otherwise be raised in the app's code."""

from tracer.capture.trail import Trail
from tracer.tracebacks import is_interruption


def broke(trail: Trail, fault: Exception) -> None:
    if is_interruption(fault):
        raise fault
    trail.admit("Capture failed part of the way through, so some code may be missing.")
