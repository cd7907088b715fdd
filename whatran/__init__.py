"""Record a session of an ASGI app, and print what happened with the code that ran.

Names load on first use, so that an app which only records imports nothing that only reading needs.
"""

import importlib
import importlib.util
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    pass

_EXPORTS = {
    "renderers.document": ("Document",),
    "tracer.errors": ("WhatranError",),
    "tracer.manual": ("note", "step", "tool"),
    "tracer.middleware": ("SessionTracer",),
    "tracer.probes": ("Probe",),
    "tracer.records": ("Event", "Failure", "Mark", "Payload", "Session", "Step"),
    "tracer.stores": ("Store", "open_store"),
    "tracer.stores.base": ("Change", "Edit", "StoreError", "Usage"),
    "tracer.stores.cache": ("CacheStore",),
    "tracer.workers": ("trace_celery", "trace_rq"),
    "tracer.writer": ("flush",),
    "whatran.assembler": ("assemble", "diff"),
    "whatran.code": ("Codebase",),
    "whatran.doctor": ("diagnose",),
    "whatran.importers": ("Importer", "Source", "follow_file", "import_file"),
    "whatran.plugins": ("list_plugins",),
    "whatran.sessions": ("Sessions",),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'whatran' has no attribute {name!r}")
    _refuse_shadows(*(("tracer",) if _HOMES[name].startswith("tracer") else ("tracer", "indexer", "renderers")))
    globals()[name] = value = getattr(importlib.import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return sorted(_HOMES)


def _refuse_shadows(*packages: str) -> None:
    """Our other packages have plain names, which a module of the app's may have taken."""
    beside_us = os.path.dirname(os.path.dirname(__file__))
    for package in packages:
        origin = getattr(importlib.util.find_spec(package), "origin", None)
        if origin and os.path.realpath(origin) != os.path.realpath(os.path.join(beside_us, package, "__init__.py")):
            raise ImportError(
                f"{origin} hides whatran's own `{package}` package. Rename it, or move it into a package of your app."
            )
