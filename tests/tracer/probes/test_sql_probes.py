import asyncio
import sqlite3
import sys
from contextlib import closing

import aiosqlite
import asyncpg
import psycopg
import pytest
import sqlalchemy as sa
from psycopg import sql
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite
from sqlalchemy.ext.asyncio import create_async_engine

from tests.driving import stored
from tests.tracer.probes.inside import events_of, line_of, request, step_of, traced

pytestmark = pytest.mark.usefixtures("project")

TABLE = "CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT, password TEXT)"
SECRET = "correct-horse-battery"
users = sa.table("users", sa.column("id"), sa.column("name"), sa.column("password"))


def counts(events):
    return [(event.text.split()[0], event.result) for event in events]


@pytest.fixture
def database():
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as connection:
        connection.execute(TABLE)
        yield connection


@pytest.fixture
def postgres(postgres_url):
    with psycopg.connect(postgres_url) as connection:
        connection.execute(TABLE)
    return postgres_url


def test_sqlite3_queries_have_parameters_counts_durations_and_lines(database):
    def work():
        database.execute("INSERT INTO users (id, name, password) VALUES (?, ?, ?)", (1, "ada", SECRET))
        database.executemany("INSERT INTO users (id) VALUES (?)", [(2,), (3,)])
        assert len(database.cursor().execute("SELECT * FROM users").fetchall()) == 3
        assert database.execute("SELECT * FROM users WHERE id = :id", {"id": 9}).fetchone() is None
        database.execute("DELETE FROM users WHERE id > 1 RETURNING id").fetchmany(5)
        database.executescript("UPDATE users SET name = 'a'; UPDATE users SET name = 'b'")

    events = events_of(work)
    assert counts(events) == [
        ("INSERT", 1),
        ("INSERT", 2),
        ("SELECT", 3),
        ("SELECT", 0),
        ("DELETE", 2),
        ("UPDATE", None),
    ]
    assert events[0].arguments[:2] == [1, "ada"]
    assert events[0].arguments[2].startswith("[masked")
    assert events[3].arguments == {"id": 9}
    assert line_of(events[1]).startswith("database.executemany")
    assert all(event.duration_ms is not None and event.label == "sqlite3" for event in events)


def test_rows_are_counted_for_the_cursor_that_fetched_them(database):
    def work():
        outer = database.execute("VALUES (1), (2), (3)")
        while outer.fetchone():
            database.execute("VALUES (1), (2)").fetchall()

    assert [event.result for event in events_of(work)] == [3, 2, 2, 2]


def test_a_cursor_is_still_counted_after_many_others_have_come_and_gone(database):
    def work():
        outer = database.execute("SELECT 1 UNION SELECT 2")
        for _ in range(500):
            database.execute("SELECT 3").fetchall()
        outer.fetchall()

    assert events_of(work)[0].result == 2


def test_parameters_from_a_generator_are_left_for_the_driver(database):
    def work():
        database.executemany("INSERT INTO users (id) VALUES (?)", ((n,) for n in range(5)))

    assert counts(events_of(work)) == [("INSERT", 5)]


def test_ten_thousand_queries_leave_the_first_the_last_and_the_failure(database):
    def work():
        for n in range(10_000):
            try:
                database.execute("SELECT nonsense" if n == 5000 else "SELECT ?", (n,)).fetchall()
            except sqlite3.OperationalError:
                continue

    step = step_of(work)
    queries = [event for event in step.events if event.kind == "sql"]
    assert len(queries) < 200
    assert len(queries) + step.cuts["sql events"] == 10_000
    assert (queries[0].arguments, queries[-1].arguments) == ([0], [9999])
    assert [event.failure.type.rpartition(".")[2] for event in queries if event.failure] == ["OperationalError"]


def test_nothing_is_recorded_below_full_detail(database):
    events_of(lambda: database.execute("SELECT 1"))
    assert step_of(lambda: database.execute("SELECT 1"), detail="calls").events == []


def test_aiosqlite_queries_are_recorded_once_where_they_are_awaited():
    async def work():
        async with aiosqlite.connect(":memory:") as db:
            await db.executescript(TABLE)
            await db.executemany("INSERT INTO users (id) VALUES (?)", [(1,), (2,)])
            await db.execute_insert("INSERT INTO users (id) VALUES (?)", (3,))
            await db.execute_fetchall("SELECT * FROM users WHERE id > ?", (1,))
            async with db.execute("SELECT * FROM users") as cursor:
                assert len([row async for row in cursor]) == 3

    events = events_of(work)
    assert counts(events) == [("CREATE", None), ("INSERT", 2), ("INSERT", None), ("SELECT", 2), ("SELECT", 3)]
    assert {event.label for event in events} == {"aiosqlite"}
    assert line_of(events[3]).startswith("await db.execute_fetchall")


def test_concurrent_requests_on_one_connection_keep_their_own_queries():
    numbers = iter(range(20))

    async def work():
        number = next(numbers)
        for _ in range(3):
            await db.execute("SELECT ?", (number,))

    async def play():
        nonlocal db
        app = traced(work)
        async with aiosqlite.connect(":memory:") as db:
            await asyncio.gather(*(request(app, "crowd") for _ in range(20)))

    db = None
    asyncio.run(play())
    seen = sorted([event.arguments for event in step.events] for step in stored("crowd").steps)
    assert seen == [[[number]] * 3 for number in range(20)]


def use_sqlalchemy(connection):
    connection.execute(users.insert().values(id=1, name="ada", password=SECRET))
    connection.execute(users.insert(), [{"id": 2}, {"id": 3}])
    connection.execute(users.select().where(users.c.id > 1)).all()
    connection.execution_options(no_parameters=True).exec_driver_sql("DELETE FROM users")


