"""Removing sessions, on request or once they are past the limits, and the source texts that only they referred to."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from tracer import clock
from tracer.sessions.heads import Head, decode_head
from tracer.sessions.reading import heads
from tracer.settings import Settings
from tracer.stores import Store
from tracer.stores.base import Edit, Usage


def sweep(store: Store, settings: Settings, *, expired_too: bool) -> None:
    """Remove the least recent sessions until the store is within its limits. The most recent always stays."""
    usage = store.usage()
    while expired_too or _is_over(usage, settings):
        doomed = _doomed(store, settings, usage, expired_too)
        # If another worker has swept since we counted, we have picked sessions that may stay.
        before, usage = usage, store.usage() if doomed else usage
        if usage.sessions >= before.sessions:
            remove(store, list(doomed), spare=partial(_was_used_since, doomed))
            return


def _is_over(usage: Usage, settings: Settings) -> bool:
    return usage.sessions > settings.max_sessions or (usage.size > settings.max_bytes and usage.sessions > 1)


def _doomed(store: Store, settings: Settings, usage: Usage, expired_too: bool) -> dict[str, float]:
    """The sessions to remove, with when each was last renewed."""
    stale, doomed = clock.earliest() - settings.ttl, {}
    for key, stored in store.scan(oldest_first=True):
        if (head := decode_head(key, stored)) and head.archived:
            continue
        # Each project in a shared store has a TTL of its own.
        expired = head and (head.expired or (head.project == settings.project and head.renewed < stale))
        if expired or _is_over(usage, settings):
            doomed[key] = head.renewed if head else 0.0
            usage = Usage(usage.sessions - 1, usage.size - len(stored) - (sum(head.pages.values()) if head else 0))
        elif head and (head.recency >= stale or not expired_too):
            break
    return doomed


def _was_used_since(renewed: dict[str, float], head: Head) -> bool:
    return head.archived or head.renewed > renewed[head.key]


def remove_expired(store: Store) -> None:
    """Readers only hide an expired session. This removes it, even if no app writes to the store again."""
    expired = [key for key, stored in store.scan() if (head := decode_head(key, stored)) and head.expired]
    remove(store, expired, spare=lambda head: not head.expired)


def remove(store: Store, keys: Sequence[str], spare: Callable[[Head], bool] = lambda _: False) -> None:
    sources: set[str] = set()

    def delete(key: str, stored: bytes | None) -> Edit | None:
        if head := decode_head(key, stored):
            if spare(head):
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
