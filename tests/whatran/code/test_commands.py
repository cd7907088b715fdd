import json
import os
import subprocess
import sys

import pytest

import whatran
from tests.driving import cli
from tests.indexing import write

COMMANDS = {
    "index": "The index has 4 files, 10 units, 8 edges; read 4 files.",
    "routes": "POST    /orders/{id}  shop.app:order",
    "search rebate": "shop.pricing:discount (service, shop/pricing.py:6)",
    "unit change": "# handles PUT /prices\n# may send job shop.jobs:reprice, from shop.app:change\n@app.put(",
    "deps order": "call       shop.pricing:Cart.total  shop/app.py:7",
    "dependents discount": "shop.jobs:reprice        call  shop/jobs.py:5",
    "path change discount": "shop.app:change    job   shop.jobs:reprice",
    "impact discount": "  POST /orders/{id} → order → Cart.total → discount",
    "graph reprice --format dot": 'n0 -> n1 [label="call"];',
}


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_prints_text_or_json(shop, command):
    assert COMMANDS[command] in cli(*command.split()).stdout
    assert json.loads(cli(*command.split(), "--json").stdout)


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("index nowhere", "'nowhere', which is no folder"),
        ("deps discuont", "Did you mean shop.pricing:discount?"),
        ("search zzz", "Try fewer words"),
        ("search x --type widget", "Choose from: constant, dependency"),
        ("path discount order", "swap them"),
        ("graph order --format svg", "Choose mermaid or dot"),
        ("graph checkout", "--session"),
    ],
)
def test_a_mistake_gets_advice_and_a_failing_status(shop, command, advice):
    done = cli(*command.split(), check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert advice in done.stderr


def test_skipped_files_are_named_and_source_cannot_drive_the_terminal(shop):
    write(shop, "# broken.py\ndef (:\n# loud.py\nBELL = '\x1b[2J'\n")
    assert f"Skipped {shop / 'broken.py'}: line 1 is not valid" in cli("index").stdout
    done = cli("unit", "BELL")
    assert "BELL = '\\x1b[2J'" in done.stdout
    assert "`whatran index` says why" in done.stderr


def test_a_report_that_is_saved_in_the_project_is_not_taken_for_a_template(shop):
    report = whatran.Document(session_id="greeting", generated_at="2027-01-01T00:00:00Z", format="html")
    (shop / "report.html").write_text(str(report), "utf-8")
    (shop / "page.html").write_text("<p>greeting</p>")
    found = cli("search", "greeting").stdout
    assert "page.html" in found and "report.html" not in found


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_long_run_shows_progress_only_on_a_terminal(shop):
    script = "import whatran; from whatran.code import opening; opening.QUIET_SECONDS = -1; whatran.Codebase({!r})"
    assert subprocess.check_output([sys.executable, "-c", script.format(".")], stderr=subprocess.STDOUT) == b""
    ours, theirs = os.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
        command = [sys.executable, "-c", script.format("shop")]
        subprocess.run(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}, check=True)
        assert b"Indexing" in screen.read(4096)
