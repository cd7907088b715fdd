"""The MCP server, as the SDK's own client sees it over stdio."""

import json
import os
import re
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

import whatran
from renderers.tokens import vocabulary
from tests.driving import cli
from tests.whatran.serving.riding import ride
from tracer.settings import Settings
from whatran.assembler import Briefing, brief
from whatran.mcp_server.results import MOST_CHARACTERS, document_text

MANUAL = Path(__file__).parents[3] / "docs/agents.md"


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def result(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        (content,) = result.content
        assert result.structured_content is None
        assert len(content.text) < 50_000
        return result.is_error, content.text

    def ask(self, tool, **arguments):
        is_error, text = self.result(tool, **arguments)
        assert not is_error, text
        return text

    def pages(self, tool, **arguments):
        """Follow the advice of each cut result to the end."""
        text = self.ask(tool, **arguments)
        if more := re.search(r"\n\[.*call again with offset=(\d+)\]$", text):
            return [text[: more.start()], *self.pages(tool, **arguments | {"offset": int(more[1])})]
        return [text]


@contextmanager
def connected(*options, cwd, **how):
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "whatran", "mcp", *options], cwd=cwd, env=dict(os.environ)
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server, **how)) as client:
        yield Agent(portal, client)


@pytest.fixture(scope="module")
def agent(recorded_bikes, tmp_path_factory):
    root = shutil.copytree(recorded_bikes, tmp_path_factory.mktemp("agent") / "bikes")
    body = "".join(f"    accumulated_information = accumulated_information + {n}\n" for n in range(3000))
    (root / "bikes/huge.py").write_text(f"def huge(accumulated_information):\n{body}\nWIDE = {[*range(9000)]}\n")
    with connected(cwd=root) as agent:
        yield agent


def tokens(text):
    return vocabulary("o200k_base").tokenizer().count(text)


def test_tools_are_few_described_and_read_only(agent):
    tools = agent.portal.call(agent.client.list_tools).tools
    documented = re.findall(r"^\| `(\w+)`", MANUAL.read_text("utf-8"), re.MULTILINE)
    assert [tool.name for tool in tools] == documented
    assert all(tool.annotations.read_only_hint and len(tool.description) > 80 for tool in tools)


def test_the_latest_session_is_the_default(agent, bikes):
    text = agent.ask("get_session")
    assert text == str(whatran.assemble("fails"))
    assert "return total // riders" in text
    assert "hunter2" not in text


def test_options_reach_the_document(agent):
    document = whatran.Document.from_json(agent.ask("get_session", session="fa", step=1, depth=0, format="json"))
    assert (document.session_id, document.subject, document.context_pool) == ("fails", 1, {})


@pytest.mark.parametrize("format", ["markdown", "xml", "json"])
@pytest.mark.parametrize("budget", [700, 3000, 20_000])
def test_a_long_session_fits_and_says_how_to_get_more(agent, format, budget):
    text = agent.ask("get_session", session="long", budget=budget, format=format)
    assert budget / 2 < tokens(text) <= budget
    assert "get_step or read_unit" in text
    assert "--budget" not in text


def test_a_result_of_long_tokens_is_held_to_what_clients_accept(bikes, monkeypatch):
    fitted = Briefing.document

    def padded(briefing, budget):
        document = fitted(briefing, budget)
        document.notes = [*document.notes, " " * 3 * budget]
        return document

    monkeypatch.setattr(Briefing, "document", padded)
    with brief("long", Settings.load(budget=20_000)) as briefing:
        text = document_text(briefing)
    assert MOST_CHARACTERS / 2 < len(text) <= MOST_CHARACTERS
    assert "Raise budget" not in text


def test_one_step_comes_in_full(agent):
    text = agent.ask("get_step", step=1, session="fails")
    assert text.count("- sql") == 7
    assert "a dock is empty" in text
    assert "ZeroDivisionError" not in text


def test_sessions_are_listed_filtered_and_paged(agent):
    lines = [json.loads(page) for page in agent.pages("list_sessions", limit=1)]
    assert [line["request_count"] for line in lines] == [3, 2, 1, 1000]
    assert agent.ask("get_session", session=lines[2]["session_id"]).count("ValueError")
    assert '"fine"' not in agent.ask("list_sessions", errors=True)


def test_two_sessions_are_compared(agent):
    assert "ZeroDivisionError" in agent.ask("diff_sessions", a="fine", b="fails")


def test_code_is_searched_read_and_followed(agent):
    assert agent.ask("search_code", text="// riders").startswith("bikes.fares:share ")
    assert "return total // riders" in agent.ask("read_unit", name="share")
    assert "bikes.fares:fare" in agent.ask("get_dependencies", name="POST /rides")
    assert "bikes.app:end_ride" in agent.ask("get_dependents", name="share", depth=2)
    assert "No unit" in agent.ask("search_code", text="tandem")


def test_a_huge_unit_comes_in_pages_that_add_up(agent):
    pages = agent.pages("read_unit", name="huge:huge", budget=20_000)
    assert len(pages) > 3
    assert all(tokens(page) <= 20_000 for page in pages)
    assert re.findall(r"\+ (\d+)", "\n".join(pages)) == [str(n) for n in range(3000)]


def test_a_line_longer_than_the_budget_is_cut(agent):
    text = agent.ask("read_unit", name="WIDE", offset=1, budget=200)
    assert text.startswith("WIDE = [0, 1")
    assert tokens(text) <= 200


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("get_session", {"session": "failz"}, "Did you mean 'fails'? list_sessions lists them"),
        ("get_step", {"step": 9}, "from 1 to 3"),
        ("get_step", {"step": "x" * 100_000}, "has no step"),
        ("get_session", {"budget": 10**6}, "20000"),
        ("get_session", {"format": "html"}, "markdown"),
        ("read_unit", {"name": "shar"}, "bikes.fares:share"),
        ("read_unit", {"name": "zzzz"}, "search_code finds one"),
        ("read_unit", {"name": "share", "offset": 50}, "only 3 lines"),
    ],
)
def test_a_mistake_is_answered_with_its_fix(agent, tool, arguments, advice):
    is_error, text = agent.result(tool, **arguments)
    assert is_error
    assert advice in text


def test_new_sessions_and_edits_are_seen_with_no_restart(bikes, tmp_path):
    shutil.rmtree(bikes / ".whatran")
    with connected("--directory", str(bikes), cwd=tmp_path, mode="legacy") as agent:
        is_error, text = agent.result("get_session")
        assert is_error
        assert "SessionTracer" in text
        ride(bikes, "fails")
        assert "ZeroDivisionError" in agent.ask("get_session")
        fares = bikes / "bikes/fares.py"
        fares.write_text(fares.read_text().replace("// riders", "// max(riders, 1)"))
        assert "max(riders, 1)" in agent.ask("read_unit", name="share")
        assert "has since changed" in agent.ask("get_session")


def test_a_wrong_directory_stops_it_at_once(tmp_path):
    done = cli("mcp", "--directory", str(tmp_path / "nowhere"), check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "Give --directory" in done.stderr
