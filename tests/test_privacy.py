"""Values are planted in every channel. No secret one is stored or shown, and every ordinary one is."""

import json
import re
from pathlib import Path

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Sink
from websockets.sync.client import connect

import whatran
from tests.driving import free_port, under_uvicorn
from tests.servers import Redis

# This is no part of the app's code, so no planted value is in its source. Either end of a secret gives it away.
PLANTED = """
class Planted:
    def __init__(self, pattern):
        self.pattern = pattern

    def __getattr__(self, channel):
        return self.pattern.format(channel)

secret, plain = Planted("Zq9{}Xk7"), Planted("plain-{}-value")
"""
ENDS = re.compile(rb".{0,80}(?:Zq9|Xk7|4111.1111|70215).{0,80}", re.DOTALL)

APP = """
import logging, os, smtplib, sqlite3
from dataclasses import dataclass
from email.message import EmailMessage

import httpx, jinja2, redis, sqlalchemy as sa, whatran
from fastapi import BackgroundTasks, FastAPI, Form, HTTPException, Request, Response, UploadFile, WebSocket
from fastapi.responses import HTMLResponse, StreamingResponse
from pydantic import BaseModel, Field
from sqlalchemy import orm

from planted import plain, secret

SECRET_KEY = os.getenv("SECRET_KEY", "Zq9sourceXk7")
app = FastAPI()
app.add_middleware(whatran.SessionTracer, redact=["member_number"])
log = logging.getLogger("shop")


class Base(orm.DeclarativeBase): ...


class User(Base):
    __tablename__ = "users"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    author: orm.Mapped[str]
    api_key: orm.Mapped[str] = orm.mapped_column(unique=True)


engine = sa.create_engine("sqlite://", poolclass=sa.StaticPool, connect_args={"check_same_thread": False})
Base.metadata.create_all(engine)


class Login(BaseModel):
    author: str
    password: str = Field(max_length=40)
    more: dict = {}


@dataclass
class Account:
    title: str
    client_secret: str


def check(raw):
    return bool(raw)


def open_account(title, passphrase):
    return Account(plain.field, secret.field)


def make_token():
    return secret.result


@whatran.tool
def look_up(city, api_key):
    return {"sky": plain.tool_result, "refresh_token": secret.tool_result}


def send_receipt(to, access_token): ...


@app.post("/login/{shelf}/{token}/{otp}")
def login(shelf: str, token: str, otp: str, body: Login, request: Request, response: Response):
    check(body.password)
    check(request.headers["authorization"].split()[1])
    check([request.cookies["sid"], token, request.query_params["key"], os.environ["MAIL_PASSWORD"]])
    log.warning("%s signed in with %s", plain.log, body.password)
    log.warning("calling back /cb?access_token=%s", secret.log_url, extra={"apiKey": secret.log_extra})
    response.set_cookie("sid", secret.set_cookie)
    response.headers["location"] = f"/next?token={secret.location}&page={plain.location}"
    return {"token_type": plain.response, "accessToken": secret.response}


@app.post("/form")
async def form(author: str = Form(), user_password: str = Form(), upload: UploadFile | None = None):
    check(user_password)


@app.get("/values")
def values(tasks: BackgroundTasks):
    open_account(plain.argument, secret.argument)
    make_token()
    check(f"eyJhbGciOiJIUzI1NiJ9.{secret.jwt}.{secret.jwt}")
    check(f"postgresql://ann:{secret.url}@db sk_live_{secret.key_prefix}")
    check(f"-----BEGIN PRIVATE KEY-----\\n{secret.pem}\\n-----END PRIVATE KEY----- $2b$12${secret.hash * 4}")
    check("4111 " + "1111 " * 3)
    whatran.note("checked", shelf=plain.note, pin=secret.note)
    look_up(plain.tool, secret.tool)
    tasks.add_task(send_receipt, plain.job, secret.job)


@app.get("/sql")
def sql():
    with sqlite3.connect(":memory:") as raw:
        raw.execute("CREATE TABLE t (name, password)")
        raw.execute("INSERT INTO t (name, password) VALUES (?, ?)", (plain.sqlite, secret.sqlite))
        raw.execute(f"UPDATE t SET password = '{secret.literal}' WHERE name = '{plain.literal}'")
    with orm.Session(engine) as session:
        session.execute(sa.update(User).values(api_key=secret.update).where(User.author == plain.update))
        for _ in range(2):
            session.add(User(author=plain.orm, api_key=secret.orm * 99))
            session.commit()


@app.get("/out")
def out():
    answer = httpx.Response(200, json={"name": plain.answer, "id_token": secret.answer})
    with httpx.Client(transport=httpx.MockTransport(lambda request: answer)) as client:
        body = {"client_secret": secret.call_body, "scope": plain.call_body}
        url = f"http://localhost/?key={secret.call}&q={plain.call}"
        client.post(url, json=body, headers={"x-api-key": secret.sent})
    check(secret.sent)
    with redis.Redis.from_url(os.environ["CACHE"]) as cache:
        cache.hset("user", mapping={"name": plain.redis, "token": secret.redis})
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "a@example.com", "b@example.com", f"{plain.mail} /r?token={secret.mail}"
    with smtplib.SMTP("127.0.0.1", int(os.environ["MAIL_PORT"]), "localhost") as server:
        server.send_message(mail)
    page = jinja2.Environment(loader=jinja2.DictLoader({plain.template: '{{ a }} <input name="csrf" value="{{ b }}">'}))
    return HTMLResponse(page.get_template(plain.template).render(a=plain.page, b=secret.page))


@app.get("/fail")
def fail():
    try:
        Login(author=1, password=secret.validation * 9)
    except ValueError as error:
        log.exception("refused: %s", error)
    try:
        raise KeyError(f"{plain.caught} password={secret.caught}")
    except KeyError:
        pass
    shelf, db_password = plain.local, secret.local
    raise RuntimeError(f"{plain.message} {db_password}") from OSError(f"{plain.cause} {db_password}")


@app.get("/events")
def events():
    chunks = [f'data: {{"text": "{plain.event}", "token": "{secret.event[:7]}', f'{secret.event[7:]}"}}\\n\\n']
    return StreamingResponse(iter(chunks), media_type="text/event-stream")


@app.websocket("/socket")
async def socket(connection: WebSocket):
    await connection.accept()
    await connection.send_text(f"{plain.reply} {(await connection.receive_json())['token']}")
    await connection.close()


@app.get("/work")
def work():
    with whatran.step("nightly", session="visit"):
        open_account(plain.work, secret.work)
"""


