"""Queries through each driver, and the errors that quote their values."""

import os
import sqlite3
from contextlib import closing

import aiosqlite
import asyncpg
import psycopg
import sqlalchemy as sa
from fastapi import APIRouter
from sqlalchemy import orm
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from values import plain, secret

from shop.web import log

router = APIRouter()
DATABASE_URL = os.environ["DATABASE_URL"]
TABLE = "CREATE TEMPORARY TABLE t (name TEXT, password TEXT UNIQUE)"


class Base(orm.DeclarativeBase): ...


class User(Base):
    __tablename__ = "users"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    author: orm.Mapped[str]
    api_key: orm.Mapped[str] = orm.mapped_column(unique=True)


def new_user():
    return User(author=plain.orm_object, api_key=secret.orm_object)


@router.get("/sqlite3")
def through_sqlite3():
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(TABLE)
        db.execute("INSERT INTO t (name, password) VALUES (?, ?)", (plain.sqlite, secret.sqlite))
        db.execute(f"UPDATE t SET password = '{secret.literal}' WHERE name = '{plain.literal}'")
        db.executemany("INSERT INTO t (name, password) VALUES (?, ?)", [(plain.many, secret.many)])


@router.get("/aiosqlite")
async def through_aiosqlite():
    async with aiosqlite.connect(":memory:") as db:
        await db.execute(TABLE)
        await db.execute("UPDATE t SET password = :a WHERE name = :b", {"a": secret.aiosqlite, "b": plain.aiosqlite})


@router.get("/sqlalchemy")
def through_sqlalchemy():
    new_user()
    with sa.create_engine("sqlite://").connect() as connection, orm.Session(connection) as session:
        Base.metadata.create_all(connection)
        session.execute(sa.update(User).values(api_key=secret.update).where(User.author == plain.update))
        for _ in range(2):
            session.add(User(author=plain.orm, api_key=secret.orm * 99))
            session.flush()


@router.get("/sqlalchemy-async")
async def through_async_sqlalchemy():
    engine = create_async_engine(DATABASE_URL.replace("postgresql", "postgresql+asyncpg", 1), poolclass=sa.NullPool)
    async with engine.connect() as connection, AsyncSession(connection) as session:
        await connection.run_sync(Base.metadata.create_all)
        session.add_all(User(author=plain.async_orm, api_key=secret.async_orm * 9) for _ in range(2))
        await session.flush()


@router.get("/psycopg")
def through_psycopg():
    with psycopg.connect(DATABASE_URL, autocommit=True) as db:
        db.execute(TABLE)
        db.execute("UPDATE t SET password = %(a)s WHERE name = %(b)s", {"a": secret.named, "b": plain.named})
        insert = "INSERT INTO t (name, password) VALUES (%s, %s)"
        db.execute(insert, (plain.psycopg, secret.psycopg * 9))
        try:
            db.execute(insert, (plain.psycopg, secret.psycopg * 9))
        except psycopg.IntegrityError as error:
            log.exception("taken: %s", error)
        # PostgreSQL quotes the start of each column of a row that it refuses.
        db.execute("ALTER TABLE t ADD CHECK (length(name) < 99)")
        db.execute(insert, (plain.refused_row * 9, secret.refused_row * 9))


@router.get("/asyncpg")
async def through_asyncpg():
    async with asyncpg.create_pool(DATABASE_URL, min_size=1) as pool, pool.acquire() as db:
        await db.execute(TABLE)
        await db.execute("UPDATE t SET password = $2 WHERE name = $1", plain.asyncpg, secret.asyncpg)
        prepared = await db.prepare("SELECT * FROM t WHERE name = $1 AND password = $2")
        await prepared.fetch(plain.prepared, secret.prepared)
        # asyncpg quotes the start of an argument that has the wrong type.
        await db.execute("INSERT INTO t (name, password) VALUES ($1, $2)", "ann", (secret.wrong_type * 9).encode())
