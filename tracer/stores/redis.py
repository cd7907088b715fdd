"""A store in Redis or Redis Cluster.

Sessions are dealt into shards, each in one hash slot with its own index and feed, so that one script changes a session
and its indexes together. Writers hold no lock: an edit is made again if another got there first. Reading needs no
scripts, so a user with only `+@read` can do it.
"""

import hashlib
import heapq
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from importlib.resources import files
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.exceptions import RedisClusterException
from redis.retry import Retry

from tracer import clock
from tracer.errors import SettingError
from tracer.stores.base import FORMAT, TIMEOUT, Change, Edit, Editor, Store, StoreError, Usage, next_position, positions
from tracer.stores.connections import Connection
from tracer.stores.urls import refuse_unescaped_password, shown, without_password

APPLY = files(__package__).joinpath("redis.lua").read_text("utf-8")
DROP_IF_EMPTY = "if redis.call('EXISTS', KEYS[2]) == 0 then redis.call('DEL', unpack(KEYS)) end"
SHARED_KEYS = ("store", "heads", "sizes", "recent", "feed", "sources")
CLUSTER_SHARDS = 16
KEY_LENGTH = 32
AT_ONCE = 200
FOR_EVER = -1
GRACE = 1.0
"""Redis forgets a session a little after readers stop showing it, so that none sees it half gone."""


