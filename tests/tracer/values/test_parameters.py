"""A query's parameters are masked by their columns, in each driver's style."""

import json
import re

import pytest

from tracer.redaction import Rules, Secrets
from tracer.values import sql_parameters

S = "sss"


@pytest.mark.parametrize(
    ("statement", "parameters"),
    [
        ("INSERT INTO users (name, password, age) VALUES (?, ?, ?)", ("ann", S, 3)),
        ('INSERT INTO "token" ("id", "secret") VALUES (%s, %s), (%s, crypt(%s)) RETURNING id', [1, S, 2, S]),
        (
            "INSERT INTO t (a, token, b) VALUES (now(), $2::TEXT, $1) ON CONFLICT (a) DO UPDATE SET b = $3",
            ("x", S, "y"),
        ),
        ("INSERT INTO t (a, token) SELECT p0::INT, p1::TEXT FROM (VALUES ($1, $2, 0)) AS s(p0, p1, n)", (1, S)),
        ("UPDATE users SET password_hash=?, name=? WHERE users.id = ?", (S, "ann", 1)),
        ("SELECT token FROM t WHERE t.api_key = %(k)s AND name = %(n)s LIMIT %(l)s", {"k": S, "n": "ann", "l": 1}),
        ("SELECT 1 WHERE token IN (?, ?) AND note = '?' AND lower(email) = ? -- token = ?", (S, S, "ann")),
        ("SELECT 1 WHERE lower(token) = lower(:t) OR author = :a", (S, "ann")),
        ("SELECT 1 FROM t WHERE token = ANY($1)", ([S, S],)),
        ("SELECT 1 FROM t WHERE ? = token AND ? = name", (S, "ann")),
        ("SELECT * FROM t ORDER BY token LIMIT ? OFFSET ?", (10, 20)),
        ("INSERT INTO users (name, pin) VALUES (?, ?)", [("ann", S), ("bo", S)]),
        ("INSERT INTO users (name, pin) VALUES (:a, :b)", [{"a": "ann", "b": S}]),
        ("INSERT INTO users VALUES (:name, :password)", {"name": "ann", "password": S}),
        ("not SQL ((( ' ?", (1,)),
    ],
)
def test_exactly_the_secret_columns_are_masked(statement, parameters):
    shown = json.dumps(sql_parameters(statement, parameters, Secrets(Rules())))
    assert re.sub(r"\[masked: [^]]+\]", S, shown) == json.dumps(parameters)
    assert S not in shown


def test_many_rows_and_many_parameters_are_counted():
    secrets = Secrets(Rules())
    assert sql_parameters("INSERT INTO t VALUES (?)", [(n,) for n in range(99)], secrets) == [[0], [1], [2], {"+": 96}]
    assert sql_parameters("SELECT ?", tuple(range(99)), secrets) == [*range(40), {"+": 59}]


def test_a_generator_of_rows_is_left_for_the_driver():
    rows = ((n,) for n in range(2))
    assert sql_parameters("INSERT INTO t (pin) VALUES (?)", rows, Secrets(Rules())) == {"@": "generator"}
    assert len(list(rows)) == 2
