"""Summarisers that are written for one class or one function, as `dataclasses` writes an `__init__`.

Fields and parameters nearly always hold what they held at first. So their names are judged once, and the code has no
loop: each value is tested for its usual kind, and anything else is handed to the general code.

Only numbers are filled into the source. Names are the defaults of parameters, so nothing of the app's becomes code.
"""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from tracer.redaction.data import HIGH, LOW
from tracer.redaction.masks import BRIEF

_IS_TEXT = f"type(value#) is str and len(value#) <= {BRIEF}"


class Usual(Enum):
    """A test of the value in slot #, and what to do if it passes."""

    NUMBER = f"if type(value#) is int and value# < {HIGH} and value# > {LOW}: pass"
    SWITCH = "if value# is None or type(value#) is bool: pass"
    TEXT = f"if {_IS_TEXT}: secrets.seen.append(value#)"
    UNKNOWN_TEXT = f"if {_IS_TEXT} and value# not in secrets.known: secrets.seen.append(value#)"
    FLAT = "if type(value#) is kind# and (summary := shortcut#(value#, secrets, WIDE)) is not None: value# = summary"


class Slot(NamedTuple):
    name: str
    usual: Usual
    flat: tuple[object, ...] = ()
    """For `Usual.FLAT`, the class and its shortcut."""


def unrolled(
    whole: str, part: str, namespace: dict[str, Any], slots: Sequence[Slot], *defaults: object
) -> Callable[..., Any]:
    """The function that the template `whole` defines, with `part` once for each slot."""
    for slot in slots:
        defaults += (slot.name, *slot.flat)
    return FunctionType(_compiled(whole, part, tuple(slot.usual for slot in slots)), namespace, argdefs=defaults)


@lru_cache(maxsize=1024)
def _compiled(whole: str, part: str, usuals: tuple[Usual, ...]) -> CodeType:
    def numbered(pieces: Iterable[str], joint: str = ", ") -> str:
        return joint.join(piece.replace("#", str(at)) for at, piece in enumerate(pieces))

    source = whole.format(
        count=len(usuals),
        slots=numbered("name#, kind#, shortcut#" if usual is Usual.FLAT else "name#" for usual in usuals),
        parts=numbered((part.format(usual=usual.value) for usual in usuals), ""),
        values=numbered("value#" for _ in usuals),
        entries=numbered("name#: value#" for _ in usuals),
    )
    constants = compile(source, "<whatran summariser>", "exec").co_consts
    return next(constant for constant in constants if isinstance(constant, CodeType))
