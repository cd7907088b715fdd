"""What every store does. A store reads none of what it holds, so a session's rules are written once, above it.

Under its key, a session has one *head*, which is replaced at every change, and numbered *pages* of steps, which are
only ever added or dropped. Writing steps by the page is what makes them cheap.
"""

import os
import shlex
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, Self, TypeAlias

from msgspec import DecodeError, Struct

from tracer.errors import WhatranError

FORMAT = 1
TIMEOUT = 5.0
"""How long a store waits for a server or a lock."""
UNREADABLE = (DecodeError, UnicodeDecodeError, RecursionError)
"""What decoding a damaged record raises."""


class StoreError(WhatranError):
    """A store can't be used just now. The message holds no password."""


class Edit(Struct, gc=False):
    """One session's change, which a store applies whole or not at all."""

    head: bytes | None
    """None deletes the session, with all its pages."""
    recency: float = 0.0
    size: int = 0
    """The bytes that count against retention's limits. A session of size 0 is not counted at all."""
    expires: float | None = None
    """When a backend may forget the session by itself, or None for never."""
    add: dict[int, bytes] = {}
    drop: list[int] = []


class Usage(NamedTuple):
    sessions: int
    size: int


class Change(NamedTuple):
    """A page that was added, and the cursor that comes after it."""

    key: str
    number: int
    page: bytes
    cursor: str


Editor: TypeAlias = Callable[[str, bytes | None], Edit | None]
"""Given a key and its head, if it has one, says what to change, if anything."""


class Store(ABC):
    """Where sessions are kept. Safe across threads and forks; reading creates nothing; failure is a StoreError.

    Keys are 32 hexadecimal digits. A head that a store knows it has lost is given as empty bytes.
    """

    url: str
    """Its name in messages, without any password."""
    evicts = False
    """Whether the backend forgets data by itself, so that a missing page is no sign of damage."""

    @abstractmethod
    def update(self, keys: Sequence[str], editor: Editor) -> None:
        """Edit each session atomically. If another writer gets in between, `editor` is asked again."""

    @abstractmethod
    def head(self, key: str) -> bytes | None:
        """A session's head, if there is such a session."""

    @abstractmethod
    def pages(self, key: str) -> dict[int, bytes]:
        """A session's pages by number, even if its head is lost."""

    @abstractmethod
    def scan(self, *, oldest_first: bool = False) -> Iterator[tuple[str, bytes]]:
        """Every key and head by recency, fetched as they are needed."""

    @abstractmethod
    def usage(self) -> Usage:
        """The number and total size of the sessions that count against the limits."""

    @abstractmethod
    def cursor(self) -> str:
        """The cursor that comes after every page so far."""

    @abstractmethod
    def changes(self, cursor: str) -> Iterator[Change]:
        """The pages added after a cursor, or all if it is empty, each session's in order. See `positions`."""

    @abstractmethod
    def sources(self, hashes: Collection[str]) -> dict[str, bytes]:
        """Those of these source texts that the store has."""

    def missing_sources(self, hashes: Collection[str]) -> set[str]:
        return set(hashes) - self.sources(hashes).keys()

    @abstractmethod
    def put_sources(self, texts: Mapping[str, bytes]) -> None:
        """Keep source texts by their hashes."""

    @abstractmethod
    def drop_sources(self, hashes: Collection[str]) -> None:
        """Forget source texts."""

    def tidy(self) -> None:  # noqa: B027
        """After a user has cleared sessions, erase what the backend still holds of them."""

    def close(self) -> None:  # noqa: B027
        """Let go of connections. The store opens them again if it is used."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.url}>"

    def _check_format(self, found: int) -> None:
        if found > FORMAT:
            raise StoreError(
                f"The store {self.url} has format {found}, and this whatran knows only format {FORMAT}. "
                "Upgrade whatran, or name another store."
            )


def next_position(last: int) -> int:
    """Positions follow the clock, so that a cursor still works after its store was emptied or made anew."""
    return max(last + 1, time.time_ns() // 1000)


def positions(cursor: str, count: int = 1) -> list[int]:
    """The numbers in a cursor, which joins one for each of a store's `count` parts with dots."""
    parts = cursor.split(".") if cursor else ["0"] * count
    if len(parts) != count or not all(part.isdecimal() and len(part) < 19 for part in parts):
        raise StoreError("That cursor is not from this store. Use one that `whatran tail` gave for it.")
    return [int(part) for part in parts]


def denied(path: object) -> StoreError:
    cause = f"No permission to open {path}. A store is private to the user who recorded it: run as that user, or"
    if os.name == "nt":
        return StoreError(f"{cause} grant yourself access to its folder.")
    return StoreError(
        f'{cause} take it and its folder over with `sudo chown -R "$(id -u)" {shlex.quote(str(path))}`. '
        'Start a container with `--user "$(id -u):$(id -g)"`, so that its files are yours.'
    )
