"""The program as a whole: what it loads, how it ends, and that the manual describes it truly."""

import re
import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

import whatran.sessions
from whatran.cli import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
REFERENCE = (ROOT / "docs/cli.md").read_text("utf-8")
# At the start of a line, or after a prompt, a pipe, a variable or a launcher; up to a comment or the next program.
CALL = re.compile(r"(?:^|[$|;&] |\w=\S+ |python -m |uv run |uvx )whatran ([a-z]+|-[-\w]+)([^#|;&>\n]*)", re.M)
NOT_SHELL = {"python", "json", "toml", "markdown", "xml", "text"}


def flags(command):
    parameters = command.get_params(click.Context(command, **app.context_settings))
    return {flag for each in parameters if isinstance(each, click.Option) for flag in each.opts + each.secondary_opts}


def calls(page):
    """Each command line that a page shows, as its first word and its flags."""
    for block in MarkdownIt().enable("table").parse(page.read_text("utf-8")):
        for token in block.children or [block]:
            if token.type == "code_inline" or (token.type == "fence" and token.info not in NOT_SHELL):
                for name, rest in CALL.findall(re.sub(r'"[^"\n]*"', "TEXT", token.content.replace("\\\n", " "))):
                    if name != "is":  # the line that a recording app prints
                        yield name, set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", rest))


def test_the_reference_lists_every_command_with_its_arguments():
    listed = dict(re.findall(r"^\| \[`(\w+) ?([^`]*)`\]", REFERENCE, re.MULTILINE))
    assert listed.keys() == app.commands.keys()
    for name, command in app.commands.items():
        usage = " ".join(command.collect_usage_pieces(click.Context(command, **app.context_settings)))
        assert listed[name] == re.sub(r"\[(UVICORN )?OPTIONS\]", "", usage).strip()


def test_the_reference_says_which_commands_take_each_shared_flag():
    rows = re.findall(r"^\| `(--\w+)[^|]+\|[^|]+\| (All but )?([^|]+)\|$", REFERENCE, re.MULTILINE)
    assert rows
    for flag, all_but, names in rows:
        expected = {name for name, command in app.commands.items() if (flag in flags(command)) != bool(all_but)}
        assert set(re.findall(r"`(\w+)`", names)) == expected, flag


def test_every_command_and_flag_that_the_manual_shows_exists():
    from uvicorn.main import main as uvicorn

    known = {name: flags(command) for name, command in app.commands.items()} | {flag: set() for flag in flags(app)}
    known["run"] |= flags(uvicorn)
    shown = [(page.name, name, used) for page in PAGES for name, used in calls(page)]
    assert any(name == "show" and "--step" in used for _, name, used in shown)
    assert [(page, name, used) for page, name, used in shown if name not in known or used - known[name]] == []


def test_help_describes_positional_arguments():
    assert re.search(r"Arguments:\n +LABEL +Such as", CliRunner().invoke(app, ["mark", "-h"]).stdout)


def test_ctrl_c_ends_a_command_quietly(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(whatran.sessions, "Sessions", interrupt)
    result = CliRunner().invoke(app, ["sessions"])
    assert (result.exit_code, result.output) == (130, "")


@pytest.mark.parametrize(
    ("arguments", "needless"),
    [
        (["--help"], {"msgspec", "rich", "indexer", "renderers", "tracer.stores"}),
        (["sessions", "--json"], {"indexer", "renderers", "tracer.redaction"}),
        (["routes", "--json"], {"renderers", "tracer.sessions", "tracer.stores"}),
    ],
)
def test_a_command_loads_only_what_it_needs(arguments, needless, tmp_path):
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / "app.py").touch()
    command = [sys.executable, "-X", "importtime", "-m", "whatran", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True)
    loaded = set(re.findall(r"\| +(\S+)$", done.stderr, re.MULTILINE))
    assert "click" in loaded
    assert not loaded & (needless | {"asyncio", "jinja2", "networkx", "pydantic", "redis", "tiktoken"})
