"""What one file says, taken alone, before any name is followed into another file.

An expression is written down as a *term*: a module, a colon, and then steps with dots between them.
`shop.pricing:Cart.().total` is the attribute `total` of whatever calling `Cart` gives. A step is an attribute's name,
one of the marks below, or a local variable's name followed by `=`. Where an import could mean several modules, they
are joined by `|`. The *key* of a definition is its module, a colon and its qualname with slashes, and is a term too.
"""

from typing import Literal, TypeAlias

from msgspec import Struct

from indexer.records import UnitKind, UnitType

CALL = "()"
INSTANCE = "!"
"""An instance of this type, as an annotation promises."""
TYPE_OF = "%"
"""`type[...]` of this, so that the INSTANCE which follows gives the class."""
MANY = "*"
"""A collection of these."""
ITEM = "[]"
EACH = "~"
"""What a `for` loop over this gives."""
ENTER = "<"
"""What a `with` statement on this gives."""
SUPER = "^"
DECORATE = "@"

UNKNOWN = ":"
"""The term of something that might be any object of the app's."""
PLAIN = ""
"""The term of something that can't be the app's, such as a literal."""

Form: TypeAlias = Literal["call", "decorator", "assignment", "class", "signature"]


class Definition(Struct, array_like=True, gc=False):
    """A unit, with the type that its own file suggests."""

    id: str
    kind: UnitKind
    type: UnitType
    qualname: str
    first_line: int
    last_line: int
    parent: str


class Symbol(Struct, array_like=True, gc=False):
    """What other files can learn about a name. It holds no line, so that most edits leave it as it was."""

    kind: Literal["function", "property", "class", "variable", "import"]
    unit: str = ""
    term: str = UNKNOWN
    """Its value, or what it returns."""
    parts: tuple[str, ...] = ()
    """A class's bases, an `Annotated` alias's dependencies, the names in `__all__`, or for `*` the modules imported."""
    text: str | None = None
    """Its value, if that may be part of a route. Other strings stay out of the index, since they may be secrets."""


class Argument(Struct, array_like=True, gc=False):
    """An expression that a framework's rule may need to read: a string, a name, a collection or a call."""

    term: str = PLAIN
    """The name, or what is called."""
    text: str | None = None
    items: "list[Argument]" = []
    keywords: "dict[str, Argument]" = {}
    node: str = ""
    """For a call, what stands for its result in the route table."""


class Site(Struct, array_like=True, gc=False):
    """A place where the code may be telling a framework something."""

    form: Form
    name: str
    """What is called or assigned, or a function's parameters."""
    value: Argument
    line: int
    owner: str
    """The unit that holds it, if any does."""
    subject: str = ""
    """The key of what is decorated, assigned or defined; for a call, the term of the annotation beside it."""


Uses: TypeAlias = dict[str, tuple[int, float]]
"""The terms in one unit, each with its line and the chance that it is evaluated."""


class Facts(Struct, array_like=True, gc=False):
    """All that is needed to link a file."""

    uses: dict[str, Uses] = {}
    templates: list[tuple[str, str, int]] = []
    """A unit, a string in it that may name a template, and the line."""
    companions: list[tuple[str, str, int]] = []
    """A unit, another that is part of it (a nested function, a setter, a later assignment), and the line."""
    sites: list[Site] = []


def key_of(unit_id: str) -> str:
    module, _, qualname = unit_id.partition(":")
    return f"{module}:{qualname.partition('#')[0].replace('.', '/')}"


def last_step(term: str) -> str:
    return term[max(term.rfind("."), term.rfind(":"), term.rfind("/")) + 1 :]
