"""Which code objects are the app's, and the place that each is recorded under. Nothing here touches the disk
once it is built, because it runs inside requests."""

import inspect
import os
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path, PurePath
from types import CodeType, ModuleType

from tracer.records import Place

THIRD_PARTY = frozenset({"site-packages", "dist-packages", "node_modules", "__pypackages__"})
OUR_FOLDERS = tuple(
    os.path.join(os.path.dirname(os.path.dirname(os.path.dirname(__file__))), package, "")
    for package in ("tracer", "whatran", "indexer", "renderers")
)
ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class Function:
    """One code object of the app's, with what capture would otherwise work out on every call."""

    __slots__ = ("code", "file", "is_async", "parameters", "place", "version")

    def __init__(self, code: CodeType, file: str) -> None:
        self.code = code
        self.file = file
        self.place = Place(file, code.co_qualname, code.co_firstlineno, code.co_firstlineno)
        self.is_async = bool(code.co_flags & ASYNC)
        self.version: tuple[str, bool] | None = None
        """The hash of its file's text and whether that matches it, once the writer thread has looked."""
        count = code.co_argcount + code.co_kwonlyargcount
        count += bool(code.co_flags & inspect.CO_VARARGS) + bool(code.co_flags & inspect.CO_VARKEYWORDS)
        has_values = code.co_flags & inspect.CO_OPTIMIZED and (code.co_name[0] != "<" or code.co_name == "<lambda>")
        self.parameters = code.co_varnames[:count] if has_values else None
        """None for a module body, class body or comprehension."""


class AppCode:
    """The Python files under some roots, less the libraries and the interpreter that may be installed there."""

    def __init__(self, roots: Iterable[Path]) -> None:
        self._roots = list(roots)
        # A file's name keeps the symlinks of the import path that it was found on.
        self._entries = {os.path.abspath(entry): os.path.realpath(entry) for entry in (*sys.path, "")}
        interpreter = (sysconfig.get_path("stdlib"), sysconfig.get_path("scripts"))
        self._interpreter = [Path(folder).resolve() for folder in interpreter]
        self._files: dict[str, tuple[str, bool]] = {}
        # Code objects from different files can be equal, so they go by identity. Each Function keeps its own alive.
        self.functions: dict[int, Function] = {}

    def function(self, code: CodeType) -> Function | None:
        """The app's function with this code, or None if it is somebody else's."""
        if (function := self.functions.get(id(code))) is None:
            file, in_app = self.file(code.co_filename)
            if in_app:
                function = self.functions.setdefault(id(code), Function(code, file))
        return function

    def file(self, filename: str) -> tuple[str, bool]:
        """A file's path from its import root, and whether it is the app's."""
        if (known := self._files.get(filename)) is None:
            known = self._files[filename] = self._classify(filename)
        return known

    def _classify(self, filename: str) -> tuple[str, bool]:
        if filename.startswith("<"):
            return filename, False
        path = PurePath(os.path.abspath(filename))
        holders = [entry for entry in self._entries if path.is_relative_to(entry)]
        nearest = max(holders, key=len, default=str(path.parent))
        from_entry = path.relative_to(nearest)
        real = PurePath(self._entries.get(nearest, nearest), from_entry)
        in_app = path.suffix == ".py" and not str(path).startswith(OUR_FOLDERS)
        in_app = in_app and any(self._holds(root, real) or self._holds(root, path) for root in self._roots)
        return _imported_as(path, filename) or from_entry.as_posix(), in_app

    def _holds(self, root: Path, path: PurePath) -> bool:
        if not path.is_relative_to(root) or not THIRD_PARTY.isdisjoint(path.relative_to(root).parts):
            return False
        return not any(path.is_relative_to(folder) and folder.is_relative_to(root) for folder in self._interpreter)


def _imported_as(path: PurePath, filename: str) -> str | None:
    """The end of a path that spells the name of the module loaded from it."""
    names = path.with_suffix("").parts[1:]
    for start in range(len(names)):
        module = sys.modules.get(".".join(names[start:]).removesuffix(".__init__"))
        if type(module) is ModuleType and vars(module).get("__file__") == filename:
            return "/".join(path.parts[start + 1 :])
    return None
