"""Log records. The seam lies past the point where a record gets its file and line, and adds no handler."""

import logging
from types import ModuleType
from typing import Any

from tracer.probes.probe import Probe
from tracer.probes.text import plain
from tracer.recording import Recording
from tracer.records import Event

PLAIN = frozenset({str, int, float, bool, bytes, type(None)})
STANDARD = frozenset({*vars(logging.LogRecord("", 0, "", 0, "", (), None)), "message", "asctime"})
ECHOES = ("sqlalchemy.engine", "django.db.backends", "httpx", "httpcore", "urllib3", "uvicorn.access")
"""Loggers that, short of a warning, only repeat what the step holds already, with its values clipped past masking."""
LEFT_OUT = frozenset({"whatran", "celery.app.trace"})
"""Ours, and Celery's account of how a job ended, which is such a repeat at every level."""


def attach(probe: Probe, module: ModuleType) -> None:
    probe.after(module.Logger, "callHandlers", _handled)


def _handled(recording: Recording, _: object, args: tuple[Any, ...]) -> None:
    record: logging.LogRecord = args[1]
    name = plain(record.name)
    if name in LEFT_OUT or (record.levelno < logging.WARNING and name.startswith(ECHOES)):
        return
    attributes = vars(record)
    fields = {"logger": name}
    if not attributes.keys() <= STANDARD:
        extra = (key for key in attributes if key not in STANDARD and type(key) is str and not key.startswith("_"))
        fields |= {key: recording.value(attributes[key], key) for key in extra}
    event = Event("log", label=plain(record.levelname), fields=fields)
    _word(event, record, recording)
    event.text = plain(event.text)
    if isinstance(record.exc_info, tuple) and (error := record.exc_info[1]) is not None:
        event.failure = recording.failure(error)
    recording.add(event)
    if record.levelno >= logging.ERROR:
        recording.keep(event)


def _word(event: Event, record: logging.LogRecord, recording: Recording) -> None:
    """Give the event its text. Formatting an object would run the app's code, so that is left to the app's handlers."""
    message: Any = record.msg
    args = record.args or ()
    values: Any = args.values() if type(args) is dict else args
    if type(args) is dict:
        recording.value(args)  # A secret among them is known by a name that the text won't have.
    if isinstance(formatted := vars(record).get("message"), str):
        event.text = formatted
    elif not issubclass(type(message), str):
        event.arguments = recording.value(message)
    elif type(args) in (tuple, dict) and all(type(value) in PLAIN for value in values):
        try:
            event.text = message % args if args else message
        except (TypeError, ValueError, KeyError, OverflowError):
            event.text, event.arguments = message, recording.value(args)
    else:
        event.text, event.arguments = message, recording.value(args)