@pytest.mark.parametrize("driver", ["sqlite", "sqlite+aiosqlite", "postgresql+psycopg", "postgresql+asyncpg"])
def test_a_sqlalchemy_query_is_one_event_on_any_driver(driver, request):
    if driver.startswith("sqlite"):
        url = f"{driver}:///app.db"
        with closing(sqlite3.connect("app.db")) as connection:
            connection.execute(TABLE)
    else:
        url = request.getfixturevalue("postgres").replace("postgresql", driver, 1)

    def sync():
        engine = sa.create_engine(url, pool_pre_ping=True)
        engine.connect().close()
        with engine.begin() as connection:
            use_sqlalchemy(connection)
        engine.dispose()

    async def awaiting():
        engine = create_async_engine(url)
        async with engine.begin() as connection:
            await connection.run_sync(use_sqlalchemy)
            await connection.execute(sa.text("UPDATE users SET id = 0"))
        await engine.dispose()

    is_async = driver.endswith(("aiosqlite", "asyncpg"))
    events = [event for event in events_of(awaiting if is_async else sync, "sql") if not event.text.endswith(";")]
    many = None if driver.endswith("asyncpg") else 2
    assert (
        counts(events) == [("INSERT", 1), ("INSERT", many), ("SELECT", 2), ("DELETE", 3)] + [("UPDATE", 0)] * is_async
    )
    assert {event.label for event in events} == {"sqlalchemy"}
    assert "ada" in str(events[0].arguments)
    assert SECRET not in str(events)
    assert all("connection.execut" in line_of(event) for event in events)


class OwnDialect(SQLiteDialect_pysqlite):
    supports_statement_cache = False


def test_a_dialect_defined_later_with_its_own_execute_is_recorded_once(monkeypatch):
    def work():
        class Later(OwnDialect):
            def do_execute(self, cursor, statement, parameters, context=None):
                super().do_execute(cursor, statement + " -- seen", parameters, context)

        Later.supports_statement_cache = False
        monkeypatch.setitem(registry.impls, "sqlite.later", lambda: Later)
        engine = sa.create_engine("sqlite+later://")
        with engine.connect() as connection:
            connection.execute(sa.text("SELECT 41"))
        engine.dispose()

    assert [event.text for event in events_of(work) if "41" in event.text] == ["SELECT 41"]


def test_psycopg_in_all_its_forms(postgres):
    def work():
        with psycopg.connect(postgres) as db, db.cursor() as cursor:
            db.execute("INSERT INTO users (id, password) VALUES (%s, %s)", (1, SECRET))
            cursor.executemany(query="INSERT INTO users (id) VALUES (%s)", params_seq=[(2,), (3,)])
            cursor.execute(sql.SQL("SELECT * FROM {}").format(sql.Identifier("users")))
            cursor.execute(b"SELECT 1")
            assert len(list(cursor.stream("SELECT * FROM users"))) == 3
            with cursor.copy("COPY users (id) FROM STDIN") as copy:
                copy.write_row((4,))
            with db.cursor("named") as server:
                assert len(server.execute("SELECT * FROM users").fetchall()) == 4

    events = events_of(work)
    assert [event.result for event in events] == [1, 2, 3, 1, None, None, None]
    assert events[2].text == 'SELECT * FROM "users"'
    assert SECRET not in str(events)


def test_psycopg_async_and_its_failures(postgres):
    async def work():
        async with await psycopg.AsyncConnection.connect(postgres) as db:
            await db.execute("INSERT INTO users (id) VALUES (%(id)s)", {"id": 1})
            with pytest.raises(psycopg.errors.UniqueViolation):
                await db.execute("INSERT INTO users (id) VALUES (1)")

    first, second = events_of(work)
    assert (first.arguments, first.result) == ({"id": 1}, 1)
    assert second.failure.type.endswith("UniqueViolation")


@pytest.mark.skipif(sys.version_info < (3, 14), reason="template strings came with Python 3.14")
def test_psycopg_template_strings_keep_their_values_apart(postgres):
    def work():
        with psycopg.connect(postgres) as db:
            db.execute(eval('t"SELECT * FROM users WHERE id = {7}"'))

    (event,) = events_of(work)
    assert (event.text, event.arguments) == ("SELECT * FROM users WHERE id = %s", [7])


def test_asyncpg_in_all_its_forms(postgres):
    async def work():
        async with asyncpg.create_pool(postgres, min_size=1) as pool:
            await pool.execute("INSERT INTO users (id, password) VALUES ($1, $2)", 1, SECRET)
            await pool.executemany("INSERT INTO users (id) VALUES ($1)", [(2,), (3,)])
            assert await pool.fetchval("SELECT name FROM users WHERE id = $1", 1) is None
            await pool.copy_records_to_table("users", records=[(4, "x", None)])
            async with pool.acquire() as db:
                prepared = await db.prepare("SELECT * FROM users WHERE id > $1")
                await prepared.fetch(1)
                await prepared.executemany([(1,), (2,)])
                await db.copy_from_table("users", output="users.txt")
                async with db.transaction():
                    assert len([row async for row in db.cursor("SELECT * FROM users")]) == 4

    events = events_of(work, "sql")
    assert counts(events) == [
        *[("INSERT", 1), ("INSERT", None), ("SELECT", 1), ("COPY", 1), ("SELECT", 3), ("SELECT", None), ("COPY", 4)],
        *[("BEGIN;", None), ("SELECT", None), ("COMMIT;", None)],
    ]
    assert events[2].arguments == [1]
    assert SECRET not in str(events)
