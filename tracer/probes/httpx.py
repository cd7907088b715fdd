"""Calls out through httpx and httpx2, sync and async."""

from functools import partial
from types import ModuleType
from typing import Any

from tracer.probes import http
from tracer.probes.probe import Probe
from tracer.probes.seam import Passage
from tracer.recording import Recording
from tracer.records import Event


def attach(probe: Probe, httpx: ModuleType) -> None:
    for client in (httpx.Client, httpx.AsyncClient):
        probe.wrap(client, "send", "http", partial(_begin, httpx.__name__), _end)


def _begin(library: str, recording: Recording, _: object, request: Any, **options: object) -> Event:
    http.learn(recording, request.headers)
    return http.call(library, request.method, request.url, http.body(vars(request).get("_content"), request.headers))


def _end(passage: Passage, response: Any) -> None:
    http.answered(passage, response.status_code, response.history and response.url)
    http.received(passage.event, vars(response).get("_content"), response.headers)
