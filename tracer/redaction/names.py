"""Which names are secret, in any spelling. A name is read as words, and its last word says what it holds."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice
from urllib.parse import unquote

from tracer.redaction.masks import placeholder

REMEMBERED = 20_000
LONGEST = 100

WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+")

KEY_OWNERS = (
    "api|secret|private|priv|access|auth|signing|sign|encryption|encrypt|decryption|crypto|cipher|session|master|app"
    "|application|client|consumer|account|admin|service|service_role|license|licence|subscription|shared|ssh|ssl|tls|rsa"
    "|aes|hmac|jwt|fernet|webhook|deploy|recovery|activation|reset|security|developer|functions|aws|stripe|openai"
    "|anthropic|sendgrid|mailgun|twilio"
)
# These are secret wherever they stand in a name, unless its last word is a description: `password_hash`, but not
# `password_field`. The words are joined by underscores, and may have been run together.
ANYWHERE = {
    "password": r"[a-z]*pass_?(?:word|wd|phrase|code|wort)s?(?:hash|confirm|confirmation)?|pwd|pswd|senha|contraseña",
    "key": rf"[a-z]*(?:api|secret|private|access)keys?|(?:{KEY_OWNERS})_?keys?",
    "secret": r"[a-z]*secrets?",
    "token": r"[a-z]*token|(?:access|refresh|auth|api|bearer|session|id|csrf|reset|valid|device|oauth)_?tokens",
    "credentials": r"credentials?|creds",
}
# These are common words, or short, so they count only at the end: `db_pass`, but not `pass_rate`.
LAST = {
    "password": r"pass|pw|pw_?hash",
    "authorization": r"(?:authori[sz]ation|auth|authentication|bearer)(?:_header|_value|_string)?",
    "cookie": r"cookies?(?:_header|_value|_string|_jar)?",
    "token": r"jwt|csrf|xsrf|saml_response|client_assertion|code_verifier|hmac|pepper|mnemonic|seed_phrase",
    "session id": r"(?:j|php)?sess(?:ion)?_?id|connect_sid",
    "one-time code": r"[th]?otp|pin|(?:[th]?otp|pin|mfa|fa|auth|authorization|verification|recovery|backup|reset"
    r"|security|access)_?codes?|security_answer",
    "signature": r"(?:x|hub|stripe|slack|webhook|amz|goog|hmac|oauth|twilio|request)_signature",
    "card number": r"(?:card|cc)_?(?:number|num|no)|credit_?card|cvv|cvc",
    "identity number": r"ssn|social_security_number",
}
KINDS = [(re.compile(rf"(?<![^_])(?:{words})(?![^_])"), placeholder(why)) for why, words in ANYWHERE.items()] + [
    (re.compile(rf"(?<![^_])(?:{words})\Z"), placeholder(why)) for why, words in LAST.items()
]
ANY_KIND = re.compile(rf"(?<![^_])(?:{'|'.join([*ANYWHERE.values(), *LAST.values()])})(?![^_])")
PASSWORD, TOKEN, KEY = placeholder("password"), placeholder("token"), placeholder("key")
AUTHORIZATION, COOKIE, CUSTOM = placeholder("authorization"), placeholder("cookie"), placeholder("redact setting")

DESCRIPTIONS = frozenset(
    """
    account action age alg algorithm algorithms alias arg argument arn at attempts attr attribute audience backend
    backends bits bucket budget by callback category changed chars class cls column command config cost count counts
    created date days delay description dir directory doc domain email enabled encoding endpoint env envvar error errors
    event exists exp expiration expired expires expiry factory failed field fields file filename flag form format func
    function group handler hasher hashers header headers help helper hint host hours html id ids idx in index input
    invalid issuer kind label len length lifetime limit limits link location login manager max message method methods
    min minutes missing mode model module ms msg name names namespace offset option options owner page param parameter
    path pattern permission permissions placeholder policy port pos position prefix price prompt provider question rate
    re realm reason ref regex region required role roles route rules schema scheme scope scopes seconds sent serializer
    service set settings size source status store strength subject suffix table template time timeout timestamp title
    ttl type types updated uri url usage used user username valid validator validators var variable version view widget
    """.split()  # noqa: SIM905
)
# Switches, counts, and other senses of the words.
UNRELATED = re.compile(
    r"^(?:is|has|use|uses|max|min|num|n|total|needs?|requires?|allow|show|hide|include|with|without|no|enable)_"
    r"|(?:^|_)(?:page|next|prev|previous|continuation|pagination|sync|cancel|cancellation|eos|bos|pad|unk|sep|cls|mask"
    r"|stop|start|end|first|last|per|context|design)_?token$"
    r"|(?:^|_)(?:first|second|last|single|multi|one|two|boarding|forward|backward|render|to|must|should)_pass$"
    r"|(?:^|_)(?:gpio|map|version|led)_pin$|_allow_credentials$|^(?:www|proxy)_authenticate$"
)
STILL_SECRET = re.compile(r"(?:password|secret|token)_input$|(?:auth|authori[sz]ation|cookie)_header$|sess(?:ion)?_id$")
IN_QUERY = {"key": KEY, "sig": placeholder("signature"), "signature": placeholder("signature")}
LONG_IN_QUERY = frozenset({"code", "session", "sid", "ticket"})
"""A short `code` is a coupon or a country, and a long one a grant."""

PREPOSITION = re.compile(r"_(?:by|for|from|via|with)_")

DOUBTFUL = {"tokens": TOKEN, "sid": placeholder("session id"), "signature": placeholder("signature")}
"""As often a count, a list of words or a sign-off. These are secret only where they hold something random."""
RANDOM = re.compile(r"(?=.{0,99}?\d)(?=.{0,99}?[A-Za-z])[\w.~+/=-]{16}", re.ASCII)

NAMED_BY = {"value": ("name", "key", "field"), "input": ("loc",)}
"""Fields that another field names, as in `{"name": "password", "value": ...}` and in pydantic's list of errors."""


