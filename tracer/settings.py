"""Settings. Each comes from an argument or flag, else `WHATRAN_<NAME>`, else `[tool.whatran]`, else its default."""

import difflib
import os
import re
from collections.abc import Iterable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, get_origin

import msgspec
from msgspec import Meta, Struct

from tracer.errors import SettingError
from tracer.project import STATE_FOLDER, Project
from tracer.records import Detail

Origin = Literal["argument", "environment", "pyproject.toml", "default"]
Positive = Annotated[int, Meta(gt=0, le=10**15)]
Text = Annotated[str, Meta(min_length=1)]

LONGEST_TTL = 36500 * 86400
SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
SWITCHES = {"yes": True, "on": True, "no": False, "off": False}
RELATIVE_SQLITE = re.compile(r"sqlite:///(?![/~]|[A-Za-z]:|:memory:)(.+)")


class Settings(Struct, frozen=True, kw_only=True):
    store: Any = None
    """A URL or a Store. `load` fills in the default, SQLite in the state folder."""
    code: tuple[Text, ...] = ()
    detail: Detail = "full"
    session_id: Any = None
    """A callable, or its name as `module:attribute`."""
    cookie: bool = False
    exclude_paths: tuple[Annotated[str, Meta(pattern="^/")], ...] = ()
    token: Text | None = None
    sample: Annotated[float, Meta(ge=0, le=1)] | None = None
    redact: tuple[Any, ...] = ()
    """Names, patterns as text, or compiled patterns."""
    enabled: bool = True
    project: Text = "app"
    ttl: Annotated[float, Meta(gt=0, le=LONGEST_TTL)] = 7 * 86400.0
    max_sessions: Positive = 1000
    max_steps: Positive = 1000
    max_bytes: Positive = 500_000_000
    budget: Positive = 8000
    depth: Annotated[int, Meta(ge=0)] = 1
    encoding: Text = "o200k_base"
    format: Text = "markdown"

    home: Project
    origins: dict[str, Origin]

    @classmethod
    def load(cls, **arguments: object) -> "Settings":
        """Resolve every setting. An argument of None is one that was not given."""
        home = Project.find()
        _refuse_unknown(arguments, "argument")
        _refuse_unknown(home.table, "pyproject.toml")
        values: dict[str, Any] = {"project": home.name, "store": f"sqlite:///{home.root / STATE_FOLDER}/sessions.db"}
        origins: dict[str, Origin] = dict.fromkeys(TYPES, "default")
        for name in TYPES:
            offers: tuple[tuple[Origin, object], ...] = (
                ("argument", arguments.get(name)),
                ("environment", os.environ.get(f"WHATRAN_{name.upper()}", "").strip() or None),
                ("pyproject.toml", home.table.get(name)),
            )
            for origin, value in offers:
                if value is not None:
                    values[name], origins[name] = _checked(name, value, origin), origin
                    break
        # The app and the CLI may start in different folders, and must still agree on a shared setting.
        if origins["store"] != "argument" and (relative := RELATIVE_SQLITE.fullmatch(str(values["store"]))):
            values["store"] = f"sqlite:///{home.root / relative[1]}"
        return cls(**values, home=home, origins=origins)

    @property
    def state_folder(self) -> Path:
        """Where the default store and the index live. It may not exist yet: see `make_state_folder`."""
        return self.home.root / STATE_FOLDER

    def code_roots(self) -> list[Path]:
        """The folders and files that are the app's code, less any virtual environment inside them."""
        return self.home.code_roots(self.code, Path.cwd() if self.origins["code"] == "argument" else self.home.root)


TYPES = {field.name: field.type for field in msgspec.structs.fields(Settings) if not field.required}


def seconds(duration: str) -> float:
    """The length of a duration such as `90`, `30m`, `12h` or `7d`."""
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?) *([smhdw]?)", duration.strip().lower())):
        raise SettingError(f"{duration!r} is no duration; write it like 90s, 30m, 12h or 7d.")
    return float(match[1]) * SECONDS_IN[match[2]]


def _checked(name: str, value: object, origin: Origin) -> object:
    kind = TYPES[name]
    try:
        if get_origin(kind) is tuple:
            value = _as_list(value, split=origin == "environment")
        elif kind is bool and isinstance(value, str):
            value = SWITCHES.get(value.lower(), value)
        elif name == "ttl" and isinstance(value, str | timedelta):
            value = seconds(value) if isinstance(value, str) else value.total_seconds()
        return msgspec.convert(value, kind, strict=False)
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        choices = '; choose "requests", "calls" or "full"' if name == "detail" else ""
        raise SettingError(f"{_spelled(name, origin)} is wrong: {str(error).rstrip('.')}{choices}.") from None


def _as_list(value: object, *, split: bool) -> object:
    if split and isinstance(value, str):
        is_json = re.match(r'\[\s*["\]]', value)
        return msgspec.json.decode(value) if is_json else [part.strip() for part in value.split(",") if part.strip()]
    items = value if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) else [value]
    return [os.fspath(item) if isinstance(item, os.PathLike) else item for item in items]


def _refuse_unknown(given: dict[str, Any], origin: Origin) -> None:
    for name in given:
        if name not in TYPES:
            close = difflib.get_close_matches(name[:100], TYPES, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"The settings are: {', '.join(TYPES)}."
            raise SettingError(f"{_spelled(name, origin)} is not a setting. {hint}")


def _spelled(name: str, origin: Origin) -> str:
    if origin == "environment":
        return f"WHATRAN_{name.upper()}"
    return f"{name} in [tool.whatran] of pyproject.toml" if origin == "pyproject.toml" else f"The argument {name}"
