"""A store in a folder, whose steps are lines of JSON that `grep` and `jq` can read."""

import os
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit
from urllib.request import url2pathname

from filelock import FileLock, Timeout

from tracer.errors import SettingError
from tracer.stores.base import TIMEOUT, StoreError, denied
from tracer.stores.blobs import BlobStore, source_name
from tracer.stores.folders import make_folder
from tracer.stores.urls import absolute

DIGEST = re.compile(r"[0-9a-f]{32}")
PAGE = re.compile(r"(\d{12})\.jsonl")
WRITE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)
OWN_FILES = {"store": "whatran.json", "catalog": "whatran.catalog"}
"""Named so as not to meet a user's own files in the same folder."""
RETRIES = 100 if os.name == "nt" else 0

Result = TypeVar("Result")


class FileStore(BlobStore):
    def __init__(self, url: str) -> None:
        # What `file://$PWD` comes to on Windows.
        parts = urlsplit(re.sub(r"^file://(?=[A-Za-z]:)", "file:///", url) if os.name == "nt" else url)
        if parts.netloc not in ("", "localhost") or parts.query or parts.fragment or not parts.path.strip("/"):
            raise SettingError(
                "A file store's URL has three slashes and a folder's whole path, like file:///var/traces."
            )
        self._folder = absolute(url2pathname(parts.path))
        self.url = self._folder.as_uri()

    def _path(self, name: str) -> str:
        return f"{self._folder}/{OWN_FILES.get(name, name)}"

    def _explained(self, error: OSError) -> StoreError:
        if isinstance(error, PermissionError):
            return denied(self._folder)
        return StoreError(f"Can't use {self.url}: {error.strerror}. Check the path, its permissions and free space.")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            make_folder(self._folder)
            with FileLock(self._path("whatran.lock"), mode=0o600).acquire(6 * TIMEOUT, poll_interval=0.005):
                yield
        except Timeout:
            raise StoreError(f"Another process keeps {self.url} locked. Is it stopped in a debugger?") from None
        except OSError as error:
            raise self._explained(error) from None

    def _get(self, name: str) -> bytes | None:
        try:
            return _when_free(Path(self._path(name)).read_bytes)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self._explained(error) from None

    def _put(self, name: str, blob: bytes, *, atomic: bool = True) -> None:
        path = self._path(name)
        target = f"{path}.new" if atomic else path
        try:
            file = os.open(target, WRITE, 0o600)
        except FileNotFoundError:
            for folder in (self._path(name.partition("/")[0]), os.path.dirname(path)):
                with suppress(FileExistsError):
                    os.mkdir(folder, 0o700)
            file = os.open(target, WRITE, 0o600)
        try:
            rest = memoryview(blob)
            while rest:
                rest = rest[os.write(file, rest) :]
        finally:
            os.close(file)
        if atomic:
            _when_free(lambda: os.replace(target, path))

    def _delete(self, name: str) -> None:
        with suppress(FileNotFoundError):
            _when_free(lambda: os.unlink(self._path(name)))

    def _list(self, name: str) -> list[str]:
        try:
            return os.listdir(self._path(name))
        except FileNotFoundError:
            return []
        except OSError as error:
            raise self._explained(error) from None

    def _found_keys(self) -> Iterable[str]:
        return filter(DIGEST.fullmatch, self._list("steps"))

    def _found_pages(self, key: str) -> Iterable[int]:
        return [int(page[1]) for name in self._list(f"steps/{key}") if (page := PAGE.fullmatch(name))]

    def _delete_session(self, key: str, numbers: Iterable[int]) -> None:
        # By listing, to take in the pages of a writer that was killed before it could name them in the head.
        super()._delete_session(key, self._found_pages(key))
        self._delete(f"steps/{key}/head.new")
        with suppress(OSError):
            os.rmdir(self._path(f"steps/{key}"))

    def missing_sources(self, hashes: Collection[str]) -> set[str]:
        return {source for source in hashes if not os.path.exists(self._path(source_name(source)))}

    def tidy(self) -> None:
        if self._get("store") is None:
            return
        with self._locked():
            listed = self._catalog()
            for key in set(self._found_keys()) - listed.keys():
                self._delete_session(key, ())
            for name in () if listed else self._list("sources"):
                if DIGEST.fullmatch(name.removesuffix(".new")):
                    self._delete(f"sources/{name}")


def _when_free(action: Callable[[], Result]) -> Result:
    """Windows refuses to replace or delete a file for as long as a reader has it open, and the other way round."""
    for _ in range(RETRIES):
        with suppress(PermissionError):
            return action()
        time.sleep(0.005)
    return action()
