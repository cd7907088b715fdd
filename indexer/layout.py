"""Module names: which folder Python imports a file from, judged by what the folders hold."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

PROJECT_FILES = frozenset({"pyproject.toml", ".git"})
# A package may have modules of these names, so they count only in a folder that is no package.
SCRIPT_FILES = frozenset({"setup.py", "setup.cfg", "manage.py", "requirements.txt"})
SOURCE_FOLDERS = frozenset({"src", "lib"})
INSTALL_FOLDERS = frozenset({"site-packages", "dist-packages"})
TEST_PATH = re.compile(r"(^|/)(tests?/|test_[^/]*$|[^/]*_test\.py$|conftest\.py$|tests\.py$)")


class Folder(NamedTuple):
    """Where a folder stands in the import system."""

    import_root: str
    parts: tuple[str, ...] = ()
    """The packages from the import root down to it."""
    anchors: tuple[str, ...] = ()
    """The dotted names of the folders around it that may be on `sys.path` too, nearest first."""

    def child(self, location: str, names: Collection[str]) -> "Folder":
        """The folder at `location`, which is inside this one and holds `names`."""
        name, is_package = os.path.basename(location), "__init__.py" in names
        if _is_import_root(name, names, within_package=bool(self.parts)):
            return Folder(location)
        parts = (*self.parts, name)
        may_be_on_path = not is_package or "manage.py" in names
        return Folder(self.import_root, parts, (".".join(parts), *self.anchors) if may_be_on_path else self.anchors)


def place(root: Path) -> Folder:
    """Where a code root stands. Its files get the names that they would have if the whole project were indexed."""
    below: list[tuple[Path, Collection[str]]] = []
    for top in (root, *root.parents):
        names = {name for name in (*PROJECT_FILES, *SCRIPT_FILES, "__init__.py") if os.path.lexists(top / name)}
        is_project = top.name in INSTALL_FOLDERS or not PROJECT_FILES.isdisjoint(names)
        if is_project and _is_import_root(top.name, names, within_package=(top.parent / "__init__.py").exists()):
            break
        below.append((top, names))
    # Outside any project, or for an app kept among another's tests, only the packages around the root count.
    if not is_project or any(TEST_PATH.search(f"{location.name}/") for location, _ in below[1:]):
        packages = next((n for n, (_, names) in enumerate(below) if "__init__.py" not in names), len(below) - 1)
        top, below = below[packages][0], below[:packages]
    folder = Folder(str(top))
    for location, held in reversed(below):
        folder = folder.child(str(location), held)
    return folder


def prefixes(tops: Iterable[tuple[str, str]]) -> dict[tuple[str, str], tuple[str, ...] | None]:
    """What to put before a top-level name that several import roots hold, as two services' `app` packages do.

    The one nearest the top keeps the bare name, unless there is a tie. None marks an installed copy of the checkout.
    """
    holders: dict[str, list[Path]] = defaultdict(list)
    for import_root, top in set(tops):
        holders[top].append(Path(import_root))
    found: dict[tuple[str, str], tuple[str, ...] | None] = {}
    for top, every in holders.items():
        roots = [root for root in every if root.name not in INSTALL_FOLDERS] or every
        found |= {(str(root), top): None for root in every if root not in roots}
        paths = sorted((root.parts for root in roots), key=len)
        if len(paths) > 1:
            shared = len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))))
            found |= {(str(Path(*parts)), top): parts[shared:] for parts in paths[len(paths[0]) < len(paths[1]) :]}
    return found


def module_name(path: str) -> str:
    """The dotted name of the Python file at `path` from the import root."""
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".").replace(":", "_").replace("|", "_")


def _is_import_root(name: str, names: Collection[str], *, within_package: bool) -> bool:
    if not PROJECT_FILES.isdisjoint(names):
        return not (within_package and "__init__.py" in names)
    if "__init__.py" in names:
        return False
    is_named_so = name in INSTALL_FOLDERS or (not within_package and (name in SOURCE_FOLDERS or "-" in name))
    return is_named_so or not SCRIPT_FILES.isdisjoint(names)
