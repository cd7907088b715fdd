"""Sessions, projects and steps as lines for a terminal. Recorded text can't move the cursor or start a line.

The commands about code print with this too, so it loads nothing of the stores until a function needs it.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

import msgspec
from rich.cells import cell_len, set_cell_size

from tracer.errors import WhatranError

if TYPE_CHECKING:
    from tracer.records import Step
    from whatran.sessions import Sessions
    from whatran.summaries import ProjectSummary, SessionSummary

ID_WIDTH = 40
PIPE_WIDTH = 190
AGES = ((86400, "d"), (3600, "h"), (60, "min"), (1, "s"))


def as_json(records: object) -> str:
    return msgspec.json.format(msgspec.json.encode(records)).decode()


def session_table(sessions: Sequence[SessionSummary], project: str) -> str:
    id_width = max(ID_WIDTH, _line_width() - 70)
    columns = {
        "SESSION": [_cut(session.session_id, id_width) for session in sessions],
        "PROJECT": [_cut(session.project, ID_WIDTH) for session in sessions],
        "LAST STEP": [_age(session.last_request) for session in sessions],
        "STEPS": [str(session.request_count) for session in sessions],
        "ERRORS": [str(session.failed + session.refused or "-") for session in sessions],
        "TITLE": [_notes(session) + printable(session.title) for session in sessions],
    }
    if all(session.project == project for session in sessions):
        del columns["PROJECT"]
    return table(columns, right={"STEPS", "ERRORS"})


def project_table(projects: Sequence[ProjectSummary]) -> str:
    columns = {
        "PROJECT": [printable(project.project) for project in projects],
        "SESSIONS": [str(project.session_count) for project in projects],
        "ARCHIVED": [str(project.archived_count or "-") for project in projects],
        "LAST STEP": [_age(project.last_request) for project in projects],
    }
    return table(columns, right={"SESSIONS", "ARCHIVED"})


def step_line(step: Step) -> str:
    from whatran.summaries import date

    failure = step.failure or step.background_failure
    parts = (
        f"{date(step.started).astimezone():%H:%M:%S} ",
        f"{_cut(step.session, ID_WIDTH)} ",
        step.method,
        f"{step.path}?{step.query}" if step.query else step.path,
        step.status,
        step.state != "finished" and step.state,
        f"({step.duration_ms:.0f} ms)",
        failure and f" {failure.type}: {failure.message[:200]}",
    )
    return printable(" ".join(str(part) for part in parts if part))


def named(session: SessionSummary) -> str:
    return f'session {_cut(session.session_id, ID_WIDTH)}, "{printable(session.title)}"'


def counted(sessions: Sequence[SessionSummary]) -> str:
    projects, archived = {session.project for session in sessions}, sum(session.archived for session in sessions)
    owner = printable(*projects) if len(projects) == 1 else f"{len(projects)} projects"
    return f"{plural(len(sessions), 'session')} of {owner}" + f" ({archived} archived)" * bool(archived)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def none_found(sessions: Sessions) -> WhatranError:
    from whatran.lookup import nothing_recorded

    if sessions.list(limit=1):
        return WhatranError("No session fits. `whatran sessions` with no filters lists those that there are.")
    if sessions.list(limit=1, archived=True):
        return WhatranError("No session fits, and all are archived. `whatran sessions --archived` lists them.")
    return nothing_recorded(sessions.store)


def table(columns: dict[str, list[str]], right: set[str], *, fit: bool = True) -> str:
    """Not rich's table, which takes longer to import than the rest of the command takes to run."""
    padded = []
    for name, cells in columns.items():
        width = max(map(cell_len, [name, *cells]))
        gaps = ((cell, " " * (width - cell_len(cell))) for cell in [name, *cells])
        padded.append([gap + cell if name in right else cell + gap for cell, gap in gaps])
    lines = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    if fit and sys.stdout.isatty():
        lines = [_cut(line, _line_width()) for line in lines]
    return "\n".join(lines)


def _line_width() -> int:
    if not sys.stdout.isatty():
        return PIPE_WIDTH
    import shutil  # it loads every compression library

    return max(shutil.get_terminal_size().columns, 80)


def _notes(session: SessionSummary) -> str:
    return "[paused] " * session.paused + f"[{session.losses.dropped} dropped] " * bool(session.losses.dropped)


def _age(when: datetime) -> str:
    seconds = time.time() - when.timestamp()
    return next((f"{seconds // length:.0f} {unit} ago" for length, unit in AGES if seconds >= length), "just now")


def _cut(text: str, width: int) -> str:
    text = printable(text)
    return text if cell_len(text) <= width else set_cell_size(text, width - 1).rstrip() + "…"


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
