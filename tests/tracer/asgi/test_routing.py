import asyncio
import functools
import gc
import weakref

import pytest
from fastapi import APIRouter, FastAPI
from litestar import Controller, Litestar, asgi, get
from litestar.middleware import DefineMiddleware
from litestar.params import FromPath
from litestar.types import Receive, Scope, Send
from quart import Quart
from starlette.applications import Starlette
from starlette.endpoints import HTTPEndpoint
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route

import whatran
from tests.driving import exchange, http_scope, stored, visit
from tracer.asgi.routes import in_braces, whole_route

pytestmark = [pytest.mark.usefixtures("project")]
every_detail = pytest.mark.parametrize("detail", ["requests", "calls", "full"])


def routed(app, detail, *paths):
    steps = visit(whatran.SessionTracer(app, code=__file__, detail=detail), *(f"GET {path}" for path in paths))
    return [(step.route, step.handler and step.handler.qualname.rpartition("<locals>.")[2]) for step in steps]


def with_wraps(view):
    return functools.wraps(view)(lambda request: view(request))


def without_wraps(view):
    def wrapper(*args):
        return view(*args)

    return wrapper


def show(request):
    return Response()


class Page(HTTPEndpoint):
    async def get(self, request):
        return Response()


@every_detail
def test_routes_are_whole_through_mounts_and_nested_routers(detail):
    inner, outer, api, app = APIRouter(prefix="/items"), APIRouter(), FastAPI(), FastAPI()

    @inner.get("/{item}/files/{name:path}")
    def file(item: int, name: str):
        pass

    outer.include_router(inner, prefix="/shelves/{shelf}")
    api.include_router(outer, prefix="/v1")
    app.mount("/shops/{shop:int}", api)
    assert routed(app, detail, "/shops/007/v1/shelves/shelves/items/7/files/a/b.txt") == [
        ("/shops/{shop}/v1/shelves/{shelf}/items/{item}/files/{name}", "file")
    ]


def test_the_route_includes_the_root_path():
    app = whatran.SessionTracer(Starlette(routes=[Route("/{page}", show)]), code=__file__)
    asyncio.run(exchange(app, http_scope("/proxy/about", root_path="/proxy")))
    assert stored().steps[0].route == "/proxy/{page}"


@every_detail
def test_handlers_are_found_behind_wrappers_and_classes(detail):
    endpoints = [with_wraps(show), without_wraps(show), functools.partial(show), Page]
    app = Starlette(routes=[Route(f"/{number}", endpoint) for number, endpoint in enumerate(endpoints)])
    assert [name for _, name in routed(app, detail, "/0", "/1", "/2", "/3")] == ["show", "show", "show", "Page.get"]


@every_detail
def test_a_layer_that_copies_the_scope_hides_nothing(detail):
    api = FastAPI()

    @api.get("/sums/{number}")
    async def divide(number: int):
        return 1 / number

    async def copying(scope, receive, send):
        await api(dict(scope), receive, send)

    assert routed(copying, detail, "/sums/1", "/sums/0") == [("/sums/{number}", "divide")] * 2


@every_detail
def test_litestar_names_its_handler(detail):
    class Books(Controller):
        path = "/books"

        @get("/{number:int}", sync_to_thread=True)
        def read(self, number: FromPath[int]) -> int:
            return number

    app = Litestar([Books], logging_config=None)
    assert routed(app, detail, "/books/3", "/books/3/") == [("/books/{number}", "Books.read")] * 2


@every_detail
def test_quart_names_its_handler_and_its_exception(detail):
    app = Quart(__name__)

    @app.get("/shares/<int:number>")
    async def share(number):
        return str(1 / number)

    mounted = Starlette(routes=[Mount("/", app)])
    assert routed(mounted, detail, "/shares/0") == [("/shares/{number}", "share")]
    assert stored().steps[0].failure.type == "ZeroDivisionError"


