"""A Starlette endpoint that does nothing, so that all the added time is the recorder's."""

from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route


async def greet(request):
    return PlainTextResponse("hello")


def build():
    return Starlette(routes=[Route("/greetings/{name}", greet)])


def request(number):
    """The method, path, query and body of a request. No two are the same."""
    return "GET", f"/greetings/guest{number}", b"", b""
