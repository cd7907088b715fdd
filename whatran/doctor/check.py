"""One line of a diagnosis."""

from msgspec import Struct


class Check(Struct, frozen=True):
    topic: str
    text: str
    is_problem: bool = False
    """Then the text says what to do."""
