import pytest

from tests.indexing import needs, short, types


def test_fastapi_dependencies_schemas_and_middleware(build):
    index = build("""
        # main.py
        from typing import Annotated
        from fastapi import APIRouter, Depends, FastAPI
        from pydantic import AfterValidator, BaseModel, field_validator
        from pydantic_settings import BaseSettings
        from starlette.middleware.base import BaseHTTPMiddleware
        class Settings(BaseSettings): ...
        def tidy(text): ...
        class Form(BaseModel):
            name: Annotated[str, AfterValidator(tidy)]
            @field_validator("name")
            def known(cls, value): ...
        class Reply(BaseModel): ...
        class Paging:
            def __init__(self, page=1): ...
        class Role:
            def __call__(self): ...
        class Till:
            def open(self): ...
        class Door:
            def open(self): ...
        def get_till(): return Till()
        def get_user(): ...
        def audit(): ...
        def quota(): ...
        admin = Role()
        User = Annotated[dict, Depends(get_user)]
        class Timing(BaseHTTPMiddleware):
            async def dispatch(self, request, call_next): ...
        app = FastAPI()
        other = FastAPI()
        router = APIRouter(dependencies=[Depends(audit)])
        @router.post("/", response_model=Reply, dependencies=[Depends(admin)])
        def create(form: Form, user: User, paging: Annotated[Paging, Depends()], till=Depends(get_till)):
            till.open()
        app.include_router(router, dependencies=[Depends(quota)])
        app.add_middleware(Timing)
        @app.middleware("http")
        async def stamp(request, call_next): ...
        @other.middleware("http")
        async def elsewhere(request, call_next): ...
        @app.exception_handler(KeyError)
        def missing(request, error): ...
    """)
    injected = ["get_user", "get_till", "audit", "quota", "Role.__call__", "Paging", "Paging.__init__"]
    assert needs(index, "main:create") == {
        *(f"dependency {name}" for name in injected),
        *(f"reference {name}" for name in ("router", "Reply", "admin", "User")),
        "annotation Form",
        "call Till.open",
        "middleware Timing",
        "middleware stamp",
        "error_handler missing",
    }
    assert needs(index, "main:Form") == {"validator tidy", "validator Form.known"}
    assert "main:create" in [edge.source for edge in index.edges_to(["main:quota"])]
    expected = {"create": "handler", "Timing.dispatch": "middleware", "get_user": "dependency", "Form": "schema"}
    assert types(index).items() >= (expected | {"Settings": "setting", "tidy": "service", "admin": "constant"}).items()


def test_litestar_layers_and_quart_hooks(build):
    index = build("""
        # lite.py
        from litestar import Controller, Litestar, get
        from litestar.di import Provide
        def store(): ...
        def signed_in(connection, handler): ...
        class Wrap:
            def __init__(self, app): self.app = app
            async def __call__(self, scope, receive, send): ...
        class Tasks(Controller):
            guards = [signed_in]
            @get("/")
            async def read(self): ...
        app = Litestar([Tasks], dependencies={"store": Provide(store)}, middleware=[Wrap])
        # blog.py
        from quart import Quart
        app = Quart(__name__)
        @app.before_request
        async def load(): ...
        @app.errorhandler(404)
        async def lost(error): ...
        @app.get("/")
        async def home(): ...
    """)
    expected = {"dependency store", "dependency signed_in", "middleware Wrap", "middleware Wrap.__call__"}
    assert needs(index, "lite:Tasks.read") == expected
    assert needs(index, "blog:home") == {"reference app", "middleware load", "error_handler lost"}


def test_sqlalchemy_and_sqlmodel_tables_and_relations(build):
    index = build("""
        # base.py
        from sqlalchemy.orm import declarative_base
        Base = declarative_base()
        # people.py
        from sqlmodel import Field, Relationship, SQLModel
        from base import Base
        class Customer(Base):
            __tablename__ = "clients"
        class HeroIn(SQLModel): ...
        class Hero(HeroIn, table=True):
            client: int = Field(foreign_key="clients.id")
            team: "Team" = Relationship()
        class Team(SQLModel, table=True): ...
        # orders.py
        import sqlalchemy as sa
        from sqlalchemy.orm import Mapped, relationship, validates
        from base import Base
        tags = sa.Table("order_tags", Base.metadata)
        class OrderLine(Base): ...
        class Order(Base):
            __tablename__ = "orders"
            hero_id = sa.Column(sa.ForeignKey("public.hero.id"))
            customer = relationship("Customer", secondary="order_tags")
            lines: Mapped[list["OrderLine"]] = relationship()
            @validates("total")
            def positive(self, key, value): ...
        @sa.event.listens_for(Order, "after_insert")
        def announce(mapper, connection, order): ...
    """)
    assert needs(index, "orders:Order") == {
        *(f"relation {name}" for name in ("Hero", "Customer", "tags", "OrderLine")),
        "reference Base",
        "validator Order.positive",
        "signal announce",
    }
    assert needs(index, "people:Hero") == {"inherits HeroIn", "relation Customer", "relation Team"}
    tables = ["clients", '"ORDERS"', "public.order_lines", "hero", "order_tags"]
    assert [short(index.model_for(table).id) for table in tables] == ["Customer", "Order", "OrderLine", "Hero", "tags"]
    assert index.model_for("heroin") is None
    assert types(index).items() >= {"HeroIn": "schema", "Hero": "model", "Order.positive": "model"}.items()


