"""Keeps secrets out of steps and source: by name, by shape and by value, and always before anything is clipped."""

from tracer.redaction.rules import Rules
from tracer.redaction.scrubbing import Proof, Search, scrub
from tracer.redaction.secrets import Secrets

__all__ = ["Proof", "Rules", "Search", "Secrets", "scrub"]
