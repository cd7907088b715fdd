"""Values that follow a secret name inside a text: a query string, a log line, a repr, HTML, or JSON cut short."""

import re
from collections.abc import Iterator

from tracer.redaction.masks import KEPT, MASKED, Span
from tracer.redaction.names import AUTHORIZATION, COOKIE, IN_QUERY, LONG_IN_QUERY, PASSWORD, TOKEN, Names
from tracer.redaction.shapes import VARIABLE, looks_random

# This reads the text backwards and with each = as a colon, so that the search can skip from one separator to the next.
LABEL = re.compile(
    r""":(?<!::)[ \t]{0,8}+(?:["']\\{0,3}+|\))?+"""
    r"""((?i:yek [a-z]{2,12}+)|(?:[\][\d_]|[BDbd]5%){0,12}+[^\W\d]{2}[\w.%\[\]-]{0,80}+)"""
)
GAP = re.compile(r">?\s{0,40}+(?:[A-Z]\w{0,30}\((?=b?[\"']))?(?:[bu](?=[\"']))?")
QUOTED = {
    '"': re.compile(r'(?:[^"\\]|\\.?)*+', re.DOTALL),
    "'": re.compile(r"(?:[^'\\]|\\.?|'')*+", re.DOTALL),
    '\\"': re.compile(r'(?:[^\\]|\\(?!")(?:\\\\?.)?)*+', re.DOTALL),
}
BRACKETS = re.compile(r"""[\[{(]|[\]})]|"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?""", re.DOTALL)
IN_URL = re.compile(r"""(?:[^\s&#"'<>]|'(?=\w))*+""")
BARE = re.compile(r"""(?:(?![;,&][\w"'-]{1,40}[=:])(?:[^\s"']|["'](?=\w)))*+""")
LINE = re.compile(r"[^\r\n]*+")
SCHEME = re.compile(r"(?i:bearer|basic|token|digest|apikey|api-key|key|jwt|negotiate|bot) +")
NO_VALUE = re.compile(
    r"(?:\?\d{0,5}|[:@][A-Za-z_]\w{0,60}|\$\d{1,5}|%(?:\(\w{1,60}\))?s|\{\{? ?[\w.]{0,60} ?\}\}?|\*{1,60}|\(\)|\[\]"
    r"|(?i:none|null|true|false|undefined|default)|<[\w .]{1,80}>)(?=[\s,;)\]}\"']|::|\Z)|[=:]|//"
)
# What follows the name in a sentence such as "Invalid token: signature has expired", and in SQL.
PROSE = re.compile(
    r"(?i:a|an|the|this|is|no|not|must|should|may|cannot|field|value|string|too|missing|required|invalid|expired|unknown"
    r"|incorrect|wrong|empty|failed|ok|signature|user|please|ensure|enter|str|int|bytes)(?![^\s.,;])"
)
EXPRESSION = re.compile(r"""\(?SELECT |CASE |\w{1,60}\(|["`]?[A-Za-z_]\w{0,60}["`]?\.["`]?[A-Za-z_]{1,60}(?![\w.-])""")
TAG = re.compile(r"<(?:input|meta)\b[^<>\0]*+", re.IGNORECASE)
ELEMENT = re.compile(r"<([\w:.-]{2,60}+)(?:\s[^<>\0]{0,200}+)?>(?:<!\[CDATA\[)?([^<\0]++)")
ATTRIBUTE = re.compile(r"""\s(name|value|content)=\\?["']([^"'\\]*+)""", re.IGNORECASE)
PART = re.compile(r'; name="([^"\r\n]{1,100})"\r\n\r\n([^\r]*+)')
LONG = 16
MAY_BE_IN_QUERY = {*IN_QUERY, *LONG_IN_QUERY}


def by_label(text: str, names: Names) -> list[Span]:
    backwards = text[::-1].replace("=", ":")
    spans: list[Span] = []
    labels = LABEL.findall(backwards)
    if labels and any(names.mask(name := label[::-1]) or name.lower() in MAY_BE_IN_QUERY for label in labels):
        done = 0
        for label in reversed(list(LABEL.finditer(backwards))):
            start, after = len(text) - label.end(), len(text) - label.start()
            if after > done and (span := _value(text, start, label[1][::-1], after, names)):
                done = span.end
                if span.start < span.end and not text.startswith(MASKED, span.start):
                    spans.append(span)
    if "name=" in text:
        spans += _in_fields(text, names)
    if "<" in text:
        spans += _in_elements(text, names)
    return spans


