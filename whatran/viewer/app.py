"""The viewer's routes. Each asks the Python API, and renders the answer as a page or a part of one."""

import zlib
from urllib.parse import urlencode

import msgspec
from msgspec.structs import asdict, replace
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from renderers.document import Document
from renderers.page import Pages
from renderers.tokens import vocabulary
from tracer.errors import WhatranError
from tracer.records import Session
from tracer.settings import Settings
from whatran.assembler import Code, brief, brief_step
from whatran.lookup import NoSuchSession, no_such_session
from whatran.sessions import MAX_LABEL, Sessions
from whatran.shelf import Shelf
from whatran.summaries import SessionSummary
from whatran.viewer.guard import Guard
from whatran.viewer.queries import MOST_TOKENS, PAGE, Choice, Filters, read

PAGES = Pages("whatran.viewer")


class Viewer:
    def __init__(self, sessions: Sessions, code: Code, token: str) -> None:
        self.sessions, self.code, self.token = sessions, code, token
        self.shelf = Shelf()
        settings = Settings.load(code=code)
        settings.code_roots()  # refuses a folder that is not there
        vocabulary(settings.encoding)

    def app(self) -> ASGIApp:
        routes = [
            Route("/", self.home),
            Route("/sessions", self.listing),
            Route("/session", self.session),
            Route("/session/step", self.step),
            Route("/session/code", self.source),
            Route("/session/graph", self.graph),
            Route("/session/llm", self.fitted),
            Route("/session/rename", self.rename, methods=["POST"]),
            Route("/session/archive", self.archive, methods=["POST"]),
            Route("/session/unarchive", self.unarchive, methods=["POST"]),
        ]
        return Guard(
            Starlette(routes=routes, exception_handlers={WhatranError: self.problem}), self.token, PAGES.policy
        )

    def url(self, path: str, **query: str) -> str:
        return f"{path}?{urlencode({'token': self.token, **query})}"

    def home(self, request: Request) -> Response:
        return self._sessions(request, "home.html.j2", projects=self.sessions.projects())

    def listing(self, request: Request) -> Response:
        return self._sessions(request, "sessions.html.j2")

    def session(self, request: Request) -> Response:
        choice, sessions, summary = self._chosen(request)
        version = f"{zlib.crc32(msgspec.json.encode(summary)):x}"
        if choice.known == version:
            return Response(status_code=204)
        session = self.shelf.load(sessions, choice.id)
        return self._page(
            "live.html.j2",
            document=self._whole(choice, session, depth=0),
            summary=summary,
            version=version,
            settings=self._settings(choice),
            most_tokens=MOST_TOKENS,
            longest_title=MAX_LABEL,
        )

    def step(self, request: Request) -> Response:
        choice, session = self._loaded(request)
        with brief_step(session, self._settings(choice, depth=1), choice.step or "") as briefing:
            document = briefing.whole()
        return self._page("parts.html.j2", part="step", document=document, units=choice.units)

    def source(self, request: Request) -> Response:
        return self._page("parts.html.j2", part="code", document=self._whole(*self._loaded(request), depth=1))

    def graph(self, request: Request) -> Response:
        return self._page("parts.html.j2", part="graph", document=self._whole(*self._loaded(request), depth=1))

    def fitted(self, request: Request) -> Response:
        """What `whatran show` prints, given the same options."""
        choice, session = self._loaded(request)
        with brief(session, self._settings(choice), step=choice.step, focus=choice.focus) as briefing:
            document = briefing.document()
        offered = dict.fromkeys([*document.omitted.names, *briefing.pool.candidates] if document.omitted.units else ())
        left_out = [name for name in offered if name not in document.context_pool]
        return self._page("parts.html.j2", part="llm", document=document, left_out=left_out)

    def rename(self, request: Request) -> Response:
        choice, sessions, _ = self._chosen(request)
        sessions.rename(choice.id, choice.title)
        return Response(status_code=204)

    def archive(self, request: Request) -> Response:
        choice, sessions, _ = self._chosen(request)
        sessions.archive(choice.id)
        return Response(status_code=204)

    def unarchive(self, request: Request) -> Response:
        choice, sessions, _ = self._chosen(request)
        sessions.unarchive(choice.id)
        return Response(status_code=204)

    def problem(self, request: Request, error: Exception) -> Response:
        status = 404 if isinstance(error, NoSuchSession) else 400
        if "text/html" in request.headers.get("accept", ""):
            return self._page("problem.html.j2", status, problem=error)
        return PlainTextResponse(str(error), status)

    def _page(self, template: str, status: int = 200, /, **values: object) -> Response:
        return HTMLResponse(PAGES.render(template, url=self.url, **values), status)

    def _sessions(self, request: Request, template: str, **values: object) -> Response:
        filters = read(request, Filters)
        found = self.sessions.list(**asdict(replace(filters, limit=filters.limit + 1)))
        is_empty = not found and not self.sessions.list(limit=1, archived=None)
        return self._page(
            template, found=found, filters=filters, page=PAGE, sessions=self.sessions, is_empty=is_empty, **values
        )

    def _chosen(self, request: Request) -> tuple[Choice, Sessions, SessionSummary]:
        choice = read(request, Choice)
        sessions = Sessions(self.sessions.store, choice.project or None)
        summary = sessions.find(choice.id)
        # Once a session is gone, its id may be the start of another's.
        if (summary.project, summary.session_id) != (sessions.project, choice.id):
            raise no_such_session(sessions.store, choice.id)
        return choice, sessions, summary

    def _loaded(self, request: Request) -> tuple[Choice, Session]:
        choice, sessions, _ = self._chosen(request)
        return choice, self.shelf.load(sessions, choice.id)

    def _settings(self, choice: Choice, depth: int | None = None) -> Settings:
        depth = choice.depth if depth is None else depth
        return Settings.load(code=self.code, budget=choice.budget, depth=depth, format=choice.format)

    def _whole(self, choice: Choice, session: Session, depth: int) -> Document:
        """Every step, also from before a gap, with no budget."""
        with brief(session, self._settings(choice, depth), last=len(session.steps) or None) as briefing:
            return briefing.whole(facts=False)
