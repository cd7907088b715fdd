"""Opens the index of a project: where it is kept, and what a terminal shows meanwhile."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from indexer import Index
from indexer.refresh import Progress
from tracer.project import make_state_folder
from tracer.settings import Settings

QUIET_SECONDS = 0.5


def open_index(settings: Settings) -> Index:
    """The index of the project's code, refreshed. Close it, or use it in a `with` statement."""
    with _progress_bar() as progress:
        index = Index(settings.code_roots(), _index_folder(settings))
        index.refresh(progress)
    return index


def _index_folder(settings: Settings) -> Path | None:
    """The project's state folder, or for a read-only checkout the user's cache."""
    with suppress(OSError):
        if os.access(make_state_folder(settings.state_folder), os.W_OK):
            return settings.state_folder
    from platformdirs import user_cache_path

    with suppress(OSError):
        return make_state_folder(user_cache_path("whatran") / "indexes")
    return None


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    """A bar on a terminal, which appears only if the work turns out to be long."""
    began, is_terminal = time.monotonic(), sys.stderr is not None and sys.stderr.isatty()
    shown: Progress | None = None
    with ExitStack() as stack:

        def advance(done: int, total: int) -> None:
            nonlocal shown
            if shown:
                shown(done, total)
            elif is_terminal and time.monotonic() - began > QUIET_SECONDS:
                from rich import console, progress

                bar = stack.enter_context(progress.Progress(console=console.Console(stderr=True), transient=True))
                task = bar.add_task("Indexing", total=total, completed=done)
                shown = lambda done, total: bar.update(task, completed=done, total=total)  # noqa: E731

        yield advance
