"""The project that we run in: its root, its name, its state folder, and the folders that hold its code."""

import importlib.util
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tracer.errors import SettingError

STATE_FOLDER = ".whatran"


@dataclass(frozen=True)
class Project:
    root: Path
    name: str
    table: dict[str, Any]
    """`[tool.whatran]` in pyproject.toml."""

    @classmethod
    def find(cls) -> "Project":
        """The project around the working directory."""
        here = Path.cwd().resolve()
        marked = (f for f in (here, *here.parents) if (f / "pyproject.toml").is_file() or (f / ".git").exists())
        root = next(marked, here)
        file = root / "pyproject.toml"
        try:
            config = tomllib.loads(file.read_text("utf-8-sig")) if file.is_file() else {}
        except (OSError, ValueError) as error:
            raise SettingError(f"Can't read {file}: {error}") from None
        name = config.get("project", {}).get("name") or root.name or "app"
        return cls(root, name, config.get("tool", {}).get("whatran", {}))

    def code_roots(self, code: Iterable[str], base: Path) -> list[Path]:
        """The folders and files that `code` names, by path from `base` or by package name; with none, the default."""
        roots: list[Path] = []
        for entry in code:
            path = base / Path(entry).expanduser()
            if not (found := [path.resolve()] if path.exists() else _package_paths(entry)):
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
        spec = importlib.util.find_spec(top) if top.isidentifier() else None
    except ValueError:
        return []
    if spec is None:
        return []
    places = spec.submodule_search_locations or ([spec.origin] if spec.has_location and spec.origin else [])
    paths = (Path(place, *rest).resolve() for place in places)
    return [found for path in paths for found in (path, path.with_suffix(".py"))[: 1 + bool(rest)] if found.exists()]
