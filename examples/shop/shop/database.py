import hashlib
from collections.abc import Iterator
from typing import Annotated

from fastapi import Depends
from sqlalchemy import NullPool, create_engine
from sqlalchemy.orm import Session

from shop.models import Base, Customer, Product

engine = create_engine("sqlite:///shop.db", poolclass=NullPool, connect_args={"timeout": 60})


def open_database() -> Iterator[Session]:
    with Session(engine, expire_on_commit=False) as database:
        yield database


Database = Annotated[Session, Depends(open_database)]


def hash_password(password: str) -> str:
    return hashlib.pbkdf2_hmac("sha256", password.encode(), b"example", 1000).hex()


def fill_shelves() -> None:
    Base.metadata.drop_all(engine)
    Base.metadata.create_all(engine)
    with Session(engine) as database:
        database.add(Customer(email="customer@example.com", password_hash=hash_password("open sesame 42")))
        database.add_all([Product(sku="lamp", cents=3100), Product(sku="bulb", cents=450)])
        database.commit()
