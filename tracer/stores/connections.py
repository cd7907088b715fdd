"""A store's connection to its server: opened on first use, again after a failure, and anew in a forked child."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Generic, Protocol, TypeVar

from tracer.stores.base import StoreError
from tracer.stores.urls import shown, without_password


class Closable(Protocol):
    def close(self) -> object: ...


Client = TypeVar("Client", bound=Closable)


class Connection(Generic[Client]):
    def __init__(self, url: str, connect: Callable[[], Client], errors: tuple[type[Exception], ...]) -> None:
        self._url, self._connect, self._errors = url, connect, errors
        # By process, and a parent's are kept: closing one in the child would hang up on the parent.
        self._locks: dict[int, threading.RLock] = {}
        self._clients: dict[int, Client] = {}

    @contextmanager
    def use(self) -> Iterator[Client]:
        """The client, for one thread at a time. The driver's errors become a StoreError that shows no password."""
        process = os.getpid()
        with self._locks.setdefault(process, threading.RLock()):
            try:
                if process not in self._clients:
                    self._clients[process] = self._connect()
                yield self._clients[process]
            except self._errors as error:
                self.close()
                cause = without_password(error, self._url) or type(error).__name__
                raise StoreError(
                    f"Can't use {shown(self._url)}: {cause}. Check the URL, and that the server is up and has room."
                ) from None

    def close(self) -> None:
        process = os.getpid()
        with self._locks.setdefault(process, threading.RLock()), suppress(*self._errors):
            if process in self._clients:
                self._clients.pop(process).close()
