"""The route table is checked against each real framework: every handler answers with its own name."""

import json
import subprocess
import sys

import pytest

from tests.indexing import needs, short

ASK = """
import asyncio, httpx, json, sys
from main import app
async def ask():
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost") as client:
        return [(await client.request(*request.split())).text.strip('"\\n') for request in sys.argv[1:]]
print(json.dumps(asyncio.run(ask())))
"""

FASTAPI = """
    # config.py
    class Settings:
        API = "/api"
    settings = Settings()
    # orders.py
    from fastapi import APIRouter
    class OwnRouter(APIRouter): ...
    router = OwnRouter(prefix="/orders")
    lines = APIRouter(prefix="/{id}/lines")
    @router.get("/latest")
    def latest(): return "latest"
    @router.get("/{id}")
    def read(id): return "read"
    @router.api_route("", methods=["POST", "PUT"])
    def create(): return "create"
    @lines.delete("/{rest:path}")
    def remove(id, rest): return "remove"
    def added(): return "added"
    router.add_api_route("/x/added", added, methods=["PATCH"])
    router.include_router(lines)
    # main.py
    from fastapi import FastAPI
    import orders
    from config import settings
    ROUTERS = (orders.router,)
    def make() -> FastAPI:
        app = FastAPI()
        admin_app = FastAPI()
        @admin_app.get("/")
        def home(): return "home"
        for router in ROUTERS:
            app.include_router(router, prefix=f"{settings.API}/v1")
        app.include_router(orders.router, prefix=settings.API + "/v2")
        app.mount("/admin", admin_app)
        return app
    app = make()
    @app.get("/late")
    def late(): return "late"
    @app.get("/late/{any}")
    def shadowing(any): return "shadowing"
    @app.get("/late/hidden")
    def hidden(): return "hidden"
"""
STARLETTE = """
    # main.py
    from starlette.applications import Starlette
    from starlette.endpoints import HTTPEndpoint
    from starlette.responses import PlainTextResponse as Text
    from starlette.routing import Mount, Route as R
    def home(request): return Text("home")
    def by_number(request): return Text("by_number")
    def by_name(request): return Text("by_name")
    class Notes(HTTPEndpoint):
        def get(self, request): return Text("get")
        def post(self, request): return Text("post")
    user_routes = [R("/{id:int}", by_number), R("/{name}", endpoint=by_name, methods=["GET", "PUT"])]
    notes = Mount("/a", routes=[R("/notes", Notes)])
    app = Starlette(routes=[R("/", home), Mount("/users", routes=user_routes), notes])
"""
DJANGO = r"""
    # site_/settings.py
    ROOT_URLCONF = "site_.urls"
    SECRET_KEY, ALLOWED_HOSTS = "x", ["*"]
    # site_/urls.py
    from django.urls import include, path, re_path
    from books import views
    urlpatterns = [path("books/", include("books.urls")), path("v/", include(([path("", views.home)], "v")))]
    urlpatterns += [re_path(r"^year/(?P<year>\d+)/$", views.year)]
    # books/urls.py
    from django.urls import path
    from django.views.decorators.csrf import csrf_exempt
    from .views import Shelf, lend
    urlpatterns = [path("<int:pk>/lend/", lend), path("shelf/<slug:name>", csrf_exempt(Shelf.as_view()))]
    # books/views.py
    from django.http import HttpResponse
    from django.views import View
    from django.views.decorators.http import require_POST
    def home(request): return HttpResponse("home")
    def year(request, year): return HttpResponse("year")
    @require_POST
    def lend(request, pk): return HttpResponse("lend")
    class Readable(View):
        def get(self, request, name): return HttpResponse("get")
    class Shelf(Readable):
        def put(self, request, name): return HttpResponse("put")
    # main.py
    import os
    from django.core.asgi import get_asgi_application
    os.environ["DJANGO_SETTINGS_MODULE"] = "site_.settings"
    app = get_asgi_application()
"""
LITESTAR = """
    # main.py
    from litestar import Controller, HttpMethod, Litestar, Router, get, post, route
    @get(["/", "/home"])
    async def home() -> str: return "home"
    class Tasks(Controller):
        path = "tasks/"
        @post()
        async def add(self) -> str: return "add"
        @route("/{id:int}", http_method=[HttpMethod.GET, HttpMethod.PUT])
        async def one(self, id: int) -> str: return "one"
    app = Litestar([home, Router(path="/api", route_handlers=[Tasks])])
"""
QUART = """
    # main.py
    from quart import Blueprint, Quart
    from quart.views import MethodView
    app = Quart(__name__)
    blog = Blueprint("blog", __name__, url_prefix="/blog")
    shop = Blueprint("shop", __name__, url_prefix="/old")
    @app.route("/", methods=["GET", "POST"])
    async def home(): return "home"
    @blog.get("/<id>")
    async def entry(id): return "entry"
    @blog.get("/new")
    async def new(): return "new"
    @shop.post("/<path:rest>")
    async def buy(rest): return "buy"
    class Items(MethodView):
        async def delete(self): return "delete"
    app.add_url_rule("/items", view_func=Items.as_view("items"))
    app.register_blueprint(blog)
    app.register_blueprint(shop, url_prefix="/shop")
"""
TABLES = {
    "fastapi": (
        FASTAPI,
        "GET /admin/, POST /api/v1/orders, PUT /api/v1/orders, GET /api/v1/orders/latest, PATCH /api/v1/orders/x/added,"
        "GET /api/v1/orders/{id}, DELETE /api/v1/orders/{id}/lines/{rest:path}, POST /api/v2/orders,"
        "PUT /api/v2/orders, GET /api/v2/orders/latest, PATCH /api/v2/orders/x/added, GET /api/v2/orders/{id},"
        "DELETE /api/v2/orders/{id}/lines/{rest:path}, GET /late, GET /late/hidden, GET /late/{any}",
        "GET /admin/, PUT /api/v1/orders, GET /api/v2/orders/latest, GET /api/v2/orders/7, GET /late, GET /late/hidden,"
        "DELETE /api/v1/orders/7/lines/a/b, PATCH /api/v1/orders/x/added",
    ),
    "starlette": (
        STARLETTE,
        "GET /, GET /a/notes, POST /a/notes, GET /users/{id:int}, GET /users/{name}, PUT /users/{name}",
        "GET /, POST /a/notes, GET /users/7, GET /users/ann, PUT /users/7",
    ),
    "django": (
        DJANGO,
        "GET /books/shelf/{name:slug}, PUT /books/shelf/{name:slug}, POST /books/{pk:int}/lend/, * /v/,"
        "* /year/{year:int}/",
        "GET /books/shelf/a, PUT /books/shelf/a, POST /books/3/lend/, DELETE /v/, GET /year/1999/",
    ),
    "litestar": (
        LITESTAR,
        "GET /, POST /api/tasks, GET /api/tasks/{id:int}, PUT /api/tasks/{id:int}, GET /home",
        "GET /, GET /home, POST /api/tasks, POST /api/tasks/, PUT /api/tasks/3",
    ),
    "quart": (
        QUART,
        "GET /, POST /, GET /blog/new, GET /blog/{id}, DELETE /items, POST /shop/{rest:path}",
        "POST /, GET /blog/3, GET /blog/new, DELETE /items, POST /shop/a/b",
    ),
}