def test_django_models_signals_settings_and_middleware(build):
    index = build("""
        # site_/settings.py
        ROOT_URLCONF = "books.views"
        LOAN_DAYS = 14
        MIDDLEWARE = ["django.middleware.common.CommonMiddleware", "books.views.Stamp"]
        # people/models.py
        from django.db import models
        class Author(models.Model):
            class Meta:
                db_table = "writers"
        # archive/models.py
        from django.db import models
        class Author(models.Model):
            def lend(self): ...
        # books/models.py
        from django.db import models
        from django.db.models.signals import post_save
        from django.dispatch import Signal, receiver
        lent = Signal()
        class Book(models.Model):
            author = models.ForeignKey("people.Author", models.CASCADE)
            def lend(self): lent.send(self)
        @receiver(post_save, sender=Book)
        def reindex(sender, **more): ...
        def thank(sender, **more): ...
        lent.connect(thank)
        # books/views.py
        from django import forms
        from django.conf import settings
        from django.urls import path
        from rest_framework import serializers
        from .models import Book
        class Stamp:
            def __call__(self, request): ...
        class Loan(forms.Form):
            def clean_days(self): ...
        class BookOut(serializers.ModelSerializer):
            def validate_title(self, title): ...
        def borrow(request): return Book.objects.filter(free=True).first().lend(), settings.LOAN_DAYS
        urlpatterns = [path("", borrow)]
    """)
    assert needs(index, "books.views:borrow") == {
        "reference Book",
        "call Book.lend?",
        "reference LOAN_DAYS?",
        "middleware Stamp",
        "middleware Stamp.__call__",
    }
    assert {edge.target for edge in index.edges_from(["books.models:Book", "books.models:lent"])} == {
        "people.models:Author",
        "books.models:reindex",
        "books.models:thank",
    }
    assert [index.model_for(name).id for name in ("books_book", "writers")] == [
        "books.models:Book",
        "people.models:Author",
    ]
    assert needs(index, "books.views:Loan") == {"validator Loan.clean_days"}
    assert needs(index, "books.views:BookOut") == {"validator BookOut.validate_title"}
    assert types(index).items() >= {"LOAN_DAYS": "setting", "Stamp": "middleware", "Loan": "schema"}.items()


@pytest.mark.parametrize(
    ("setup", "sending"),
    [
        ("from celery import shared_task\n@shared_task", "work.delay(1)"),
        ("import celery\napp = celery.Celery()\n@app.task(bind=True)", "work.s(1).apply_async()"),
        ("import celery\napp = celery.Celery()\n@app.task(name='heavy')", "app.send_task('heavy')"),
        ("import celery\napp = celery.Celery()\n@app.task", "app.send_task('jobs.work')"),
        ("from rq import Queue\nqueue = Queue()", "queue.enqueue(work, 1)"),
        ("from rq import Queue\nqueue = Queue()", "queue.enqueue_in(5, 'jobs.work')"),
        ("import arq\nclass WorkerSettings: functions = [work]", "arq.ArqRedis().enqueue_job('work')"),
        ("import dramatiq\n@dramatiq.actor", "work.send(1)"),
        ("from django.tasks import task\n@task", "work.enqueue(1)"),
        ("from fastapi import BackgroundTasks", "BackgroundTasks().add_task(work, 1)"),
    ],
)
def test_a_job_is_a_side_effect_at_any_depth_and_is_not_expanded(build, setup, sending):
    index = build(
        f"# jobs.py\nimport smtplib\n{setup}\ndef work(n): heavy()\n"
        "def heavy(): smtplib.SMTP().sendmail()\n"
        f"def send(): {sending}\ndef service(): send()\ndef handler(): service()\n"
    )
    (effect,) = index.side_effects(["jobs:handler"])
    assert (effect.kind, effect.identifier, effect.trigger, effect.guess) == ("job", "jobs:work", "jobs:send", False)
    assert index.unit("jobs:work").type == "job"
    assert not {"jobs:work", "jobs:heavy"} & {reached.unit.id for reached in index.rings(["jobs:handler"], depth=9)}
    assert [effect.kind for effect in index.side_effects(["jobs:work"])] == ["mail"]


@pytest.mark.parametrize(
    ("imports", "sending"),
    [
        ("import smtplib", "with smtplib.SMTP() as server: server.send_message(1)"),
        ("import aiosmtplib", "await aiosmtplib.send(1)"),
        ("from django.core.mail import send_mail", "send_mail('Hello there')"),
        ("from django.core import mail", "message = mail.EmailMessage(); message.send()"),
        ("from fastapi_mail import FastMail", "await FastMail().send_message(1)"),
    ],
)
def test_mail_is_a_side_effect_and_its_sender_a_mailer(build, imports, sending):
    index = build(f"# m.py\n{imports}\nasync def notify():\n    {sending}\ndef handler(): notify()\n")
    assert [(effect.kind, effect.trigger) for effect in index.side_effects(["m:handler"])] == [("mail", "m:notify")]
    assert types(index) == {"notify": "mailer", "handler": "service"}


def test_a_job_from_another_code_base_keeps_its_name(build):
    index = build("# m.py\ndef handler(pool): pool.enqueue_job('resize')\n")
    assert [(effect.identifier, effect.guess) for effect in index.side_effects(["m:handler"])] == [("resize", True)]
