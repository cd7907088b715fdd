"""The process of one of a crew's workers. It is sent a job, then batches to do it for, and later maybe another job."""

import gc
import pickle
import sys
from contextlib import suppress


def serve() -> None:
    """Work until the other end of standard input closes."""
    gc.disable()  # syntax trees are many objects with no cycles, and collecting them takes a third of the time
    with suppress(EOFError, KeyboardInterrupt, BrokenPipeError):
        while True:
            if callable(message := pickle.load(sys.stdin.buffer)):
                job = message
                continue
            pickle.dump(list(map(job, message)), sys.stdout.buffer)
            sys.stdout.buffer.flush()
