"""Secrets in source: literals under secret names, and anything of a secret shape. Lines stay where they are."""

import ast
import re
from collections.abc import Iterator

from tracer.redaction.labels import by_label
from tracer.redaction.masks import MASKED, Span, masked
from tracer.redaction.names import CUSTOM, KEY, PASSWORD, Names, describes, words
from tracer.redaction.shapes import VARIABLE, by_shape, looks_random

LINE_END = re.compile(r"\r\n?|\n")
# Blanking these makes the parser's byte columns equal character columns, and keeps it from warning.
AWKWARD = re.compile(r"\\[^\r\n]|[^\x01-\x7f]|(?<=\d)(?:and|else|for|i[fns]|not|or)")
STRING = re.compile(r"""\#[^\r\n]*+|(?P<quote>"{3}|'{3}|"|')(?P<inside>(?:(?!(?P=quote)).)*+)(?P=quote)?""", re.DOTALL)
WRAPPERS = re.compile(r"(?i)str|bytes|\w*b64decode|fromhex|dedent|field|option")
LOOKUPS = re.compile(r"(?i)get|pop|setdefault|\w*env\w*|config|\w*setting\w*|str|setattr|getattr|\w*header")
SETTERS = re.compile(
    r"(?:set|check|verify|hash|make|get|generate)_password(?:_hash)?|SecretStr|SecretBytes|Secret|Fernet"
)
TEMPLATE = re.compile(r"\{[\w.\[\]!:]*+\}|\{[{%]|%(?:\(\w++\))?[sdr]\b|\$\{")
CODE = re.compile(r"[\s(){}<>\[\]\\*]|^[a-z]\w*+\.[a-z_]++$|^\d++_[a-z_]{4}")
# An option, a private attribute, a module, or a regular expression.
NOTATION = re.compile(r"--?[a-z-]++$|[_.][a-z_]++$|\^.*\$$|\(\?|\(?\[[^\]]++\][+*{]")
HOLDS_A_NAME = re.compile(r"(?:^|_)(?:cookie|header|(?:session|token|password|auth)_keys?)$")
RANDOM_KEY = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[A-Za-z0-9+/=_-]{20,}")


def redact_source(text: str, names: Names, spans: list[Span]) -> str:
    """`spans` are the secrets that the caller has already found."""
    literals = _Literals.parse(text, names)
    spans = spans + by_shape(text) + (literals.spans() if literals else [])
    for span in by_label(text, names):
        value, before = text[span.start : span.end], text[span.start - 1]
        if span.secret and "\n" not in value and not TEMPLATE.search(value):
            if literals is None:
                is_secret = _is_credential(value) if before not in "\"'" else _is_value(value, span.mask)
            else:
                # The names in code have been seen to. What is left is in comments and inside strings.
                is_secret = _is_credential(value) and (before in "\"'" or literals.is_in_string(span))
            if is_secret:
                spans.append(span)
    return masked(text, [part for span in spans for part in _line_by_line(text, span)]) if spans else text


def _line_by_line(text: str, span: Span) -> Iterator[Span]:
    """A span over several lines, as one for each, less the quotes and indentation that join them."""
    if not LINE_END.search(text, span.start, span.end):
        yield span
        return
    for line in re.compile(r"[^\r\n]++").finditer(text, span.start, span.end):
        opening = re.match(r"""\s*+(?:[bru]?["']++)?""", line[0])
        start = line.start() + (opening.end() if opening else 0)
        if (end := line.start() + len(line[0].rstrip("\"'\\ ,+)"))) > start:
            yield Span(start, end, span.mask)


def _is_credential(value: str) -> bool:
    """The stricter test, for places where a secret name is often followed by something else."""
    return len(value) >= 6 and not CODE.search(value) and looks_random(value) and _is_value(value, "")


def _is_value(value: str, mask: str) -> bool:
    """Whether a literal could be the secret itself, and not a blank, a template, a message or a sign of grammar."""
    if mask == CUSTOM:
        return bool(value)
    if not re.search(r"[^\W_]", value) or VARIABLE.fullmatch(value) or MASKED in value or NOTATION.match(value):
        return False
    if TEMPLATE.search(value) and not looks_random(TEMPLATE.sub("", value)):
        return False
    is_sentence = value.count(" ") >= 2 and (value[0].isupper() or value.rstrip()[-1] in ".:?")
    return not is_sentence and not value.rstrip().endswith(":")


