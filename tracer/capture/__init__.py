"""Code capture: which of the app's functions and lines ran in each step.

A backend is a module with six functions. `watch` names the app's code; `begin` and `end` bracket a step on the
thread that starts it; `attach` and `detach` bracket its work on any thread, which matters only if the
backend `IS_PER_THREAD` or the step is asleep; and `unwatched` marks work that needn't be seen.
"""

import sys

if sys.version_info >= (3, 12):
    from tracer.capture import monitoring as backend
else:
    from tracer.capture import tracing as backend

__all__ = ["backend"]
