"""A store in one memcached server, through the store for caches."""

from urllib.parse import urlsplit

from pymemcache.client.base import Client
from pymemcache.exceptions import MemcacheError

from tracer.errors import SettingError
from tracer.stores.base import TIMEOUT
from tracer.stores.cache import CacheStore
from tracer.stores.connections import Connection
from tracer.stores.urls import shown


class Memcached:
    """Waits for every reply, since by default the client takes each write to have worked."""

    def __init__(self, url: str, server: tuple[str, int]) -> None:
        options = {"connect_timeout": TIMEOUT, "timeout": TIMEOUT, "no_delay": True, "default_noreply": False}
        self.connection = Connection(url, lambda: Client(server, **options), (MemcacheError, OSError))

    def get(self, key: str) -> object:
        with self.connection.use() as client:
            return client.get(key)

    def set(self, key: str, value: bytes, timeout: int | None) -> object:
        with self.connection.use() as client:
            return client.set(key, value, timeout or 0)

    def add(self, key: str, value: bytes, timeout: int | None) -> object:
        with self.connection.use() as client:
            return client.add(key, value, timeout or 0)

    def delete(self, key: str) -> object:
        with self.connection.use() as client:
            return client.delete(key)


class MemcachedStore(CacheStore):
    def __init__(self, url: str) -> None:
        wrong = SettingError(f"{shown(url)} is no memcached URL. Name one server and no more: memcached://host:11211.")
        try:
            parts = urlsplit(url)
            port = parts.port or 11211
        except ValueError:
            raise wrong from None
        if not parts.hostname or "@" in url or "," in url or parts.path.strip("/") or parts.query:
            raise wrong
        self._memcached = Memcached(url, (parts.hostname, port))
        super().__init__(self._memcached)
        self.url = url

    def close(self) -> None:
        self._memcached.connection.close()
