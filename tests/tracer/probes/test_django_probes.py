import pytest

from tests.tracer.probes.inside import recorded, run_script

pytestmark = pytest.mark.usefixtures("project")

APP = """
import asyncio, sys, django, httpx, whatran
from urllib.parse import urlsplit
from django.conf import settings

database = {"ENGINE": "django.db.backends.sqlite3", "NAME": "app.db"}
if sys.argv[1:]:
    url = urlsplit(sys.argv[1])
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": url.path[1:], "HOST": url.hostname}
    database |= {"PORT": url.port, "USER": url.username, "PASSWORD": url.password}
pages = {"base.html": "{% block a %}{% endblock %}", "row.html": "{{ form }}"}
pages["page.html"] = '{% extends "base.html" %}{% block a %}{% include "row.html" %}{% endblock %}'
options = {"loaders": [("django.template.loaders.locmem.Loader", pages)]}
settings.configure(
    ROOT_URLCONF=__name__, SECRET_KEY="x", ALLOWED_HOSTS=["*"], DATABASES={"default": database}, DEBUG=True,
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "OPTIONS": options}],
    EMAIL_BACKEND="django.core.mail.backends.locmem.EmailBackend",
)
django.setup()

from django import forms
from django.core import mail
from django.core.asgi import get_asgi_application
from django.db import connection, models
from django.shortcuts import render
from django.urls import path

class User(models.Model):
    name = models.TextField()
    password = models.TextField()
    class Meta:
        app_label = "demo"

class Form(forms.Form):
    name = forms.CharField()

def view(request):
    User.objects.create(name="ada", password="correct-horse-battery")
    assert len(User.objects.filter(name="ada")) == 1
    with connection.cursor() as cursor:
        cursor.executemany("DELETE FROM demo_user WHERE name = %s", [("ada",), ("bob",)])
    mail.send_mass_mail([(f"Hello {n}", "body", "shop@example.com", [f"{n}@example.com"]) for n in "ab"])
    return render(request, "page.html", {"form": Form()})

urlpatterns = [path("", view)]
with connection.schema_editor() as editor:
    editor.create_model(User)

async def visit():
    transport = httpx.ASGITransport(whatran.SessionTracer(get_asgi_application()))
    async with httpx.AsyncClient(transport=transport) as client:
        (await client.get("http://testserver/", headers={"X-Trace-Session": "visit"})).raise_for_status()

asyncio.run(visit())
assert len(mail.outbox) == 2
"""


@pytest.mark.parametrize("backend", ["sqlite", "postgres"])
def test_a_view_leaves_each_query_template_and_mail_once(backend, request):
    run_script(APP, *([request.getfixturevalue("postgres_url")] if backend == "postgres" else []))

    queries = [event for event in recorded("sql") if event.text != "BEGIN"]
    assert [(event.text[:6], event.result) for event in queries] == [("INSERT", 1), ("SELECT", 1), ("DELETE", 1)]
    assert {(event.label, event.place.qualname) for event in queries} == {("django", "view")}
    assert queries[0].arguments[0] == "ada"
    assert queries[0].arguments[1].startswith("[masked")
    assert [event.text for event in recorded("template")] == ["page.html", "base.html", "row.html"]
    assert [(event.text, event.arguments["to"]) for event in recorded("mail")] == [
        ("Hello a", ["a@example.com"]),
        ("Hello b", ["b@example.com"]),
    ]
