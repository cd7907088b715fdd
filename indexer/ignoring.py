"""What git would ignore. Verdicts are kept between runs, since matching costs more than the rest of a refresh."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from zlib import crc32

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class IgnoreFile:
    """The patterns of one .gitignore, and those of the folders around it."""

    def __init__(self, folder: str, file: str, outer: "IgnoreFile | None") -> None:
        self._prefix = os.path.join(folder, "")
        self._outer = outer
        try:
            self._text = Path(file).read_text("utf-8-sig", errors="replace")
        except OSError:
            self._text = ""
        self.digest: int = crc32(os.fsencode(folder) + self._text.encode(), outer.digest if outer else 0)

    @cached_property
    def _spec(self) -> "GitIgnoreSpec":
        from pathspec import GitIgnoreSpec

        spec = GitIgnoreSpec([])
        for line in self._text.splitlines():
            try:
                spec += GitIgnoreSpec.from_lines([line])
            except ValueError:
                continue  # git passes over a malformed pattern too
        return spec

    def ignores(self, location: str, *, is_folder: bool) -> bool:
        verdict = self._spec.check_file(location.removeprefix(self._prefix) + "/" * is_folder).include
        if verdict is None:
            return self._outer is not None and self._outer.ignores(location, is_folder=is_folder)
        return verdict


class Verdicts:
    """Answers for one walk, reusing those of the last."""

    def __init__(self, earlier: dict[bytes, bool]) -> None:
        self._earlier = earlier
        self.given: dict[bytes, bool] = {}

    def ignores(self, rules: IgnoreFile | None, location: str, *, is_folder: bool) -> bool:
        if rules is None:
            return False
        key = os.fsencode(f"{rules.digest}{is_folder:d}{location}")
        verdict = self._earlier.get(key)
        self.given[key] = verdict = rules.ignores(location, is_folder=is_folder) if verdict is None else verdict
        return verdict

    def around(self, root: Path) -> IgnoreFile | None:
        """The rules that a root inherits. One that is itself ignored was asked for by name, and inherits none."""
        folders = [root, *root.parents]
        top = next((n for n, folder in enumerate(folders) if os.path.lexists(folder / ".git")), None)
        if top is None:
            return None
        exclude = folders[top] / ".git/info/exclude"
        rules = IgnoreFile(str(folders[top]), str(exclude), None) if os.path.isfile(exclude) else None
        for n in range(top, 0, -1):
            if os.path.isfile(file := folders[n] / ".gitignore"):
                rules = IgnoreFile(str(folders[n]), str(file), rules)
            if self.ignores(rules, str(folders[n - 1]), is_folder=True):
                return None
        return rules