def _value(text: str, start: int, name: str, after: int, names: Names) -> Span | None:
    """The value of the name at `start`, if that is secret. Its separator ends at `after`."""
    between = text[start + len(name) : after]
    if between == "=" and start and (text[start - 1] in "?&" or text.endswith("&amp;", 0, start)):
        return _in_query(text, name, after, names)
    if not (mask := names.mask(name)):
        return None
    at = _end(GAP, text, after)
    if NO_VALUE.match(text, at) or (between[0] in ' "' and between.endswith(" =") and EXPRESSION.match(text, at)):
        return None
    quote = '\\"' if text.startswith('\\"', at) else text[at : at + 1]
    if quote in QUOTED:
        at += len(quote)
        return _span(text, at, _end(QUOTED[quote], text, at), mask)
    if quote and quote in "[{(" and not text.startswith(MASKED, at):
        end = _closing(text, at)
        return Span(at, end, mask, text[at + 1 : end - 1] if between == ")=" else "")
    if between == ":" and (PROSE.match(text, at) or "\n" in text[after:at]):
        return None
    if mask == COOKIE and between == ":":
        return Span(at, _end(LINE, text, at), mask)
    if mask in (AUTHORIZATION, TOKEN) and (scheme := SCHEME.match(text, at)):
        at = scheme.end()
    elif between == ":" and at == after and mask != PASSWORD and not looks_random(text[at : _end(BARE, text, at, 40)]):
        # A cache key or a function's address, such as `shop.auth:login`.
        return None
    elif between == "=" and at > after:
        return None
    span = _span(text, at, at + len(text[at : _end(BARE, text, at)].rstrip(",;.)]}>")), mask)
    # A bare word may well be prose, and must not be masked all over the step.
    return span._replace(secret="") if span.secret.isalpha() and len(span.secret) < LONG else span


def _in_query(text: str, name: str, at: int, names: Names) -> Span | None:
    mask = names.mask(name) or IN_QUERY.get(name.lower())
    if not mask and name.lower() in LONG_IN_QUERY and _end(IN_URL, text, at, LONG) - at == LONG:
        mask = TOKEN
    return _span(text, at, _end(IN_URL, text, at), mask) if mask else None


def _in_fields(text: str, names: Names) -> Iterator[Span]:
    for tag in TAG.finditer(text):
        attributes = {found[1].lower(): found for found in ATTRIBUTE.finditer(text, *tag.span())}
        name, value = attributes.get("name"), attributes.get("value") or attributes.get("content")
        if name and value and value[2] and (mask := names.mask(name[2])) and not VARIABLE.fullmatch(value[2]):
            yield Span(*value.span(2), mask, value[2])
    for part in PART.finditer(text):
        if part[2] and (mask := names.mask(part[1])):
            yield Span(*part.span(2), mask, part[2])


def _in_elements(text: str, names: Names) -> Iterator[Span]:
    for element in ELEMENT.finditer(text):
        if (mask := names.mask(element[1])) and (content := element[2].removesuffix("]]>").strip()):
            # `<token>` alone is how usage texts and routes write a blank.
            is_closed = text.startswith(f"</{element[1]}", element.end()) or element.end() >= KEPT
            if is_closed and not VARIABLE.fullmatch(content):
                yield Span(*element.span(2), mask, content)


def _span(text: str, start: int, end: int, mask: str) -> Span:
    return Span(start, end, mask, text[start:end])


def _end(pattern: re.Pattern[str], text: str, start: int, most: int | None = None) -> int:
    found = pattern.match(text, start, len(text) if most is None else start + most)
    return found.end() if found else start


def _closing(text: str, start: int) -> int:
    depth = 0
    for token in BRACKETS.finditer(text, start):
        depth += (token[0] in "[{(") - (token[0] in "]})")
        if not depth:
            return token.end()
    return len(text)
