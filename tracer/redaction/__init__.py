"""Keeps secrets out of steps and source: by name, by shape and by value, and always before anything is clipped."""

from typing import Any

from tracer.redaction.rules import Rules
from tracer.redaction.secrets import Secrets

__all__ = ["Rules", "Secrets"]


def __getattr__(name: str) -> Any:
    if name != "sql_parameters":
        raise AttributeError(name)
    from tracer.values import sql_parameters

    return sql_parameters
