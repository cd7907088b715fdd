"""Exceptions as records."""

from tracer.failures.exceptions import describe

__all__ = ["describe"]
