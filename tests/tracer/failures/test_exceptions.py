"""Exceptions as records."""

import json

import django.core.exceptions
import fastapi.exceptions
import msgspec
import pydantic
import pytest
import sqlalchemy as sa

from tracer.failures import describe
from tracer.records import Invalid, Place, Step
from tracer.redaction import Rules, Secrets, scrub

SECRET = "Zq7xWv9KpL2mRt5Y" * 30


def locate(code, line):
    return Place("a.py", code.co_qualname, code.co_firstlineno, line), code.co_filename == __file__


def failure_of(cause, with_locals=False):
    """The stored record of an exception, or of the one that a function raises."""
    if not isinstance(cause, BaseException):
        with pytest.raises(Exception) as caught:
            cause()
        cause = caught.value.with_traceback(caught.tb.tb_next)
    secrets = Secrets(Rules())
    failure = describe(cause, secrets, locate, with_locals=with_locals)
    return scrub(secrets, Step("i", "s", "p", 0, "GET", "/", "header", "full", failure=failure)).failure


class Loud:
    def __repr__(self):
        raise SystemExit("the app's __repr__ ran")

    __str__ = __repr__


class OutOfStock(Loud, Exception):
    def __init__(self, sku, password):
        self.sku, self.password = sku, password


class Refused(Exception):
    def __init__(self, message, code):
        super().__init__(message)
        self.message, self.code = message, code


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (ValueError("amount must be positive"), "amount must be positive"),
        (ValueError(), ""),
        (ValueError("a", 2), "a, 2"),
        (KeyError("sku"), "'sku'"),
        (FileNotFoundError(2, "No such file", "a.txt"), "[Errno 2] No such file: 'a.txt'"),
        (json.JSONDecodeError("Expecting value", "x", 0), "Expecting value: line 1 column 1 (char 0)"),
        (fastapi.HTTPException(404, "No such order"), "404: No such order"),
        (Refused("no", 7), "no"),
        (OutOfStock("lamp", "pw"), 'sku="lamp", password="[masked: password]"'),
        (ValueError(Loud()), '{"@": "Loud"}'),
        (KeyError(Loud()), '{"@": "Loud"}'),
        (OSError(2, "gone", Loud()), "2, gone"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_message_is_built_without_the_apps_code(error, message):
    failure = failure_of(error)
    assert (failure.type, failure.message) == (type(error).__name__, message)


def test_causes_groups_and_notes_are_kept_and_a_circle_ends():
    first, second = KeyError("a"), ValueError("b")
    first.__context__, second.__cause__ = second, first
    second.add_note("while paying")
    failure = failure_of(ExceptionGroup("tasks", [second, *(OSError() for _ in range(50))]))
    member = failure.group[0]
    assert (failure.message, len(failure.group)) == ("tasks (51 in the group)", 8)
    assert (member.message, member.cause.type, member.cause_is_context) == ("b\nwhile paying", "KeyError", False)
    assert member.cause.cause is None


@pytest.mark.parametrize("is_suppressed", [False, True])
def test_the_context_is_a_cause_unless_it_was_suppressed(is_suppressed):
    error = ValueError()
    error.__context__, error.__suppress_context__ = KeyError(), is_suppressed
    failure = failure_of(error)
    assert failure.cause_is_context == (failure.cause is not None) != is_suppressed


def test_a_deep_stack_keeps_both_ends_and_the_innermost_locals():
    def descend(n, password="pw"):
        return descend(n - 1) if n else json.loads("")

    failure = failure_of(lambda: descend(200), with_locals=True)
    assert len(failure.frames) + failure.frames_cut == 205
    assert failure.frames[0].place.qualname.endswith("<lambda>")
    assert (failure.frames[-1].in_app, failure.frames[-1].locals) == (False, None)
    shown = [frame.locals for frame in failure.frames if frame.locals]
    assert [values["n"] for values in shown] == list(range(9, -1, -1))
    assert shown[-1]["password"] == "[masked: password]"


def test_a_secret_local_is_masked_in_the_message_even_when_locals_are_not_kept():
    def connect(password=SECRET):
        raise OSError(f"refused {password}")

    failure = failure_of(connect)
    assert (failure.message, failure.frames[0].locals) == ("refused [masked: password]", None)


class Signup(pydantic.BaseModel):
    age: int
    name: str
    password: str = pydantic.Field(max_length=9)


@pytest.mark.parametrize("through_fastapi", [False, True])
def test_a_validation_error_lists_its_fields_and_no_tail_of_a_secret(through_fastapi):
    with pytest.raises(pydantic.ValidationError) as caught:
        Signup(age="old", password=SECRET)
    assert "Rt5Y" in str(caught.value)
    error = fastapi.exceptions.RequestValidationError(caught.value.errors()) if through_fastapi else caught.value
    failure = failure_of(error)
    assert [(item.field, item.input) for item in failure.invalid] == [
        ("age", "old"),
        ("name", None),
        ("password", "[masked: password]"),
    ]
    assert "name: Field required" in failure.message
    assert b"Rt5Y" not in msgspec.json.encode(failure)
    assert "Rt5Y" not in failure_of(RuntimeError(str(caught.value))).message


def test_a_django_validation_error_lists_its_fields():
    error = django.core.exceptions.ValidationError
    refused = error(
        {"age": error("%(value)s is low", params={"value": 3}), "pin": error("%(value)s?", params={"value": "1"})}
    )
    assert failure_of(refused).invalid == [
        Invalid("age", "3 is low", 3),
        Invalid("pin", "[masked: one-time code]?", "[masked: one-time code]"),
    ]


def test_an_sql_error_shows_its_statement_with_masked_parameters():
    engine = sa.create_engine("sqlite://")
    with engine.connect() as connection, pytest.raises(sa.exc.OperationalError) as caught:
        connection.exec_driver_sql("INSERT INTO users (name, token) VALUES (?, ?)", ("ann", SECRET))
    engine.dispose()
    assert failure_of(caught.value).message == (
        "(sqlite3.OperationalError) no such table: users\n"
        "in INSERT INTO users (name, token) VALUES (?, ?)\n"
        'with ["ann", "[masked: token]"]'
    )
    assert "Rt5Y" not in failure_of(RuntimeError(str(caught.value))).message
