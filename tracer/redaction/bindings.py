"""The ways in which Python code puts a literal under a name: assignments, keywords, keys, defaults and the like."""

import ast
import re
from collections.abc import Iterator

from tracer.redaction.literals import is_credential
from tracer.redaction.names import describes
from tracer.redaction.shapes import looks_random

WRAPPERS = re.compile(r"(?i)str|bytes|\w*b64decode|fromhex|dedent|field|option")
LOOKUPS = re.compile(r"(?i)get|pop|setdefault|\w*env\w*|config|\w*setting\w*|str|setattr|getattr|\w*header")
SETTERS = re.compile(
    r"(?:set|check|verify|hash|make|get|generate)_password(?:_hash)?|SecretStr|SecretBytes|Secret|Fernet"
)

BINDERS = frozenset(
    {ast.Assign, ast.AnnAssign, ast.NamedExpr, ast.keyword, ast.Dict, ast.arguments, ast.Compare, ast.List, ast.Call}
)


def bindings(tree: ast.AST) -> Iterator[tuple[str, ast.expr, bool]]:
    """Each name that is paired with an expression, and whether it is given that value or only compared with it."""
    # `ast.walk` takes several times as long, most of it spent on names, constants and their contexts.
    waiting: list[object] = [tree]
    while waiting:
        node = waiting.pop()
        if type(node) is list:
            waiting += node
        elif isinstance(node, ast.AST) and type(node) is not ast.Name and type(node) is not ast.Constant:
            waiting += [getattr(node, field, None) for field in node._fields]
            if type(node) in BINDERS:
                yield from _bound(node)


def _bound(node: ast.AST) -> Iterator[tuple[str, ast.expr, bool]]:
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
                if isinstance(item, ast.Tuple) and len(item.elts) == 2 and is_credential(_text(item.elts[1])):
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


def literals_in(node: ast.expr) -> Iterator[ast.Constant]:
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
                    waiting += [key] if key and looks_random(_text(key)) else []
                    waiting += [] if describes(_text(key)) else [item]
            case ast.Call(func=ast.Attribute(attr="encode" | "strip", value=ast.Constant() as inner)):
                waiting.append(inner)
            case ast.Call(func=function, args=arguments):
                waiting += _defaults(node)
                if len(arguments) == 1 and WRAPPERS.fullmatch(_name(function)):
                    waiting += arguments
