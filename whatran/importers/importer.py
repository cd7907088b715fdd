"""What an importer is, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from tracer.records import Session
from whatran.importers.routes import Routes


@dataclass
class Source:
    """The file that is being imported."""

    path: Path
    start: bytes
    """Its first 4,096 bytes."""
    project: str
    hosts: tuple[str, ...]
    """The patterns given with `--host`."""
    routes: Routes
    watermark: str = ""
    """An importer may set it to say how far it has read. The next import of this file begins with that value."""
    notes: list[str] = field(default_factory=list)
    """Sentences for the user, about anything that was left out."""


class Importer(ABC):
    """Turns one kind of file into sessions. They are redacted and stored for it."""

    @abstractmethod
    def recognises(self, source: Source) -> bool:
        """Whether the file looks like one of this kind."""

    @abstractmethod
    def read(self, source: Source) -> Iterable[Session]:
        """The file's sessions, or the parts of them that come after the watermark. Raise WhatranError for bad input."""

    def default_path(self) -> Path | None:
        """The file to import when none is named."""
        return None
