"""Calls out through requests."""

from types import ModuleType
from typing import Any

from tracer.probes import http
from tracer.probes.probe import Probe
from tracer.probes.seam import Passage
from tracer.recording import Recording
from tracer.records import Event


def attach(probe: Probe, sessions: ModuleType) -> None:
    probe.wrap(sessions.Session, "send", "http", _begin, _end, covers={"http"})  # it calls itself for a redirect


def _begin(recording: Recording, _: object, request: Any, **options: object) -> Event:
    http.learn(recording, request.headers)
    return http.call("requests", request.method, request.url, http.body(request.body, request.headers))


def _end(passage: Passage, response: Any) -> None:
    http.answered(passage, response.status_code or 0, response.history and response.url)
    http.received(passage.event, response._content, response.headers)
