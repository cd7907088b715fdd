"""A store made of named blobs and one lock, which is all that a folder or a cache has to offer.

    store                the format, the totals, the latest sessions, and the position up to which the feed is complete
    catalog              a line for each session, most recent first
    steps/KEY/head       the session's catalog line with its pages' positions; then its head
    steps/KEY/N.jsonl    a page
    sources/DIGEST       a source text

Readers take no lock. A writer goes from the catalog to pages, heads and last `store`, so if it is killed at any point,
whatever it wrote can be found, and nothing that can be found is half written.
"""

import hashlib
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from operator import attrgetter
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from tracer.stores.base import FORMAT, UNREADABLE, Change, Edit, Editor, Store, Usage, next_position, positions

MAX_GUESSES = 100_000
RECENT = 64


class Row(Struct, array_like=True, gc=False):
    key: Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]
    recency: float
    size: int
    position: int
    """That of its latest page."""
    span: tuple[int, int] | None
    """The numbers that its pages lie between. None until its first head has been written."""


class Format(Struct, gc=False):
    format: int


class State(Format):
    position: int = 0
    sessions: int = 0
    size: int = 0
    recent: list[Row] = []
    """The start of the catalog, so that a short list need not read the rest."""


class Manifest(Struct, gc=False):
    row: Row
    pages: dict[Annotated[int, Meta(ge=0)], int]


_encoder = msgspec.json.Encoder()
_rows = msgspec.json.Decoder(Row)
_manifests = msgspec.json.Decoder(Manifest)


