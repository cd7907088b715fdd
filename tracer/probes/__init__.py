"""Probes record one library's events each. A probe is loaded when its library is imported, before or after us."""

import pkgutil
import threading
from collections.abc import Callable
from functools import partial
from types import ModuleType

from tracer import plugins
from tracer.imports import when_imported
from tracer.probes.probe import Probe

__all__ = ["Probe", "install"]

Attach = Callable[[Probe, ModuleType], object]

BUILT_IN = {
    # The library's module: the file in this folder, and its function that attaches to the module.
    "aiohttp.client": "aiohttp:attach",
    "aiosqlite.core": "aiosqlite:attach",
    "arq.connections": "arq:attach",
    "asyncpg.connection": "asyncpg:attach",
    "celery.app.base": "celery:attach",
    "celery.app.task": "celery:attach_eager",
    "django.core.mail.backends.base": "django_mail:attach",
    "django.db.backends.base.base": "django_sql:attach_connecting",
    "django.db.backends.sqlite3.base": "django_sql:attach_quoting",
    "django.db.backends.utils": "django_sql:attach",
    "django.template.base": "django_templates:attach",
    "django.template.loader_tags": "django_templates:attach_extends",
    "httpx": "httpx:attach",
    "httpx2": "httpx:attach",
    "jinja2.environment": "jinja:attach",
    "litestar.background_tasks": "background:attach_litestar",
    "logging": "logging:attach",
    "psycopg": "psycopg:attach",
    "redis.asyncio.client": "redis:attach",
    "redis.asyncio.cluster": "redis:attach_cluster",
    "redis.client": "redis:attach",
    "redis.cluster": "redis:attach_cluster",
    "requests.sessions": "requests:attach",
    "rq.queue": "rq:attach",
    "smtplib": "smtplib:attach",
    "sqlalchemy.engine.default": "sqlalchemy:attach",
    "sqlite3": "sqlite3:attach",
    "starlette.background": "background:attach_starlette",
}

_probes: dict[str, Probe] = {}
_installing = threading.RLock()


def install() -> None:
    """Attach every probe whose library is loaded, and the others as soon as theirs is. Idempotent."""
    with _installing:
        if _probes:
            return
        for module, target in BUILT_IN.items():
            _watch(module, target.partition(":")[0], partial(pkgutil.resolve_name, f"{__name__}.{target}"))
        for module, point in plugins.installed("probes").items():
            _watch(module, f"{module} (plugin)", partial(plugins.load, point))


def _watch(module: str, name: str, load: Callable[[], Attach]) -> None:
    probe = _probes.setdefault(name, Probe(name))
    when_imported(module, lambda imported: probe.attach(lambda: load()(probe, imported)))
