import secrets
from typing import Annotated

from fastapi import APIRouter, Depends, Header, HTTPException
from pydantic import BaseModel
from sqlalchemy import select

from shop.database import Database, hash_password
from shop.models import Customer

router = APIRouter()


class Login(BaseModel):
    email: str
    password: str


@router.post("/login")
def login(form: Login, database: Database) -> dict[str, str]:
    customer = database.scalar(select(Customer).where(Customer.email == form.email))
    if customer is None or not secrets.compare_digest(customer.password_hash, hash_password(form.password)):
        raise HTTPException(401, "wrong email or password")
    customer.token = token = secrets.token_urlsafe()
    database.commit()
    return {"token": token}


def current_customer(authorization: Annotated[str, Header()], database: Database) -> Customer:
    customer = database.scalar(select(Customer).where(Customer.token == authorization.removeprefix("Bearer ")))
    if customer is None:
        raise HTTPException(401, "log in first")
    return customer


CurrentCustomer = Annotated[Customer, Depends(current_customer)]
