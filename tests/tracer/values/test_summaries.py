"""What a summary shows, and that making one runs none of the app's code."""

import collections
import dataclasses
import datetime as dt
import decimal
import enum
import ipaddress
import json
import pathlib
import subprocess
import sys
import uuid
import zoneinfo

import attrs
import msgspec
import pydantic
import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import orm
from starlette.datastructures import FormData, Headers
from starlette.requests import Request
from starlette.responses import JSONResponse

from tracer.records import Call, Ran, Step
from tracer.redaction import Rules, Secrets, scrub
from tracer.values import Parameters, summarise, summarise_all, summarise_arguments, summarise_result

RULES = Rules()
MASKED = "[masked: password]"


def summary(value, name=""):
    return summarise(value, Secrets(RULES), name)


class Colour(enum.StrEnum):
    RED = "r"


class Plain:
    def __init__(self, name, password):
        self.name, self.password = name, password


FIELDS = [("name", str), ("password", str)]
USERS = [
    type("User", (Plain,), {}),
    dataclasses.make_dataclass("User", FIELDS),
    dataclasses.make_dataclass("User", FIELDS, slots=True),
    attrs.make_class("User", ["name", "password"], slots=True),
    msgspec.defstruct("User", FIELDS),
    pydantic.create_model("User", name=(str, ...), password=(str, ...)),
    pydantic.create_model("User", __config__={"extra": "allow"}, name=(str, ...)),
    collections.namedtuple("User", "name password"),
]


