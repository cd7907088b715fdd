import asyncio
import sys

import pytest

import whatran
from tests.driving import served, stored

APP = """
import tracer.writer
import whatran

tracer.writer.INTERVAL = 3600  # so that only a flush stores anything

async def answer(scope, receive, send):
    assert scope["type"] == "http", "no lifespan here, as in Django"
    await send({"type": "http.response.start", "status": 200, "headers": []})
    await send({"type": "http.response.body"})

app = whatran.SessionTracer(answer)
"""
SERVERS = [
    "uvicorn plain:app --port {port}",
    "uvicorn plain:app --port {port} --reload",
    "uvicorn plain:app --port {port} --workers 2",
    "hypercorn plain:app --bind 127.0.0.1:{port}",
    "granian --interface asginl --port {port} plain:app",
    "daphne --port {port} plain:app",
    "gunicorn plain:app --bind 127.0.0.1:{port} --preload --worker-class asgi",
]


@pytest.mark.skipif(sys.platform == "win32", reason="a process there is terminated with no chance to clean up")
@pytest.mark.parametrize("server", SERVERS)
def test_with_no_lifespan_the_last_request_is_stored_on_sigterm(project, server):
    (project / "plain.py").write_text(APP)
    with served(*server.split(), cwd=project) as client:
        client.get("/last")
    assert [step.path for step in stored().steps] == ["/last"]


def test_a_lifespan_is_the_app_s_alone(project):
    async def app(scope, receive, send):
        assert (receive, send) == (input, print)

    asyncio.run(whatran.SessionTracer(app)({"type": "lifespan"}, input, print))