class BlobStore(Store):
    @abstractmethod
    def _locked(self) -> AbstractContextManager[object]:
        """Shut out other writers."""

    @abstractmethod
    def _get(self, name: str) -> bytes | None: ...

    @abstractmethod
    def _put(self, name: str, blob: bytes, *, atomic: bool = True) -> None: ...

    @abstractmethod
    def _delete(self, name: str) -> None: ...

    def _found_keys(self) -> Iterable[str]:
        """The sessions that can be found without the catalog."""
        try:
            return [row.key for row in msgspec.json.decode(self._get("store") or b"", type=State).recent]
        except UNREADABLE:
            return ()

    def _found_pages(self, key: str) -> Iterable[int]:
        """The numbers that a session's pages may have, if its manifest is lost."""
        low, high = self._span(key) or (0, 0)
        return range(max(low, high - MAX_GUESSES), high)

    def _span(self, key: str) -> tuple[int, int] | None:
        row = self._catalog().get(key) if key.encode() in (self._get("catalog") or b"") else None
        return row.span if row else None

    def _delete_session(self, key: str, numbers: Iterable[int]) -> None:
        self._delete(f"steps/{key}/head")
        for number in numbers:
            self._delete(page_name(key, number))

    def _state(self) -> State:
        stored = self._get("store") or b""
        with suppress(*UNREADABLE):
            self._check_format(msgspec.json.decode(stored, type=Format).format)
            return msgspec.json.decode(stored, type=State)
        rows = self._catalog().values()
        return _totals(rows, max((row.position for row in rows), default=0))

    def _catalog(self) -> dict[str, Row]:
        stored = self._get("catalog") or b""
        with suppress(*UNREADABLE):
            if rows := _rows.decode_lines(stored):
                return {row.key: row for row in rows}
        found = ((key, *self._session(key)) for key in self._found_keys())
        rows = [manifest.row if manifest else Row(key, 0, 1, 0, (0, 0)) for key, manifest, head in found if head]
        for line in stored.splitlines():
            with suppress(*UNREADABLE):
                rows.append(_rows.decode(line))
        return {row.key: row for row in _by_recency({row.key: row for row in rows}.values())}

    def _session(self, key: str) -> tuple[Manifest | None, bytes | None]:
        if (blob := self._get(f"steps/{key}/head")) is None:
            return None, None
        manifest, _, head = blob.partition(b"\n")
        try:
            return _manifests.decode(manifest), head
        except UNREADABLE:
            return None, head

    def update(self, keys: Sequence[str], editor: Editor) -> None:
        self._state()  # refuses a newer format before the lock leaves a trace
        with self._locked():
            position, rows = next_position(self._state().position), self._catalog()
            edits: list[tuple[Edit, Manifest]] = []
            for key in keys:
                manifest, head = self._session(key)
                span = rows[key].span if key in rows else None
                if edit := editor(key, b"" if head is None and span else head):
                    manifest = manifest or self._lost_manifest(key, position, known=bool(span or head is not None))
                    position = _revise(manifest, edit, position)
                    edits.append((edit, manifest))
                    rows[key] = manifest.row if span else msgspec.structs.replace(manifest.row, span=None)
            self._commit(edits, rows)
            self._put("store", _encoder.encode(_totals(rows.values(), position)))

    def _lost_manifest(self, key: str, position: int, *, known: bool) -> Manifest:
        return Manifest(Row(key, 0, 0, position, None), dict.fromkeys(self.pages(key), 0) if known else {})

    def _commit(self, edits: list[tuple[Edit, Manifest]], rows: dict[str, Row]) -> None:
        # Deleting comes first, since it may be what makes room.
        for edit, manifest in edits:
            if edit.head is None:
                self._delete_session(manifest.row.key, [*manifest.pages, *edit.drop])
                del rows[manifest.row.key]
        self._put_catalog(rows)
        kept = [(edit, edit.head, manifest) for edit, manifest in edits if edit.head is not None]
        for edit, head, manifest in kept:
            key = manifest.row.key
            for number, page in edit.add.items():
                self._put(page_name(key, number), page, atomic=False)
            self._put(f"steps/{key}/head", _encoder.encode(manifest) + b"\n" + head)
            for number in edit.drop:
                self._delete(page_name(key, number))
        if new := {manifest.row.key: manifest.row for *_, manifest in kept if not rows[manifest.row.key].span}:
            self._put_catalog(rows | new)

    def _put_catalog(self, rows: dict[str, Row]) -> None:
        self._put("catalog", _encoder.encode_lines(_by_recency(rows.values())))

    def head(self, key: str) -> bytes | None:
        self._state()
        if (head := self._session(key)[1]) is not None:
            return head
        return b"" if self._span(key) else None

    def pages(self, key: str) -> dict[int, bytes]:
        manifest, _ = self._session(key)
        numbers = manifest.pages if manifest else self._found_pages(key)
        return {number: page for number in numbers if (page := self._get(page_name(key, number))) is not None}

    def scan(self, *, oldest_first: bool = False) -> Iterator[tuple[str, bytes]]:
        recent = {row.key: row for row in self._state().recent}

        def newest_first() -> Iterator[Row]:
            yield from recent.values()
            yield from (row for row in self._catalog().values() if row.key not in recent)

        for row in reversed(self._catalog().values()) if oldest_first else newest_first():
            # A session that is still being made is not lost. But if its writer died, retention must see it.
            if (head := self._session(row.key)[1]) is not None or row.span or oldest_first:
                yield row.key, head or b""

    def usage(self) -> Usage:
        state = self._state()
        return Usage(state.sessions, state.size)

    def cursor(self) -> str:
        return str(self._state().position)

    def changes(self, cursor: str) -> Iterator[Change]:
        (after,), end = positions(cursor), self._state().position
        changed = [row.key for row in self._catalog().values() if row.position > after] if end > after else []
        manifests = [manifest for key in changed if (manifest := self._session(key)[0])]
        added = [(at, m.row.key, number) for m in manifests for number, at in m.pages.items() if after < at <= end]
        for position, key, number in sorted(added):
            if page := self._get(page_name(key, number)):
                yield Change(key, number, page, str(position))

    def sources(self, hashes: Collection[str]) -> dict[str, bytes]:
        return {source: text for source in hashes if (text := self._get(source_name(source))) is not None}

    def put_sources(self, texts: Mapping[str, bytes]) -> None:
        with self._locked():
            for source, text in texts.items():
                self._put(source_name(source), text)

    def drop_sources(self, hashes: Collection[str]) -> None:
        with self._locked():
            for source in hashes:
                self._delete(source_name(source))


def page_name(key: str, number: int) -> str:
    return f"steps/{key}/{number:012}.jsonl"


def source_name(source: str) -> str:
    """An imported file can give any text as a hash."""
    return f"sources/{hashlib.blake2b(source.encode(), digest_size=16).hexdigest()}"


def _revise(manifest: Manifest, edit: Edit, position: int) -> int:
    """Bring a manifest up to an edit, with new pages after `position`. Gives the last position used."""
    pages, row = manifest.pages, manifest.row
    for number in edit.drop:
        pages.pop(number, None)
    for number in edit.add:
        pages[number] = row.position = position = position + 1
    row.recency, row.size, row.span = edit.recency, edit.size, (min(pages, default=0), max(pages, default=-1) + 1)
    return position


def _by_recency(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=attrgetter("recency"), reverse=True)


def _totals(rows: Collection[Row], position: int) -> State:
    sizes = [row.size for row in rows if row.size]
    return State(FORMAT, position, len(sizes), sum(sizes), _by_recency(rows)[:RECENT])
