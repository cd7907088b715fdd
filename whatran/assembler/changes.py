"""The lines that git has not yet committed."""

import re
import subprocess
from collections import defaultdict
from pathlib import Path

HUNK_OR_FILE = re.compile(r"^(?:--- .*\n\+\+\+ b/(.*?)\t?|@@ -\S+ \+(\d+)(?:,(\d+))? @@.*)$", re.MULTILINE)
DIFF = "diff-index --patch --unified=0 --relative --no-ext-diff --no-textconv --dst-prefix=b/ HEAD --"
UNTRACKED = "ls-files -z --others --exclude-standard -- *.py"
TIMEOUT = 5


def uncommitted(roots: list[Path]) -> dict[Path, set[int] | None]:
    """The changed lines of each file, as they are numbered today; None for a new file. Empty without git."""
    changed: dict[Path, set[int]] = defaultdict(set)
    new: list[Path] = []
    for folder in dict.fromkeys(root if root.is_dir() else root.parent for root in roots):
        if not any((parent / ".git").exists() for parent in (folder, *folder.parents)):
            continue
        file = folder
        for name, first, count in HUNK_OR_FILE.findall(_git(folder, DIFF)):
            if name:
                file = folder / name
            else:
                # A deletion has no lines of its own, so the one before it stands in.
                changed[file].update(range(int(first), int(first) + max(int(count or 1), 1)))
        new += [folder / name for name in _git(folder, UNTRACKED).split("\0") if name]
    return {**changed, **dict.fromkeys(new)}


def _git(folder: Path, arguments: str) -> str:
    command = ["git", "-c", "core.quotePath=false", *arguments.split()]
    try:
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode("utf-8", "replace")
