"""The units of a text that need not be in any index, such as the stored source that ran."""

from collections.abc import Iterable

from indexer.discovery import Source
from indexer.layout import module_name
from indexer.records import Unit


def outline(path: str, text: str, module: str | None = None) -> list[Unit]:
    """The units of the file at `path` from the import root, in order; none if it doesn't parse.

    Ids are those that an index gives. Types are only what the path suggests, since the evidence is in other files.
    """
    from indexer.extraction import UNREADABLE, Extraction
    from indexer.reading import read_template

    source = Source(path, path, module or module_name(path))
    try:
        found = read_template(path, text)[0] if source.is_template else Extraction(source, text).definitions
    except UNREADABLE:
        return []
    return [Unit(d.id, d.kind, d.type, path, d.qualname, d.first_line, d.last_line, d.parent) for d in found]


class Units:
    """The units of one file."""

    def __init__(self, units: Iterable[Unit]) -> None:
        self._units = list(units)
        self._named: dict[str, list[Unit]] = {}
        for unit in self._units:
            self._named.setdefault(unit.qualname, []).append(unit)

    def at(self, qualname: str, first_line: int) -> Unit | None:
        """The one that holds a code object. For a lambda or a comprehension, that is the unit around it."""
        parts = qualname.split(".")
        if parts[-1] == "<module>":
            return None
        while parts and parts[-1].startswith("<"):
            parts.pop()
        name = ".".join(parts)
        if named := self._named.get(name):
            return min(named, key=lambda unit: max(unit.first_line - first_line, first_line - unit.last_line, 0))
        # A module's lambda has no name, and a function declared `global` has a shorter one than its place gives.
        around = (unit for unit in reversed(self._units) if unit.first_line <= first_line <= unit.last_line)
        return next((unit for unit in around if not name or unit.qualname.endswith(f".{name}")), None)
