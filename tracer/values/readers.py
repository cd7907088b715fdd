"""How to read each class's instances without running the app's code. It is worked out once for a class."""

import re
import sys
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from typing import Any

from tracer.redaction.masks import KEPT, held
from tracer.values.classes import (
    REMEMBERED,
    Storage,
    attributes,
    class_name,
    inherited,
    is_exactly,
    lineage,
    namespace,
    package,
)

BINARY = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")

# Objects of these packages are machinery, and their insides tell a reader nothing about the app.
MACHINERY = sys.stdlib_module_names | frozenset(
    """
    aiohttp aiosqlite anyio arq asgiref asyncpg boto3 botocore celery django fastapi flask granian greenlet httpcore
    httpx httpx2 hypercorn jinja2 kombu litestar loguru opentelemetry psycopg psycopg2 pydantic_core pymongo quart redis
    requests rq sentry_sdk sqlalchemy sqlmodel starlette structlog tracer trio urllib3 uvicorn uvloop werkzeug
    """.split()  # noqa: SIM905
)
CONTAINERS: tuple[type, ...] = (
    list,
    tuple,
    set,
    frozenset,
    deque,
    type({}.keys()),
    type({}.values()),
    type({}.items()),
)
DATA_MARKS = ("__dataclass_fields__", "__attrs_attrs__", "__pydantic_fields__")


class Form(Enum):
    FIELDS = "`read` gives a new dictionary of the object's fields"
    MAPPING = "`read` gives a dictionary with keys of any type, which is not ours to change"
    ITEMS = "`read` is the builtin class whose methods give the items"
    SCALAR = "`read` gives a plain number, a bool or None"
    TEXT = "`read` gives the object's text"
    OTHER = "`read` gives another value that stands for it"


@dataclass(slots=True)
class Reader:
    kind: type
    """Held so that its id stays its own."""
    name: str
    form: Form
    read: Callable[[Any], Any] | None
    """None where only the name is shown."""
    own: Callable[[Any], dict[str, Any]] | None = None
    """A quicker way, where all the fields are in the instance's dictionary: this gives that."""
    private: str = ""
    """The key under which an ORM keeps its own state there."""


readers: dict[int, Reader] = {}


def reader_for(kind: type) -> Reader:
    if len(readers) >= REMEMBERED:
        readers.clear()
    bases = lineage(kind)
    if special := _special(kind, bases):
        is_bare = kind is dict or special[0] is Form.ITEMS
        reader = Reader(kind, "" if is_bare else "class" if issubclass(kind, type) else class_name(kind), *special)
    else:
        reader = _ordinary(kind, bases)
    readers[id(kind)] = reader
    return reader


def _special(kind: type, bases: dict[str, type]) -> tuple[Form, Callable[[Any], Any] | None] | None:
    # An enum is often a str or an int as well, and its name says more.
    if "enum.Enum" in bases:
        return Form.TEXT, _enum
    for name, base in reversed(bases.items()):
        if name in SPECIAL:
            return SPECIAL[name]
        if base is tuple and type(fields := inherited(kind, "_fields")) is tuple:
            return Form.FIELDS, lambda value: dict(zip(fields, tuple.__iter__(value), strict=False))
        if any(base is container for container in CONTAINERS):
            return Form.ITEMS, base
    return None


def _ordinary(kind: type, bases: dict[str, type]) -> Reader:
    is_mapped = "_sa_class_manager" in namespace(kind)
    private = "_sa_instance_state" if is_mapped else "_state" if "django.Model" in bases else ""
    is_data = private or "msgspec.Struct" in bases or any(inherited(kind, mark) is not None for mark in DATA_MARKS)
    if package(kind) in MACHINERY and not is_data:
        return Reader(kind, class_name(kind), Form.FIELDS, None)
    storage = Storage(kind)

    def read(value: Any) -> dict[str, Any]:
        fields = storage.read(value)
        state = fields.pop(private, None)
        # After a commit, nothing of a SQLAlchemy object is loaded.
        if is_mapped and not fields and state and state.key:
            key = state.key[1]
            return {"primary key": key[0] if len(key) == 1 else key, "expired": True}
        return fields

    return Reader(kind, class_name(kind), Form.FIELDS, read, storage.only_dictionary(), private)


def _only(*names: str) -> tuple[Form, Callable[[Any], Any]]:
    return Form.FIELDS, lambda value: {name: item for name, item in attributes(value).items() if name in names}


def _inner(*names: str) -> tuple[Form, Callable[[Any], Any]]:
    """For a wrapper that keeps its contents under one of these names."""
    return Form.OTHER, lambda value: next(item for name, item in attributes(value).items() if name in names)


def _moment(base: Any) -> tuple[Form, Callable[[Any], Any]]:
    def read(value: Any) -> Any:
        zone = base.tzinfo.__get__(value)
        if zone is None or type(zone) is timezone or package(type(zone)) in ("zoneinfo", "pydantic_core"):
            return base.isoformat(value)
        # Any other time zone may be the app's code.
        naive = datetime.combine(datetime.date(value), datetime.time(value)) if base is datetime else None
        return f"{naive.isoformat() if naive else time.strftime(value, '%H:%M:%S')} ({class_name(type(zone))})"

    return Form.TEXT, read


def _bytes(value: Any) -> str:
    with memoryview(value) as view:
        size, head = view.nbytes, view[: 4 * KEPT].tobytes()
    if BINARY.search(head):
        return f"{size} bytes"
    return held(head.decode(errors="replace"), max(0, size - len(head)))


def _uuid(value: Any) -> str:
    digits = f"{int.__int__(object.__getattribute__(value, 'int')):032x}"
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


