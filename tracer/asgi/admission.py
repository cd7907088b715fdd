"""Which requests are recorded, and in which session."""

import hashlib
import hmac
import inspect
import logging
import pkgutil
import secrets
import uuid
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote_to_bytes

from starlette.requests import cookie_parser
from starlette.types import Scope

from tracer.asgi.local import FORWARDING, LONGEST, why_not_local
from tracer.errors import SettingError
from tracer.records import Grouping
from tracer.redaction import Rules
from tracer.settings import Settings

COOKIE = "whatran_session"
SHORTEST_CREDENTIAL = 8
"""A shorter one counts only where it is the whole id."""
NEEDS_A_CLOSER_LOOK = FORWARDING | {b"baggage"}
TICKETS_REMEMBERED = 1024
LONGEST_ID = 4000

logger = logging.getLogger("whatran")


class Ticket(NamedTuple):
    session: str | None
    """None: don't record. Empty: a session of this request alone."""
    grouping: Grouping = "request"
    new_cookie: str = ""


REFUSED = Ticket(None)


class Admission:
    def __init__(self, settings: Settings, rules: Rules) -> None:
        self._settings = settings
        self._rules = rules
        self._name_session = _callable(settings.session_id)
        self._token = settings.token.encode(errors="surrogateescape") if settings.token else None
        self._local_only = settings.token is None and settings.sample is None
        self._is_plain = self._local_only and not (self._name_session or settings.cookie)
        self._excluded = settings.exclude_paths
        self._tickets: dict[tuple[str | bytes | None, ...], Ticket] = {}
        self._told: set[str] = set()

    def describe(self) -> str:
        """Which requests are recorded, in words."""
        sample = self._settings.sample
        who = "requests with the right X-Trace-Token" if self._token else "requests"
        share = "" if sample is None else f" of {sample * 100:g}% of sessions"
        return "local requests" if self._local_only else who + share

    def ticket(self, scope: Scope) -> Ticket:
        if self._excluded and self._is_excluded(scope):
            return REFUSED
        pairs = scope["headers"]
        headers = dict(pairs)
        client = scope.get("client")
        address = client[0] if client else None
        if self._is_plain and len(headers) == len(pairs) and NEEDS_A_CLOSER_LOOK.isdisjoint(headers):
            get = headers.get
            key = address, get(b"host"), get(b"origin"), get(b"user-agent"), get(b"x-trace-session")
            return self._tickets.get(key) or self._remember(key, self._decide(address, pairs, scope))
        return self._decide(address, pairs, scope)

    def excludes(self, scope: Scope) -> bool:
        return bool(self._excluded) and self._is_excluded(scope)

    def _remember(self, key: tuple[str | bytes | None, ...], ticket: Ticket) -> Ticket:
        # Anyone can send these headers, and some servers don't limit their size.
        if all(len(part) <= LONGEST for part in key if part):
            if len(self._tickets) >= TICKETS_REMEMBERED:
                self._tickets.clear()
            self._tickets[key] = ticket
        return ticket

    def _decide(self, address: str | None, pairs: list[tuple[bytes, bytes]], scope: Scope) -> Ticket:
        headers = dict(pairs)
        if self._token is not None and not hmac.compare_digest(headers.get(b"x-trace-token", b""), self._token):
            return self.pass_over("it has no X-Trace-Token header with the right token")
        public = why_not_local(address, pairs)
        if public and self._local_only:
            return self.pass_over(f"{public}. Set `token` or `sample` to record such requests")
        if self._name_session:
            ticket = self._ticket_by_callable(self._name_session, scope)
        elif named := headers.get(b"x-trace-session"):
            ticket = Ticket(_as_id(named), "header")
        elif named := _baggage_session(pairs):
            ticket = Ticket(_as_id(named), "baggage")
        elif self._settings.cookie and ((cookie := _cookies(pairs).get(COOKIE)) or scope["type"] == "http"):
            fresh = "" if cookie else secrets.token_urlsafe(16)
            ticket = Ticket(f"browser-{_digest(self._settings.project, cookie or fresh)}", "cookie", fresh)
        elif not public:
            ticket = Ticket(f"local-{_digest(self._settings.project, address, headers.get(b'user-agent'))}", "address")
        else:
            ticket = Ticket("")
        if ticket.session is None or self._is_sampled(ticket.session):
            return ticket
        # The browser still gets its cookie, or it would draw again on every request.
        return self.pass_over("its session is not in the sample")._replace(new_cookie=ticket.new_cookie)

    def _ticket_by_callable(self, name_session: Callable[[Scope], object], scope: Scope) -> Ticket:
        try:
            named = name_session(scope)
        except Exception as error:
            return self.pass_over(f"`session_id` raised {type(error).__name__}", once="fault")
        if named is None or named == "":
            return self.pass_over("`session_id` gave it no session")
        if not isinstance(named, str | bytes | int | uuid.UUID):
            return self.pass_over(f"`session_id` returned a {type(named).__name__}, not a str or None", once="fault")
        session = _as_id(named if isinstance(named, bytes) else str(named).encode(errors="surrogatepass"))
        is_credential = self._rules.text(session) != session or any(
            value == session or (min(len(value), len(session)) >= SHORTEST_CREDENTIAL and _overlap(value, session))
            for value in self._credentials(scope)
        )
        return Ticket(f"hashed-{_digest(session, size=16)}" if is_credential else session, "callable")

    def _credentials(self, scope: Scope) -> Iterator[str]:
        yield from _cookies(scope["headers"]).values()
        for name, value in scope["headers"]:
            if name != b"x-trace-session" and self._rules.is_secret(name.decode("latin-1")):
                yield from (text := value.decode("latin-1"), text.partition(" ")[2])
        query = parse_qsl(scope.get("query_string", b"").decode("latin-1"))
        yield from (value for name, value in query if name == "key" or self._rules.is_secret(name))

    def _is_excluded(self, scope: Scope) -> bool:
        path: str = scope["path"]
        return path.startswith(self._excluded) or path.removeprefix(scope.get("root_path", "")).startswith(
            self._excluded
        )

    def _is_sampled(self, session: str) -> bool:
        """Every worker must draw the same lot for a session."""
        share = self._settings.sample
        return share is None or int(_digest(session or secrets.token_hex(8), size=4), 16) < share * 2**32

    def pass_over(self, reason: str, once: str = "passed over") -> Ticket:
        if once not in self._told:
            self._told.add(once)
            logger.warning("whatran did not record a request: %s. It won't say so again.", reason)
        return REFUSED


