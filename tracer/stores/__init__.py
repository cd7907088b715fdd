"""The stores, by URL scheme. A store's module is imported only when its scheme is asked for."""

import pkgutil

from tracer import plugins
from tracer.errors import SettingError
from tracer.stores.base import Store, StoreError
from tracer.stores.urls import shown

__all__ = ["Store", "StoreError", "open_store"]

SCHEMES = {
    "sqlite": "sqlite:SqliteStore",
    "memory": "sqlite:memory_store",
    "file": "files:FileStore",
    "redis": "redis:RedisStore",
    "rediss": "redis:RedisStore",
    "redis+cluster": "redis:RedisStore",
    "rediss+cluster": "redis:RedisStore",
    "postgresql": "postgres:PostgresStore",
    "postgres": "postgres:PostgresStore",
    "memcached": "memcached:MemcachedStore",
    "cache": "cache:named_cache",
}
EXTRAS = {"psycopg": "postgres", "pymemcache": "memcached"}


def open_store(url: str | Store) -> Store:
    """The store that a URL names. It connects on first use, so a server that is down does not stop an app's start."""
    if isinstance(url, Store):
        return url
    if not isinstance(url, str):
        raise SettingError(
            f"store must be a URL or a whatran.Store, not a {type(url).__name__}. "
            "Name a file as sqlite:///sessions.db, and wrap a cache as whatran.CacheStore(cache)."
        )
    scheme, separator, _ = url.partition("://")
    if separator and scheme in SCHEMES:
        try:
            opener = pkgutil.resolve_name(f"{__name__}.{SCHEMES[scheme]}")
        except ModuleNotFoundError as error:
            if error.name not in EXTRAS:
                raise
            raise SettingError(
                f"{scheme}:// needs {error.name}. Install it with: pip install 'whatran[{EXTRAS[error.name]}]'"
            ) from None
    elif separator and (plugin := plugins.installed("stores").get(scheme)):
        opener = plugins.load(plugin)
    else:
        known = ", ".join(f"{name}://" for name in [*SCHEMES, *plugins.installed("stores")])
        raise SettingError(f"{shown(url)!r} is no store URL, like sqlite:///sessions.db. The schemes are {known}.")
    store = opener(url)
    if not isinstance(store, Store):
        raise plugins.BrokenPlugin(f"The plugin {scheme} gave a {type(store).__name__}, not a whatran.Store.")
    return store
