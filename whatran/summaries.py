"""What a list of sessions or projects says about each, and the paths and times that it is filtered by."""

import time
from datetime import UTC, datetime, timedelta

from msgspec import Struct

from tracer.errors import SettingError, WhatranError
from tracer.outcomes import Severity
from tracer.records import Losses, Step
from tracer.sessions.heads import Head
from tracer.settings import seconds

LAST_DATE = datetime(3000, 1, 1, tzinfo=UTC).timestamp()


class SessionSummary(Struct, frozen=True):
    session_id: str
    project: str
    title: str
    request_count: int
    """The steps that are kept."""
    failed: int
    refused: int
    first_request: datetime
    last_request: datetime
    archived: bool
    paused: bool
    size: int
    """The bytes that its steps take in the store."""
    losses: Losses
    """Only those known without reading the steps. `Sessions.load` also finds what is corrupt or evicted."""


class ProjectSummary(Struct, frozen=True):
    project: str
    session_count: int
    archived_count: int
    last_request: datetime


def summarise(head: Head) -> SessionSummary:
    return SessionSummary(
        session_id=head.id,
        project=head.project,
        title=head.title,
        request_count=head.steps,
        failed=head.count(Severity.FAILED),
        refused=head.count(Severity.REFUSED),
        first_request=date(head.first or head.recency),
        last_request=date(head.last or head.recency),
        archived=head.archived,
        paused=head.paused,
        size=sum(head.pages.values()),
        losses=head.losses,
    )


def date(timestamp: float) -> datetime:
    """An imported file may hold any number as a time, and Windows has no local time for the epoch's first day."""
    return datetime.fromtimestamp(min(max(timestamp, 2 * 86400), LAST_DATE), UTC)


def moment(when: str | float | datetime | timedelta) -> float:
    """Seconds since the epoch, from those, a date and time, or how long ago it was."""
    if isinstance(when, timedelta):
        return time.time() - when.total_seconds()
    if isinstance(when, datetime):
        return when.timestamp()
    if not isinstance(when, str):
        return when
    try:
        return time.time() - seconds(when)
    except SettingError:
        try:
            return datetime.fromisoformat(when).timestamp()
        except (ValueError, OverflowError, OSError):
            raise WhatranError(
                f"{when!r} is no time. Say how long ago, like 30m, 12h or 7d, or when, like 2026-05-01T14:30."
            ) from None


def visits(step: Step, path: str) -> bool:
    return path in step.path or path in (step.route or "")