def _callable(setting: object) -> Callable[[Scope], object] | None:
    try:
        found = pkgutil.resolve_name(setting) if isinstance(setting, str) else setting
    except (ImportError, AttributeError, ValueError) as error:
        raise SettingError(f"session_id names {setting!r}, which can't be imported: {error}") from None
    if found is not None and not callable(found):
        raise SettingError("session_id must be a function that takes the ASGI scope and returns a str or None.")
    if inspect.iscoroutinefunction(found):
        raise SettingError("session_id is not awaited, so write it with `def`, not `async def`.")
    return found


def _as_id(raw: bytes) -> str:
    """Bytes that are not UTF-8 get a hash too, so that they never spell the same id as a text that is."""
    text = raw.decode(errors="backslashreplace")
    if len(text) > LONGEST_ID:
        return f"hashed-{_digest(raw, size=16)}"
    return text if text.encode() == raw else f"{text}-{_digest(raw)}"


def _baggage_session(pairs: list[tuple[bytes, bytes]]) -> bytes | None:
    for member in b",".join(value for name, value in pairs if name == b"baggage").split(b","):
        key, _, value = member.partition(b";")[0].partition(b"=")
        if key.strip() == b"session.id":
            return unquote_to_bytes(value.strip())
    return None


def _cookies(pairs: list[tuple[bytes, bytes]]) -> dict[str, str]:
    # HTTP/2 splits the header.
    return cookie_parser(b"; ".join(value for name, value in pairs if name == b"cookie").decode("latin-1"))


def _overlap(one: str, other: str) -> bool:
    return one in other or other in one


def _digest(*parts: object, size: int = 6) -> str:
    return hashlib.blake2s(ascii(parts).encode(), digest_size=size).hexdigest()
