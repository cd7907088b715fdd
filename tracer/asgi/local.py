"""Whether a request is local, so that a tracer left on by mistake doesn't record the public."""

import ipaddress
import re
from collections.abc import Iterable
from functools import lru_cache

# Not `is_private`, which also covers the ranges that are reserved for documentation and for carriers.
PRIVATE_NETWORKS = [
    ipaddress.ip_network(network)
    for network in (
        *("127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "0.0.0.0/32"),
        *("::1/128", "::/128", "fc00::/7", "fe80::/10"),
    )
]
PRIVATE_SUFFIXES = (".localhost", ".local", ".localdomain", ".test", ".internal", ".lan", ".home.arpa")
FORWARDING = frozenset(
    {b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-original-forwarded-for", b"x-real-ip", b"x-client-ip"}
    | {b"cf-connecting-ip", b"true-client-ip", b"fastly-client-ip", b"fly-client-ip", b"x-envoy-external-address"}
)
NAMING = FORWARDING | {b"host", b"origin"}
LONGEST = 1000
FORWARDED_PAIR = re.compile(r'(?:for|host)\s*=\s*"?([^";,]*)', re.IGNORECASE)


def why_not_local(client: str | None, headers: Iterable[tuple[bytes, bytes]]) -> str | None:
    """What makes a request public, or None if nothing does. A Unix socket's client is None or a path."""
    if client and client[0] != "/" and (len(client) > LONGEST or _is_public(client)):
        return "it came from a public address"
    for name, value in headers:
        if name in NAMING and (len(value) > LONGEST or _names_public(name, value)):
            return f"its {name.decode().title()} header names a public host"
    return None


@lru_cache(maxsize=512)
def _names_public(name: bytes, value: bytes) -> bool:
    text = value.decode("latin-1")
    return any(map(_is_public, FORWARDED_PAIR.findall(text) if name == b"forwarded" else text.split(",")))


@lru_cache(maxsize=512)
def _is_public(place: str) -> bool:
    """`place` is an address or a name, with or without a scheme and a port."""
    host = place.strip().lower().rpartition("://")[2]
    if host.startswith("["):
        host = host[1:].partition("]")[0]
    elif host.count(":") == 1:
        host = host.partition(":")[0]
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        # A name with no dot is a machine, a container or a test client on this network.
        name = host.rstrip(".")
        return ("." in name or ":" in name) and not name.endswith(PRIVATE_SUFFIXES)
    address = getattr(address, "ipv4_mapped", None) or address
    return not any(address in network for network in PRIVATE_NETWORKS)
