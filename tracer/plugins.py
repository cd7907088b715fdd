"""Entry points through which other packages add stores, probes, formats and importers."""

from typing import TYPE_CHECKING, Any, Literal

from tracer.errors import WhatranError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

Group = Literal["stores", "probes", "formats", "importers"]


class BrokenPlugin(WhatranError):
    """A plugin could not be loaded."""


def installed(group: Group) -> "dict[str, EntryPoint]":
    """The plugins of one group by name, none of them loaded."""
    from importlib.metadata import entry_points  # slow to import, and built-in names never need it

    return {point.name: point for point in entry_points(group=f"whatran.{group}")}


def load(point: "EntryPoint") -> Any:
    """What an entry point names. Raises BrokenPlugin, naming the plugin, its package and the cause."""
    try:
        return point.load()
    except Exception as error:
        package = f" of {point.dist.name}" if point.dist else ""
        raise BrokenPlugin(f"The plugin {point.name}{package} is broken: {type(error).__name__}: {error}") from error
