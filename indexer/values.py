"""What a term can turn out to be."""

from typing import Literal, TypeAlias

from msgspec import Struct

from indexer.records import EdgeKind


class Value(Struct, frozen=True, gc=False):
    """What is known of an object.

    kind      name
    module    its dotted name
    function  its key
    class     its key
    instance  its class's key
    super     the key of the class whose bases are searched
    query     the key of the class that a library's call on it will probably give an instance of
    outside   a dotted name in some library, with `()` where it was called
    later     a term that is evaluated only if a step needs it; most results are never looked into
    unknown   the name that it goes by, as a hint
    plain     (nothing of the app's)
    """

    kind: Literal["module", "function", "class", "instance", "super", "query", "outside", "later", "unknown", "plain"]
    name: str = ""
    guess: bool = False
    unit: str = ""
    origin: str = ""
    """The key of the variable that first held it, which tells one router from another."""
    hint: str = ""
    """What a `later` value goes by, should it turn out to be unknown."""
    depth: int = 0
    """How many collections it is inside."""
    is_ready: bool = False
    """The call or annotation that follows gives this same value."""
    text: str | None = None


NOTHING = Value("plain")
ANYTHING = Value("unknown")

Hit: TypeAlias = tuple[str, EdgeKind, bool]
"""A unit that evaluating a term touches, how, and whether that is a guess."""
Outcome: TypeAlias = tuple[Value, tuple[Hit, ...]]


class Lineage(Struct, frozen=True, gc=False):
    """A class and its ancestors."""

    classes: tuple[str, ...]
    """The keys of the app's classes, in the order that Python searches them."""
    outside: tuple[str, ...]
    """The dotted names of bases from libraries."""


class Circular(Exception):
    """A term's value depends on itself.

    This unwinds the whole evaluation, and nothing on the way is remembered. Cutting the circle instead would make
    answers depend on which file was linked first, and a refreshed index would differ from a new one.
    """
