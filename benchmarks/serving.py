"""How long the MCP tools and the viewer's pages take, on a small and a large session, beside a run of `whatran show`.

Both servers are real processes, and are asked as their clients would ask.
"""

import asyncio
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from functools import partial
from pathlib import Path

import httpx
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

import whatran
from benchmarks.apps import realistic
from benchmarks.timing import compare, table

SESSIONS = {"small": 5, "large": 1000}
WHATRAN = [sys.executable, "-m", "whatran"]
CODE = ["--code", str(Path(realistic.__file__).parent)]
ROUNDS = 5

Asks = Callable[[str], dict[str, Callable[[], object]]]
"""Given a session, what to time by name."""


async def record(app: whatran.SessionTracer, session: str, steps: int) -> None:
    headers = {"X-Trace-Session": session, "Authorization": "Bearer benchmark", "Content-Type": "application/json"}
    transport = httpx.ASGITransport(app)
    async with httpx.AsyncClient(transport=transport, base_url="http://localhost", headers=headers) as client:
        for number in range(steps):
            method, path, query, body = realistic.request(number)
            (await client.request(method, f"{path}?{query.decode()}", content=body)).raise_for_status()
    assert whatran.flush(60)


def after_a_step(app: whatran.SessionTracer, session: str, asks: dict[str, Callable[[], object]]) -> dict[str, float]:
    """The times of the questions that a live session is asked, each just after the session has changed."""
    live = {f"{name}, after a new step": asks[name] for name in ("MCP `get_step`", "Viewer: open a session")}
    times = compare({"recording": lambda: asyncio.run(record(app, session, 1))} | live, rounds=ROUNDS)
    return {name: times[name] for name in live}


def commands(session: str) -> dict[str, Callable[[], object]]:
    show = partial(subprocess.run, check=True, capture_output=True)
    return {
        "`whatran show`": partial(show, [*WHATRAN, "show", session, *CODE]),
        "`whatran show --format html`": partial(show, [*WHATRAN, "show", session, "--format", "html", *CODE]),
    }


@contextmanager
def tools() -> Iterator[Asks]:
    server = StdioServerParameters(command=WHATRAN[0], args=[*WHATRAN[1:], "mcp", *CODE], env=dict(os.environ))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:

        def call(tool: str, arguments: dict[str, object]) -> None:
            result = portal.call(client.call_tool, tool, arguments)
            assert not result.is_error, result.content

        def asks(session: str) -> dict[str, Callable[[], object]]:
            calls = {
                "list_sessions": {},
                "get_session": {"session": session},
                "get_step": {"session": session, "step": 3},
                "diff_sessions": {"a": f"{session}@1", "b": f"{session}@2"},
                "read_unit": {"name": "line_for"},
                "search_code": {"text": "cents"},
                "get_dependencies": {"name": "line_for"},
                "get_dependents": {"name": "money"},
            }
            return {f"MCP `{tool}`": partial(call, tool, arguments) for tool, arguments in calls.items()}

        yield asks


@contextmanager
def pages() -> Iterator[Asks]:
    with ExitStack() as stack:
        viewer = stack.enter_context(subprocess.Popen([*WHATRAN, "serve", *CODE], stdout=subprocess.PIPE, text=True))
        stack.callback(viewer.terminate)
        url, client = httpx.URL(viewer.stdout.readline().strip()), stack.enter_context(httpx.Client(timeout=60))

        def get(path: str, session: str, **query: object) -> None:
            client.get(url.copy_with(path=path).copy_merge_params({"id": session, **query})).raise_for_status()

        yield lambda session: {
            "Viewer: sessions": partial(get, "/", session),
            "Viewer: open a session": partial(get, "/session", session),
            "Viewer: a step": partial(get, "/session/step", session, step=3),
            "Viewer: code": partial(get, "/session/code", session),
            "Viewer: graph": partial(get, "/session/graph", session),
            "Viewer: move the slider": partial(get, "/session/llm", session, budget=4000),
        }


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, chdir(folder):
        Path("pyproject.toml").write_text('[project]\nname = "benchmark"\n')
        app, times = whatran.SessionTracer(realistic.build(), code=CODE[1]), []
        with tools() as mcp, pages() as viewer:
            for session, steps in SESSIONS.items():
                asyncio.run(record(app, session, steps))
                asks = commands(session) | mcp(session) | viewer(session)
                times.append(compare(asks, rounds=ROUNDS) | after_a_step(app, session, asks))
    header = [f"{steps:,} steps, {unit}" for steps in SESSIONS.values() for unit in ("ms", "share of `show`")]
    rows = (
        [
            name,
            *(
                cell
                for each in times
                for cell in (f"{each[name] * 1000:.0f}", f"{each[name] / each['`whatran show`']:.2f}")
            ),
        ]
        for name in times[0]
    )
    table(f"Answers, the median of {ROUNDS}", ["Question", *header], rows)


if __name__ == "__main__":
    main()
