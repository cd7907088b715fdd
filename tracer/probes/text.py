"""Names and labels as text that a store can hold."""


def plain(value: object) -> str:
    """Exactly a str. `str()` hands back some subclasses as they are, such as Django's SafeString."""
    return str.__str__(value if isinstance(value, str) else str(value))
