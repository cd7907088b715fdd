"""What the viewer's URLs may say. A field that is empty counts as not given."""

from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct
from starlette.requests import Request

from tracer.errors import WhatranError

T = TypeVar("T")

PAGE = 100
MOST_TOKENS = 200_000
Words = Annotated[str, Meta(max_length=500)]


class Filters(Struct):
    search: Words | None = None
    path: Words | None = None
    project: str | None = None
    since: Words | None = None
    errors: bool = False
    archived: bool = False
    limit: Annotated[int, Meta(gt=0, le=100_000)] = PAGE


class Choice(Struct):
    """A session, and what is asked about it."""

    project: str = ""
    id: str = ""
    known: str = ""
    """The version of the session that the page has."""
    title: str = ""
    step: str | None = None
    units: Annotated[int, Meta(ge=0, le=1_000_000)] = 30
    """How many of the step's units to show."""
    budget: Annotated[int, Meta(gt=0, le=MOST_TOKENS)] | None = None
    depth: int | None = None
    focus: Words | None = None
    format: Literal["markdown", "xml", "json"] = "markdown"


def read(request: Request, kind: type[T]) -> T:
    try:
        return msgspec.convert({name: text for name, text in request.query_params.items() if text}, kind, strict=False)
    except msgspec.ValidationError as error:
        raise WhatranError(f"The viewer can't use that: {error}.") from None
