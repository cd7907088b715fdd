"""Source, arguments, results, exceptions and the app's own words."""

import os
from contextlib import suppress
from dataclasses import dataclass

import attrs
import msgspec
from fastapi import APIRouter
from values import plain, secret

import whatran
from shop.web import Login, check, log

router = APIRouter()

SECRET_KEY = os.getenv("SECRET_KEY", "Zq9wsourcevXk7")


@dataclass
class Account:
    title: str
    client_secret: str


@attrs.define
class Badge:
    title: str
    api_key: str


class Ticket(msgspec.Struct):
    title: str
    access_token: str


def open_account(title, passphrase):
    return Account(plain.field, secret.field)


def make_badge():
    return Badge(plain.attrs, secret.attrs)


def make_ticket():
    return Ticket(plain.msgspec, secret.msgspec)


def make_login():
    return Login(author=plain.pydantic, password=secret.pydantic)


def make_token():
    return secret.result


def connect(host="plain-default-value", password="Zq9wdefaultvXk7"):
    db_password = "Zq9wassignmentvXk7"
    options = {"sort_key": "plain-dictionary-value", "api_key": "Zq9wdictionaryvXk7"}
    return dict(options, author="plain-keyword-value", token="Zq9wkeywordvXk7", db_password=db_password)


def weigh(parcel, api_key):
    if parcel == plain.raising_call:
        raise LookupError("too heavy")


@whatran.tool
def look_up(city, api_key):
    whatran.note(idempotency_key=plain.tool_field, access_token=secret.tool_field)
    return {"sky": plain.tool_result, "refresh_token": secret.tool_result}


@router.get("/values")
def values():
    open_account(plain.argument, secret.argument)
    for make in (make_badge, make_ticket, make_login, make_token, connect):
        make()
    with suppress(LookupError):
        for parcel in (*range(20), plain.raising_call):
            weigh(parcel, secret.raising_call)
    whatran.note("checked", shelf=plain.note, pin=secret.note)
    look_up(plain.tool, secret.tool)


@router.get("/shapes")
def shapes():
    check(
        [
            f"eyJhbGciOiJIUzI1NiJ9.{secret.jwt}.{secret.jwt} {plain.shape}",
            f"postgresql://ann:{secret.url}@db sk_live_{secret.key_prefix}",
            f"-----BEGIN PRIVATE KEY-----\n{secret.pem}\n-----END PRIVATE KEY----- $2b$12${secret.hash * 4}",
            "4111 " + "1111 " * 3,
        ]
    )
    log.warning("%s eyJhbGciOiJIUzI1NiJ9.%s.%s", "." * 1970, secret.clipped, secret.clipped)


@router.get("/fail")
def fail():
    try:
        Login(author=1, password=secret.validation * 9)
    except ValueError as error:
        log.exception("refused: %s", error)
    with suppress(KeyError):
        raise KeyError(f"{plain.caught} password={secret.caught}")
    shelf, db_password = plain.local, secret.local
    assert shelf
    raise RuntimeError(f"{plain.message} {db_password}") from OSError(f"{plain.cause} {db_password}")


@router.get("/group")
def group():
    member = OSError(f"{plain.member} /cb?token={secret.member}")
    member.add_note(f"{plain.exception_note} api_key={secret.exception_note}")
    raise ExceptionGroup("several", [member])


@router.get("/work")
def work():
    with whatran.step("nightly", session="visit"):
        open_account(plain.work, secret.work)
