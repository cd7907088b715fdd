"""The importer for HAR files: one file is one session, of the requests that went to the app."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from fnmatch import fnmatchcase
from operator import attrgetter
from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit

from tracer.errors import WhatranError
from tracer.records import Session
from whatran.importers.har_file import Entry, broken, read_entries
from whatran.importers.har_steps import host_of, method_of, path_of, step_of
from whatran.importers.importer import Importer, Source
from whatran.listings import plural

SCHEMES = ("http", "https", "ws", "wss")
METHOD = re.compile(r"[A-Za-z_-]{0,30}")
HOSTS_NAMED = 5


class Visit(NamedTuple):
    started: float
    host: str
    url: SplitResult
    entry: Entry


class HarImporter(Importer):
    def recognises(self, source: Source) -> bool:
        return source.path.suffix.lower() == ".har" or bool(re.match(rb'[^"]*\{\s*"log"\s*:', source.start))

    def read(self, source: Source) -> list[Session]:
        visits = sorted(_visits(source), key=attrgetter("started"))
        if not visits:
            raise WhatranError(
                f"{source.path} holds no HTTP requests. Open the network panel before you load the page."
            )
        hosts = _named_hosts(source, visits) if source.hosts else _hosts_of_app(source, visits)
        identity = ascii([(visit.started, visit.entry.time, visit.entry.request.method) for visit in visits])
        digest = hashlib.blake2s(identity.encode(), digest_size=3).hexdigest()
        steps = []
        for number, visit in enumerate(visits):
            if visit.host in hosts or not hosts:
                steps.append(step := step_of(visit.entry, visit.url, f"h{digest}{number:x}", visit.started))
                if not hosts and visit.host != visits[0].host:
                    step.path = f"{visit.url.scheme}://{visit.host}{step.path}"
        if not hosts:
            source.notes.append(
                "The requests match none of the app's own routes. If its code is elsewhere, use --code."
            )
        elif others := Counter(visit.host for visit in visits if visit.host not in hosts):
            left = plural(others.total(), "request")
            source.notes.append(f"Left out {left} to other hosts: {_listed(others)}. --host says which to keep.")
        name = re.sub(r"[^\w.]+", "-", source.path.stem).strip("-")[:60] or "har"
        return [Session(f"{name}-{digest}", source.project, "", steps)]


def _visits(source: Source) -> Iterator[Visit]:
    """The entries that are requests to a server, as opposed to `data:` URLs or a proxy's tunnels."""
    entries = read_entries(source.path)
    times = [_time(source, number, entry) for number, entry in enumerate(entries)]
    started, passed_over = next(filter(None, times), 0.0), 0
    for number, entry in enumerate(entries):
        started = times[number] or started  # Safari gives no time for what it had cached
        try:
            url = urlsplit(entry.request.url)
        except ValueError:
            raise broken(source.path, f"there is no URL at `$.log.entries[{number}].request.url`") from None
        if not METHOD.fullmatch(entry.request.method):
            raise broken(source.path, f"there is no HTTP method at `$.log.entries[{number}].request.method`")
        if url.scheme in SCHEMES and entry.request.method != "CONNECT":
            yield Visit(started, host_of(url), url, entry)
        else:
            passed_over += 1
    if passed_over:
        source.notes.append(f"Left out {passed_over} of the entries as no HTTP requests: data: URLs, tunnels and such.")


def _time(source: Source, number: int, entry: Entry) -> float | None:
    try:
        return datetime.fromisoformat(entry.started_date_time).timestamp() if entry.started_date_time else None
    except (ValueError, OverflowError, OSError):
        raise broken(source.path, f"there is no ISO 8601 time at `$.log.entries[{number}].startedDateTime`") from None


def _named_hosts(source: Source, visits: list[Visit]) -> set[str]:
    counts = Counter(visit.host for visit in visits)
    names = {visit.host: (visit.host, visit.url.hostname or "") for visit in visits}
    hosts: set[str] = set()
    for given in source.hosts:
        pattern = given.lower().rpartition("://")[2].rstrip("/")
        found = {host for host in names if any(name == pattern or fnmatchcase(name, pattern) for name in names[host])}
        if not found:
            raise WhatranError(f"{source.path} has no request to {given}. Its hosts are: {_listed(counts)}.")
        hosts |= found
    return hosts


def _hosts_of_app(source: Source, visits: list[Visit]) -> set[str]:
    """Those whose requests match the most routes. Any site matches `/` or a catch-all, so those only break a tie."""
    routes: defaultdict[str, set[str]] = defaultdict(set)
    for visit in visits:
        if match := source.routes.match(method_of(visit.entry, visit.url), path_of(visit.url)):
            routes[visit.host].add(match.route)
    telling = {host: sum(bool(re.search(r"/[^/{]", route)) for route in routes[host]) for host in routes}
    if most := max(telling.values(), default=0):
        return {host for host in telling if telling[host] == most}
    return {visits[0].host} & routes.keys()


def _listed(counts: Counter[str]) -> str:
    listed = ", ".join(f"{host[:100]} ({count})" for host, count in counts.most_common(HOSTS_NAMED))
    return listed + f" and {len(counts) - HOSTS_NAMED} more" * (len(counts) > HOSTS_NAMED)
