"""Names, statements and messages as text that a store can hold."""

from tracer.redaction.masks import held


def plain(value: object) -> str:
    """Exactly a str, of bounded length. `str()` hands back some subclasses as they are, such as Django's SafeString."""
    return held(str.__str__(value if isinstance(value, str) else str(value)))
