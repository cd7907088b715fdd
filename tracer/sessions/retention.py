"""Removing sessions, on request or once they are past the limits, and the source texts that only they referred to."""

import time
from collections.abc import Callable, Iterable, Sequence

from tracer.sessions.heads import Head, decode_head
from tracer.sessions.reading import heads
from tracer.settings import Settings
from tracer.stores import Store
from tracer.stores.base import Edit


def sweep(store: Store, settings: Settings, *, expired_too: bool) -> None:
    """Remove the least recent sessions until the store is within its limits. The most recent always stays."""
    sessions, size = store.usage()
    if not expired_too and sessions <= settings.max_sessions and size <= settings.max_bytes:
        return
    stale = time.time() - settings.ttl
    doomed: dict[str, float] = {}
    for key, stored in store.scan(oldest_first=True):
        head = decode_head(stored)
        over = sessions > settings.max_sessions or (size > settings.max_bytes and sessions > 1)
        if head and head.archived:
            continue
        # Each project in a shared store has a TTL of its own.
        if over or (head and (head.expired or (head.project == settings.project and head.renewed < stale))):
            doomed[key] = head.renewed if head else 0.0
            sessions, size = sessions - 1, size - len(stored) - (sum(head.pages.values()) if head else 0)
        elif head and (head.recency >= stale or not expired_too):
            break
    remove(store, list(doomed), spare=lambda head: head.archived or head.renewed > doomed[head.key])


def remove_expired(store: Store) -> None:
    """Readers only hide an expired session. This removes it, even if no app writes to the store again."""
    expired = [key for key, stored in store.scan() if (head := decode_head(stored)) and head.expired]
    remove(store, expired, spare=lambda head: not head.expired)


def remove(store: Store, keys: Sequence[str], spare: Callable[[Head], bool] = lambda _: False) -> None:
    sources: set[str] = set()

    def delete(key: str, stored: bytes | None) -> Edit | None:
        if head := decode_head(stored or b""):
            if head.key == key and spare(head):
                return None
            sources.update(head.sources)
        return Edit(None, drop=list(head.pages) if head else [])

    if keys:
        store.update(keys, delete)
        release_sources(store, sources)


def release_sources(store: Store, hashes: Iterable[str]) -> None:
    """Drop those of these texts that no session refers to."""
    if not (unused := _unused(store, set(hashes))):
        return
    texts = store.sources(unused)
    store.drop_sources(unused)
    # Meanwhile a writer may have referred to one, and seen that it was still there.
    if wanted := texts.keys() - _unused(store, set(texts)):
        store.put_sources({source: texts[source] for source in wanted})


def _unused(store: Store, hashes: set[str]) -> set[str]:
    recent_first = heads(store)
    while hashes and (head := next(recent_first, None)):
        hashes -= head.sources.keys()
    return hashes
