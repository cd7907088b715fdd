"""How far each file has been imported into each store, kept in the project's state folder."""

import hashlib
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from tracer.project import make_state_folder
from tracer.records import Session
from tracer.sessions.encoding import session_key
from tracer.sessions.reading import heads
from whatran.sessions import Sessions


class _Saved(Struct):
    watermark: str = ""
    keys: set[str] = set()
    """The sessions that came from before the watermark."""


class Watermark:
    """It only saves time, since importing twice adds nothing. So one that can't be read or kept is done without."""

    def __init__(self, sessions: Sessions, importer: str, file: Path) -> None:
        self._folder = sessions.settings.state_folder
        identity = ascii((sessions.store.url, sessions.project, importer, str(file.resolve())))
        self._file = self._folder / f"import-{hashlib.blake2s(identity.encode(), digest_size=8).hexdigest()}.json"
        self._saved = _Saved()
        with suppress(OSError, ValueError):
            saved = msgspec.json.decode(self._file.read_bytes(), type=_Saved)
            # A session that has since been cleared, or has expired, must be read again from its start.
            if saved.keys <= {head.key for head in heads(sessions.store)}:
                self._saved = saved

    @property
    def value(self) -> str:
        return self._saved.watermark

    def covers(self, session: Session) -> None:
        self._saved.keys.add(session_key(session.project, session.id))

    def move(self, value: str) -> None:
        if value != self.value:
            self._saved.watermark = value
            with suppress(OSError):
                make_state_folder(self._folder)
                self._file.write_bytes(msgspec.json.encode(self._saved))
