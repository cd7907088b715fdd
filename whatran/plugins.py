"""The plugins that are installed, and whether each of them loads."""

from collections.abc import Container
from importlib.metadata import EntryPoint

from msgspec import Struct

from renderers.formats import FORMATS
from tracer import plugins
from tracer.stores import SCHEMES
from whatran.importers import registry

TAKEN: dict[plugins.Group, Container[str]] = {
    "stores": SCHEMES,
    "probes": (),
    "formats": FORMATS,
    "importers": registry.BUILT_IN,
}


class Plugin(Struct, frozen=True):
    kind: str
    name: str
    package: str
    version: str
    problem: str
    """Why it is skipped, or "" if it works."""


def list_plugins() -> list[Plugin]:
    """Every store, probe, format and importer that another package adds. Each is loaded, to see if it can be."""
    return [
        Plugin(
            group[:-1], name, *((point.dist.name, point.dist.version) if point.dist else ("", "")), _try(group, point)
        )
        for group in TAKEN
        for name, point in sorted(plugins.installed(group).items())
    ]


def _try(group: plugins.Group, point: EntryPoint) -> str:
    if point.name in TAKEN[group]:
        return "whatran has its own of that name, which is used instead"
    try:
        if group == "importers":
            registry.from_plugin(point)
        elif not callable(plugins.load(point)):
            return f"{point.value} is not callable"
    except plugins.BrokenPlugin as error:
        return f"{type(error.__cause__).__name__}: {error.__cause__}"
    return ""
