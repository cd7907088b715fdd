"""The folders that stores on disk make for themselves."""

from pathlib import Path

from tracer.project import STATE_FOLDER, make_state_folder


def make_folder(folder: Path) -> None:
    """Create a folder for its owner alone. Only the state folder is ours to hide from git."""
    for parent in (folder, *folder.parents):
        if parent.name == STATE_FOLDER:
            make_state_folder(parent)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
