"""The rules that hold for every step: secret names, shapes, the user's additions and the environment's secrets."""

import os
import re
import time
from collections.abc import Collection, Iterable, Mapping
from urllib.parse import unquote_plus

from tracer.errors import SettingError
from tracer.redaction.columns import by_column
from tracer.redaction.known import DISTINCTIVE, by_value, in_environment, is_inside, spellings
from tracer.redaction.labels import MAY_BE_IN_QUERY, by_label
from tracer.redaction.masks import SHOWN, Span, masked
from tracer.redaction.names import CUSTOM, Names
from tracer.redaction.quotations import by_quotation
from tracer.redaction.shapes import SHORTEST, by_shape
from tracer.redaction.source import redact_source

REMEMBERED = 4096
GROUP = 12
"""Texts that hold something between them are searched again, this many at a time."""
ENVIRONMENT_SECONDS = 1.0

NAME = re.compile(r"[\w -]*[^\W_][\w -]*")
ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
ESCAPED_PIECE = re.compile(r"""(?<![^\s&=?"'])[^\s&=?"'%]*+%[^\s&=?"']*+""")
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
SURROGATE = re.compile("[\ud800-\udfff]")
QUERY_NAME = re.compile(r"&([^&=]*+)")


class Rules:
    def __init__(self, extra: Iterable[object] = ()) -> None:
        """`extra` holds more secret names, and patterns, which are tried on both names and values."""
        extra = list(extra)
        names = [item for item in extra if isinstance(item, str) and NAME.fullmatch(item)]
        self._patterns = [_compiled(item) for item in extra if item not in names]
        self.names = Names(names, self._patterns)
        self._harmless: set[str] = set()
        self._plain_queries: set[str] = set()
        self._variables: dict[str, str] | None = None
        self._read_environment()

    def is_secret(self, name: str) -> bool:
        return bool(self.names.mask(name))

    def text(self, text: str) -> str:
        """Any free text, masked but not clipped."""
        spans = self.spans(text)
        known = spellings({span.secret: span.mask for span in spans if span.secret})
        return masked(text, spans + by_value(text, known)) if spans else text

    def source(self, text: str) -> str:
        """A source file, a part of one or a template, with its lines where they were."""
        # A development password such as "postgres" is also a word that code has every right to use.
        known = {
            secret: mask
            for secret, mask in self.environment().items()
            if len(secret) >= DISTINCTIVE * (1 + secret.isalpha())
        }
        return redact_source(text, self.names, by_value(text, known) + self._by_pattern(text))

    def url(self, path: str, query: str, params: Mapping[str, object]) -> tuple[str, str]:
        """A request's path and query. `params` are the route's parameters."""
        whole = f"{path}&{query}" if query else path
        if (
            (not params or self.names.plain.issuperset(params))
            and not self._patterns
            and not self._unusual(whole)
            and "=" not in path
            and (not query or self._plain_queries.issuperset(QUERY_NAME.findall(whole)))
        ):
            return path, query
        self._remember_plain(QUERY_NAME.findall(whole))
        for name, value in params.items():
            if (mask := self.names.mask(name)) and (secret := _parameter_text(value)):
                # A whole segment is tried first, so that a short code does not take other parts of the path with it.
                tidy = re.sub(rf"(?<![^/])0*+{re.escape(secret.lstrip('0'))}(?![^/])", mask, path)
                path = tidy if tidy != path else path.replace(secret, mask) if secret in path else f"/{mask}"
        if not self.suspects({path, f"?{query}"}):
            return path, query
        return self.text(path), query and self.text(f"?{query}").removeprefix("?")

    def spans(self, text: str) -> list[Span]:
        """The secrets that a text gives away by itself."""
        spans = self._built_in(text) + by_column(text, self.names) + self._by_pattern(text)
        return spans + by_value(text, self.environment())

    def suspects(self, texts: set[str]) -> set[str]:
        """Those of the texts that may not be stored as they are. Nearly always none, so all are searched as one."""
        environment = self.environment()
        if not (fresh := texts - self._harmless):
            return fresh
        found = {text for text in fresh if len(text) > SHOWN}
        fresh -= found
        if self._may_hold_any(fresh, environment):
            ordered = list(fresh)
            groups = (ordered[start : start + GROUP] for start in range(0, len(ordered), GROUP))
            for group in groups:
                if len(ordered) <= GROUP or self._may_hold_any(group, environment):
                    found.update(text for text in group if self.spans(text) or SURROGATE.search(text))
            fresh -= found
        if len(self._harmless) > REMEMBERED:
            self._harmless = set()
        if len(fresh) < REMEMBERED:
            self._harmless |= fresh
        return found

    def _may_hold_any(self, texts: Collection[str], environment: dict[str, str]) -> bool:
        joined = "\n\0\n".join(texts)
        return bool(
            self._patterns
            or self._built_in(joined)
            or ("'" in joined and any(by_column(text, self.names) for text in texts if "'" in text))
            or (environment and (environment.keys() & texts or any(is_inside(s, joined) for s in environment)))
            or (not joined.isascii() and SURROGATE.search(joined))
        )

    def environment(self) -> dict[str, str]:
        """The environment's secrets. It is read again now and then, since an app may load more after we start."""
        if len(os.environ) != self._count or time.monotonic() > self._stale_at:
            self._read_environment()
        return self._environment

    def _read_environment(self) -> None:
        self._count, self._stale_at = len(os.environ), time.monotonic() + ENVIRONMENT_SECONDS
        if (variables := os.environ.copy()) == self._variables:
            return
        self._environment = found = in_environment(variables, self.names)
        self._variables, self._harmless = variables, set()
        shortest = min([SHORTEST, *(max(DISTINCTIVE, len(secret)) for secret in found)])
        an_id = "" if any(re.match(UUID, secret) for secret in found) else rf"(?!{UUID}(?![^/&]))"
        self._unusual = re.compile(rf"[/&=%:+ ](?:(?<=[%:+ ])|(?=[^/&=]{{{shortest}}}){an_id}|(?<==)[^&=]*+=)").search

    def _built_in(self, text: str, layers: int = 2) -> list[Span]:
        spans = by_shape(text) + by_label(text, self.names) + by_quotation(text, self.names)
        if layers and "%" in text and ESCAPE.search(text):
            # A URL or JSON inside a query is percent-encoded.
            for piece in ESCAPED_PIECE.finditer(text):
                if len(piece[0]) >= DISTINCTIVE and (decoded := unquote_plus(piece[0])) != piece[0]:
                    inner = self._built_in(decoded, layers - 1)
                    spans += (Span(*piece.span(), span.mask, span.secret) for span in inner)
        return spans

    def _by_pattern(self, text: str) -> list[Span]:
        return [
            Span(*found.span(), CUSTOM) for pattern in self._patterns for found in pattern.finditer(text) if found[0]
        ]

    def _remember_plain(self, names: list[str]) -> None:
        if len(self._plain_queries) < REMEMBERED:
            self._plain_queries.update(
                name
                for name in names[:50]
                if len(name) < 50 and not (self.names.mask(name) or name.lower() in MAY_BE_IN_QUERY)
            )


def _compiled(item: object) -> re.Pattern[str]:
    if not isinstance(source := item.pattern if isinstance(item, re.Pattern) else item, str):
        raise SettingError(f"redact takes names and patterns as text, or compiled from text, but was given {item!r}.")
    try:
        pattern = item if isinstance(item, re.Pattern) else re.compile(source)
    except (re.error, OverflowError, RecursionError) as error:
        raise SettingError(
            f"redact has {source[:200]!r}, which is neither a name nor a regular expression: {error}. "
            "Write a name such as 'member_number', or a pattern such as 'ACME-[0-9]+'."
        ) from None
    if pattern.search(""):
        raise SettingError(
            f"redact has {source!r}, which matches any text at all. Make it need at least one character."
        )
    return pattern


def _parameter_text(value: object) -> str:
    """A route's parameter as text. A converter of the app's may have made it anything, and that is not asked."""
    return str(value) if type(value).__module__ in ("builtins", "uuid") else "\0"
