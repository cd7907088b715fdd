"""Commands for a session's life: list, name, archive, pause, mark, follow and clear."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tracer.errors import WhatranError
from whatran.cli.arguments import Commands, argument
from whatran.cli.options import PATH, json_option, limit_option, session_argument, store_option

if TYPE_CHECKING:
    from whatran.sessions import Sessions
    from whatran.summaries import SessionSummary

commands = Commands()

named_session = argument("session", "An id or a unique prefix.")
project_option = click.option("--project", metavar="NAME", help="Only this project's.")
path_option = click.option("--path", metavar="TEXT", help="Only where a path or route has this.")
errors_option = click.option("--errors", is_flag=True, help="Only where a step failed or got a 4xx.")


def _open(store: str | None, project: str | None = None) -> "Sessions":
    from whatran.sessions import Sessions

    return Sessions(store, project)


def _done(what: str, session: "SessionSummary", more: str = "") -> None:
    from whatran.listings import named

    print(f"{what} {named(session)}.{more}", file=sys.stderr)


@commands.command("sessions")
@store_option
@limit_option
@project_option
@errors_option
@path_option
@click.option("--search", metavar="TEXT", help="Only where the id or title has this.")
@click.option("--since", metavar="TIME", help="Active since 30m, 2d or 2026-05-01T14:30.")
@click.option("--until", metavar="TIME", help="Begun by this time.")
@click.option("--archived", is_flag=True, help="List the archived ones instead.")
@json_option
def list_sessions(
    store: str | None,
    limit: int,
    project: str | None,
    errors: bool,
    path: str | None,
    search: str | None,
    since: str | None,
    until: str | None,
    archived: bool,
    json: bool,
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
@store_option
@json_option
def projects(store: str | None, json: bool) -> None:
    """List projects, with how many sessions each has."""
    from whatran import listings

    with _open(store) as sessions:
        if not (found := sessions.projects()) and not json:
            raise listings.none_found(sessions)
        print(listings.as_json(found) if json else listings.project_table(found))


@commands.command()
@named_session
@argument("title", 'The new title, or "" for the guessed one.')
@store_option
def rename(session: str, title: str, store: str | None) -> None:
    """Give a session a title."""
    with _open(store) as sessions:
        _done("Renamed", sessions.rename(session, title))


@commands.command()
@session_argument
@store_option
def archive(session: str | None, store: str | None) -> None:
    """Hide a session from the list, and keep it past the retention limits."""
    with _open(store) as sessions:
        _done("Archived", sessions.archive(session), " `whatran sessions --archived` lists it.")


@commands.command()
@named_session
@store_option
def unarchive(session: str, store: str | None) -> None:
    """Bring an archived session back."""
    with _open(store) as sessions:
        _done("Brought back", sessions.unarchive(session))


@commands.command()
@session_argument
@click.option("--reason", default="", metavar="TEXT", help="Why; it shows in the timeline.")
@store_option
def pause(session: str | None, reason: str, store: str | None) -> None:
    """Stop recording a session, in every worker."""
    with _open(store) as sessions:
        _done("Paused", sessions.pause(session, reason), " `whatran resume` records it again.")


@commands.command()
@session_argument
@store_option
def resume(session: str | None, store: str | None) -> None:
    """Record a paused session again."""
    with _open(store) as sessions:
        _done("Resumed", sessions.resume(session))


@commands.command()
@argument("label", 'Such as "about to click Pay".')
@session_argument
@store_option
def mark(label: str, session: str | None, store: str | None) -> None:
    """Put a label in a session's timeline, for `show --since`."""
    with _open(store) as sessions:
        _done("Marked", sessions.mark(label, session))


@commands.command()
@argument("session", "Default: every session.", required=False)
@store_option
@project_option
@errors_option
@path_option
@click.option("--unfinished", is_flag=True, help="Also steps that are still open.")
@click.option("--from-start", is_flag=True, help="Begin with the steps already stored.")
@click.option("--cursor", metavar="TEXT", help="Go on after a line of --json.")
@click.option("--cursor-file", type=PATH, metavar="FILE", help="Go on from, and save, a cursor.")
@click.option("--follow/--no-follow", default=True, show_default=True, help="Wait for more steps, or stop at the end.")
@click.option("--json", is_flag=True, help="Print each whole step as a line of JSON.")
def tail(
    session: str | None,
    store: str | None,
    project: str | None,
    errors: bool,
    path: str | None,
    unfinished: bool,
    from_start: bool,
    cursor: str | None,
    cursor_file: Path | None,
    follow: bool,
    json: bool,
) -> None:
    """Print steps as they are recorded."""
    from whatran import tail_printing

    if cursor is None:
        cursor = tail_printing.saved_cursor(cursor_file) or ("" if from_start else None)
    if cursor is None and not follow and not cursor_file:
        raise WhatranError("With --no-follow, say where to begin: --from-start, --cursor or --cursor-file.")
    with _open(store) as sessions:
        steps = sessions.tail(session, project=project, errors=errors, path=path, unfinished=unfinished, cursor=cursor)
        if follow:
            print(f"Following {sessions.store.url}. Ctrl-C stops.", file=sys.stderr)
        tail_printing.print_steps(steps, cursor_file, follow=follow, json=json)


@commands.command()
@argument("session", "Default: this project's all.", required=False)
@click.option("--project", metavar="NAME", help="Another project's.")
@click.option("--all", "everything", is_flag=True, help="Every project's.")
@click.option("--yes", "-y", is_flag=True, help="Don't ask first.")
@store_option
def clear(session: str | None, project: str | None, everything: bool, yes: bool, store: str | None) -> None:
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
    with suppress(click.Abort):
        if click.confirm(question, err=True):
            return
    raise WhatranError("Nothing was deleted. Answer y, or pass --yes.")
