"""Finds units by their names, and then by their source."""

from collections.abc import Callable, Iterator

from indexer import Index, Unit
from whatran.code.answers import Found

MAX_LINE = 200


def search(index: Index, text: str, lines_of: Callable[[str], list[str]], unit_type: str | None) -> Iterator[Found]:
    """The best first. `lines_of` gives a file's redacted lines, so that a secret can't be found by guessing at it."""
    sought = text.casefold()
    words = sought.split()
    named = index.units(unit_id for unit_id in index.ids() if all(word in unit_id.casefold() for word in words))
    # Every unit of a module whose name fits would bury the rest.
    units = [unit for unit in named.values() if any(word in unit.qualname.casefold() for word in words) or ":" in text]
    seen = set()
    for unit in sorted(units, key=lambda unit: _rank(unit, sought)):
        if unit_type in (None, unit.type):
            seen.add(unit.id)
            lines = lines_of(unit.file)[unit.first_line - 1 : unit.last_line]
            name = unit.qualname.rpartition(".")[2]
            at = next((n for n, line in enumerate(lines) if name in line and not line.lstrip().startswith("@")), 0)
            yield Found(unit, unit.first_line + at, "".join(lines[at : at + 1]).strip()[:MAX_LINE])
    holding = (file.path for file in index.files() if sought in (index.text(file) or "").casefold())
    in_tests = []
    for path in holding:
        # Later units are inside earlier ones, so the innermost has the last word.
        owners = {line: unit for unit in index.units_in(path) for line in range(unit.first_line, unit.last_line + 1)}
        for number, line in enumerate(lines_of(path), 1):
            owner = owners.get(number)
            if owner and owner.id not in seen and unit_type in (None, owner.type) and sought in line.casefold():
                seen.add(owner.id)
                found = Found(owner, number, line.strip()[:MAX_LINE])
                if owner.type == "test":
                    in_tests.append(found)
                else:
                    yield found
    yield from in_tests


def _rank(unit: Unit, sought: str) -> tuple[bool, bool, bool, int, str]:
    qualname = unit.qualname.casefold()
    name = qualname.rpartition(".")[2]
    return unit.type == "test", sought not in (name, qualname), sought not in name, len(qualname), unit.id
