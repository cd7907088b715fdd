"""Exceptions and stacks as records."""

from tracer.failures.exceptions import describe, frames

__all__ = ["describe", "frames"]
