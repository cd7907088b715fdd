"""A store in a cache that the app already has, such as a diskcache or one of Django's."""

import hashlib
import pkgutil
import random
import secrets
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol

from tracer.errors import SettingError
from tracer.project import Project
from tracer.stores.base import TIMEOUT, StoreError
from tracer.stores.blobs import BlobStore
from tracer.stores.urls import shown

LEASE = 5
"""The seconds after which the lock of a writer that was killed frees itself."""
MAX_ITEM = 900_000
"""memcached takes a megabyte, and deletes the old value when it refuses a larger one."""
WHOLE, PARTS = b"=", b"+"
NOT_ATOMIC = "its operations are not atomic, so concurrent writers would lose steps"
REFUSED = {
    "django.core.cache.backends.db.DatabaseCache": f"{NOT_ATOMIC}. Use sqlite:// or postgresql://",
    "django.core.cache.backends.filebased.FileBasedCache": f"{NOT_ATOMIC}. Use file:// or a diskcache",
    "django.core.cache.backends.dummy.DummyCache": "it keeps nothing. Use another cache",
    "pymemcache.client.base.Client": "it doesn't say whether a write failed. Use a memcached:// URL",
    "pymemcache.client.base.PooledClient": "it doesn't say whether a write failed. Use a memcached:// URL",
    "pymemcache.client.hash.HashClient": "it doesn't say whether a write failed. Use a memcached:// URL",
}


class Cache(Protocol):
    """A timeout is in seconds, and None is for ever. `add` must be atomic, and say whether it added."""

    def get(self, key: str, /) -> Any: ...
    def set(self, key: str, value: bytes, timeout: int | None, /) -> object: ...
    def add(self, key: str, value: bytes, timeout: int | None, /) -> object: ...
    def delete(self, key: str, /) -> object: ...


class CacheStore(BlobStore):
    """Keeps sessions in any cache with `get`, `set`, `add` and `delete`, under keys that start with `whatran:`."""

    evicts = True

    def __init__(self, cache: Cache) -> None:
        # By a method, because Django's `cache` is a proxy for the real one.
        kind = type(getattr(getattr(cache, "get", None), "__self__", cache))
        for base in kind.__mro__:
            if reason := REFUSED.get(f"{base.__module__}.{base.__qualname__}"):
                raise SettingError(f"{base.__name__} can't be a store: {reason}.")
        if lacking := [name for name in ("get", "set", "add", "delete") if not callable(getattr(cache, name, None))]:
            raise SettingError(f"A {kind.__name__} can't be a store: it has no {' or '.join(lacking)} method.")
        self.url = f"cache://{kind.__module__}.{kind.__qualname__}"
        self._cache = cache
        self._held = threading.local()

    def _call(self, method: str, name: str, *arguments: object) -> Any:
        try:
            return getattr(self._cache, method)(f"whatran:{name}", *arguments)
        except StoreError:
            raise
        except Exception as error:
            raise StoreError(f"Can't use {self.url}: {type(error).__name__}: {shown(str(error))}.") from None

    @contextmanager
    def _locked(self) -> Iterator[None]:
        token, deadline = secrets.token_bytes(12), time.monotonic() + 3 * TIMEOUT
        while (now := time.monotonic()) and not self._call("add", "lock", token, LEASE):
            if now > deadline:
                raise StoreError(f"Can't use {self.url}: it is down, or another process keeps it locked.")
            time.sleep(random.SystemRandom().uniform(0.001, 0.01))
        self._held.token, self._held.since = token, now
        try:
            yield
        finally:
            with suppress(StoreError):
                if self._call("get", "lock") == token:
                    self._call("delete", "lock")

    def _write(self, method: str, name: str, *arguments: object) -> object:
        """Write only while the lease surely holds. A writer that was held up for longer must start again."""
        if (now := time.monotonic()) - self._held.since > LEASE / 5:
            if self._call("get", "lock") != self._held.token:
                raise StoreError(f"A write to {self.url} took so long that it lost its turn.")
            self._call("set", "lock", self._held.token, LEASE)
            self._held.since = now
        return self._call(method, name, *arguments)

    def _set(self, name: str, item: bytes) -> None:
        if self._write("set", name, item, None) is False:
            raise StoreError(f"Can't use {self.url}: it refused a write. Check that it has room.")

    def _get(self, name: str) -> bytes | None:
        item = self._call("get", name)
        if not isinstance(item, bytes):
            return None
        if not (names := _part_names(name, item)):
            return item.removeprefix(WHOLE)
        parts = [self._call("get", part) for part in names]
        if all(isinstance(part, bytes) for part in parts):
            return b"".join(parts)
        return None if self._call("get", name) == item else self._get(name)

    def _put(self, name: str, blob: bytes, *, atomic: bool = True) -> None:
        if len(blob) <= MAX_ITEM:
            self._set(name, WHOLE + blob)
            return
        parts = [blob[start : start + MAX_ITEM] for start in range(0, len(blob), MAX_ITEM)]
        item = PARTS + b" ".join(hashlib.blake2b(part, digest_size=8).hexdigest().encode() for part in parts)
        old, new = _part_names(name, self._call("get", name)), _part_names(name, item)
        for part_name, part in zip(new, parts, strict=True):
            self._set(part_name, part)
        self._set(name, item)
        for part_name in {*old} - {*new}:
            self._write("delete", part_name)

    def _delete(self, name: str) -> None:
        for doomed in (name, *_part_names(name, self._call("get", name))):
            self._write("delete", doomed)

    def tidy(self) -> None:
        if self._get("store") is not None:
            with self._locked():
                for name in () if self._catalog() else ("catalog", "store"):
                    self._delete(name)


def named_cache(url: str) -> CacheStore:
    """The store for `cache://module:attribute`."""
    # The app finds its own modules, but the `whatran` command doesn't start in them.
    if (root := str(Project.find().root)) not in sys.path:
        sys.path.append(root)
    try:
        cache = pkgutil.resolve_name(url.removeprefix("cache://"))
        store = CacheStore(cache)
    except SettingError:
        raise
    except Exception as error:
        raise SettingError(
            f"Can't load {shown(url)}: {type(error).__name__}: {shown(str(error)).rstrip('.')}. "
            "Write it as cache://module:attribute, and run where the app can be imported."
        ) from None
    store.url = url
    return store


def _part_names(name: str, item: object) -> list[str]:
    if isinstance(item, bytes) and item.startswith(PARTS):
        return [f"{name}:{digest.decode('ascii', 'replace')}" for digest in item.removeprefix(PARTS).split()]
    return []