@every_detail
def test_an_app_with_its_own_router_gets_the_general_rule(detail):
    class View:
        async def dispatch(self, request):
            return await self.get(request)

        async def get(self, *args):
            return Response()

    async def listing(request):
        return Response()

    async def plain(scope, receive, send):
        await Response()(scope, receive, send)

    async def app(scope, receive, send):
        view = {"/class": View().dispatch, "/function": show}.get(scope["path"])
        if view is None:
            return await plain(scope, receive, send)
        response = view(Request(scope))
        return await (response if isinstance(response, Response) else await response)(scope, receive, send)

    assert [name for _, name in routed(app, detail, "/class", "/function", "/raw")] == ["View.get", "show", "plain"]


@pytest.mark.parametrize(
    ("pattern", "template"),
    [
        ("books/<int:number>/loan/", "/books/{number}/loan/"),
        (r"^api/^years/(?P<year>(19|20)\d{2})\.json$", "/api/years/{year}.json"),
        ("/a/{id:int}/<name>", "/a/{id}/{name}"),
        (r"^(\d+)/(?P<x>(a(b|c))\))/?\Z", "/{value}/{x}/"),
        ("/Products(<int:id>)", "/Products({id})"),
        ("", "/"),
    ],
)
def test_every_framework_s_pattern_is_written_in_braces(pattern, template):
    assert in_braces(pattern) == template


def test_a_parameter_inside_a_prefix_s_segment_is_put_back():
    assert whole_route("/v2/ping", "/ping", {"version": 2}) == "/v{version}/ping"


@every_detail
def test_a_mounted_app_with_no_routes_has_the_mount_s(detail):
    @asgi("/files", is_mount=True, copy_scope=False)
    async def files(scope: Scope, receive: Receive, send: Send) -> None:
        await Response()(scope, receive, send)

    mounts = [Mount("/users/{user}/files", Response()), Mount("/other", Litestar([files], logging_config=None))]
    found = routed(Starlette(routes=mounts), detail, "/users/7/files/a/b/c.txt", "/other/files/a/b")
    assert [route for route, _ in found] == ["/users/{user}/files/{path}", "/other/files/{path}"]


def test_the_route_is_found_where_starlette_leaves_it_out_of_the_scope():
    def forgetful(app):
        async def forget(scope, receive, send):
            scope.pop("route", None)
            await app(scope, receive, send)

        return forget

    pages = [Route(path, Page, middleware=[Middleware(forgetful)]) for path in ("/a/{x}", "/b/{x}")]
    app = Starlette(routes=[Mount("/v1", routes=pages)])
    assert routed(app, "full", "/v1/b/1", "/v1/a/1") == [("/v1/b/{x}", "Page.get"), ("/v1/a/{x}", "Page.get")]


@every_detail
def test_litestar_takes_it_in_its_list_of_middleware(detail):
    @get("/shares/{number:int}")
    async def share(number: FromPath[int]) -> float:
        return 1 / number

    tracing = DefineMiddleware(whatran.SessionTracer, code=__file__, detail=detail)
    [step] = visit(Litestar([share], middleware=[tracing], logging_config=None), "GET /shares/0")
    assert (step.route, step.status, step.failure.type) == ("/shares/{number}", 500, "ZeroDivisionError")
    assert step.handler.qualname.endswith("share")


def test_an_app_may_use_a_framework_s_keys_for_something_else():
    async def app(scope, receive, send):
        scope.update(endpoint="home", root_path=None, headers="gone")
        raise LookupError

    with pytest.raises(LookupError):
        asyncio.run(exchange(whatran.SessionTracer(app), http_scope()))
    assert stored().steps[0].failure.type == "LookupError"


def test_an_endpoint_is_not_kept_alive():
    def page(request):
        return Response()

    routes, reference = [Route("/", page)], weakref.ref(page)
    app = whatran.SessionTracer(lambda *arguments: routes[0](*arguments), code=__file__)
    assert visit(app, "GET /")[0].handler.qualname.endswith("page")
    del page, routes[0]
    gc.collect()
    assert reference() is None