@pytest.mark.parametrize("user", USERS)
def test_an_object_shows_its_fields(user):
    assert summary(user(name="ann", password="pw")) == {"@": "User", "name": "ann", "password": MASKED}


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (dt.datetime(2027, 1, 2, 3, 4, tzinfo=dt.UTC), "2027-01-02T03:04:00+00:00"),
        (dt.datetime(2027, 1, 2, tzinfo=zoneinfo.ZoneInfo("Asia/Tokyo")), "2027-01-02T00:00:00+09:00"),
        (dt.date(2027, 1, 2), "2027-01-02"),
        (dt.time(3, 4), "03:04:00"),
        (dt.timedelta(minutes=5), "0:05:00"),
        (decimal.Decimal("9.90"), "9.90"),
        (uuid.UUID(int=2**100), str(uuid.UUID(int=2**100))),
        (Colour.RED, "RED"),
        (pathlib.PurePosixPath("/a/b"), "/a/b"),
        (b"caf\xc3\xa9", "café"),
        (b"\x89PNG\x00\x01", "6 bytes"),
        (ipaddress.ip_network("10.0.0.0/8"), "10.0.0.0/8"),
        (pydantic.HttpUrl("https://example.com/a"), "https://example.com/a"),
        (summary, "summary"),
    ],
)
def test_a_value_with_a_text_shows_it(value, text):
    assert summary(value) == {"@": type(value).__name__, "=": text}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ((1, 2.5, None, True), [1, 2.5, None, True]),
        (list(range(100)), [*range(10), {"+": 90}]),
        ({1: "a", Colour.RED: "b", (1, 2): "c"}, {"1": "a", "RED": "b", "[1, 2]": "c"}),
        (collections.Counter("aa"), {"@": "Counter", "a": 2}),
        ({"a": 1, "pin": 2}.items(), [["a", 1], ["pin", "[masked: one-time code]"]]),
        (float("nan"), "nan"),
        (2**70, str(2**70)),
        (Plain, {"@": "class", "=": "Plain"}),
        ([(b"x-token", b"abc"), (b"host", b"h")], [["x-token", "[masked: token]"], ["host", "h"]]),
        (pydantic.SecretStr("pw"), {"@": "SecretStr", "secret": "[masked: secret]"}),
        (Request({"type": "http", "headers": []}), {"@": "Request"}),
        ({"asgi": {}, "headers": []}, {"@": "ASGI scope"}),
        (JSONResponse({}, 201), {"@": "JSONResponse", "status_code": 201}),
        (Headers({"a": "b", "password": "c"}), {"@": "Headers", "a": "b", "password": MASKED}),
        (FormData({"a": "b"}), {"@": "FormData", "a": "b"}),
        (orm.Session(), {"@": "Session"}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_builtins_and_machinery_are_kept_short(value, expected):
    assert summary(value) == expected


def test_a_summary_is_small_however_large_or_circular_the_value():
    node = Plain("x", "y")
    node.me, node.rows = node, [{f"k{n}": list(range(1000)) for n in range(1000)}] * 1000
    assert summary(node)["me"] == {"@": "Plain"}
    assert len(json.dumps(summary(node))) < 3000
    assert len(summary("x" * 10**7)) < 4100


def test_a_summary_keeps_the_value_as_it_was_and_leaves_an_iterator_unread():
    items, numbers = [{"n": 1}], iter([1])
    shown = summarise_all({"items": items, "numbers": numbers}, Secrets(RULES))
    items[0]["n"] = 2
    assert shown == {"items": [{"n": 1}], "numbers": {"@": "list_iterator"}}
    assert next(numbers) == 1


def test_only_text_is_masked_for_the_name_of_the_function_that_returned_it():
    secrets = Secrets(RULES)
    assert summarise_result("abc", secrets, "make_token") == "[masked: token]"
    assert summarise_result("ann", secrets, "verify_token") == "ann"
    assert summarise_result({"sub": "ann"}, secrets, "read_token") == {"sub": "ann"}


@pytest.mark.parametrize(
    ("base", "arguments"),
    [
        *((base, ()) for base in (object, dict, str, int, float, bytes, bytearray, Exception, decimal.Decimal)),
        *((base, ([1],)) for base in (list, tuple, set, collections.deque)),
        (dt.datetime, (2027, 1, 2)),
        (dt.timedelta, (1,)),
        (uuid.UUID, ("0" * 32,)),
        (pathlib.PurePosixPath, ("a",)),
    ],
)
def test_no_method_of_the_apps_is_called(base, arguments):
    calls, armed = [], []

    def spies(parent, names):
        def spy(name):
            def method(self, *args, **kwargs):
                calls.extend([name] * len(armed))
                return getattr(parent, name)(self, *args, **kwargs)

            return method

        return {name: spy(name) for name in names.split() if hasattr(parent, name)}

    common = "__getattribute__ __repr__ __str__ __eq__ __hash__ __len__ __iter__ __getitem__ __bool__ __format__ "
    meta = type("Meta", (type,), spies(type, common + "__instancecheck__ __subclasscheck__"))
    watched = property(lambda self: calls.append("property"))
    members = spies(base, common + "__int__ __float__ __index__ items keys copy isoformat decode __buffer__")
    kind = meta("Spy", (base,), members | {"total": watched, "__class__": watched, "__dict__": watched})
    zone = type("Zone", (dt.tzinfo,), {"utcoffset": lambda *_: calls.append("utcoffset")})()
    value = kind(*arguments)
    values = [value, kind, [(value, value)], {"password": value}, {"value": 1, "name": value}, Plain(value, value)]
    values += [{kind: 1}, dt.datetime(2027, 1, 2, tzinfo=zone), dt.time(1, tzinfo=zone)]
    armed.append(True)
    shown = [summary(item) for item in values]
    armed.clear()
    assert calls == []
    assert shown[1] == {"@": "class", "=": "Spy"}


def test_sqlalchemy_objects_are_read_without_a_query():
    class Base(orm.DeclarativeBase): ...

    class Line(Base):
        __tablename__ = "lines"
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
        order_id: orm.Mapped[int] = orm.mapped_column(sa.ForeignKey("orders.id"))

    class Order(Base):
        __tablename__ = "orders"
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
        total: orm.Mapped[int]
        lines: orm.Mapped[list[Line]] = orm.relationship()

    engine, queries = sa.create_engine("sqlite://"), []
    Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        session.add(order := Order(total=5, lines=[Line()]))
        assert summary(order) == {"@": "Order", "total": 5, "lines": [{"@": "Line"}]}
        session.commit()
        sa.event.listen(engine, "before_cursor_execute", lambda *args: queries.append(args))
        assert summary(order) == {"@": "Order", "primary key": 1, "expired": True}
        assert queries == []
        assert order.total == 5
        assert summary(order) == {"@": "Order", "id": 1, "total": 5}
        row = session.execute(sa.text("SELECT 1 AS n, 'x' AS password")).one()
        assert summary(row) == {"@": "Row", "n": 1, "password": MASKED}
        assert summary(row._mapping) == {"@": "RowMapping", "n": 1, "password": MASKED}
    engine.dispose()


DJANGO = """
import json, django
from django.conf import settings
settings.configure(INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes"], DEBUG=True,
                   DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}})
django.setup()
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection, reset_queries
from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject
from tracer.redaction import Rules, Secrets, scrub
from tracer.values import summarise
call_command("migrate", verbosity=0)
User.objects.create(username="ann", password="pw")
read = User.objects.only("username", "password")
values = [read, list(read)[0], User.objects.all(), SimpleLazyObject(User.objects.get), HttpRequest()]
reset_queries()
print(json.dumps([[summarise(value, Secrets(Rules())) for value in values], connection.queries]))
"""


def test_django_objects_are_read_without_a_query():
    shown, queries = json.loads(subprocess.check_output([sys.executable, "-c", DJANGO]))
    user = {"@": "User", "id": 1, "username": "ann", "password": MASKED}
    assert shown == [
        {"@": "QuerySet", "model": "User", "rows": [user]},
        user,
        {"@": "QuerySet", "model": "User", "evaluated": False},
        "<lazy, not evaluated>",
        {"@": "HttpRequest"},
    ]
    assert queries == []


def test_a_large_argument_is_shown_again_only_when_it_has_changed():
    class Wide:
        def __init__(self):
            vars(self).update({f"field_{number}": number for number in range(20)})

    secrets, wide = Secrets(Rules()), Wide()
    first, second = (summarise_arguments(("it",), {"it": wide}, secrets)["it"] for _ in range(2))
    wide.field_3 = "changed"
    assert first["field_3"] == 3 and second == {"@": "Wide", "+": 20}
    assert summarise_arguments(("it",), {"it": wide}, secrets)["it"]["field_3"] == "changed"
    assert summarise(wide, secrets)["field_19"] == 19
    assert summarise_arguments(("it",), {"it": {"in": wide}}, secrets)["it"] == {"in": {"@": "Wide", "+": 20}}


def test_objects_of_one_class_show_their_own_fields_by_the_rules_of_each_step():
    class Row:
        def __init__(self, **fields):
            vars(self).update(fields)

    assert summary(Row(a=1, member="m")) == {"@": "Row", "a": 1, "member": "m"}
    assert summary(Row(a=1, password="pw")) == {"@": "Row", "a": 1, "password": MASKED}
    assert summary(Row(a=2**70, member=[0.5])) == {"@": "Row", "a": str(2**70), "member": [0.5]}
    assert summarise(Row(a=1, member="m"), Secrets(Rules(["member"])))["member"].startswith("[masked")
    assert summary(Row(a=dt.date(2027, 1, 2), member="m"))["a"] == {"@": "date", "=": "2027-01-02"}


@pytest.mark.parametrize("state", ["finished", "unfinished"])
def test_a_secret_that_is_learnt_later_is_masked_inside_a_call_s_objects(state):
    secrets, line = Secrets(RULES), dataclasses.make_dataclass("Line", ["title", "cents"])
    arguments = summarise_arguments(("one", "all"), {"one": line("Zq9vXk7wm2", 1), "all": [line("lamp", 2)]}, secrets)
    secrets.learn("password", "Zq9vXk7wm2")
    ran = Ran("a.py", "f", 1, 1, 1, 1, {}, [Call(1, arguments)])
    step = scrub(secrets, Step("i", "s", "p", 0, "GET", "/", "header", "full", ran=[ran], state=state), summarised=True)
    assert msgspec.to_builtins(step.ran[0].calls[0].arguments) == {
        "one": {"@": "Line", "title": MASKED, "cents": 1},
        "all": [{"@": "Line", "title": "lamp", "cents": 2}],
    }


def test_arguments_are_masked_by_their_own_names_and_by_a_neighbour_s():
    arguments = {"api_key": "k1", "name": "password", "value": "hunter2!", "n": 1}
    shown = summarise_arguments(tuple(arguments), arguments, Secrets(Rules()))
    assert shown == {"api_key": "[masked: key]", "name": "password", "value": "[masked: password]", "n": 1}


Line = dataclasses.make_dataclass("Line", ["title", "cents"])
SlottedLine = dataclasses.make_dataclass("Line", ["title", "cents"], slots=True)
LEAVES = st.sampled_from([None, True, 7, 10**7, -(2**70), 0.5, "lamp", "x" * 300, "y" * 5000, b"raw", Colour.RED])
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=5) | st.builds(Line, inner, inner), max_leaves=6)