class RedisStore(Store):
    evicts = True

    def __init__(self, url: str) -> None:
        refuse_unescaped_password(url)
        self.url = shown(url)
        scheme, _, rest = url.partition(":")
        self._address = f"{scheme.removesuffix('+cluster')}:{rest}"
        self._shards = range(CLUSTER_SHARDS if scheme.endswith("+cluster") else 1)
        try:
            parse_url(self._address)  # type: ignore[no-untyped-call]
        except ValueError as error:
            raise SettingError(f"{self.url} is no Redis URL: {without_password(error, url)}.") from None
        # An option in the URL that the client doesn't know is a TypeError, once it connects.
        errors = (redis.RedisError, RedisClusterException, OSError, TypeError, UnicodeError)
        self._connection = Connection(url, self._connect, errors)

    def _connect(self) -> Any:
        kind: Any = redis.RedisCluster if len(self._shards) > 1 else redis.Redis
        # No retries but ours, which know whether a delivery has already arrived.
        options = {"retry": Retry(NoBackoff(), 0), "socket_timeout": TIMEOUT, "socket_connect_timeout": TIMEOUT}
        return kind.from_url(self._address, protocol=2, **options)

    def _shard(self, key: str) -> int:
        return int(key[:4], 16) % len(self._shards)

    def _pages(self, key: str) -> str:
        return _name(self._shard(key), f"pages:{key}")

    def _ask(self, queue: Callable[[Any], object]) -> list[Any]:
        """The answers to the commands that `queue` gives, in one round trip to each node."""
        with self._connection.use() as client, client.pipeline(transaction=False) as pipeline:
            pipeline.hget(_name(0, "store"), "format")
            queue(pipeline)
            version, *answers = pipeline.execute()
        self._check_format(int(version or 0))
        return list(answers)

    def update(self, keys: Sequence[str], editor: Editor) -> None:
        by_shard = defaultdict(list)
        for key in keys:
            by_shard[self._shard(key)].append(key)
        lifetimes = [self._update_shard(shard, some, editor) for shard, some in by_shard.items()]
        # The first shard holds the source texts, which must last as long as any session does.
        if len(self._shards) > 1 and (lifetime := _longest(lifetimes)):
            self._apply(0, lifetime, [], [])

    def _update_shard(self, shard: int, keys: list[str], editor: Editor) -> int:
        deadline, lifetime = time.monotonic() + 6 * TIMEOUT, 0
        while keys:
            if time.monotonic() > deadline:
                raise StoreError(f"Other writers to {self.url} keep changing the same sessions.")
            heads = dict(zip(keys, self._heads(shard, keys), strict=True))
            if not (edits := {key: edit for key in keys if (edit := editor(key, heads[key]))}):
                break
            lifetime = _longest([lifetime, *map(_lifetime, edits.values())])
            arguments = [part for key, edit in edits.items() for part in _arguments(key, heads[key], edit)]
            keys = self._apply(shard, lifetime, list(edits), arguments)
        return lifetime

    def _apply(self, shard: int, lifetime: int, keys: list[str], arguments: list[object]) -> list[str]:
        names = [*(_name(shard, name) for name in SHARED_KEYS), *map(self._pages, keys)]
        opening = FORMAT, lifetime, next_position(0), "grows" if lifetime else "shrinks"
        with self._connection.use() as client:
            return [key.decode() for key in client.eval(APPLY, len(names), *names, *opening, *arguments)]

    def _heads(self, shard: int, keys: Sequence[str]) -> list[bytes | None]:
        heads, sizes = self._ask(lambda to: [to.hmget(_name(shard, name), keys) for name in ("heads", "sizes")])
        return [b"" if size and not head else head for head, size in zip(heads, sizes, strict=True)]

    def head(self, key: str) -> bytes | None:
        return self._heads(self._shard(key), [key])[0]

    def pages(self, key: str) -> dict[int, bytes]:
        (pages,) = self._ask(lambda to: to.hgetall(self._pages(key)))
        return {int(number): page for number, page in pages.items() if number.isdigit()}

    def scan(self, *, oldest_first: bool = False) -> Iterator[tuple[str, bytes]]:
        seen: set[str] = set()
        count = 32
        # Each round starts from the top, since ranks shift while writers work.
        while keys := [key for key in self._ranked(count, oldest_first) if key not in seen]:
            seen.update(keys)
            for start in range(0, len(keys), AT_ONCE):
                yield from self._with_heads(keys[start : start + AT_ONCE])
            count *= 8

    def _ranked(self, count: int, oldest_first: bool) -> list[str]:
        names, desc = [_name(shard, "recent") for shard in self._shards], not oldest_first
        ranks = self._ask(lambda to: [to.zrange(name, 0, count - 1, desc=desc, withscores=True) for name in names])
        merged = sorted(((recency, key.decode()) for shard in ranks for key, recency in shard), reverse=desc)
        return [key for _, key in merged[:count]]

    def _with_heads(self, keys: list[str]) -> Iterator[tuple[str, bytes]]:
        heads = self._ask(lambda to: [to.hget(_name(self._shard(key), "heads"), key) for key in keys])
        return ((key, head or b"") for key, head in zip(keys, heads, strict=True))

    def _state(self, *fields: str) -> list[list[int]]:
        states = self._ask(lambda to: [to.hmget(_name(shard, "store"), fields) for shard in self._shards])
        return [[int(value or 0) for value in state] for state in states]

    def usage(self) -> Usage:
        return Usage(*map(sum, zip(*self._state("sessions", "size"), strict=True)))

    def cursor(self) -> str:
        return ".".join(str(position) for (position,) in self._state("position"))

    def changes(self, cursor: str) -> Iterator[Change]:
        at, ends = positions(cursor, len(self._shards)), positions(self.cursor(), len(self._shards))
        feeds = [self._feed(shard, at[shard], ends[shard]) for shard in self._shards]
        for position, shard, key, number, page in heapq.merge(*feeds):
            at[shard] = position
            yield Change(key, number, page, ".".join(map(str, at)))

    def _feed(self, shard: int, after: int, end: int) -> Iterator[tuple[int, int, str, int, bytes]]:
        while after < end and (entries := self._feed_part(shard, after, end)):
            after = entries[-1][0]
            yield from (entry for entry in entries if entry[-1])

    def _feed_part(self, shard: int, after: int, end: int) -> list[tuple[int, int, str, int, bytes]]:
        name = _name(shard, "feed")
        (members,) = self._ask(lambda to: to.zrangebyscore(name, after + 1, end, 0, AT_ONCE, withscores=True))
        added = [(int(at), shard, member[:KEY_LENGTH].decode(), int(member[KEY_LENGTH:])) for member, at in members]
        pages = self._ask(lambda to: [to.hget(self._pages(key), number) for _, _, key, number in added])
        return [(*entry, page) for entry, page in zip(added, pages, strict=True)]

    def sources(self, hashes: Collection[str]) -> dict[str, bytes]:
        texts = self._ask(lambda to: [to.hget(_name(0, "sources"), source) for source in hashes])
        return {source: text for source, text in zip(hashes, texts, strict=True) if text is not None}

    def missing_sources(self, hashes: Collection[str]) -> set[str]:
        present = self._ask(lambda to: [to.hexists(_name(0, "sources"), source) for source in hashes])
        return {source for source, found in zip(hashes, present, strict=True) if not found}

    def put_sources(self, texts: Mapping[str, bytes]) -> None:
        self._ask(lambda to: [to.hsetnx(_name(0, "sources"), source, text) for source, text in texts.items()])
        self._apply(0, 0, [], [])  # gives a new hash its shard's lifetime

    def drop_sources(self, hashes: Collection[str]) -> None:
        self._ask(lambda to: [to.hdel(_name(0, "sources"), source) for source in hashes])

    def tidy(self) -> None:
        if not self._ranked(1, True):
            with self._connection.use() as client:
                for shard in self._shards:
                    client.eval(DROP_IF_EMPTY, len(SHARED_KEYS), *(_name(shard, name) for name in SHARED_KEYS))

    def close(self) -> None:
        self._connection.close()


def _name(shard: int, name: str) -> str:
    return f"whatran:{{{shard}}}:{name}"


def _lifetime(edit: Edit) -> int:
    if edit.head is None:
        return 0
    left = None if edit.expires is None else max(edit.expires - clock.earliest(), 0) + GRACE
    return FOR_EVER if left is None or left > 1e10 else int(left * 1000)


def _longest(lifetimes: list[int]) -> int:
    return FOR_EVER if FOR_EVER in lifetimes else max(lifetimes, default=0)


def _arguments(key: str, before: bytes | None, edit: Edit) -> list[object]:
    """One edit, in the order in which the script takes it."""
    expected = hashlib.sha1(before or b"", usedforsecurity=False).hexdigest()
    fixed = key, expected, edit.head or b"", edit.recency, edit.size, _lifetime(edit), len(edit.drop), len(edit.add)
    return [*fixed, *edit.drop, *(part for added in edit.add.items() for part in added)]
