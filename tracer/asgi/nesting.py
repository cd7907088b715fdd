"""A tracer inside another. The outer one records the request, and keeps private what the inner one would."""

from starlette.types import Scope

from tracer.asgi.admission import Admission
from tracer.asgi.request import Request
from tracer.recorder import Recorder


def is_recording(outer: Request, scope: Scope) -> bool:
    """Whether this is the request that `outer` has already, as opposed to one that the app makes to itself."""
    if outer.closed or outer.step.status is not None:
        return False
    ours = outer.scope
    if ours is scope:
        return True
    is_same_client = ours.get("client") == scope.get("client") and ours.get("method") == scope.get("method")
    return is_same_client and outer.step.path.rstrip("/").endswith(scope.get("path", "").rstrip("/"))


def impose(outer: Request, scope: Scope, recorder: Recorder, admission: Admission) -> None:
    """Apply an inner tracer's `exclude_paths` and `redact` to the outer one's step."""
    if recorder is outer.recorder:
        return
    if admission.excludes(scope):
        outer.withdraw()
        return
    outer.recorder.redact_too(recorder.settings.redact)
    if (rules := outer.recorder.rules) is not outer.rules:
        secrets = outer.own_secrets()
        outer.rules = secrets.rules = rules
        secrets.names = rules.names
