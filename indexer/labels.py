"""Jobs and models by the names that queues and databases know them by."""

import re
import sqlite3

QUERY = """
    SELECT l.kind, name, unit FROM labels l JOIN units u ON u.id = unit
    WHERE l.kind != 'type' OR name IN ('job', 'model') ORDER BY u.type = 'test', unit
"""


class Labels:
    """A name that the code gives comes first. Frameworks derive the others from the unit's own name."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._given: dict[tuple[str, str], str] = {}
        self._derived: dict[tuple[str, str], str] = {}
        for kind, name, unit in database.execute(QUERY):
            own = re.split("[:.]", unit)[-1]
            if kind != "type":
                self._given.setdefault((kind, name), unit)
            elif name == "job":
                self._derived.setdefault(("job", own), unit)
            else:
                self._derived.setdefault(("table", _squashed(own)), unit)

    def job(self, name: str) -> str:
        """The id of a job. Failing any better, it is the id that the name would spell as a dotted path."""
        module, _, function = name.replace(":", ".").rpartition(".")
        return self._given.get(("job", name)) or self._derived.get(("job", name)) or f"{module}:{function}"

    def model(self, table: str) -> str:
        """The id of a table's model, or "". The name may be quoted, and may have a schema."""
        name = table.rpartition(".")[2].strip('"`[]').lower()
        spellings = (_squashed(name), _squashed(name).removesuffix("s"))
        derived = (self._derived.get(("table", spelling)) for spelling in spellings)
        return self._given.get(("table", name)) or next(filter(None, derived), "")


def _squashed(name: str) -> str:
    return name.replace("_", "").lower()
