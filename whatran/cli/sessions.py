"""Commands for a session's life: list, name, archive, pause, mark, follow and clear."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tracer.errors import WhatranError
from whatran.cli.options import JsonOption, SessionArgument, StoreOption

if TYPE_CHECKING:
    from whatran.sessions import Sessions
    from whatran.summaries import SessionSummary

commands = typer.Typer()

NamedSession = Annotated[str, typer.Argument(metavar="SESSION", help="An id or a unique prefix.")]
ProjectOption = Annotated[str | None, typer.Option("--project", metavar="NAME", help="Only this project's.")]
PathOption = Annotated[str | None, typer.Option("--path", metavar="TEXT", help="Only where a path or route has this.")]
ErrorsOption = Annotated[bool, typer.Option("--errors", help="Only where a step failed or got a 4xx.")]


def _open(store: str | None, project: str | None = None) -> "Sessions":
    from whatran.sessions import Sessions

    return Sessions(store, project)


def _done(what: str, session: "SessionSummary", more: str = "") -> None:
    from whatran.listings import named

    print(f"{what} {named(session)}.{more}", file=sys.stderr)


@commands.command("sessions")
def list_sessions(
    store: StoreOption = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many to list.")] = 20,
    project: ProjectOption = None,
    errors: ErrorsOption = False,
    path: PathOption = None,
    search: Annotated[str | None, typer.Option(metavar="TEXT", help="Only where the id or title has this.")] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="Active since 30m, 2d or 2026-05-01T14:30.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Begun by this time.")] = None,
    archived: Annotated[bool, typer.Option("--archived", help="List the archived ones instead.")] = False,
    json: JsonOption = False,
) -> None:
    """List sessions, newest first."""
    from whatran import listings

    with _open(store) as sessions:
        found = sessions.list(
            limit=limit + 1,
            project=project,
            errors=errors,
            path=path,
            search=search,
            since=since,
            until=until,
            archived=archived,
        )
        if json:
            print(listings.as_json(found[:limit]))
        elif found:
            print(listings.session_table(found[:limit], sessions.project))
            if len(found) > limit:
                print("There are more: raise --limit.", file=sys.stderr)
        else:
            raise listings.none_found(sessions)


@commands.command()
def projects(store: StoreOption = None, json: JsonOption = False) -> None:
    """List projects, with how many sessions each has."""
    from whatran import listings

    with _open(store) as sessions:
        if not (found := sessions.projects()) and not json:
            raise listings.none_found(sessions)
        print(listings.as_json(found) if json else listings.project_table(found))


@commands.command()
def rename(
    session: NamedSession,
    title: Annotated[str, typer.Argument(metavar="TITLE", help='The new title, or "" for the guessed one.')],
    store: StoreOption = None,
) -> None:
    """Give a session a title."""
    with _open(store) as sessions:
        _done("Renamed", sessions.rename(session, title))


@commands.command()
def archive(session: SessionArgument = None, store: StoreOption = None) -> None:
    """Hide a session from the list, and keep it past the retention limits."""
    with _open(store) as sessions:
        _done("Archived", sessions.archive(session), " `whatran sessions --archived` lists it.")


@commands.command()
def unarchive(session: NamedSession, store: StoreOption = None) -> None:
    """Bring an archived session back."""
    with _open(store) as sessions:
        _done("Brought back", sessions.unarchive(session))


@commands.command()
def pause(
    session: SessionArgument = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why; it shows in the timeline.")] = "",
    store: StoreOption = None,
) -> None:
    """Stop recording a session, in every worker."""
    with _open(store) as sessions:
        _done("Paused", sessions.pause(session, reason), " `whatran resume` records it again.")


@commands.command()
def resume(session: SessionArgument = None, store: StoreOption = None) -> None:
    """Record a paused session again."""
    with _open(store) as sessions:
        _done("Resumed", sessions.resume(session))


@commands.command()
def mark(
    label: Annotated[str, typer.Argument(metavar="LABEL", help='Such as "about to click Pay".')],
    session: SessionArgument = None,
    store: StoreOption = None,
) -> None:
    """Put a label in a session's timeline, for `show --since`."""
    with _open(store) as sessions:
        _done("Marked", sessions.mark(label, session))


@commands.command()
def tail(
    session: Annotated[str | None, typer.Argument(metavar="[SESSION]", help="Default: every session.")] = None,
    store: StoreOption = None,
    project: ProjectOption = None,
    errors: ErrorsOption = False,
    path: PathOption = None,
    unfinished: Annotated[bool, typer.Option("--unfinished", help="Also steps that are still open.")] = False,
    from_start: Annotated[bool, typer.Option("--from-start", help="Begin with the steps already stored.")] = False,
    cursor: Annotated[str | None, typer.Option(metavar="TEXT", help="Go on after a line of --json.")] = None,
    cursor_file: Annotated[Path | None, typer.Option(metavar="FILE", help="Go on from, and save, a cursor.")] = None,
    follow: Annotated[bool, typer.Option(help="Wait for more steps, or stop at the end.")] = True,
    json: Annotated[bool, typer.Option("--json", help="Print each whole step as a line of JSON.")] = False,
) -> None:
    """Print steps as they are recorded."""
    from whatran import following

    if cursor is None:
        cursor = following.saved_cursor(cursor_file) or ("" if from_start else None)
    if cursor is None and not follow and not cursor_file:
        raise WhatranError("With --no-follow, say where to begin: --from-start, --cursor or --cursor-file.")
    with _open(store) as sessions:
        steps = sessions.tail(session, project=project, errors=errors, path=path, unfinished=unfinished, cursor=cursor)
        if follow:
            print(f"Following {sessions.store.url}. Ctrl-C stops.", file=sys.stderr)
        following.print_steps(steps, cursor_file, follow=follow, json=json)


@commands.command()
def clear(
    session: Annotated[str | None, typer.Argument(metavar="[SESSION]", help="Default: this project's all.")] = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Another project's.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every project's.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Don't ask first.")] = False,
    store: StoreOption = None,
) -> None:
    """Delete a session, a project's sessions, or everything."""
    from whatran import listings

    if everything and (session is not None or project is not None):
        raise WhatranError("--all clears every project, so it takes no SESSION or --project.")
    with _open(store, project) as sessions:
        if session is not None:
            doomed = [sessions.find(session)]
            if project not in (None, doomed[0].project):
                raise WhatranError(f"That session is of the project {doomed[0].project!r}. Leave out --project.")
        else:
            doomed = sessions.list(limit=None, project=None if everything else sessions.project, archived=None)
            if not doomed and not everything and sessions.list(limit=1, archived=None):
                raise WhatranError(f"{sessions.project!r} has no sessions. See `whatran projects`, or use --all.")
        what = listings.named(doomed[0]) if session is not None else listings.counted(doomed)
        if doomed and not yes:
            _confirm(f"Delete {what} from {sessions.store.url}?")
        if session is not None:
            sessions.clear(doomed[0].session_id)
        else:
            sessions.clear(project=None if everything else sessions.project, everything=everything)
        print(f"Deleted {what}." if doomed else "There was nothing to delete.", file=sys.stderr)


def _confirm(question: str) -> None:
    with suppress(typer.Abort):
        if typer.confirm(question, err=True):
            return
    raise WhatranError("Nothing was deleted. Answer y, or pass --yes.")
