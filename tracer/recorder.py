"""Joins what the steps of one app share: its settings, its code, the redaction rules, the source texts and a writer."""

import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import ClassVar, Literal

from tracer import probes
from tracer.asgi.secret_routes import SecretRoutes
from tracer.capture import backend, threads
from tracer.capture.code import AppCode, Function
from tracer.capture.unwrap import layers
from tracer.recording import Recording, current
from tracer.records import Place, Step
from tracer.redaction import Rules
from tracer.settings import Settings
from tracer.sources import Sources
from tracer.stores import open_store
from tracer.writer import Writer

METHODS = {"work": "STEP", "job": "JOB"}


class Recorder:
    _living: ClassVar["weakref.WeakSet[Recorder]"] = weakref.WeakSet()
    _latest: ClassVar["Recorder | None"] = None

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.project = settings.project
        self.detail = settings.detail
        self._redact = settings.redact
        self.rules = Rules(extra=self._redact)
        self.code = AppCode(settings.code_roots())
        self.sources = Sources(self.rules)
        self.store = open_store(settings.store)
        self.writer = Writer(self.store, settings, self.sources.text)
        self.endpoints: dict[tuple[int, str], tuple[object, Function | Place | None]] = {}
        """By an endpoint's id and an HTTP method: a reference to the endpoint, and the handler behind it."""
        self.blank_step = Step("", "", self.project, 0.0, "", "", "request", self.detail)
        """Its copies share their lists and dictionaries, which are replaced and never changed."""
        self.secret_routes = SecretRoutes()
        if settings.enabled:
            backend.watch(self.code, lines=settings.detail == "full")
            threads.install()
            if settings.detail == "full":
                probes.install()

    @classmethod
    def shared(cls, settings: Settings) -> "Recorder":
        """The recorder with these settings. Litestar builds a middleware for each route, and they need only one."""
        recorder = next((living for living in list(cls._living) if living.settings == settings), None) or cls(settings)
        cls._living.add(recorder)
        cls._latest = recorder
        return recorder

    @classmethod
    def latest(cls) -> "Recorder":
        """The recorder for work outside a request: the middleware's if there is one, else by the settings alone."""
        return cls._latest or cls.shared(Settings.load())

    def redact_too(self, extra: Iterable[object]) -> None:
        """From now on, also mask these names and patterns."""
        if new := [item for item in extra if item not in self._redact]:
            self._redact += tuple(new)
            self.rules = Rules(extra=self._redact)
            self.sources.redact_again(self.rules, list(self.code.functions.values()))

    @contextmanager
    def work(
        self,
        name: str,
        *,
        session: str,
        kind: Literal["work", "job"] = "work",
        handler: object = None,
        parent: str = "",
        link: str = "",
    ) -> Iterator[Recording]:
        """Record what runs inside as a step. Its handler is the app's function inside `handler`."""
        recording = Recording(self, session, "named", METHODS[kind], name)
        recording.step.kind, recording.step.parent, recording.step.link = kind, parent, link
        for layer in layers(handler):
            recording.handler = self.code.function(layer.__code__) or recording.handler
        if not self.settings.enabled:
            yield recording
            return
        recording.threads.append(threading.get_ident())
        outer = current.get()
        current.set(recording)
        recording.open()
        try:
            yield recording
        except Exception as error:
            recording.fail(error, escaped=True)
            raise
        except BaseException as error:
            if not isinstance(error, SystemExit):
                recording.step.state = "cancelled"
            raise
        finally:
            current.set(outer)
            recording.close()
