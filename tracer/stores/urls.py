"""Store URLs: how they are shown without their passwords, and the paths that they name."""

import re
from pathlib import Path
from urllib.parse import unquote

from tracer.errors import SettingError

# Up to the last `@`, because people paste passwords without escaping them.
_USER_PASSWORD = re.compile(r"^((?:[\w+.-]+:/+)?+[^:]*:)(.*)(?=@)", re.DOTALL)
_LONE_PASSWORD = re.compile(r"^(rediss?(?:\+cluster)?://)([^:@/]+)(?=@)")  # as redis-cli takes it
_QUERY_VALUES = re.compile(r"[?&]\w+=[^&]*")
_QUERY_PASSWORD = re.compile(r"((?:^|[?& ])\w*password=)([^&]*)", re.IGNORECASE)
_PASSWORDS = (_QUERY_PASSWORD, _USER_PASSWORD, _LONE_PASSWORD)


def shown(url: str) -> str:
    for pattern in _PASSWORDS:
        url = pattern.sub(r"\1***", url)
    return url


def refuse_unescaped_password(url: str) -> None:
    """A driver would take part of such a password for the host, and send the rest there."""
    found = _USER_PASSWORD.match(_QUERY_VALUES.sub("", url))
    if found and re.search(r"[/?#@\[\] ]", found[2]):
        raise SettingError(f"Percent-encode the special characters in the password of {shown(url)}, as %40 for @.")


def without_password(message: object, url: str) -> str:
    """A driver's message on one line. Drivers quote the parts of a URL that they can't parse."""
    text = " ".join(str(message).split()).rstrip(".")
    passwords = [match[2] for pattern in _PASSWORDS for match in pattern.finditer(url)]
    parts = {part for word in passwords for part in (word, unquote(word), *re.split(r"[@/?#:\[\] ]", word)) if part}
    for part in sorted(parts, key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(part)}(?!\w)", "***", text)
    return text


def absolute(path: str) -> Path:
    """Resolved at once, since the app may change its working directory later."""
    return Path(path).expanduser().absolute()
