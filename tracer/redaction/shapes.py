"""Secrets that can be told by their look.

Every pattern starts with a literal or a small class, which `re` finds quickly, and gives back nothing that it has
matched without bound, which keeps it linear.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from tracer.redaction.masks import Span, placeholder

SHORTEST = 14
"""No shape without a colon, a space or an equals sign is shorter."""

KEY_PREFIXES = (
    "sk_live_ sk_test_ rk_live_ rk_test_ whsec_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ npm_ hf_ gsk_ shpat_ shpss_"
    " dop_v1_ sb_secret_ lin_api_ sk- glpat- xoxb- xoxp- xoxa- xoxr- xoxs- xapp- pypi- xai- GOCSPX- django-insecure-"
)
CARD_ISSUERS = re.compile(r"(?:4\d|5[1-5]|2[2-7]|6[0245]|35)\d{14}|3[47]\d{13}|3[068]\d{12}")
VARIABLE = re.compile(r"\$?\{[^{}]*+\}+|\{\{[^{}]*+\}\}|%(?:\(\w++\))?s|\$[A-Z_]++|<[\w -]++>|\*++|\.\.\.|\[masked: .*")
"""What stands where a secret will be, in a template or in documentation."""


def looks_random(text: str) -> bool:
    """Whether it is unlike an identifier or a word: it has a digit, or many changes of case."""
    return re.search(r"\d|(?:[a-z][A-Z]{2}.{0,20}?){2}|[A-Z]{12}|([a-z])\1{7}|[a-z]{20}", text) is not None


def _is_card(text: str) -> bool:
    digits = re.sub(r"\D", "", text)
    doubled = (sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits)))
    return CARD_ISSUERS.fullmatch(digits) is not None and sum(doubled) % 10 == 0


def _is_no_word(text: str) -> bool:
    return len(text) >= 16 or looks_random(text)


def _is_given(text: str) -> bool:
    return not VARIABLE.fullmatch(text)


@dataclass(slots=True)
class Shape:
    why: str
    needle: str
    """A text without this is not searched."""
    pattern: re.Pattern[str]
    """Its group, if it has one, is the secret."""
    confirm: Callable[[str], bool] = bool


def _prefixed(separator: str) -> Shape:
    """Keys are found from the separator that ends their prefix, since a choice of first letters is slow to search."""
    prefixes = [prefix for prefix in KEY_PREFIXES.split() if prefix.endswith(separator)]
    behind = "|".join(rf"(?<=(?<![A-Za-z0-9]){prefix})" for prefix in prefixes)
    pattern = rf"{separator}(?=[\w-]{{12}})(?:{behind})([\w-]++)"
    return Shape("key", separator, re.compile(pattern, re.ASCII), looks_random)


SHAPES = (
    Shape("JWT", "eyJ", re.compile(r"eyJ[\w-]{7,}+(?:\.[\w-]*+){0,4}", re.ASCII), lambda t: "." in t or len(t) > 1000),
    Shape(
        "PEM block",
        "-----BEGIN",
        re.compile(
            # Code that only builds or looks for a block has no content after the first line.
            r"""-----BEGIN [A-Z0-9 ]{3,40}-----(?:\s|\\{1,4}[nr]|["'][\s+,\\]*+b?["'])*+(?=[\w+/][\w+/-]{2})"""
            r"(?:(?:[^-]|-(?!----))*+-----END [A-Z0-9 ]{3,40}-----|(?:[\w+/=\s\\:,]|-(?!----))*+)"
        ),
    ),
    Shape(
        "password hash",
        "$",
        re.compile(
            r"\$(?:2[abxy]?\$\d\d|argon2(?:id|i|d)|scrypt|pbkdf2(?:-sha\d{1,3})?|bcrypt-sha256|apr1|[156y7])"
            r"\$[\w./+=,$-]{20,}+"
        ),
    ),
    Shape("password hash", "$", re.compile(r"(?:pbkdf2|scrypt|argon2)[\w:]{0,30}+\$[\w./+=,$-]{20,}+")),
    Shape("password", "://", re.compile(r"://[^\s:/@\"'<>]{0,256}+:(?!\d{1,5}[?#',])([^\s/\"<>]{1,2000})@"), _is_given),
    Shape("token", "://", re.compile(r"://([\w-]{20,2000}+)@"), looks_random),
    Shape("token", "hooks", re.compile(r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]{20,}+)")),
    Shape("token", "earer ", re.compile(r"earer (?<=[Bb]earer )([\w.~+/-]{8,}+=*+)", re.ASCII), _is_no_word),
    _prefixed("_"),
    _prefixed("-"),
    Shape("key", "A", re.compile(r"A(?:[KS]IA[A-Z0-9]{16}(?![A-Z0-9])|Iza[\w-]{30,}+)", re.ASCII)),
    Shape("key", "SG.", re.compile(r"SG\.[\w-]{16,64}+\.[\w-]{16,}+")),
    Shape("token", "ya29.", re.compile(r"ya29\.[\w.-]{20,}+")),
)
CARD = Shape(
    "card number",
    "",
    re.compile(
        r"[2-6](?<![\w.-].)\d{3}(?:\d{10,12}+|(?:[ +-]\d{4}){3}|[ +-]\d{6}[ +-]\d{4,5}+)(?!\w|[.-]\d)", re.ASCII
    ),
    _is_card,
)
AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
"""A card has no needle, and digits are everywhere, so we first look for a long enough run of them."""


def by_shape(text: str) -> list[Span]:
    spans = []
    may_hold_card = text.encode("ascii", "replace").translate(AS_ZEROS, b" +-").find(b"0" * SHORTEST) >= 0
    for shape in (*SHAPES, CARD) if may_hold_card else SHAPES:
        if shape.needle in text and shape.pattern.search(text):
            group = shape.pattern.groups
            for found in shape.pattern.finditer(text):
                if shape.confirm(secret := found[group]):
                    spans.append(Span(*found.span(group), placeholder(shape.why), secret))
    return spans
