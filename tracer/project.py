"""The project that we run in: its root, its name, its state folder, and the folders that hold its code."""

import importlib.util
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from os.path import exists, expanduser, isfile
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from tracer.errors import SettingError

STATE_FOLDER = ".whatran"


class _Metadata(Struct):
    name: str = ""


class _Tools(Struct):
    whatran: dict[str, Any] = {}


class _Config(Struct):
    """What we read of pyproject.toml."""

    project: _Metadata = field(default_factory=_Metadata)
    tool: _Tools = field(default_factory=_Tools)


@dataclass(frozen=True)
class Project:
    root: Path
    name: str
    table: dict[str, Any]
    """`[tool.whatran]` in pyproject.toml."""

    @classmethod
    def find(cls) -> "Project":
        """The project around the working directory."""
        try:
            here = Path.cwd().resolve()
        except OSError as error:
            raise SettingError(f"Can't use the working directory: {error.strerror}. Change to the project's.") from None
        marked = (f for f in (here, *here.parents) if isfile(f / "pyproject.toml") or exists(f / ".git"))
        root = next(marked, here)
        file = root / "pyproject.toml"
        try:
            config = msgspec.convert(tomllib.loads(file.read_text("utf-8-sig")) if isfile(file) else {}, _Config)
        except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
            raise SettingError(f"Can't read {file}: {error}") from None
        return cls(root, config.project.name or root.name or "app", config.tool.whatran)

    def code_roots(self, code: Iterable[str], base: Path) -> list[Path]:
        """The folders and files that `code` names, by path from `base` or by package name; with none, the default."""
        roots: list[Path] = []
        for entry in code:
            path = base / expanduser(entry)
            if not (found := [path.resolve()] if exists(path) else _package_paths(entry)):
                raise SettingError(f"code names {entry!r}, which is no folder in {base} and no installed package.")
            roots += found
        if roots:
            return list(dict.fromkeys(roots))
        installed = _package_paths(self.name.replace("-", "_").replace(".", "_").lower())
        # A folder called `http` or `test` must not make the standard library's package of that name the app's.
        third_party = (path for path in installed if not path.is_relative_to(Path(tomllib.__path__[0]).parent))
        in_site = (path for path in installed if {"site-packages", "dist-packages"} & set(path.parts))
        return list(dict.fromkeys([self.root, *in_site, *(p for p in third_party if not p.is_relative_to(self.root))]))


def make_state_folder(folder: Path) -> Path:
    """Create a folder that only its owner can read and that git ignores."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (ignore := folder / ".gitignore").exists():
        ignore.write_text("*\n", "utf-8")
    return folder


def _package_paths(name: str) -> list[Path]:
    """Where a package or module is, found without importing it or its parents."""
    top, *rest = name.split(".")
    try:
        spec = importlib.util.find_spec(top) if all(map(str.isidentifier, (top, *rest))) else None
    except ValueError:
        return []
    if spec is None:
        return []
    places = spec.submodule_search_locations or ([spec.origin] if spec.has_location and spec.origin else [])
    paths = (Path(place, *rest).resolve() for place in places)
    return [found for path in paths for found in (path, path.with_suffix(".py"))[: 1 + bool(rest)] if exists(found)]
