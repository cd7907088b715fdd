"""Changing sessions in a store: a writer's batches, a whole imported session, or a user's edit."""

from collections.abc import Callable, Collection, Mapping, Sequence
from operator import attrgetter

from tracer import clock
from tracer.records import Losses, Session, Step
from tracer.sessions import retention
from tracer.sessions.batches import Batch
from tracer.sessions.drafts import Draft, without_paused
from tracer.sessions.encoding import session_key
from tracer.sessions.heads import Head, decode_head
from tracer.sessions.reading import read_steps, rebuild_head
from tracer.settings import Settings
from tracer.stores import Store
from tracer.stores.base import Edit

MAX_WRITERS = 64


def revise(store: Store, keys: Sequence[str], change: Callable[[str, Head | None], Draft | None]) -> None:
    """Apply `change` to each session's head, which is None for a new session. It may be called more than once."""
    damaged: dict[str, Head | None] = {}
    expired: set[str] = set()

    def editor(key: str, stored: bytes | None) -> Edit | None:
        head = decode_head(key, stored)
        if head and head.expired:
            expired.add(key)
        elif head or stored is None:
            return draft.edit() if (draft := change(key, head)) else None
        else:
            damaged[key] = None
        return None

    def second_editor(key: str, stored: bytes | None) -> Edit | None:
        head = None if stored is None else decode_head(key, stored) or damaged.get(key)
        if (draft := change(key, head)) and not head and key in damaged:
            draft.head.losses = Losses(evicted=1) if store.evicts else Losses(corrupt=1)
        return draft.edit() if draft else None

    store.update(keys, editor)
    if damaged or expired:
        retention.remove(store, list(expired), spare=lambda head: not head.expired)
        for key in damaged:
            damaged[key] = rebuild_head(store, key, store.pages(key))
        store.update([*damaged, *expired], second_editor)


def append(store: Store, batches: Sequence[Batch], settings: Settings, writer: str, delivery: int) -> dict[str, bool]:
    """Add each batch to its session, once only for a writer's delivery.

    Gives the sources of the steps that were kept, and for each whether it is new to a session.
    """
    # In order of time, so that the feed of changes is too.
    by_key = {session_key(batch.project, batch.session): batch for batch in sorted(batches, key=attrgetter("last"))}
    now = clock.latest()
    sources: dict[str, bool] = {}
    released: set[str] = set()

    def add(key: str, head: Head | None) -> Draft | None:
        batch = by_key[key]
        draft = Draft(head := head or Head(key, batch.project, batch.session))
        is_repeat = head.deliveries.pop(writer, None) == delivery
        known = set() if is_repeat else {source for source in batch.sources if source in head.sources}
        if not is_repeat:
            head.deliveries[writer] = delivery
            if len(head.deliveries) > MAX_WRITERS:
                del head.deliveries[next(iter(head.deliveries))]
            _append_within_limits(draft, without_paused(batch, head) if head.pauses else batch, settings)
            head.recency, head.renewed, head.ttl = max(head.recency, head.last) or now, now, settings.ttl
            released.update(draft.released)
        for source in batch.sources:
            if source in head.sources:
                sources[source] = sources.get(source) or source not in known
        return None if is_repeat else draft

    revise(store, list(by_key), add)
    retention.release_sources(store, released)
    return sources


def _append_within_limits(draft: Draft, batch: Batch, settings: Settings) -> None:
    if not draft.head.archived:
        draft.append(batch, settings.max_steps)
        draft.trim_bytes(settings.max_bytes)
    elif draft.size < settings.max_bytes:
        draft.append(batch)
    else:
        draft.head.losses.dropped += batch.dropped + len(batch.lines)


def send_sources(store: Store, hashes: Collection[str], text_of: Callable[[str], str | None]) -> None:
    """Store those of these texts that the store lacks. Call it after the steps that refer to them are stored."""
    missing = store.missing_sources(hashes) if hashes else ()
    if texts := {h: text.encode("utf-8", "backslashreplace") for h in missing if (text := text_of(h)) is not None}:
        store.put_sources(texts)


def merge(store: Store, session: Session, ttl: float) -> int:
    """Add what the store lacks of a session, and give the number of steps that were new or of a higher revision."""
    key = session_key(session.project, session.id)
    offered = {step.id: step for step in sorted(session.steps, key=attrgetter("revision"))}
    while (added := _try_merge(store, key, session, offered, ttl)) is None:
        pass
    send_sources(store, {source for step in offered.values() for source in step.files.values()}, session.sources.get)
    return added


def _try_merge(store: Store, key: str, session: Session, offered: Mapping[str, Step], ttl: float) -> int | None:
    """None if another writer added to the session meanwhile, so that what is new must be worked out again."""
    seen, stored = read_steps(store, key) or (None, {})
    known = {step.id: (position, step.revision) for position, step in stored.items()}
    new = [step for step in offered.values() if step.id not in known or step.revision > known[step.id][1]]
    batch = Batch(session.project, session.id)
    batch.extend(sorted(new, key=attrgetter("started")))
    added = None

    def add(key: str, head: Head | None) -> Draft | None:
        nonlocal added
        added = len(new) if not head or (seen and head.end == seen.end) else None
        if added is None:
            return None
        draft = Draft(head or Head(key, session.project, session.id, archived=session.archived))
        for step in new:
            if step.id in draft.head.open:
                draft.close(step.id)
            elif head and step.id in known:
                draft.replace(known[step.id][0])
        draft.append(batch)
        _adopt(draft.head, session, is_new=not head)
        if new or not head:
            draft.head.recency = draft.head.renewed = clock.latest()
            draft.head.ttl = ttl
        return draft

    revise(store, [key], add)
    return added


def _adopt(head: Head, session: Session, *, is_new: bool) -> None:
    if is_new:
        head.name = "" if session.title == head.title else session.title
        head.losses = session.losses
    head.marks = sorted({*head.marks, *session.marks}, key=attrgetter("at"))
    head.pauses = sorted({pause.at: pause for pause in (*session.pauses, *head.pauses)}.values(), key=attrgetter("at"))
