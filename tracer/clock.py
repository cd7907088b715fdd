"""The time, in a process whose tests may pretend that it is another year. That must not expire anybody's sessions."""

import time
from functools import partial

# Wrapped, because freezegun replaces these functions wherever a module holds one.
now, monotonic = partial(time.time), partial(time.monotonic)

_START = now() - monotonic()


def earliest() -> float:
    """For judging what has expired. time-machine can move the wall clock, but not the time since we started."""
    return min(now(), _START + monotonic())


def latest() -> float:
    """For renewing a session. The time since we started leaves out any for which the computer slept."""
    return max(now(), _START + monotonic())
