"""Django, REST framework and Ninja, under a real server, since Django's settings are the whole process's."""

import pytest

from tests.driving import stored, under_uvicorn

SITE = r"""
import django
from django.conf import settings

settings.configure(
    ROOT_URLCONF=__name__,
    SECRET_KEY="x",
    ALLOWED_HOSTS=["*"],
    REST_FRAMEWORK={"UNAUTHENTICATED_USER": None, "DEFAULT_AUTHENTICATION_CLASSES": []},
)
django.setup()

from django.core.asgi import get_asgi_application
from django.http import HttpResponse
from django.urls import include, path, re_path, register_converter
from ninja import NinjaAPI
from rest_framework import decorators, exceptions, mixins, response, routers, viewsets
from starlette.routing import Mount, Router

import whatran


class Book:
    def __str__(self):
        print("Book.__str__ was called", flush=True)
        return "a book"


class ToBook:
    regex = "[0-9]+"

    def to_python(self, text):
        return Book()


def page(request, *args, **kwargs):
    return HttpResponse()


class Books(mixins.ListModelMixin, viewsets.GenericViewSet):
    def get_queryset(self):
        raise exceptions.PermissionDenied("closed")

    def retrieve(self, request, pk, format=None):
        return response.Response(1 / int(pk))


@decorators.api_view(["GET"])
def fines(request):
    raise exceptions.ValidationError({"card": "expired"})


def librarian(request):
    return True


api = NinjaAPI(auth=librarian)
api.exception_handler(KeyError)(lambda request, error: HttpResponse(status=409))


@api.get("/loans/{int:number}")
def read_loan(request, number: int):
    return {}[number]


@api.post("/loans/{int:number}")
async def renew_loan(request, number: int, days: int):
    return days


register_converter(ToBook, "book")
router = routers.DefaultRouter()
router.register("books", Books, basename="book")
urlpatterns = [
    path("rest/", include(router.urls)),
    path("fines/", fines),
    path("ninja/", api.urls),
    path("covers/<book:book>/<path:name>", page),
    re_path(r"^archive/(\d{4})/(.*)$", page),
    re_path(r"^legacy/", page),
]
site = get_asgi_application()
app = whatran.SessionTracer(Router([Mount("/branches/{branch}", site), Mount("", site)]))
"""
EXPECTED = {
    "GET /rest/books/": ("/rest/books/", "Books", 403, "PermissionDenied"),
    "GET /rest/books/0/": ("/rest/books/{pk}/", "Books.retrieve", 500, "ZeroDivisionError"),
    "GET /rest/books/2.json": ("/rest/books/{pk}.{format}/", "Books.retrieve", 200, None),
    "GET /fines/": ("/fines/", "fines", 400, "ValidationError"),
    "GET /ninja/loans/1": ("/ninja/loans/{number}", "read_loan", 409, "KeyError"),
    "POST /ninja/loans/1": ("/ninja/loans/{number}", "renew_loan", 422, "ValidationError"),
    "GET /covers/7/front/small.png": ("/covers/{book}/{name}", "page", 200, None),
    "GET /archive/1999/a/b/c": ("/archive/{value}/{value}", "page", 200, None),
    "GET /legacy/a/b": ("/legacy/", "page", 200, None),
    "GET /branches/north/ninja/loans/1": ("/branches/{branch}/ninja/loans/{number}", "read_loan", 409, "KeyError"),
}


@pytest.mark.parametrize("detail", ["requests", "full"])
def test_each_step_has_its_route_its_handler_and_its_handled_exception(project, detail, capfd):
    (project / "library.py").write_text(SITE)
    with under_uvicorn("library:app", cwd=project, env={"WHATRAN_DETAIL": detail}) as client:
        for request in EXPECTED:
            client.request(*request.split())
    assert {
        f"{step.method} {step.path}": (
            step.route,
            step.handler.qualname,
            step.status,
            getattr(step.failure, "type", None),
        )
        for step in stored().steps
    } == EXPECTED
    assert "__str__" not in capfd.readouterr().out
