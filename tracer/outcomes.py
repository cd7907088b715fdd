"""How a step went: whether it failed, and whether it is routine traffic that nobody wants to read about."""

from enum import IntEnum

from tracer.records import Step

HEALTH_CHECKS = frozenset(
    {"health", "healthz", "healthcheck", "health-check", "_health", "livez", "liveness", "readyz", "readiness"}
    | {"ready", "live", "ping", "up", "metrics"}
)
STATIC_SUFFIXES = frozenset(
    {"css", "js", "mjs", "map", "ico", "png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "woff", "woff2", "ttf"}
    | {"otf", "webmanifest"}
)


class Severity(IntEnum):
    OK = 0
    REFUSED = 1
    """A 4xx answer."""
    FAILED = 2
    """A 5xx answer, an exception that left the app or a background task, or no answer at all."""


def severity(step: Step) -> Severity:
    status = step.status or 0
    if status >= 500 or step.escaped or step.background_failure or (step.state == "unfinished" and not status):
        return Severity.FAILED
    return Severity.REFUSED if status >= 400 else Severity.OK


def is_routine(step: Step) -> bool:
    """Whether it is a health check that passed, or a static file that was served or is merely missing."""
    if step.method not in ("GET", "HEAD") or severity(step) is Severity.FAILED:
        return False
    path = step.path.rstrip("/")
    name = path.rpartition("/")[2].lower()
    if name in HEALTH_CHECKS:
        # `/api/v1/health` is one, but `/patients/7/health` is the app's own business.
        return (step.status or 0) < 400 and "{" not in (step.route or "")
    return ("." in name and name.rpartition(".")[2] in STATIC_SUFFIXES) or path.startswith("/.well-known/appspecific/")
