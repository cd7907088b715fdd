"""Values are planted in every channel. No secret one is stored or shown, and every ordinary one is."""

import json
import os
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Sink
from websockets.sync.client import connect

import whatran
from tests.driving import eventually, free_port, running, under_uvicorn
from tests.planted.values import plain, secret
from tests.servers import PASSWORD, Redis

PLANTED = Path(__file__).parent / "planted"
# Either end of a secret gives it away.
ENDS = re.compile(rf"Zq9w|vXk7|4111.1111|(?<![\w.])070215\b|{PASSWORD}")
SOURCE = "".join(path.read_text(encoding="utf-8") for path in (Path(__file__), *PLANTED.rglob("*.py")))
ORDINARY = {getattr(plain, name) for name in re.findall(r"\bplain\.(\w+)", SOURCE)}
ORDINARY_IN_SOURCE = set(re.findall(r"plain-\w+-value", SOURCE))

SUCCEEDING = "values shapes work events sqlite3 aiosqlite httpx requests aiohttp redis mail jinja jobs"
FAILING = "fail group sqlalchemy sqlalchemy-async psycopg asyncpg django/store"
WORKERS = [
    "celery -A shop.jobs:queue worker --pool threads --without-gossip --without-mingle",
    f"rq.cli worker -c shop.jobs -w rq.{'Worker' if hasattr(os, 'fork') else 'SimpleWorker'}",
]


def play(client):
    client.headers["x-trace-session"] = "visit"
    login = f"/login/{plain.route}/{secret.route}/070215?key={secret.query}&sort_key={plain.query}"
    headers = {
        "authorization": f"Bearer {secret.bearer}",
        "cookie": f"lang=en; sid={secret.cookie}",
        "x-api-key": secret.header,
        "x-shelf": plain.header,
        "referer": f"http://localhost/?apiKey={secret.referer}&q={plain.referer}",
    }
    more = {"deep": [{"Client-Secret": secret.deep, "memberNumber": secret.added, "max_tokens": plain.deep}]}
    form = {"author": plain.form, "user_password": secret.form}
    upload = {"upload": (plain.filename, secret.file.encode())}
    cut = f'{{"a": "{plain.cut}", "password": "{secret.cut}'
    join = f"/django/join/{plain.django_route}/{secret.django_route}"
    answers = [
        client.post(login, headers=headers, json={"author": plain.json, "password": secret.json, "more": more}),
        client.post(login, json={"author": plain.refused, "password": secret.refused * 9}),
        client.post(login, headers={"content-type": "application/json"}, content=cut),
        client.post("/form", data=form),
        client.post("/form", data=form | {"author": plain.part}, files=upload),
        client.post("/text", headers={"content-type": "text/plain"}, content=f"{plain.text}\npassword: {secret.text}"),
        client.post(join, data={"author": plain.django_form, "password": secret.django_form}),
    ]
    assert [answer.status_code for answer in answers] == [200, 422, 422, 200, 200, 200, 200]
    for status, paths in ((200, SUCCEEDING), (500, FAILING)):
        assert [path for path in paths.split() if client.get(path).status_code != status] == []
    url = str(client.base_url).replace("http", "ws")
    address = f"{url}/socket?token={secret.socket}"
    with connect(address, additional_headers={"x-trace-session": "visit"}, open_timeout=60) as socket:
        socket.send(json.dumps({"text": plain.socket, "token": secret.socket_message}))
        assert secret.socket_message in socket.recv()


def steps_in(root):
    with whatran.Sessions(f"sqlite:///{root}/.whatran/sessions.db") as sessions:
        return sessions.load("visit").steps


def has_every_step(root, workers):
    """The requests, the socket, the named piece of work and each worker's job."""
    finished = [step for step in steps_in(root) if step.state == "finished"]
    return len(finished) == 7 + len(f"{SUCCEEDING} {FAILING}".split()) + 2 + len(workers)


@pytest.fixture(scope="module", params=["full", "requests"])
def visited(request, tmp_path_factory, postgres_server):
    """The detail, and the folder of an app that was visited under it."""
    root = shutil.copytree(PLANTED, tmp_path_factory.mktemp("privacy") / "planted")
    table = 'code = ["shop"]\nexclude_paths = ["/elsewhere"]'
    (root / "pyproject.toml").write_text(f'[project]\nname = "shop"\n[tool.whatran]\n{table}\n')
    mail = Controller(Sink(), hostname="127.0.0.1", port=free_port(), server_hostname="localhost", ready_timeout=60)
    mail.start()
    request.addfinalizer(mail.stop)
    with Redis() as broker, ExitStack() as stack:
        env = {
            "WHATRAN_DETAIL": request.param,
            "DJANGO_SETTINGS_MODULE": "shop.settings",
            "DATABASE_URL": postgres_server.new_database(),
            "REDIS_URL": broker.url,
            "MAIL_PASSWORD": secret.environment,
            "MAIL_PORT": str(mail.port),
        }
        workers = WORKERS if request.param == "full" else []
        for worker in workers:
            stack.enter_context(running(*worker.split(), cwd=root, env=env))
        play(stack.enter_context(under_uvicorn("shop.app:app", cwd=root, env=env)))
        eventually(lambda: has_every_step(root, workers))
    return request.param, root


def leaks(text):
    return [text[max(0, found.start() - 80) : found.end() + 80] for found in ENDS.finditer(text)]


def missing(values, text):
    return sorted(value for value in values if value not in text)


def test_the_store_holds_no_secret_and_every_ordinary_value(visited):
    detail, root = visited
    stored = "".join(path.read_text("latin-1") for path in (root / ".whatran").iterdir() if path.is_file())
    assert leaks(stored) == []
    assert plain.query in stored
    # The steps as well, since SQLite's pages may part a value in two.
    assert detail != "full" or missing(ORDINARY, str(steps_in(root))) == []


@pytest.mark.parametrize("format", ["markdown", "xml", "json", "html"])
def test_a_document_shows_no_secret_and_every_ordinary_value(visited, format, monkeypatch):
    detail, root = visited
    monkeypatch.chdir(root)
    document = str(whatran.assemble("visit", format=format, budget=500_000))
    assert leaks(document) == []
    assert plain.query in document
    assert detail != "full" or missing(ORDINARY | ORDINARY_IN_SOURCE, document) == []
