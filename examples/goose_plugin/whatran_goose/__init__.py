"""An importer for the session database of the goose agent. Its watermark names the last message read."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import whatran
from whatran_goose.turns import Message, turns

CHANGED_SESSIONS = """
    SELECT session_id, name FROM messages NOT INDEXED LEFT JOIN sessions ON sessions.id = session_id
    WHERE messages.id > ? AND session_type IS NOT 'hidden' GROUP BY session_id ORDER BY max(messages.id)
"""
LAST_MESSAGE = "SELECT id, created_timestamp FROM messages ORDER BY id DESC LIMIT 1"
MESSAGES = "SELECT id, role, created_timestamp, content_json FROM messages WHERE session_id = ? ORDER BY id"


class GooseImporter(whatran.Importer):
    def default_path(self) -> Path:
        if file := os.environ.get("GOOSE_DB_PATH"):
            return Path(file)
        data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
        return Path(os.environ.get("GOOSE_HOME") or data / "goose") / "sessions" / "sessions.db"

    def recognises(self, source: whatran.Source) -> bool:
        if not source.start.startswith(b"SQLite format 3\0"):
            return False
        try:
            with _opened(source.path) as database:
                database.execute("SELECT content_json, session_type FROM messages, sessions LIMIT 0")
        except sqlite3.Error:
            return False
        return True

    def read(self, source: whatran.Source) -> Iterator[whatran.Session]:
        try:
            with _opened(source.path) as database:
                database.execute("BEGIN")  # one snapshot, while goose goes on writing
                last = database.execute(LAST_MESSAGE).fetchone() or (0, 0)
                after = _last_read(database, source.watermark, last[0])
                for session, name in database.execute(CHANGED_SESSIONS, (after,)).fetchall():
                    # The earlier rows are read too, since a new result may answer a call among them.
                    messages = [Message(*row) for row in database.execute(MESSAGES, (session,))]
                    steps = [step for step in turns(messages, source.notes, after) if step.revision > after]
                    if steps:
                        yield whatran.Session(f"goose-{session}", source.project, name or "", steps)
        except sqlite3.Error as error:
            raise whatran.WhatranError(f"Can't read {source.path} as goose's session database: {error}.") from None
        source.watermark = json.dumps(last)


def _last_read(database: sqlite3.Connection, watermark: str, last: int) -> int:
    """The id in the watermark, or 0 if this is another database by now."""
    after, created = json.loads(watermark or "[0, 0]")
    row = database.execute("SELECT created_timestamp FROM messages WHERE id = ?", (after,)).fetchone()
    return int(after) if after <= last and row in (None, (created,)) else 0


def _opened(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True))
