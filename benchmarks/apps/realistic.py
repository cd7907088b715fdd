"""A FastAPI and SQLAlchemy endpoint of about a millisecond: a dependency, a JSON body, two queries, about 30 calls."""

import json
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, FastAPI, Header, HTTPException
from pydantic import BaseModel
from sqlalchemy import StaticPool, create_engine, select
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

ROWS = 2000
TAX = {"book": 5, "tool": 20, "food": 0}


class Base(DeclarativeBase):
    pass


class Account(Base):
    __tablename__ = "accounts"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    discount: Mapped[int]


class Item(Base):
    __tablename__ = "items"

    id: Mapped[int] = mapped_column(primary_key=True)
    title: Mapped[str]
    kind: Mapped[str]
    cents: Mapped[int]


class Basket(BaseModel):
    items: list[int]
    note: str


class Quote(BaseModel):
    customer: str
    lines: list[str]
    total: int


@dataclass
class Line:
    title: str
    cents: int

    def label(self):
        return f"{self.title}: {money(self.cents)}"


def money(cents):
    return f"{cents // 100}.{cents % 100:02}"


def discounted(cents, percent):
    if percent <= 0:
        return cents
    return cents - cents * percent // 100


def taxed(cents, kind):
    rate = TAX.get(kind, 20)
    return cents + cents * rate // 100


def line_for(item, account):
    cents = discounted(item.cents, account.discount)
    return Line(item.title, taxed(cents, item.kind))


def find_account(database, account_id):
    account = database.get(Account, account_id)
    if account is None:
        raise HTTPException(404)
    return account


def find_items(database, ids):
    return database.scalars(select(Item).where(Item.id.in_(ids))).all()


async def signed_in(authorization: Annotated[str, Header()]):
    if not authorization.startswith("Bearer "):
        raise HTTPException(401)


def build():
    engine = create_engine("sqlite://", poolclass=StaticPool, connect_args={"check_same_thread": False})
    Base.metadata.create_all(engine)
    with Session(engine) as database:
        database.add_all(Account(id=n, name=f"Account {n}", discount=n % 15) for n in range(ROWS))
        database.add_all(Item(id=n, title=f"Item {n}", kind=list(TAX)[n % 3], cents=99 + n * 7) for n in range(ROWS))
        database.commit()

    async def open_database():
        with Session(engine) as database:
            yield database

    app = FastAPI()
    app.state.engine = engine

    @app.post("/accounts/{account_id}/quotes", dependencies=[Depends(signed_in)])
    def quote(account_id: int, basket: Basket, database: Annotated[Session, Depends(open_database)]) -> Quote:
        account = find_account(database, account_id)
        lines = [line_for(item, account) for item in find_items(database, basket.items)]
        total = sum(line.cents for line in lines)
        return Quote(customer=account.name, lines=[line.label() for line in lines], total=total)

    return app


def request(number):
    """The method, path, query and body of a request. No two are the same."""
    basket = {"items": [(number * 13 + n * 101) % ROWS for n in range(5)], "note": f"leave it at door {number}"}
    return "POST", f"/accounts/{number % ROWS}/quotes", b"currency=EUR", json.dumps(basket).encode()
