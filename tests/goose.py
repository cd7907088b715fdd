"""Writes a session database as goose does."""

import json
import sqlite3

SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = OFF;
    CREATE TABLE sessions (id TEXT PRIMARY KEY, name TEXT, session_type TEXT, working_dir TEXT);
    CREATE TABLE messages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT, role TEXT, content_json TEXT, created_timestamp INTEGER
    );
    CREATE INDEX messages_by_session ON messages (session_id);
"""


class Goose:
    def __init__(self, path):
        self.path, self.session, self.now = path, "one", 1_790_000_000
        path.parent.mkdir(parents=True, exist_ok=True)
        self.database = sqlite3.connect(path, isolation_level=None)
        self.database.executescript(SCHEMA)

    def begin(self, session, name="", kind="user"):
        self.session = session
        self.database.execute("INSERT INTO sessions VALUES (?, ?, ?, '/app')", (session, name, kind))

    def write(self, role, *blocks):
        row = (self.session, role, json.dumps(blocks), self.now)
        self.database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?)", row)

    def says(self, role, text):
        self.write(role, {"type": "text", "text": text})

    def calls(self, call, name, **arguments):
        asked = {"status": "success", "value": {"name": name, "arguments": arguments}}
        self.write("assistant", {"type": "toolRequest", "id": call, "toolCall": asked})

    def answers(self, call, text, *, is_error=False):
        value = {"content": [{"type": "text", "text": text}], "isError": is_error}
        self.write("user", {"type": "toolResponse", "id": call, "toolResult": {"status": "success", "value": value}})
