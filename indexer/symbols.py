"""The only way in which linking one file learns about others. Every question is noted, even one with no answer, so
that a refresh can link again exactly the files for which an answer has changed.
"""

import sqlite3
from collections.abc import Iterable
from zlib import crc32

from msgspec import msgpack

from indexer.facts import Definition, Symbol

SYMBOLS = msgpack.Decoder(dict[str, Symbol])


def question(text: str) -> int:
    """A question's number. Two that share one only cause a file to be linked needlessly."""
    return crc32(text.encode())


def handle(kind: str, name: str) -> str:
    """What a definition is looked up by when only its name is known. A variable may spell a class in lower case."""
    return f"{kind} {name.replace('_', '').lower() if kind == 'class' else name.rpartition('/')[2]}"


def handle_of(definition: Definition) -> str | None:
    name = definition.qualname if definition.kind == "template" else definition.qualname.rpartition(".")[2]
    is_sought = name.isupper() if definition.kind == "constant" else not name.startswith("__")
    if definition.type == "test" or definition.kind == "function" or "#" in definition.id or not is_sought:
        return None
    return handle(definition.kind, name)


def field_handles(symbols: dict[str, Symbol]) -> list[str]:
    fields = (key for key, symbol in symbols.items() if symbol.kind == "variable" and symbol.unit and "/" in key)
    return list({handle("field", key) for key in fields})


def templates_called(name: str, paths: list[str]) -> list[str]:
    """The templates that a name may mean. Those straight below a `templates` folder come before any other."""
    name = name.removeprefix("./").lstrip("/")
    found = [path for path in paths if f"/{path}".endswith(f"/{name}")]
    return [path for path in found if f"/{path}".endswith(f"/templates/{name}")] or found


def packages_of(modules: Iterable[str]) -> set[str]:
    """The modules, and every package above them."""
    found: set[str] = set()
    for module in modules:
        while module and module not in found:
            found.add(module)
            module = module.rpartition(".")[0]
    return found


class Symbols:
    """The symbols of every module, each module's loaded when first needed."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.asked: list[int] = []
        self._database = database
        self._files: dict[str, int] = dict(database.execute("SELECT module, id FROM files WHERE path GLOB '*.py'"))
        self._packages = packages_of(self._files)
        self._modules: dict[str, dict[str, Symbol]] = {}
        self._named: dict[str, list[str]] = {}

    def has_module(self, name: str) -> bool:
        self.asked.append(question(f"{name}:"))
        return name in self._packages

    def is_namespace(self, name: str) -> bool:
        return self.has_module(name) and name not in self._files

    def get(self, key: str) -> Symbol | None:
        self.asked.append(question(key))
        module = key.partition(":")[0]
        symbols = self._modules.get(module)
        if symbols is None:
            row = self._database.execute("SELECT symbols FROM readings WHERE file = ?", [self._files.get(module)])
            symbols = self._modules[module] = next((SYMBOLS.decode(blob) for (blob,) in row), {})
        return symbols.get(key)

    def named(self, kind: str, name: str) -> list[str]:
        """The ids of the units of one kind and name, outside tests."""
        self.asked.append(question(sought := handle(kind, name)))
        if sought not in self._named:
            rows = self._database.execute("SELECT id FROM units WHERE handle = ?", [sought])
            self._named[sought] = sorted(unit for (unit,) in rows)
        return self._named[sought]

    def has_field(self, name: str) -> bool:
        """Whether any class has a field of this name."""
        self.asked.append(question(sought := handle("field", name)))
        return bool(self._database.execute("SELECT 1 FROM fields WHERE handle = ?", [sought]).fetchone())