def play(client):
    names = {}
    exec(PLANTED, names)
    secret, plain = names["secret"], names["plain"]
    client.headers["x-trace-session"] = "visit"
    login = f"/login/{plain.route}/{secret.route}/70215?key={secret.query}&sort_key={plain.query}"
    headers = {
        "authorization": f"Bearer {secret.bearer}",
        "cookie": f"lang=en; sid={secret.cookie}",
        "x-api-key": secret.header,
        "x-shelf": plain.header,
        "referer": f"http://localhost/?apiKey={secret.referer}&q={plain.referer}",
    }
    more = {"deep": [{"Client-Secret": secret.deep, "memberNumber": secret.added, "max_tokens": plain.deep}]}
    form = {"author": plain.form, "user_password": secret.form}
    answers = [
        client.post(login, headers=headers, json={"author": plain.json, "password": secret.json, "more": more}),
        client.post(login, json={"author": plain.refused, "password": secret.refused * 9}),
        client.post(
            login,
            headers={"content-type": "application/json"},
            content=f'{{"a": "{plain.cut}", "password": "{secret.cut}',
        ),
        client.post("/form", data=form),
        client.post(
            "/form", data=form | {"author": plain.part}, files={"upload": (plain.filename, secret.file.encode())}
        ),
        *(client.get(path) for path in ("/values", "/sql", "/out", "/fail", "/events", "/work")),
    ]
    assert [answer.status_code for answer in answers] == [200, 422, 422, 200, 200, 200, 500, 200, 500, 200, 200]
    url = str(client.base_url).replace("http", "ws")
    with connect(f"{url}/socket?token={secret.socket}", additional_headers={"x-trace-session": "visit"}) as socket:
        socket.send(json.dumps({"text": plain.socket, "token": secret.socket_message}))
        assert secret.socket_message in socket.recv()


ORDINARY = {f"plain-{name}-value" for name in re.findall(r"\bplain\.(\w+)", Path(__file__).read_text(encoding="utf-8"))}


@pytest.fixture(scope="module", params=["full", "requests"])
def visited(request, tmp_path_factory):
    """The detail, and the folder of an app that was visited under it."""
    root = tmp_path_factory.mktemp("privacy")
    (root / "pyproject.toml").write_text('[project]\nname = "shop"\n[tool.whatran]\ncode = ["shop"]\n')
    (root / "planted.py").write_text(PLANTED)
    (root / "shop").mkdir()
    (root / "shop" / "__init__.py").write_text(APP)
    mail = Controller(Sink(), hostname="127.0.0.1", port=free_port(), server_hostname="localhost", ready_timeout=60)
    mail.start()
    try:
        with Redis() as cache:
            env = {"MAIL_PASSWORD": "Zq9environmentXk7", "MAIL_PORT": str(mail.port), "CACHE": cache.url}
            with under_uvicorn("shop:app", cwd=root, env=env | {"WHATRAN_DETAIL": request.param}) as client:
                play(client)
    finally:
        mail.stop()
    return request.param, root


def missing(text):
    return sorted(value for value in ORDINARY if value not in text)


def test_the_store_holds_no_secret_and_every_ordinary_value(visited):
    detail, root = visited
    stored = b"".join(path.read_bytes() for path in (root / ".whatran").iterdir() if path.is_file())
    assert ENDS.findall(stored) == []
    with whatran.Sessions(f"sqlite:///{root}/.whatran/sessions.db") as sessions:
        steps = sessions.load("visit").steps
    assert len(steps) == 13
    assert "plain-query-value" not in missing(str(steps))
    assert detail != "full" or missing(str(steps)) == []


@pytest.mark.parametrize("format", ["markdown", "xml", "json", "html"])
def test_a_document_shows_no_secret_and_every_ordinary_value(visited, format, monkeypatch):
    detail, root = visited
    monkeypatch.chdir(root)
    document = str(whatran.assemble("visit", format=format, budget=500_000))
    assert ENDS.findall(document.encode()) == []
    assert "plain-query-value" not in missing(document)
    assert detail != "full" or missing(document) == []
