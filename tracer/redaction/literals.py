"""Whether a literal under a secret name is the secret. Very often it is a field's name, a message or a template."""

import re

from tracer.redaction.masks import MASKED
from tracer.redaction.names import CUSTOM, PASSWORD, words
from tracer.redaction.shapes import VARIABLE, looks_random

TEMPLATE = re.compile(r"\{[\w.\[\]!:]*+\}|\{[{%]|%(?:\(\w++\))?[sdr]\b|\$\{")
CODE = re.compile(r"[\s(){}<>\[\]\\*]|^[a-z]\w*+\.[a-z_]++$|^\d++_[a-z_]{4}")
# An option, a private attribute, a module, or a regular expression.
NOTATION = re.compile(r"--?[a-z-]++$|[_.][a-z_]++$|\^.*\$$|\(\?|\(?\[[^\]]++\][+*{]")
HOLDS_A_NAME = re.compile(r"(?:^|_)(?:cookie|header|(?:session|token|password|auth)_keys?)$")
RANDOM_KEY = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[A-Za-z0-9+/=_-]{20,}")


def is_credential(value: str) -> bool:
    """The stricter test, for places where a secret name is often followed by something else."""
    return len(value) >= 6 and not CODE.search(value) and looks_random(value) and is_value(value, "")


def is_value(value: str, mask: str) -> bool:
    """Whether a literal could be the secret itself, and not a blank, a template, a message or a sign of grammar."""
    if mask == CUSTOM:
        return bool(value)
    if not re.search(r"[^\W_]", value) or VARIABLE.fullmatch(value) or MASKED in value or NOTATION.match(value):
        return False
    if TEMPLATE.search(value) and not looks_random(TEMPLATE.sub("", value)):
        return False
    is_sentence = value.count(" ") >= 2 and (value[0].isupper() or value.rstrip()[-1] in ".:?")
    return not is_sentence and not value.rstrip().endswith(":")


def is_secret_literal(name: str, value: str, mask: str, is_given: bool) -> bool:
    if not mask:
        return RANDOM_KEY.fullmatch(value[:200]) is not None and not re.search(r"[a-z]{3}[_-][a-z]{3}", value)
    if not is_value(value, mask):
        return False
    if mask == CUSTOM or looks_random(value):
        return True
    # It is made of words. They may spell the name, or say where a secret is kept, or be a lexer's token.
    named, spelled = words(name), words(value)
    if spelled == named or HOLDS_A_NAME.search("_".join(named)):
        return False
    if mask == PASSWORD or "secret" in named:
        return True
    if set(spelled) <= set(named):
        return False
    return len(value) >= 12 or (is_given and named != ["token"])
