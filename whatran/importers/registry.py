"""The importers by name, and which of them reads a file. A plugin is loaded only if no built-in one will do."""

import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tracer import plugins
from tracer.errors import WhatranError
from whatran.importers.importer import Importer, Source

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

BUILT_IN = {
    "export": "export:ExportImporter",
    "har": "har:HarImporter",
}


def named(name: str) -> Importer:
    if name in BUILT_IN:
        importer: Importer = pkgutil.resolve_name(f"{__package__}.{BUILT_IN[name]}")()
        return importer
    if point := plugins.installed("importers").get(name):
        return from_plugin(point)
    raise WhatranError(f"There is no importer {name!r}. Choose one of: {', '.join(_names())}.")


def from_plugin(point: "EntryPoint") -> Importer:
    found = plugins.load(point)
    with blamed(point.name):
        if not (isinstance(found, type) and issubclass(found, Importer)):
            raise TypeError(f"{point.value} is no subclass of whatran.Importer")
        return found()


def recognising(source: Source) -> tuple[str, Importer]:
    """The first importer that knows the file, with its name."""
    for name in _names():
        try:
            with blamed(name):
                if (importer := named(name)).recognises(source):
                    return name, importer
        except plugins.BrokenPlugin as error:
            source.notes.append(f"{str(error).rstrip('.')}. It was skipped.")
    problem = "is not a kind of file that whatran knows" if source.start else "is empty"
    advice = f"The importers are: {', '.join(_names())}. To hear why one refuses it, name it with --importer."
    raise WhatranError("\n".join([f"{source.path} {problem}. {advice}", *source.notes]))


@contextmanager
def blamed(name: str) -> Iterator[None]:
    """Report a plugin's crash as its own."""
    try:
        yield
    except Exception as error:
        if name in BUILT_IN or isinstance(error, WhatranError):
            raise
        raise plugins.BrokenPlugin(f"The plugin {name} is broken: {type(error).__name__}: {error}") from error


def _names() -> Iterator[str]:
    yield from BUILT_IN
    yield from (name for name in sorted(plugins.installed("importers")) if name not in BUILT_IN)
