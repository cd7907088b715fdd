"""The formats by name. A format is a function from a Document to its text."""

import functools
import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from tracer import plugins
from tracer.errors import SettingError

if TYPE_CHECKING:
    from renderers.document import Document

FORMATS = {
    "markdown": "renderers.formats.markdown",
    "xml": "renderers.formats.xml",
    "json": "renderers.formats.json",
    "html": "renderers.formats.html",
}
"""The module of each built-in format. It has a function `render`."""

COUNTED_AS = {"html": "markdown"}
"""A page is for people, and its styles would use up any budget. So the budget holds for the text that it offers."""


@functools.cache
def renderer(name: str) -> "Callable[[Document], str]":
    """A built-in format, or one that another package adds."""
    if name in FORMATS:
        found = importlib.import_module(FORMATS[name]).render
    elif name in (installed := plugins.installed("formats")):
        found = plugins.load(installed[name])
    else:
        raise SettingError(f"There is no format {name!r}. Choose one of: {', '.join([*FORMATS, *installed])}.")
    return cast("Callable[[Document], str]", found)
