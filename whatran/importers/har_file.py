"""The parts of a HAR file that we use, as tools really write them: with nulls, gaps and fields of their own."""

import json
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct, field

from tracer.errors import WhatranError

MAX_BYTES = 500_000_000
MAX_ENTRIES = 100_000

Number = Annotated[float, Meta(ge=-1e15, le=1e15)] | None
"""Below zero means unknown."""


class Pair(Struct, rename="camel", gc=False):
    """A header, a cookie or a form's field."""

    name: str | None = None
    value: str | int | float | None = None
    file_name: str | None = None
    content_type: str | None = None

    @property
    def text(self) -> str:
        return "" if self.value is None else str(self.value)


class Body(Struct, rename="camel", gc=False):
    mime_type: str | None = None
    text: str | None = None
    encoding: str | None = None
    size: Number = None
    params: list[Pair] | None = None


class Half(Struct, rename="camel", kw_only=True, gc=False):
    headers: list[Pair] | None = None
    cookies: list[Pair] | None = None
    body_size: Number = None


class Request(Half, gc=False):
    method: str
    url: str
    post_data: Body | None = None


class Response(Half, gc=False):
    status: Annotated[int, Meta(lt=1000)] | None = None
    content: Body | None = None
    error: str | None = field(default=None, name="_error")
    playwright_error: str | None = field(default=None, name="_failureText")


class SocketMessage(Struct, gc=False):
    type: str
    time: Number = None
    opcode: int | None = None
    data: str | None = None


class ServerEvent(Struct, rename="camel", gc=False):
    time: Number = None
    event_name: str | None = None
    data: str | None = None


class Entry(Struct, rename="camel", gc=False):
    started_date_time: str
    request: Request
    response: Response | None = None
    time: Number = None
    chrome_cache: str | bool | None = field(default=None, name="_fromCache")
    safari_source: str | None = field(default=None, name="_fetchType")
    socket_messages: list[SocketMessage] | None = field(default=None, name="_webSocketMessages")
    server_events: list[ServerEvent] | None = field(default=None, name="_eventSourceMessages")


class Log(Struct):
    entries: Annotated[list[Entry], Meta(max_length=MAX_ENTRIES)]


class Har(Struct):
    log: Log


def read_entries(path: Path) -> list[Entry]:
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise WhatranError(f"{path} has {size:,} bytes, and a HAR file may have {MAX_BYTES:,}. Save less of it.")
        # Browsers write lone surrogates for binary uploads, which msgspec's own parser refuses.
        return msgspec.convert(json.loads(path.read_bytes()), Har, strict=False).log.entries
    except OSError as error:
        raise WhatranError(f"Can't read {path}: {error.strerror}.") from None
    except json.JSONDecodeError as error:
        raise broken(path, f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}") from None
    except RecursionError:
        raise broken(path, "its JSON is nested too deeply") from None
    except (ValueError, msgspec.ValidationError) as error:
        raise broken(path, str(error).replace(" - at ", " at ")) from None


def broken(path: Path, problem: str) -> WhatranError:
    return WhatranError(f"{path} is not a sound HAR file: {problem}. Nothing was imported; save it again.")