def listed(text):
    return [item.strip() for item in text.split(",")]


def table(index):
    return [f"{route.method} {route.path} {short(route.handler)}{'?' * route.guess}" for route in index.routes()]


@pytest.mark.parametrize("framework", TABLES)
def test_the_table_agrees_with_the_framework(build, framework):
    listing, routes, requests = TABLES[framework]
    index = build(listing)
    assert [f"{route.method} {route.path}{'?' * route.guess}" for route in index.routes()] == listed(routes)
    answers = json.loads(subprocess.check_output([sys.executable, "-c", ASK, *listed(requests)]))
    assert [short(index.match(*request.split()).handler).split(".")[-1] for request in listed(requests)] == answers


def test_rest_framework_and_ninja(build):
    index = build("""
        # settings.py
        ROOT_URLCONF = "urls"
        # urls.py
        from django.urls import include, path
        from ninja import NinjaAPI, Router
        from rest_framework import generics, routers, viewsets
        from rest_framework.decorators import action, api_view
        class Books(viewsets.ReadOnlyModelViewSet):
            def create(self, request): ...
            @action(detail=True, methods=["post"], url_path="lend-out")
            def lend(self, request, pk): ...
        class Loans(generics.ListCreateAPIView):
            def post(self, request): ...
        @api_view(["PUT"])
        def ping(request): ...
        router = routers.DefaultRouter()
        router.register(r"books", Books)
        def key(request): ...
        api = NinjaAPI(auth=key)
        events = Router()
        @events.get("/{id}")
        def event(request, id): ...
        api.add_router("events/", events)
        urlpatterns = [
            path("drf/", include(router.urls)), path("loans", Loans.as_view()), path("ping", ping), path("n/", api.urls)
        ]
    """)
    assert table(index) == [
        "GET /drf/books/ Books",
        "POST /drf/books/ Books.create",
        "GET /drf/books/{pk}/ Books",
        "POST /drf/books/{pk}/lend-out/ Books.lend",
        "GET /loans Loans",
        "POST /loans Loans.post",
        "GET /n/events/{id} event",
        "PUT /ping ping",
    ]
    assert "dependency key" in needs(index, "urls:event")


