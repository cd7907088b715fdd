"""Values that are known to be secret, and where they appear again."""

import json
import os
import re
from base64 import b64decode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from tracer.redaction.labels import SCHEME
from tracer.redaction.masks import KEPT, MASKED, PLACEHOLDER, Span, placeholder
from tracer.redaction.names import COOKIE, Names, words
from tracer.redaction.shapes import by_shape

DISTINCTIVE = 8
"""A shorter secret is masked only where it is a whole string."""
HEAD = 64
"""A longer secret is known by this much of its start, so that a copy whose end was cut off is masked too."""

ESCAPABLE = re.compile(r"[^A-Za-z0-9_.~-]")
COOKIE_ATTRIBUTES = frozenset({"path", "domain", "expires", "max-age", "samesite", "priority"})
SWITCHES = frozenset({"true", "false", "none", "null", "True", "False", "None"})


def spellings(secret: str) -> set[str]:
    """The secret as it may look in a URL, in JSON and in a repr, and as it looked before it was put in a URL."""
    if not ESCAPABLE.search(secret):
        return {secret}
    raw = secret.encode(errors="replace")
    escaped = {quote(raw), quote(raw, safe=""), quote_plus(raw), json.dumps(secret)[1:-1], repr(secret)[1:-1]}
    return {secret, unquote(secret), unquote_plus(secret), *escaped}


def taken_apart(text: str, mask: str, names: Names) -> tuple[str, list[str]]:
    """What may be shown of a secret text, and the secrets in it. A scheme and the names of cookies are harmless."""
    if mask == COOKIE and "=" in text.rstrip("="):
        return _cookies(text, names)
    if " " in text and (scheme := SCHEME.match(text)):
        secrets = [text[scheme.end() :]]
        if scheme[0].lower().startswith("basic"):
            with suppress(ValueError):
                user, _, password = b64decode(secrets[0]).decode(errors="replace").partition(":")
                secrets.append(password or user)
        return scheme[0] + mask, secrets
    return mask, [text]


def _cookies(text: str, names: Names) -> tuple[str, list[str]]:
    lines, secrets = [], []
    for line in text.split("\n"):
        shown: list[str] = []
        for cookie in line.split(";"):
            name, equals, value = cookie.partition("=")
            label = name.strip()
            if shown and (label.lower() in COOKIE_ATTRIBUTES if equals else label.isalpha()):
                shown.append(cookie)
                continue
            shown.append(f"{name}={COOKIE}" if equals else COOKIE)
            value = (value if equals else name).strip(' "')
            if (len(value) > 3 and value not in SWITCHES) or names.mask(label):
                secrets.append(value)
        lines.append(";".join(shown))
    return "\n".join(lines), secrets


def by_value(text: str, known: Mapping[str, str]) -> list[Span]:
    if text in known:
        return [Span(0, len(text), known[text])]
    spans = [span for secret, mask in known.items() if is_inside(secret, text) for span in _copies(text, secret, mask)]
    if spans and MASKED in text:
        # A secret that happens to be a word such as "password" must leave placeholders whole.
        spans += (Span(*found.span(), found[0]) for found in PLACEHOLDER.finditer(text))
    return spans


def is_inside(secret: str, text: str) -> bool:
    return len(secret) >= DISTINCTIVE and secret[:HEAD] in text


def _copies(text: str, secret: str, mask: str) -> Iterator[Span]:
    head, end = secret[:HEAD], 0
    while (start := text.find(head, end)) >= 0:
        end = start + len(os.path.commonprefix((secret, text[start : start + len(secret)])))  # noqa: RUF071
        yield Span(start, end, mask)


def in_environment(names: Names) -> dict[str, str]:
    """The secrets among the environment's values, each with its placeholder."""
    known = {}
    for name, value in os.environ.copy().items():
        value = value[:KEPT].strip()
        secrets = [span.secret for span in by_shape(value)]
        is_named = names.mask(name) or (words(name)[-1:] == ["key"] and len(value) >= 2 * DISTINCTIVE)
        is_setting = (
            len(value) < 4 or value in SWITCHES or name in ("PWD", "OLDPWD") or name.startswith(("XDG_", "TERM_"))
        )
        if is_named and not is_setting:
            secrets += taken_apart(value, "", names)[1]
        for secret in secrets:
            known.update(dict.fromkeys(spellings(secret), placeholder(f"${name[:60]}")))
    return known
