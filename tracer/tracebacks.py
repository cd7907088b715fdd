"""Exceptions that pass through our frames on their way to the app."""

import signal
import traceback


def hide_wrapper(error: BaseException) -> None:
    """Take the frame that caught `error` out of its traceback. A bare `raise` doesn't put it back."""
    # Not by assignment, which a frozen dataclass would refuse.
    BaseException.with_traceback(error, error.__traceback__ and error.__traceback__.tb_next)


def is_interruption(error: Exception) -> bool:
    """Whether a signal handler raised it, as a job's time limit does. Then it is the app's, wherever it landed."""
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    codes = [getattr(handler, "__code__", None) for handler in handlers if callable(handler)]
    return any(frame.f_code in codes for frame, _ in traceback.walk_tb(error.__traceback__))
