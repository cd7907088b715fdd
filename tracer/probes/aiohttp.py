"""Calls out through aiohttp's client."""

from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from tracer.probes import http
from tracer.probes.probe import Probe
from tracer.probes.seam import Passage
from tracer.recording import Recording
from tracer.records import Event

_unread: WeakKeyDictionary[object, Event] = WeakKeyDictionary()
"""By response. A call ends with its headers, and the app reads the body later, if at all."""


def attach(probe: Probe, client: ModuleType) -> None:
    probe.wrap(client.ClientSession, "_request", "http", _begin, _end)
    probe.after(client.ClientResponse, "read", _read)


def _begin(recording: Recording, session: Any, method: str, str_or_url: object, **options: object) -> Event:
    data = options.get("json") if options.get("data") is None else options["data"]
    sent = recording.value(data) if isinstance(data, dict | list) else http.body(data, {})
    return http.call("aiohttp", method.upper(), session._build_url(str_or_url), sent)


def _end(passage: Passage, response: Any) -> None:
    request = (response.history or [response])[0].request_info
    http.learn(passage.recording, request.headers)
    passage.event.text = f"{request.method} {request.url}"  # now with its query
    http.answered(passage, response.status, response.history and response.url)
    _unread[response] = passage.event


def _read(recording: Recording, content: bytes, args: tuple[Any, ...]) -> None:
    response = args[0]
    if (event := _unread.pop(response, None)) is not None:
        http.received(event, content, response.headers)
