"""Mail sent through any of Django's backends: its subject and addresses, never its body."""

from functools import partial
from types import ModuleType
from typing import Any

from tracer.probes.probe import Probe
from tracer.probes.text import plain
from tracer.recording import Recording
from tracer.records import Event


def attach(probe: Probe, base: ModuleType) -> None:
    wrap = partial(probe.wrap, name="send_messages", kind="mail", begin=_begin, covers={"mail"})
    probe.wrap_overrides(base.BaseEmailBackend, "send_messages", wrap)


def _begin(recording: Recording, _: object, /, *args: object, **kwargs: object) -> Event | None:
    messages = next(iter((*args, *kwargs.values())), None)  # backends differ in what they call it
    if not isinstance(messages, list | tuple) or not messages:
        return None
    *earlier, last = (_mail(recording, message) for message in messages)
    for event in earlier:
        recording.add(event)
    return last  # which gets the duration and any failure of the whole batch


def _mail(recording: Recording, message: Any) -> Event:
    addresses = {"from": message.from_email, "to": [*message.to, *message.cc, *message.bcc]}
    return Event("mail", plain(message.subject), arguments=recording.value(addresses))