def _enum(value: Any) -> str:
    stored = attributes(value)
    return name if type(name := stored["_name_"]) is str else int.__repr__(stored["_value_"])


def _text_in(*packages: str) -> tuple[Form, Callable[[Any], Any]]:
    """For a class whose own text is safe to ask for, unless the app has made a subclass of it."""
    return Form.TEXT, lambda value: str(value) if package(type(value)) in packages else "not read"


def _queryset(value: Any) -> dict[str, Any]:
    stored = attributes(value)
    rows = stored["_result_cache"]
    return {"model": class_name(stored["model"]), **({"evaluated": False} if rows is None else {"rows": rows})}


def _lazy(value: Any) -> Any:
    wrapped = attributes(value)["_wrapped"]
    return "<lazy, not evaluated>" if type(wrapped) is object else wrapped


def _pairs(value: Any) -> dict[Any, Any]:
    pairs = attributes(value)["_list"][:100]
    return {
        pair[-2].decode("latin-1") if type(pair[-2]) is bytes else pair[-2]: (
            pair[-1].decode("latin-1") if type(pair[-1]) is bytes else pair[-1]
        )
        for pair in pairs
        if is_exactly(pair[-2], str, bytes)
    }


def _exception(value: Any) -> dict[str, Any]:
    arguments = namespace(BaseException)["args"].__get__(value)
    return attributes(value) or ({"args": arguments} if arguments else {})


def _secret(value: Any) -> dict[str, Any]:
    stored = attributes(value)
    return {"secret": stored.get("_secret_value", stored.get("_value"))}


NAME_ONLY = (Form.FIELDS, None)
SPECIAL: dict[str, tuple[Form, Callable[[Any], Any] | None]] = {
    "builtins.dict": (Form.MAPPING, lambda value: value),
    "builtins.str": (Form.OTHER, lambda value: str.__getitem__(value, slice(None))),
    "builtins.int": (Form.SCALAR, int.__int__),
    "builtins.bool": (Form.SCALAR, bool),
    "builtins.NoneType": (Form.SCALAR, lambda _: None),
    "builtins.float": (Form.SCALAR, float.__float__),
    "builtins.complex": (Form.TEXT, complex.__repr__),
    "builtins.range": (Form.TEXT, range.__repr__),
    "builtins.bytes": (
        Form.TEXT,
        lambda value: _bytes(value if type(value) is bytes else bytes.__getitem__(value, slice(None))),
    ),
    "builtins.bytearray": (
        Form.TEXT,
        lambda value: _bytes(value if type(value) is bytearray else bytearray.copy(value)),
    ),
    "builtins.type": (Form.TEXT, class_name),
    "builtins.function": (Form.TEXT, lambda value: value.__qualname__),
    "builtins.method": (Form.OTHER, lambda value: value.__func__),
    "builtins.BaseException": (Form.FIELDS, _exception),
    "types.SimpleNamespace": (Form.FIELDS, attributes),
    "argparse.Namespace": (Form.FIELDS, attributes),
    "collections.UserDict": _inner("data"),
    "collections.UserList": _inner("data"),
    "datetime.datetime": _moment(datetime),
    "datetime.time": _moment(time),
    "datetime.date": (Form.TEXT, date.isoformat),
    "datetime.timedelta": (Form.TEXT, timedelta.__str__),
    "decimal.Decimal": (Form.TEXT, Decimal.__str__),
    "uuid.UUID": (Form.TEXT, _uuid),
    "pathlib.PurePath": _text_in("pathlib"),
    "ipaddress._IPAddressBase": _text_in("ipaddress"),
    "fractions.Fraction": _text_in("fractions"),
    "pydantic._BaseUrl": _text_in("pydantic"),
    "starlette.URL": _text_in("starlette"),
    "pydantic._SecretBase": (Form.FIELDS, _secret),
    "starlette.Secret": (Form.FIELDS, _secret),
    # The step has the request already.
    "starlette.HTTPConnection": NAME_ONLY,
    "litestar.ASGIConnection": NAME_ONLY,
    "django.HttpRequest": NAME_ONLY,
    "werkzeug.Request": NAME_ONLY,
    "starlette.Response": _only("status_code"),
    "litestar.Response": _only("status_code", "content"),
    "django.HttpResponseBase": _only("status_code"),
    "httpx.Response": _only("status_code"),
    "requests.Response": _only("status_code"),
    "starlette.UploadFile": _only("filename", "size"),
    "litestar.UploadFile": _only("filename"),
    "django.UploadedFile": _only("_name", "size"),
    "starlette.ImmutableMultiDict": (Form.MAPPING, _pairs),
    "starlette.Headers": (Form.MAPPING, _pairs),
    "starlette.State": _inner("_state"),
    "django.QuerySet": (Form.FIELDS, _queryset),
    "django.LazyObject": (Form.OTHER, _lazy),
    "django.BaseForm": _only("cleaned_data", "_errors"),
    "django.View": _only("kwargs", "object"),
    "sqlalchemy.Row": (Form.MAPPING, lambda row: dict(zip(row._fields, row._data, strict=False))),
    "sqlalchemy.RowMapping": (Form.MAPPING, lambda row: dict(zip(row.keys(), row._data, strict=False))),
    "sqlite3.Row": (Form.MAPPING, lambda row: dict(row) if package(type(row)) == "sqlite3" else {}),
    "asyncpg.Record": (Form.MAPPING, lambda row: dict(row) if package(type(row)) == "asyncpg" else {}),
    # Its dictionary is the wrapped object's, which it asks for in the ordinary way.
    "wrapt.ObjectProxy": NAME_ONLY,
    "_wrappers.ObjectProxy": NAME_ONLY,
}
