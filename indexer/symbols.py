"""The only way in which linking one file learns about others. Every question is noted, even one with no answer, so
that a refresh can link again exactly the files for which an answer has changed.
"""

from collections.abc import Iterable
from typing import NamedTuple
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


class Catalogue(NamedTuple):
    """All that may be asked about, in a form that a worker can be sent."""

    modules: dict[str, bytes]
    """Each one's symbols."""
    named: dict[str, list[str]]
    """By handle, the ids of units."""
    fields: set[str]


class Symbols:
    """The symbols of every module, each module's decoded when first needed."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.asked: list[int] = []
        self._catalogue = catalogue
        self._packages = packages_of(catalogue.modules)
        self._modules: dict[str, dict[str, Symbol]] = {}

    def has_module(self, name: str) -> bool:
        self.asked.append(question(f"{name}:"))
        return name in self._packages

    def is_namespace(self, name: str) -> bool:
        return self.has_module(name) and name not in self._catalogue.modules

    def get(self, key: str) -> Symbol | None:
        self.asked.append(question(key))
        module = key.partition(":")[0]
        symbols = self._modules.get(module)
        if symbols is None:
            blob = self._catalogue.modules.get(module)
            symbols = self._modules[module] = SYMBOLS.decode(blob) if blob else {}
        return symbols.get(key)

    def named(self, kind: str, name: str) -> list[str]:
        """The ids of the units of one kind and name, outside tests."""
        self.asked.append(question(sought := handle(kind, name)))
        return sorted(self._catalogue.named.get(sought, ()))

    def has_field(self, name: str) -> bool:
        """Whether any class has a field of this name."""
        self.asked.append(question(sought := handle("field", name)))
        return sought in self._catalogue.fields
