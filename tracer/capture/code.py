"""Which code objects are the app's, and the place that each is recorded under. Nothing here touches the disk
once it is built, because it runs inside requests."""

import dis
import inspect
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import dropwhile, islice
from pathlib import Path, PurePath
from types import CodeType, ModuleType
from typing import Any

from tracer.records import Place
from tracer.values import Parameters

THIRD_PARTY = frozenset({"site-packages", "dist-packages", "node_modules", "__pypackages__"})
OUR_FOLDERS = tuple(
    os.path.join(os.path.dirname(os.path.dirname(os.path.dirname(__file__))), package, "")
    for package in ("tracer", "whatran", "indexer", "renderers")
)
FILES_REMEMBERED = 50_000
"""Code that is generated may have a new file name each time."""
NO_OPENING = (0, -1)
ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class Function:
    """One code object of the app's, with what capture would otherwise work out on every call."""

    __slots__ = (
        "code",
        "file",
        "is_async",
        "line",
        "opening",
        "opening_offset",
        "parameters",
        "place",
        "qualname",
        "version",
    )

    def __init__(self, code: CodeType, file: str) -> None:
        self.code = code
        self.file = file
        self.qualname, self.line = code.co_qualname, code.co_firstlineno
        self.place = Place(file, self.qualname, self.line, self.line)
        self.is_async = bool(code.co_flags & ASYNC)
        self.version: tuple[str, bool] | None = None
        """The hash of its file's text and whether that matches it, once the writer thread has looked."""
        count = code.co_argcount + code.co_kwonlyargcount
        count += bool(code.co_flags & inspect.CO_VARARGS) + bool(code.co_flags & inspect.CO_VARKEYWORDS)
        has_values = code.co_flags & inspect.CO_OPTIMIZED and (code.co_name[0] != "<" or code.co_name == "<lambda>")
        self.parameters = Parameters(code.co_varnames[:count]) if has_values else None
        """None for a module body, class body or comprehension."""
        self.opening, self.opening_offset = _opening(code) if sys.version_info >= (3, 12) else NO_OPENING
        """The line that each call begins with, where the backend can be spared from reporting it. Else 0."""


def _opening(code: CodeType) -> tuple[int, int]:
    """The line and offset of the first instruction, unless a loop comes back to it."""
    instructions = dropwhile(lambda instruction: instruction.opname != "RESUME", dis.get_instructions(code))
    for first in islice(instructions, 1, 2):
        if first.positions and first.positions.lineno and not first.is_jump_target:
            return first.positions.lineno, first.offset
    return NO_OPENING


class AppCode:
    """The Python files under some roots, less the libraries and the interpreter that may be installed there."""

    def __init__(self, roots: Iterable[Path]) -> None:
        roots = list(roots)
        self._entries = {os.path.abspath(entry) for entry in (*sys.path, "") if isinstance(entry, str)}
        # A file's name keeps the symlinks of the path that it was found by, and the roots have none.
        ways = [*self._entries, *_package_folders()]
        ways += [os.path.join(entry, root.name) for entry in self._entries for root in roots]
        links = [(_folder(way), _folder(os.path.realpath(way))) for way in ways]
        self._links = [(way, real) for way, real in links if way != real]
        self._roots = tuple(map(_folder, roots))
        interpreter = (_folder(os.path.realpath(sysconfig.get_path(name))) for name in ("stdlib", "scripts"))
        self._interpreter = tuple(interpreter)
        self._owned: dict[str, bool] = {}
        self._files: dict[str, tuple[str, bool]] = {}
        # Code objects from different files can be equal, so they go by identity. Each Function keeps its own alive.
        self.functions: dict[int, Function] = {}

    def function(self, code: CodeType) -> Function | None:
        """The app's function with this code, or None if it is somebody else's."""
        if (function := self.functions.get(id(code))) is None and self.owns(code.co_filename):
            function = self.functions.setdefault(id(code), Function(code, self.file(code.co_filename)[0]))
        return function

    def owns(self, filename: str) -> bool:
        if (owned := self._owned.get(filename)) is None:
            if len(self._owned) >= FILES_REMEMBERED:
                self._owned.clear()
                self._files.clear()
            owned = self._owned[filename] = self._is_in_roots(filename)
        return owned

    def file(self, filename: str) -> tuple[str, bool]:
        """A file's path from its import root, and whether it is the app's."""
        if (known := self._files.get(filename)) is None:
            known = self._files[filename] = self._from_import_root(filename), self.owns(filename)
        return known

    def _is_in_roots(self, filename: str) -> bool:
        if not filename.endswith(".py") or filename.startswith(OUR_FOLDERS) or not (path := _absolute(filename)):
            return False
        path = _folder(path)
        spellings = [path, *(real + path.removeprefix(way) for way, real in self._links if path.startswith(way))]
        return any(self._holds(root, spelt) for spelt in spellings for root in self._roots if spelt.startswith(root))

    def _holds(self, root: str, path: str) -> bool:
        if not THIRD_PARTY.isdisjoint(path.removeprefix(root).split(os.sep)):
            return False
        return not any(path.startswith(folder) and folder.startswith(root) for folder in self._interpreter)

    def _from_import_root(self, filename: str) -> str:
        if not (absolute := _absolute(filename)):
            return filename.replace(os.sep, "/")
        path = PurePath(absolute)
        holders = [entry for entry in self._entries if _folder(absolute).startswith(_folder(entry))]
        return _imported_as(path, filename) or path.relative_to(max(holders, key=len, default=path.parent)).as_posix()


def _folder(path: str | Path) -> str:
    """A path in the form in which whatever is inside it starts with it."""
    return os.path.join(os.path.normcase(path), "")


def _absolute(filename: str) -> str | None:
    """None for generated code, and for Cython's, which goes by a relative name from where it was built."""
    if os.path.isabs(filename):
        return os.path.normpath(filename)
    if filename.endswith(".py") and any(names.get("__file__") == filename for names in loaded_modules()):
        with suppress(OSError):  # the working directory is gone
            return os.path.abspath(filename)
    return None


def loaded_modules() -> Iterator[dict[str, Any]]:
    """The namespace of each module, but for those lazy ones that would load if they were looked at."""
    return (vars(module) for module in list(sys.modules.values()) if type(module) is ModuleType)


def _package_folders() -> Iterator[str]:
    """An editable install may bring a package from a folder that is not on the import path."""
    for names in loaded_modules():
        if "." not in str(names.get("__name__")) and type(folders := names.get("__path__")) is list:
            yield from (folder for folder in folders if type(folder) is str)


def _imported_as(path: PurePath, filename: str) -> str | None:
    """The end of a path that spells the name of the module loaded from it."""
    names = path.with_suffix("").parts[1:]
    for start in range(len(names)):
        module = sys.modules.get(".".join(names[start:]).removesuffix(".__init__"))
        if type(module) is ModuleType and vars(module).get("__file__") == filename:
            return "/".join(path.parts[start + 1 :])
    return None
