"""Makes each test a session, and says how to show the ones that failed."""

import re
import secrets
from collections import deque
from collections.abc import Generator
from contextlib import suppress

import pytest
from msgspec.structs import replace
from starlette.types import ASGIApp, Scope

from tracer import clock
from tracer.asgi import frameworks
from tracer.asgi.admission import REFUSED, Admission, Ticket
from tracer.errors import WhatranError
from tracer.middleware import SessionTracer
from tracer.recorder import Recorder
from tracer.records import Mark, Session
from tracer.sessions import retention
from tracer.sessions.encoding import session_key
from tracer.settings import Settings
from tracer.writer import flush
from whatran.listings import plural
from whatran.own_tracer import own_arguments
from whatran.sessions import MAX_LABEL, Sessions
from whatran.testing import clients

FAILURES_HELD = 200
FLUSH_SECONDS = 30.0
NOTHING_RECORDED = (
    "No test made a request through Starlette's or Litestar's TestClient, httpx's ASGITransport or Django's "
    "clients, so nothing was recorded."
)


def start(config: pytest.Config) -> None:
    try:
        tests = RecordedTests(Settings.load(enabled=True))
    except WhatranError as error:
        raise pytest.UsageError(f"whatran: {error}") from None
    frameworks.install()
    clients.install(tests.trace)
    config.pluginmanager.register(tests, "whatran-sessions")
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Summary(), "whatran-summary")


class RecordedTests:
    """Runs where the tests do, which under xdist is in each worker."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._recorder = Recorder.shared(settings)
        self._recorders = {self._recorder}
        self._sessions = Sessions(self._recorder.store)
        self._failures: deque[Session] = deque(maxlen=FAILURES_HELD)
        self._marks: list[Mark] = []
        self.session: str | None = None
        """The running test's. Clients call the app on threads of their own, so this is no ContextVar."""
        self.is_used = False

    def trace(self, app: ASGIApp) -> ASGIApp:
        settings = self._settings
        if own := {name: value for name, value in own_arguments(app).items() if name in ("redact", "exclude_paths")}:
            private = Settings.load(**own)
            settings = replace(settings, **{name: getattr(private, name) for name in own})
        self._recorders.add(recorder := Recorder.shared(settings))
        return _TestTracer(app, recorder, _TestAdmission(recorder, self))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        # Parameters are left out of the id, since they may be secret.
        name = re.sub(r"\W+", "_", getattr(item, "originalname", item.name))[:80]
        self.session, self.is_used, self._marks = f"{name}-{secrets.token_hex(3)}", False, []
        try:
            return (yield)
        finally:
            if self._marks and self.is_used:
                self._hold(self.session)
            self.session = None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if self.is_used:
            vars(report)["whatran_session"] = self.session  # xdist carries a report's attributes along
        if report.failed and self.is_used:
            self._marks.append(Mark(clock.now(), self._describe(item, call)))
        return report

    def pytest_sessionfinish(self) -> None:
        """Store the failures again as the latest sessions, or a long run of passing tests would push them out."""
        flush(FLUSH_SECONDS)
        with suppress(WhatranError):  # the writer has reported a store that is down
            for session in self._failures:
                retention.remove(self._sessions.store, [session_key(session.project, session.id)])
                self._sessions.add(session)

    def _hold(self, session: str) -> None:
        flush()
        with suppress(WhatranError):
            self._failures.append(replace(self._sessions.load(session), marks=self._marks))

    def _describe(self, item: pytest.Item, call: pytest.CallInfo[None]) -> str:
        """The statement that failed, but not pytest's message, whose values have no names to be redacted by."""
        text = f"{item.nodeid.partition('[')[0]} failed"
        if call.excinfo and (entries := [entry for entry in call.excinfo.traceback if entry.path == item.path]):
            statement = self._recorder.rules.source(str(entries[-1].statement))
            text += f" at line {entries[-1].lineno + 1}: {' '.join(statement.split())}"
        return text[:MAX_LABEL]


class Summary:
    def __init__(self) -> None:
        self._sessions: set[str] = set()
        self._failed: dict[str, str] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if session := getattr(report, "whatran_session", None):
            self._sessions.add(session)
            if report.failed:
                self._failed[session] = report.nodeid

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        terminalreporter.section("whatran")
        for session, test in self._failed.items():
            terminalreporter.line(f"{test}\n    whatran show {session}")
        count = len(self._sessions)
        recorded = f"Recorded {plural(count, 'test')}. `whatran sessions` lists them."
        terminalreporter.line(recorded if count else NOTHING_RECORDED)


class _TestAdmission(Admission):
    """Whatever host or headers a test makes up, its requests are local and are its own."""

    def __init__(self, recorder: Recorder, tests: RecordedTests) -> None:
        super().__init__(replace(recorder.settings, session_id=None), recorder.rules)
        self._tests = tests

    def ticket(self, scope: Scope) -> Ticket:
        if self._tests.session is None or self.excludes(scope):
            return REFUSED
        self._tests.is_used = True
        return Ticket(self._tests.session, "named")


class _TestTracer(SessionTracer):
    """Built for each client, so it loads no settings, and logs nothing that a test of the app's log would see."""

    def __init__(self, app: ASGIApp, recorder: Recorder, admission: Admission) -> None:
        self.app, self._recorder, self._admission, self._mistake = app, recorder, admission, None
        self._arguments = {}