def test_a_route_that_cannot_be_read_whole_is_a_guess_and_still_matches(build):
    index = build("""
        # main.py
        import os
        from unittest import mock
        from fastapi import APIRouter
        loose = APIRouter(prefix="/loose")
        computed = APIRouter(prefix=os.environ["PREFIX"])
        @loose.get("/{id}")
        def one(id): ...
        @computed.get("/two")
        def two(): ...
        def install(app, cache):
            @app.post("/three")
            def three(): ...
            @cache.get("key")
            @mock.patch("/not/a/route")
            def neither(): ...
    """)
    assert table(index) == ["GET /loose/{id} one?", "POST /three install.three?", "GET /{?}/two two?"]
    assert [index.match("GET", path).handler for path in ("/api/loose/1", "/a/b/two")] == ["main:one", "main:two"]


def test_an_app_that_is_passed_in_is_the_only_one_there_is(build):
    index = build("""
        # main.py
        from fastapi import FastAPI
        app = FastAPI()
        # routes.py
        from fastapi import FastAPI
        def install(app: FastAPI):
            @app.get("/one")
            def one(): ...
    """)
    assert table(index) == ["GET /one install.one"]


def test_matching_takes_templates_queries_and_any_case(build):
    index = build(STARLETTE)
    asked = [("get", "/users/{id:int}"), ("HEAD", "/users/7?x=1"), ("GET", "users/7/")]
    assert {index.match(*request).handler for request in asked} == {"main:by_number"}
    assert [index.match("DELETE", "/"), index.match("GET", "/nope"), index.match("GET", "/a" * 5000)] == [None] * 3


def test_apps_built_by_tests_add_no_routes(build):
    index = build("""
        # main.py
        from fastapi import FastAPI
        from routers import tests
        app = FastAPI()
        app.include_router(tests.router)
        # routers/tests.py
        from fastapi import APIRouter
        router = APIRouter()
        @router.get("/exams")
        def exams(): ...
        # tests/test_app.py
        from fastapi import FastAPI
        from routers.tests import router
        app = FastAPI()
        app.include_router(router, prefix="/fake")
        @app.get("/probe")
        def probe(): ...
    """)
    assert table(index) == ["GET /exams exams"]


def test_routers_that_include_each_other_end(build):
    levels = "".join(f"r{n} = APIRouter()\nr{n}.include_router(r{n - 1}, prefix='/a')\n" for n in range(1, 40))
    doubled = "".join(f"r{n}.include_router(r{n - 1}, prefix='/b')\n" for n in range(1, 40))
    head = "# main.py\nfrom fastapi import APIRouter\nr0 = APIRouter()\n@r0.get('/x')\ndef x(): ...\n"
    assert len(build(f"{head}{levels}{doubled}r0.include_router(r39)\n").routes()) == 100