class _Literals:
    """The literals of a Python text that stand under secret names."""

    def __init__(self, text: str, blanked: str, tree: ast.AST, first_line: int, names: Names) -> None:
        self._text, self._blanked, self._tree, self._names = text, blanked, tree, names
        self._starts = [0] * first_line + [0, *(end.end() for end in LINE_END.finditer(text))]
        self._strings: bytearray | None = None

    @classmethod
    def parse(cls, text: str, names: Names) -> "_Literals | None":
        blanked = AWKWARD.sub(lambda found: "_" * len(found[0]), text)
        blanked = f"\f{blanked[1:]}" if text.startswith("\ufeff") else blanked
        # A method on its own is indented.
        for heading in ("", "if 1:\n"):
            try:
                return cls(text, blanked, ast.parse(heading + blanked), 1 + bool(heading), names)
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                continue
        return None

    def spans(self) -> list[Span]:
        return [
            span
            for node in ast.walk(self._tree)
            for name, value, is_given in _named(node)
            for span in self._under(name, value, is_given)
        ]

    def is_in_string(self, span: Span) -> bool:
        """Whether it starts inside a string or a comment."""
        if self._strings is None:
            self._strings = bytearray(len(self._text))
            for found in STRING.finditer(self._blanked):
                self._strings[found.start() : found.end()] = b"\1" * len(found[0])
        return bool(self._strings[span.start])

    def _under(self, name: str, node: ast.expr, is_given: bool) -> Iterator[Span]:
        mask = self._names.mask(name)
        if not mask and not name.lower().endswith("key"):
            return
        is_collection = isinstance(node, ast.Dict | ast.List | ast.Tuple | ast.Set)
        for literal in _literals(node):
            start = self._starts[literal.lineno] + literal.col_offset
            end = self._starts[literal.end_lineno or literal.lineno] + (literal.end_col_offset or 0)
            if type(literal.value) is int:
                if mask and literal.value >= 1000 and is_given and words(name)[-1:] not in (["token"], ["auth"]):
                    yield Span(start, end, f'"{mask}"')
                continue
            parts = [found.span("inside") for found in STRING.finditer(self._blanked, start, end) if found["quote"]]
            value = "".join(self._text[start:end] for start, end in parts)
            if _is_secret(name, value, mask, is_given and not is_collection):
                yield from (Span(start, end, mask or KEY) for start, end in parts if start < end)


def _is_secret(name: str, value: str, mask: str, is_given: bool) -> bool:
    if not mask:
        return RANDOM_KEY.fullmatch(value[:200]) is not None and not re.search(r"[a-z]{3}[_-][a-z]{3}", value)
    if not _is_value(value, mask):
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


def _named(node: ast.AST) -> Iterator[tuple[str, ast.expr, bool]]:
    """Each name that this node pairs with an expression, and whether it gives it that value or only compares them."""
    match node:
        case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
            yield from ((_name(target), value, True) for target, value in zip(targets, values, strict=False))
        case ast.Assign(targets=targets, value=value):
            yield from ((_name(target), value, True) for target in targets)
        case ast.AnnAssign(target=target, value=ast.expr() as value) | ast.NamedExpr(target=target, value=value):
            yield _name(target), value, True
        case ast.keyword(arg="auth", value=ast.Tuple(elts=[_, password])):
            yield "password", password, True
        case ast.keyword(arg=str(name), value=value):
            yield name, value, True
        case ast.Dict(keys=keys, values=values):
            yield from ((_text(key), value, True) for key, value in zip(keys, values, strict=True))
        case ast.arguments():
            positional = zip(reversed(node.posonlyargs + node.args), reversed(node.defaults), strict=False)
            for argument, default in (*positional, *zip(node.kwonlyargs, node.kw_defaults, strict=True)):
                if default:
                    yield argument.arg, default, True
        case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq()], comparators=[right]):
            yield from ((_name(left), right, False), (_name(right), left, False))
        case ast.List(elts=items):
            for item in items:
                if isinstance(item, ast.Tuple) and len(item.elts) == 2 and _is_credential(_text(item.elts[1])):
                    yield _text(item.elts[0]), item.elts[1], False
        case ast.Call(func=function, args=[first, *rest]):
            called = _name(function)
            if called == "compare_digest" and rest:
                yield from ((_name(first), rest[0], False), (_name(rest[0]), first, False))
            elif SETTERS.fullmatch(called):
                yield "password" if "password" in called else "secret", first, True
            elif called.endswith(("BasicAuth", "DigestAuth", "login")) and len(rest) == 1:
                yield "password", rest[0], True
            for default in _defaults(node):
                yield _text(node.args[called.endswith("attr") and bool(rest)]), default, True


def _defaults(call: ast.Call) -> list[ast.expr]:
    """The fallback of a call such as `getenv("NAME", "fallback")`."""
    called = _name(call.func)
    given = call.args[2 if called.endswith("attr") else 1 :][:1] if LOOKUPS.fullmatch(called) else []
    return given + [keyword.value for keyword in call.keywords if keyword.arg in ("default", "fallback")]


def _name(node: ast.expr) -> str:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(slice=key):
            return _text(key)
        case ast.Call(func=ast.Attribute(attr="get"), args=[key, *_]):
            return _text(key)
        case ast.Call(func=ast.Attribute(attr="encode" | "strip", value=ast.Name() | ast.Attribute() as inner)):
            return _name(inner)
    return ""


def _text(node: ast.expr | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _literals(node: ast.expr) -> Iterator[ast.Constant]:
    """The literals that an expression may evaluate to, or be built from."""
    waiting = [node]
    while waiting:
        match node := waiting.pop():
            case ast.Constant(value=value) if type(value) in (str, bytes, int):
                yield node
            case ast.BoolOp(values=parts) | ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Set(elts=parts):
                waiting += parts
            case ast.IfExp(body=first, orelse=second):
                waiting += (first, second)
            case ast.BinOp(op=ast.Add(), left=ast.Constant() | ast.BinOp() as first, right=ast.Constant() as second):
                waiting += (first, second)
            case ast.Dict(keys=keys, values=values):
                for key, item in zip(keys, values, strict=True):
                    waiting += [key] if key and _is_credential(_text(key)) else []
                    waiting += [] if describes(_text(key)) else [item]
            case ast.Call(func=ast.Attribute(attr="encode" | "strip", value=ast.Constant() as inner)):
                waiting.append(inner)
            case ast.Call(func=function, args=arguments):
                waiting += _defaults(node)
                if len(arguments) == 1 and WRAPPERS.fullmatch(_name(function)):
                    waiting += arguments
