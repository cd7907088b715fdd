"""Values that are known to be secret, and where they appear again."""

import json
import re
from base64 import b64decode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import takewhile
from operator import eq
from urllib.parse import quote, quote_plus, unquote

from tracer.redaction.labels import SCHEME
from tracer.redaction.masks import KEPT, MASKED, PLACEHOLDER, Span, placeholder
from tracer.redaction.names import AUTHORIZATION, COOKIE, Names, words
from tracer.redaction.shapes import by_shape

DISTINCTIVE = 8
"""A shorter secret is masked only where it is a whole string."""
TRIVIAL = 3
"""A cookie or a variable that is no longer than this holds a preference, such as a language."""
HEAD = 64
"""A longer secret is known by this much of its start, so that a copy whose end was cut off is masked too."""

ESCAPABLE = re.compile(r"[^A-Za-z0-9_.~-]")
ABBREVIATED = re.compile(r"(?<![\w-])([\w-]{8,}+) ?\.\.\.|(?<=\.\.\.) ?([\w-]{8,}+)")
COOKIE_ATTRIBUTES = frozenset({"path", "domain", "expires", "max-age", "samesite", "priority"})
SHELL_VARIABLE = re.compile(r"PWD|(?:XDG|I?TERM)_SESSION_ID")
SWITCHES = frozenset({"true", "false", "none", "null", "True", "False", "None"})


def spellings(known: Mapping[str, str]) -> dict[str, str]:
    """The secrets, also as they look in a URL, in JSON and in a repr."""
    spelled = dict(known)
    for secret in filter(ESCAPABLE.search, known):
        raw = secret.encode(errors="replace")
        escaped = (quote(raw), quote(raw, safe=""), quote_plus(raw), json.dumps(secret)[1:-1], repr(secret)[1:-1])
        spelled.update(dict.fromkeys(escaped, known[secret]))
    return spelled


def taken_apart(text: str, mask: str, names: Names) -> tuple[str, list[str]]:
    """What may be shown of a secret text, and the secrets in it. A scheme and the names of cookies are harmless."""
    if mask == COOKIE and "=" in text.rstrip("="):
        return _cookies(text, names)
    if text.startswith("Bearer ") and text[7:8] not in " ":
        return f"Bearer {mask}", [text[7:]]
    if mask == AUTHORIZATION and SCHEME.fullmatch(f"{text} "):
        return text, []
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
            if (len(value) > TRIVIAL and value not in SWITCHES) or names.mask(label):
                secrets.append(value)
        lines.append(";".join(shown))
    return "\n".join(lines), secrets


def among(texts: set[str], known: dict[str, str]) -> dict[str, str]:
    """Those of the known secrets that are in any of the texts, in any spelling, or abbreviated."""
    joined = "\0".join(texts)
    if "%" in joined or "\\" in joined or " " in "".join(known):
        known = spellings(known)
    present = {secret: mask for secret, mask in known.items() if secret in texts or is_inside(secret, joined)}
    if "..." in joined:
        for start, end in {found for text in texts if "..." in text for found in ABBREVIATED.findall(text)}:
            for secret, mask in known.items():
                if secret.startswith(start) if start else secret.endswith(end):
                    present[start or end] = mask
    return present


def by_value(text: str, known: Mapping[str, str]) -> list[Span]:
    if text in known:
        return [Span(0, len(text), known[text])]
    spans = [span for secret, mask in known.items() if is_inside(secret, text) for span in _copies(text, secret, mask)]
    if spans and MASKED in text:
        # A secret that happens to be a word such as "password" must leave placeholders whole.
        spans += (Span(*found.span(), found[0]) for found in PLACEHOLDER.finditer(text))
    return spans


def is_inside(secret: str, text: str) -> bool:
    if len(secret) >= DISTINCTIVE:
        return secret[:HEAD] in text
    # Between quotes, it is a whole string of a repr or of JSON.
    return len(secret) > TRIVIAL and secret in text and (f"'{secret}'" in text or f'"{secret}"' in text)


def _copies(text: str, secret: str, mask: str) -> Iterator[Span]:
    head, end = secret[:HEAD], 0
    while (start := text.find(head, end)) >= 0:
        end = start + sum(takewhile(bool, map(eq, secret, text[start : start + len(secret)])))
        if len(secret) >= DISTINCTIVE or text[start - 1 : start] + text[end : end + 1] in ("''", '""'):
            yield Span(start, end, mask)


def in_environment(environment: Mapping[str, str], names: Names) -> dict[str, str]:
    """The secrets among the environment's values, each with its placeholder."""
    known = {}
    for name, value in environment.items():
        value = value[:KEPT].strip()
        secrets = [span.secret for span in by_shape(value)]
        is_named = names.mask(name) or (words(name)[-1:] == ["key"] and len(value) >= 2 * DISTINCTIVE)
        if is_named and len(value) > TRIVIAL and value not in SWITCHES and not SHELL_VARIABLE.fullmatch(name):
            secrets += taken_apart(value, "", names)[1]
        known.update(dict.fromkeys(filter(None, [*secrets, *map(unquote, secrets)]), placeholder(f"${name[:60]}")))
    return spellings(known)
