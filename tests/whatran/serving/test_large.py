"""A session far past every limit of the documents, the MCP server and the viewer, read with memory capped."""

import json
import os
import subprocess
import sys

import httpx
import pytest

from tests.driving import cli
from tests.whatran.serving.riding import viewing
from tests.whatran.serving.test_mcp import connected, tokens

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")

CAP = "import resource; resource.setrlimit(resource.RLIMIT_AS, (1_000_000_000,) * 2)"
ROUTES, FUNCTIONS_PER_ROUTE, STEPS = 100, 50, 1000

APP = """
import asyncio, httpx, whatran
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route

WIDE = {wide}
{functions}

async def visit():
    routes = [Route(f"/{{n}}", globals()[f"handle{{n}}"], methods=["POST"]) for n in range({routes})]
    transport = httpx.ASGITransport(whatran.SessionTracer(Starlette(routes=routes)), raise_app_exceptions=False)
    deep = []
    for _ in range(200):
        deep = [deep]
    async with httpx.AsyncClient(transport=transport, headers={{"x-trace-session": "large"}}) as client:
        for n in range({steps}):
            await client.post(f"http://localhost/{{n % {routes}}}?n={{n}}", json=deep)

asyncio.run(visit())
assert whatran.flush(120)
"""
FUNCTION = """
def work{route}_{number}(n):
    return len(WIDE) // (n % 7)
"""
HANDLER = """
async def handle{route}(request):
    await request.json()
    n = int(request.query_params["n"])
    return PlainTextResponse(str([{calls}]))
"""


def functions():
    for route in range(ROUTES):
        numbers = range(FUNCTIONS_PER_ROUTE)
        yield from (FUNCTION.format(route=route, number=number) for number in numbers)
        yield HANDLER.format(route=route, calls=", ".join(f"work{route}_{number}(n)" for number in numbers))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """The project. Each Python process that the tests start has the cap."""
    root, cap = tmp_path_factory.mktemp("large"), tmp_path_factory.mktemp("cap")
    (root / "pyproject.toml").write_text('[project]\nname = "large"\nversion = "0"\n')
    app = APP.format(wide=[*range(100_000)], functions="".join(functions()), routes=ROUTES, steps=STEPS)
    (root / "large.py").write_text(app)
    (cap / "sitecustomize.py").write_text(CAP)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(cap), prepend=os.pathsep)
        patch.setenv("MALLOC_ARENA_MAX", "1")  # or glibc reserves 64 MB of address space for each thread
        subprocess.run([sys.executable, "large.py"], cwd=root, check=True, capture_output=True, timeout=240)
        yield root


def test_a_document_with_room_for_everything_keeps_to_its_limits(root):
    document = json.loads(cli("show", "--format", "json", "--budget", "200000", cwd=root).stdout)
    assert document["token_count"] <= 200_000
    lines = [line for unit in document["context_pool"].values() for line in unit["source_code"].split("\n")]
    assert lines and max(map(len, lines)) < 2100


def test_the_mcp_server_keeps_to_its_limits(root):
    with connected(cwd=root) as agent:
        assert tokens(agent.ask("get_session", budget=20_000)) <= 20_000
        assert "ZeroDivisionError" in agent.ask("get_step", step=995)
        assert tokens(agent.ask("diff_sessions", a="@95", b="@995")) <= 8000
        assert "call again with offset" in agent.ask("search_code", text="work", limit=1000)
        assert "call again with offset" in agent.ask("get_dependents", name="WIDE", depth=10**9)
        assert tokens(agent.ask("read_unit", name="WIDE")) <= 8000
        for tool, arguments in [
            ("get_session", {"budget": 20_001}),
            ("list_sessions", {"limit": 1001}),
            ("list_sessions", {"offset": 1_000_001}),
            ("read_unit", {"name": "x" * 1_000_000}),
        ]:
            is_error, text = agent.result(tool, **arguments)
            assert is_error and len(text) < 2100


def test_the_viewer_keeps_to_its_limits(root):
    with viewing(cwd=root) as viewer:
        url = httpx.URL(viewer.url)

        def get(path, **query):
            return httpx.get(url.copy_with(path=path).copy_merge_params({"id": "large", **query}), timeout=240)

        for path in ("/session", "/session/code", "/session/graph"):
            assert "work" in get(path).raise_for_status().text
        assert "work93_49" in get("/session/step", step=994, units=1_000_000).raise_for_status().text
        assert "ZeroDivisionError" in get("/session/llm", budget=200_000).raise_for_status().text
        assert "large" in get("/sessions", limit=100_000).raise_for_status().text
        assert get("/session/llm", budget=200_001).status_code == 400
        assert get("/sessions", limit=100_001).status_code == 400
        assert get("/sessions", search="x" * 501).status_code == 400
