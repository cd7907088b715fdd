"""Templates rendered by Django, and those that they extend or include."""

from types import ModuleType
from typing import Any

from tracer.probes.probe import Probe
from tracer.probes.text import plain
from tracer.recording import Recording
from tracer.records import Event


def attach(probe: Probe, base: ModuleType) -> None:
    probe.wrap(base.Template, "render", "template", _begin)


def attach_extends(probe: Probe, tags: ModuleType) -> None:
    probe.after(tags.ExtendsNode, "get_parent", _extended)


def _begin(recording: Recording, template: Any, /, *args: object, **kwargs: object) -> Event | None:
    name = plain(template.name or "<string>")
    # Django draws each form field with several templates of its own.
    return None if name.startswith("django/forms/") else Event("template", name, "django")


def _extended(recording: Recording, parent: Any, args: tuple[Any, ...]) -> None:
    if event := _begin(recording, parent):
        event.fields = {"within": plain(args[0].origin.template_name or "<string>")}
        recording.add(event)
