"""Doing something to a library once the app has imported it, whether that was before us or is still to come."""

import importlib
import logging
import sys
from collections.abc import Callable
from types import ModuleType

from wrapt import register_post_import_hook

logger = logging.getLogger("whatran")


def when_imported(name: str, hook: Callable[[ModuleType], object]) -> None:
    """A hook that fails, as on another version of the library, stops neither the import nor the app."""

    def guarded(module: ModuleType) -> None:
        try:
            hook(module)
        except Exception:
            logger.debug("whatran could not follow %s", name, exc_info=True)

    if sys.modules.get(name) is not None:
        importlib.import_module(name)  # waits, if another thread is only part of the way through it
    register_post_import_hook(guarded, name)
