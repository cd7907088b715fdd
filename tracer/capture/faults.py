"""What becomes of an exception inside a capture callback, which would otherwise be raised in the app's code."""

from tracer.capture.trail import Trail
from tracer.tracebacks import is_interruption

NO_STACK = "The stack was full, so the deepest calls may be missing."


def broke(trail: Trail, fault: Exception) -> None:
    if type(fault) is RecursionError:
        # The app has used up the stack, so there is no room for a call.
        if NO_STACK not in trail.partial:
            trail.partial += (NO_STACK,)
    elif is_interruption(fault):
        raise fault
    else:
        trail.admit("Capture failed part of the way through, so some code may be missing.")
