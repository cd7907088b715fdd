"""Record a session of an ASGI app, and print what happened with the code that ran.

Names load on first use, so that an app which only records imports nothing that only reading needs.
"""

import importlib
from typing import TYPE_CHECKING, Any

from whatran import shadows

if TYPE_CHECKING:
    from renderers.document import Document
    from tracer.errors import WhatranError
    from tracer.middleware import SessionTracer
    from tracer.own_words import note, step, tool
    from tracer.probes import Probe
    from tracer.records import Event, Failure, Mark, Payload, Session, Step
    from tracer.stores import Store, open_store
    from tracer.stores.base import Change, Edit, StoreError, Usage
    from tracer.stores.cache import CacheStore
    from tracer.workers import trace_celery, trace_rq
    from tracer.writer import flush
    from whatran.assembler import assemble, diff
    from whatran.code import Codebase
    from whatran.doctor import diagnose
    from whatran.importers import Importer, Source, follow_file, import_file
    from whatran.plugins import list_plugins
    from whatran.sessions import Sessions

__all__ = [
    "CacheStore",
    "Change",
    "Codebase",
    "Document",
    "Edit",
    "Event",
    "Failure",
    "Importer",
    "Mark",
    "Payload",
    "Probe",
    "Session",
    "SessionTracer",
    "Sessions",
    "Source",
    "Step",
    "Store",
    "StoreError",
    "Usage",
    "WhatranError",
    "assemble",
    "diagnose",
    "diff",
    "flush",
    "follow_file",
    "import_file",
    "list_plugins",
    "note",
    "open_store",
    "step",
    "tool",
    "trace_celery",
    "trace_rq",
]

_EXPORTS = {
    "renderers.document": ("Document",),
    "tracer.errors": ("WhatranError",),
    "tracer.own_words": ("note", "step", "tool"),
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
    shadows.refuse_shadows(*(("tracer",) if _HOMES[name].startswith("tracer") else shadows.PACKAGES))
    globals()[name] = value = getattr(importlib.import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return __all__