def words(name: str) -> list[str]:
    return [word.lower() for word in WORD.findall(name[-LONGEST:])]


def describes(name: str) -> bool:
    """Whether a field of a secret object is harmless itself, as `username` and `expires_at` are."""
    parts = words(name)
    return bool(parts) and parts[-1] in DESCRIPTIONS


class Names:
    """The built-in secret names and the user's, with the decisions made so far."""

    def __init__(self, names: Sequence[str] = (), patterns: Sequence[re.Pattern[str]] = ()) -> None:
        self.plain: set[str] = set()
        """Names known to need no thought, so that all the keys of a dictionary can be checked at once."""
        self._masks: dict[str, str] = {}
        self._patterns = patterns
        spelled = "|".join("_?".join(map(re.escape, "".join(_pieces(name)))) for name in names)
        self._custom = re.compile(rf"(?<![^_])(?:{spelled})(?![^_])") if names else None

    def mask(self, name: str) -> str:
        """The placeholder for values of this name, or "" if they are not secret."""
        if (mask := self._masks.get(name)) is None:
            mask = self._decide(unquote(name[-LONGEST:]))
            if len(self._masks) >= REMEMBERED:
                self._masks.clear()
                self.plain.clear()
            if len(name) <= LONGEST:
                self._masks[name] = mask
                if not mask and name not in NAMED_BY and name not in DOUBTFUL:
                    self.plain.add(name)
        return mask

    def mask_in(self, record: Mapping[str, object], name: str) -> str:
        """The same for a field of a record, where its value or its neighbours may settle it."""
        if mask := self._masks.get(name):
            return mask
        if name in DOUBTFUL and _holds_random(record[name]):
            return DOUBTFUL[name]
        for key in NAMED_BY.get(name, ()):
            labels = record.get(key)
            for label in labels[:10] if type(labels) is list or type(labels) is tuple else (labels,):
                if type(label) is str and (mask := self.mask(label)):
                    return mask
        return self.mask(name)

    def _decide(self, name: str) -> str:
        if self._custom and self._custom.search("_".join(_pieces(name))):
            return CUSTOM
        if any(pattern.search(name) for pattern in self._patterns):
            return CUSTOM
        # `user_for_token` is a user, and `token_for_user` a token.
        joined = PREPOSITION.split("_".join(words(name)))[0]
        parts = joined.split("_")
        if not (ANY_KIND.search(joined) or ANY_KIND.fullmatch("".join(parts))):
            return ""
        if UNRELATED.search(joined) or (parts[-1] in DESCRIPTIONS and not STILL_SECRET.search(joined)):
            return ""
        # In `secrets.title`, the table or module before the dot says nothing about the value.
        own = len(joined) - len("_".join(words(name.rpartition(".")[2])))
        for kind, mask in KINDS:
            if any(found.end() > own for found in kind.finditer(joined)) or kind.fullmatch("".join(parts)):
                return mask
        return ""


def _holds_random(value: object) -> bool:
    items = value.values() if type(value) is dict else value if type(value) is list else (value,)
    return any(type(item) is str and RANDOM.match(item) for item in list(islice(items, 10)))


def _pieces(name: str) -> list[str]:
    return [piece.lower() for piece in re.findall(rf"{WORD.pattern}|\d+", name)]
