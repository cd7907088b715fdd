"""Reads type annotations, which say what a name holds and may carry a framework's instructions."""

import ast

from indexer.expressions import MAX_TEXT, Expressions
from indexer.facts import INSTANCE, MANY, PLAIN, TYPE_OF, UNKNOWN, last_step

# fmt: off
WRAPPERS = frozenset({
    "Optional", "Union", "Final", "ClassVar", "Required", "NotRequired", "InitVar", "Mapped", "Awaitable", "Coroutine",
})
COLLECTIONS = frozenset({
    "list", "set", "frozenset", "tuple", "deque", "List", "Set", "FrozenSet", "Tuple", "Deque", "Sequence",
    "MutableSequence", "Collection", "Iterable", "Iterator", "Generator", "AsyncIterable", "AsyncIterator",
    "AsyncGenerator", "ContextManager", "AsyncContextManager", "AbstractContextManager", "AbstractAsyncContextManager",
    "QuerySet", "ContextVar", "Queue",
})
MAPPINGS = frozenset({"dict", "defaultdict", "Dict", "DefaultDict", "OrderedDict", "Mapping", "MutableMapping"})
# fmt: on
GENERICS = WRAPPERS | COLLECTIONS | MAPPINGS | {"Annotated", "Literal", "Type", "type", "Callable"}
TYPING = ("typing:", "typing_extensions:")


def read_annotation(code: Expressions, node: ast.expr) -> str:
    """The term of the type that an annotation names. Of a union, that is its first member that may be the app's."""
    if type(node) is ast.Name or type(node) is ast.Attribute:
        term = code.term(node)
        if term.startswith(TYPING):
            return code.class_key if code.class_key and term.endswith("Self") else UNKNOWN
        if term:
            code.note(f"{term}.{INSTANCE}", node.lineno)
        return term
    if type(node) is ast.Subscript:
        return _read_generic(code, node)
    if type(node) is ast.BinOp:
        return _first([read_annotation(code, node.left), read_annotation(code, node.right)])
    if type(node) is ast.Constant:
        return _read_quoted(code, node.value, node.lineno) if isinstance(node.value, str) else PLAIN
    if type(node) is ast.List or type(node) is ast.Tuple:
        return _first([read_annotation(code, element) for element in node.elts])
    return code.use(node) and UNKNOWN


def instance_of(type_term: str) -> str:
    return f"{type_term}.{INSTANCE}" if len(type_term) > 1 else type_term


def is_alias(node: ast.expr) -> bool:
    """Whether an assigned value spells a type, as `Annotated[Session, Depends(get_session)]` does."""
    return type(node) is ast.Subscript and _generic_name(node) in GENERICS


def _generic_name(node: ast.Subscript) -> str:
    return getattr(node.value, "id", "") or getattr(node.value, "attr", "")


def _read_generic(code: Expressions, node: ast.Subscript) -> str:
    name = _generic_name(node)
    if name not in GENERICS:
        name = last_step(code.globals.get(name, ""))
    parts = node.slice.elts if type(node.slice) is ast.Tuple else [node.slice]
    if name == "Literal" or not parts:
        return PLAIN
    if name == "Annotated":
        code.annotated = term = read_annotation(code, parts[0])
        for extra in parts[1:]:
            code.use(extra)
        code.annotated = PLAIN
        return term
    terms = [read_annotation(code, part) for part in parts]
    if name in WRAPPERS:
        return terms[-1] if name == "Coroutine" else _first(terms)
    if name not in GENERICS:
        return read_annotation(code, node.value)
    inner = terms[-1] if name in MAPPINGS else terms[0]
    if name == "Callable" or len(inner) < 2:
        return PLAIN
    return f"{inner}.{TYPE_OF if name in ('Type', 'type') else MANY}"


def _read_quoted(code: Expressions, text: str, line: int) -> str:
    if len(text) > MAX_TEXT:
        return UNKNOWN
    try:
        node = ast.Name(text, ast.Load(), lineno=1) if text.isidentifier() else ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError):
        return UNKNOWN
    return read_annotation(code, ast.increment_lineno(node, line - 1))


def _first(terms: list[str]) -> str:
    return next((term for term in terms if len(term) > 1), None) or max(terms, default=PLAIN)
