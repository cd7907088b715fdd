"""How to read each class's instances without running the app's code. It is worked out once for a class.

Everything here goes through the descriptors of `type`, of builtins and of libraries, never through an attribute
lookup that the app's class or its metaclass could answer.
"""

import re
import sys
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any, NamedTuple

from tracer.redaction.masks import KEPT, held

REMEMBERED = 4096
BINARY = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")

# Objects of these packages are machinery, and their insides tell a reader nothing about the app.
MACHINERY = sys.stdlib_module_names | frozenset(
    """
    aiohttp aiosqlite anyio arq asgiref asyncpg boto3 botocore celery django fastapi flask granian greenlet httpcore
    httpx httpx2 hypercorn jinja2 kombu litestar loguru opentelemetry psycopg psycopg2 pydantic_core pymongo quart redis
    requests rq sentry_sdk sqlalchemy sqlmodel starlette structlog tracer trio urllib3 uvicorn uvloop werkzeug
    """.split()  # noqa: SIM905
)
BOOKKEEPING = frozenset({"_state", "_prefetched_objects_cache", "_django_version", "__weakref__"})
DATA_MARKS = ("__dataclass_fields__", "__attrs_attrs__", "__pydantic_fields__", "_meta")


class Form(Enum):
    FIELDS = "`read` gives a new dictionary of the object's fields"
    MAPPING = "`read` gives a dictionary with keys of any type, which is not ours to change"
    ITEMS = "`read` is the builtin class whose methods give the items"
    TEXT = "`read` gives the object's text"
    OTHER = "`read` gives another value that stands for it"


class Reader(NamedTuple):
    name: str
    form: Form
    read: Callable[[Any], Any] | None
    """None where only the name is shown."""
    kind: type
    """Held so that its id stays its own."""


readers: dict[int, Reader] = {}

ancestors: Callable[[type], tuple[type, ...]] = type.__dict__["__mro__"].__get__
namespace: Callable[[type], Mapping[str, Any]] = type.__dict__["__dict__"].__get__
class_name: Callable[[type], str] = type.__dict__["__name__"].__get__


def is_exactly(value: object, *kinds: type) -> bool:
    """Unlike `isinstance`, this never asks for `__class__`, and unlike `type(value) in`, never asks a metaclass."""
    return any(type(value) is kind for kind in kinds)


def package(kind: type) -> str:
    module = None
    with suppress(AttributeError):
        module = type.__dict__["__module__"].__get__(kind)
    return module.partition(".")[0] if type(module) is str else ""


def lineage(kind: type) -> dict[str, type]:
    """A class and its ancestors by `package.Name`, which lets us know a library's classes without importing it."""
    return {f"{package(base)}.{class_name(base)}": base for base in reversed(ancestors(kind))}


def attributes(value: object) -> dict[str, Any]:
    """What an object stores, in its dictionary and its slots."""
    return _stored(type(value))(value)


def reader_for(kind: type) -> Reader:
    if len(readers) >= REMEMBERED:
        readers.clear()
    form, read = _choose(kind)
    is_bare = kind is dict or form is Form.ITEMS
    name = "" if is_bare else "class" if issubclass(kind, type) else class_name(kind)
    readers[id(kind)] = reader = Reader(name, form, read, kind)
    return reader


def _choose(kind: type) -> tuple[Form, Callable[[Any], Any] | None]:
    bases = lineage(kind)
    for name, base in reversed(bases.items()):
        if name in SPECIAL:
            form, read = SPECIAL[name]
            # An enum is often a str or an int as well, and its name says more.
            return SPECIAL["enum.Enum"] if "enum.Enum" in bases else (form, read)
        if base is tuple and type(fields := _inherited(kind, "_fields")) is tuple:
            return Form.FIELDS, lambda value: dict(zip(fields, tuple.__iter__(value), strict=False))
        if any(base is container for container in (list, tuple, set, frozenset, deque)):
            return Form.ITEMS, base
    if _inherited(kind, "_sa_class_manager") is not None:
        return Form.FIELDS, _mapped(kind)
    is_data = "msgspec.Struct" in bases or any(_inherited(kind, mark) is not None for mark in DATA_MARKS)
    if package(kind) in MACHINERY and not is_data:
        return Form.FIELDS, None
    return Form.FIELDS, _stored(kind)


def _inherited(kind: type, name: str) -> Any:
    return next((names[name] for names in map(namespace, ancestors(kind)) if name in names), None)


def _stored(kind: type) -> Callable[[Any], dict[str, Any]]:
    spaces = [namespace(base) for base in reversed(ancestors(kind))]
    holders = [
        space["__dict__"]
        for space in spaces
        if is_exactly(space.get("__dict__"), GetSetDescriptorType, MemberDescriptorType)
    ]
    own: Callable[[Any], Any] = holders[0].__get__ if holders else lambda _: {}
    slots = {
        name: member.__get__
        for space in spaces
        for name, member in space.items()
        if type(member) is MemberDescriptorType and not name.startswith("__")
    }
    extra = _inherited(kind, "__pydantic_extra__")

    def read(value: Any) -> dict[str, Any]:
        fields: dict[str, Any] = dict.copy(own(value))
        if not BOOKKEEPING.isdisjoint(fields):
            for name in BOOKKEEPING:
                fields.pop(name, None)
        for name, get in slots.items():
            try:  # noqa: SIM105
                fields[name] = get(value)
            except AttributeError:
                pass
        if type(extra) is MemberDescriptorType and type(more := extra.__get__(value)) is dict:
            fields.update(more)
        return fields

    return read


def _mapped(kind: type) -> Callable[[Any], dict[str, Any]]:
    """For SQLAlchemy's objects, whose dictionary holds only what is loaded. After a commit, that is nothing."""
    stored = _stored(kind)

    def read(value: Any) -> dict[str, Any]:
        fields = stored(value)
        state = fields.pop("_sa_instance_state", None)
        if state is not None and state.expired and state.key:
            key = state.key[1]
            return {"primary key": key[0] if len(key) == 1 else key, "expired": True} | fields
        return fields

    return read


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


def _path(value: Any) -> str:
    return str(value) if package(type(value)) == "pathlib" else "a path"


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


def _secret(value: Any) -> dict[str, Any]:
    stored = attributes(value)
    return {"secret": stored.get("_secret_value", stored.get("_value"))}


NAME_ONLY = (Form.FIELDS, None)
SPECIAL: dict[str, tuple[Form, Callable[[Any], Any] | None]] = {
    "builtins.dict": (Form.MAPPING, lambda value: value),
    "builtins.str": (Form.OTHER, lambda value: str.__getitem__(value, slice(None))),
    "builtins.int": (Form.OTHER, int.__int__),
    "builtins.float": (Form.OTHER, float.__float__),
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
    "builtins.BaseException": (
        Form.FIELDS,
        lambda value: attributes(value) or {"args": BaseException.__dict__["args"].__get__(value)},
    ),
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
    "enum.Enum": (Form.TEXT, _enum),
    "pathlib.PurePath": (Form.TEXT, _path),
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
