"""Templates rendered by Jinja, and those that they extend, include or import."""

from types import ModuleType
from typing import Any

from tracer.probes.ourselves import is_our_call
from tracer.probes.probe import Probe
from tracer.probes.text import plain
from tracer.recording import Recording
from tracer.records import Event


def attach(probe: Probe, environment: ModuleType) -> None:
    for name in ("render", "generate"):
        probe.wrap(environment.Template, name, "template", _begin_sync)
        probe.wrap(environment.Template, f"{name}_async", "template", _begin)
    for name in ("get_template", "select_template"):
        probe.after(environment.Environment, name, _loaded)


def _begin(recording: Recording, template: Any, /, *args: object, **kwargs: object) -> Event | None:
    return None if is_our_call(recording) else Event("template", plain(template.name or "<string>"), "jinja")


def _begin_sync(recording: Recording, template: Any, /, *args: object, **kwargs: object) -> Event | None:
    # In an async environment, the sync methods only call their async twins.
    return None if template.environment.is_async else _begin(recording, template)


def _loaded(recording: Recording, template: Any, args: tuple[Any, ...]) -> None:
    # Only a template that is being rendered passes its own name along with the one that it wants.
    parent = args[2] if len(args) > 2 else None
    if parent and (event := _begin(recording, template)):
        event.fields = {"within": plain(parent)}
        recording.add(event)
