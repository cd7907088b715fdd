"""Finds the source files and templates under the code roots."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from stat import S_ISREG

from msgspec import Struct

from indexer import layout
from indexer.ignoring import IgnoreFile, Verdicts
from indexer.layout import Folder
from indexer.records import Skipped

MAX_FILE_BYTES = 2_000_000
TEMPLATE_SUFFIXES = (".html", ".htm", ".jinja", ".jinja2", ".j2", ".mako", ".mjml")
TEXT_SUFFIXES = (".txt", ".xml", ".md", ".sql", ".eml")
"""These are templates only below a folder called `templates`."""
FOREIGN_FOLDERS = layout.INSTALL_FOLDERS | {"node_modules", "__pycache__", "__pypackages__"}
ENVIRONMENT_FILES = frozenset({"pyvenv.cfg", "conda-meta"})


class Source(Struct, array_like=True, frozen=True, gc=False):
    """A file to read, with all that reading it depends on besides its content."""

    location: str
    path: str
    module: str
    anchors: tuple[str, ...] = ("",)
    """The packages in which an absolute import is looked for, in order; "" is the top level."""
    import_root_name: str = ""

    @property
    def is_template(self) -> bool:
        return not self.path.endswith(".py")


class Walk:
    """One pass over the code roots."""

    def __init__(self, roots: Iterable[Path], verdicts: Verdicts) -> None:
        self.sources: list[tuple[Source, os.stat_result]] = []
        self.skipped: list[Skipped] = []
        self._roots = sorted(set(roots))
        self._verdicts = verdicts
        self._found: dict[str, tuple[Folder, str, os.stat_result]] = {}
        self._seen: set[str] = set()
        for root in self._roots:
            if root.is_dir():
                self._visit(root)
            elif root.suffix == ".py":
                self._take(str(root), root.name, layout.place(root.parent))
        self._name_files()

    def _visit(self, root: Path) -> None:
        pending: list[tuple[str, Folder | None, IgnoreFile | None]] = [(str(root), None, self._verdicts.around(root))]
        while pending:
            location, outer, rules = pending.pop()
            if location in self._seen:
                continue
            try:
                entries = {entry.name: entry for entry in os.scandir(location)}
            except OSError as error:
                self._skip(location, error.strerror)
                continue
            if outer and _is_generated(location, entries):
                continue
            self._seen.add(location)
            folder = outer.child(location, entries) if outer else layout.place(root)
            if ".gitignore" in entries:
                rules = IgnoreFile(location, entries[".gitignore"].path, rules)
            suffixes = (".py", *TEMPLATE_SUFFIXES, *(TEXT_SUFFIXES if "templates" in folder.parts else ()))
            for name, entry in entries.items():
                is_link, is_folder = entry.is_symlink(), entry.is_dir(follow_symlinks=False)
                wanted = name not in FOREIGN_FOLDERS and (is_folder or is_link or name.endswith(suffixes))
                if not wanted or name[0] == "." or self._verdicts.ignores(rules, entry.path, is_folder=is_folder):
                    continue
                if is_folder:
                    pending.append((entry.path, folder, rules))
                elif not is_link:
                    self._take(entry.path, name, folder)
                elif name.endswith(suffixes) or os.path.isdir(entry.path):
                    self._note_link(entry.path)

    def _note_link(self, location: str) -> None:
        """Links are never followed: what is inside the roots is found by its own name."""
        target = Path(os.path.realpath(location))
        if not os.path.exists(location):
            self._skip(location, "a link that leads nowhere")
        elif not any(target.is_relative_to(root) for root in self._roots):
            self._skip(location, "a link that leads out of the code; name its target with --code to include it")

    def _take(self, location: str, name: str, folder: Folder) -> None:
        try:
            status = os.stat(location)
        except OSError as error:
            self._skip(location, error.strerror)
            return
        if not is_text(location):
            self._skip(location, "its name is not valid text")
        elif status.st_size > MAX_FILE_BYTES:
            self._skip(location, f"larger than {MAX_FILE_BYTES // 1_000_000} MB")
        elif S_ISREG(status.st_mode):
            self._found[location] = folder, name, status

    def _skip(self, location: str, reason: str | None) -> None:
        self.skipped.append(Skipped(location.encode(errors="backslashreplace").decode(), reason or "unreadable"))

    def _name_files(self) -> None:
        tops = {
            location: (folder.import_root, folder.parts[0] if folder.parts else name.removesuffix(".py"))
            for location, (folder, name, _) in self._found.items()
        }
        prefixes = layout.prefixes(tops.values())
        own: dict[str, set[str]] = {}
        for (import_root, _), prefix in prefixes.items():
            own.setdefault(import_root, set()).update([".".join(prefix)] if prefix else [])
        named: dict[str, tuple[Source, os.stat_result]] = {}
        for location, (folder, name, status) in sorted(self._found.items()):
            if (prefix := prefixes.get(tops[location], ())) is None:
                continue
            path = "/".join((*prefix, *folder.parts, name))
            around = (".".join((*prefix, anchor)) for anchor in folder.anchors)
            anchors = (*sorted(own.get(folder.import_root, ())), "", *around)
            module = layout.module_name(path) if name.endswith(".py") else path
            if module in named:  # `x.py` sorts before `x/__init__.py`, and Python prefers the package too
                self._skip(named[module][0].location, f"hidden by {path}")
            root_name = folder.import_root.rpartition(os.sep)[2]
            named[module] = Source(location, path, module, anchors, root_name), status
        self.sources = list(named.values())


def is_text(name: str) -> bool:
    """False for a name made from bytes that could not be decoded, which SQLite and JSON refuse."""
    return name.isascii() or not any("\ud800" <= character <= "\udfff" for character in name)


def _is_generated(location: str, names: Collection[str]) -> bool:
    """A virtual environment, or the copy of the code that setuptools leaves."""
    is_build = os.path.basename(location) == "build" and "lib" in names and "__init__.py" not in names
    return is_build or not ENVIRONMENT_FILES.isdisjoint(names)
