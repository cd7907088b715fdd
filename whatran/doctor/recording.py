"""Whether the store answers, what it holds of this project, and the likely reasons if that is nothing."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from tracer.asgi.admission import Admission
from tracer.errors import WhatranError
from tracer.outcomes import is_routine
from tracer.project import STATE_FOLDER
from tracer.redaction import Rules
from tracer.settings import Settings
from whatran.doctor.check import Check
from whatran.doctor.tracers import Use, uses
from whatran.listings import named, plural
from whatran.sessions import Sessions

USES_NAMED = 5
SHARED_WITH_COMMANDS = ("store", "project")
NO_TRACER = (
    "The code has no SessionTracer. Serve the app with `whatran run module:app`, test it with `pytest --whatran`, or "
    "add `app.add_middleware(whatran.SessionTracer)`."
)


def check_recording(settings: Settings, files: list[str]) -> Iterator[Check]:
    found = list(uses(files))
    try:
        with Sessions(settings.store, settings.project) as sessions:
            usage = sessions.store.usage()
            held = f"{plural(usage.sessions, 'session')} in {usage.size / 1e6:.1f} MB, besides any that are archived"
            yield Check("Store", f"{sessions.store.url} answers, and holds {held}.")
            yield from _reach(sessions.store.url)
            yield from _set_up(settings, found)
            if latest := sessions.list(limit=1, project=settings.project, archived=None):
                yield from _latest(sessions, latest[0].session_id)
            else:
                yield _problem(f"Nothing of {settings.project} has been recorded in this store.")
                yield from _reasons(sessions, found, files)
    except WhatranError as error:
        yield Check("Store", str(error), is_problem=True)


def _reach(url: str) -> Iterator[Check]:
    scheme, _, rest = url.partition("://")
    if scheme == "memory":
        yield Check("Store", "It lives in one process, so no command sees the app's. Name another.", is_problem=True)
    elif scheme in ("sqlite", "file"):
        path = Path(rest.removeprefix("/") if scheme == "sqlite" else rest)
        nearest = next(place for place in (path, *path.parents) if os.path.exists(place))
        if not os.access(nearest, os.W_OK):
            yield Check("Store", f"This user can't write to {nearest}. Name a store that it can.", is_problem=True)


def _set_up(settings: Settings, found: list[Use]) -> Iterator[Check]:
    for use in found[:USES_NAMED]:
        given = f", with arguments that win over the settings above: {', '.join(use.keywords)}" if use.keywords else ""
        yield Check("Recording", f"A SessionTracer is at {use.place}{given}")
    if not settings.enabled:
        where = "WHATRAN_ENABLED" if settings.origins["enabled"] == "environment" else "`enabled` in pyproject.toml"
        yield _problem(f"Recording is turned off. Remove {where}.")
    elif settings.sample == 0:
        yield _problem("`sample` is 0, so no session is recorded. Raise it, or remove it.")
    elif "/" in settings.exclude_paths:
        yield _problem("`exclude_paths` has /, which every path starts with. Remove it.")
    else:
        which = Admission(replace(settings, session_id=None), Rules()).describe()
        yield Check("Recording", f"By these settings, {which} are recorded.")


def _latest(sessions: Sessions, session: str) -> Iterator[Check]:
    summary, steps = sessions.find(session), sessions.load(session).steps
    when = f"{summary.last_request.astimezone():%Y-%m-%d %H:%M}"
    yield Check("Recording", f"The latest is {named(summary)}, with {plural(len(steps), 'step')} up to {when}.")
    if summary.paused:
        yield _problem("It is paused, so its requests are passed over. `whatran resume` records them again.")
    if dropped := summary.losses.dropped:
        yield _problem(f"It lost {plural(dropped, 'step')} on the way to the store. The app's log says why.")
    detailed = [step for step in steps if step.detail != "requests" and step.status != 404 and not is_routine(step)]
    if detailed and not any(step.ran for step in steps):
        yield _problem("None of the app's code ran in it. If the app is an installed package, name it in `code`.")
    for sentence in dict.fromkeys(sentence for step in steps for sentence in step.partial):
        yield Check("Recording", sentence)


def _reasons(sessions: Sessions, found: list[Use], files: list[str]) -> Iterator[Check]:
    settings = sessions.settings
    if others := [summary.project for summary in sessions.projects()]:
        yield _reason(f"The store has sessions of {', '.join(others[:5])}. If one is this app, set WHATRAN_PROJECT.")
    root = settings.home.root
    folders = {folder for parent in {Path(file).parent for file in files} for folder in (parent, *parent.parents)}
    for folder in sorted(folders | {root, *root.parents}):
        if os.path.isfile(file := folder / STATE_FOLDER / "sessions.db") and not sessions.store.url.endswith(str(file)):
            yield _reason(f"There is another store. If the app writes to that one, use --store sqlite:///{file}")
    if not found:
        yield _reason(NO_TRACER)
    for name in SHARED_WITH_COMMANDS:
        if use := next((use for use in found if name in use.keywords), None):
            yield _reason(f"{use.place} sets `{name}`, which commands can't see. Move it to [tool.whatran].")
    if settings.token:
        yield _reason("`token` is set, so a request needs the header X-Trace-Token with that value.")
    elif settings.sample is None and found:
        yield _reason("A request through a tunnel or a public host name is not local. Set `token` to record those.")
    if settings.session_id:
        yield _reason("`session_id` is set, and a request for which it gives None is not recorded.")
    if found:
        yield _reason(
            'Restart the app and make a request. Its log should say "whatran is recording", and where; it also says '
            "why it first passed over a request."
        )


def _problem(text: str) -> Check:
    return Check("Recording", text, is_problem=True)


def _reason(text: str) -> Check:
    return Check("Recording", f"- {text}")