@given(st.lists(st.fixed_dictionaries({"first": VALUES, "second": VALUES}), min_size=2, max_size=4))
@settings(max_examples=300)
def test_what_a_function_was_given_at_first_makes_no_difference_to_its_later_calls(calls):
    parameters = Parameters(("first", "second"))
    for variables in calls:
        quick, plain = Secrets(RULES), Secrets(RULES)
        assert parameters.summarise(variables, quick) == summarise_arguments(parameters.names, variables, plain)
        assert set(quick.seen) == set(plain.seen)


@given(st.lists(st.tuples(LEAVES, LEAVES), min_size=2, max_size=4))
def test_what_a_class_held_at_first_makes_no_difference_to_its_later_objects(rows):
    fresh = dataclasses.make_dataclass("Line", ["title", "cents"])
    for row in rows:
        quick, plain = Secrets(RULES), Secrets(RULES)
        assert summarise(fresh(*row), quick) == summarise(SlottedLine(*row), plain)
        assert set(quick.seen) == set(plain.seen)


def test_later_calls_follow_each_step_s_rules_and_may_lack_a_variable():
    parameters, variables = Parameters(("member", "count")), {"member": "m-1", "count": 2}
    assert parameters.summarise(variables, Secrets(RULES)) == variables
    assert parameters.summarise({"count": 3}, Secrets(RULES)) == {"count": 3}
    assert parameters.summarise(variables, Secrets(Rules(["member"])))["member"] == "[masked: redact setting]"


def test_a_call_shows_the_first_rows_of_a_list_and_counts_the_rest():
    shown = msgspec.to_builtins(summarise_result([Line("lamp", cents) for cents in range(50)], Secrets(RULES), "find"))
    assert shown == [*({"@": "Line", "title": "lamp", "cents": cents} for cents in range(3)), {"+": 47}]
