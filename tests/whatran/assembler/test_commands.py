"""`whatran show` and `whatran diff`, as a user runs them."""

import contextlib
import json
import os
import re
import subprocess
import sys

import pyperclip
import pytest
from click.testing import CliRunner

import whatran
from whatran.cli import app


def run(*arguments, **environment):
    command = [sys.executable, "-m", "whatran", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | environment)


def test_show_prints_the_latest_session_plain_under_any_locale(depot):
    done = run("show", "fails", "--explain", LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert done.stdout == str(whatran.assemble("fails"))
    assert re.search(r"whole .* depot.pricing:charge: .*ran just before the failure", done.stderr)


def test_json_has_the_promised_fields(depot):
    document = json.loads(run("show", "fails", "--format", "json").stdout)
    top = "session_id generated_at token_count steps context_pool side_effects dependency_map omitted"
    step = "index method path route status duration_ms handler ran unit_refs side_effects"
    assert document.keys() >= set(top.split())
    assert all(each.keys() >= set(step.split()) for each in document["steps"])
    assert all(each.keys() >= {"type", "file_path", "source_code"} for each in document["context_pool"].values())


def test_output_goes_to_a_file(depot):
    done = run("diff", "works", "fails", "-o", "diff.md")
    assert (done.returncode, done.stdout) == (0, "")
    assert (depot / "diff.md").read_text("utf-8").startswith("# Session works vs fails")


def test_copy_puts_the_document_on_the_clipboard(depot, monkeypatch):
    copied = []
    monkeypatch.setattr(pyperclip, "copy", copied.append)
    result = CliRunner().invoke(app, ["show", "fails", "--copy"])
    assert copied == [str(whatran.assemble("fails"))]
    assert "Copied" in result.stderr
    assert not result.stdout


def test_a_terminal_gets_the_same_text_in_colour(depot):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "whatran", "show", "fails", "--budget", "900"]
    with subprocess.Popen(command, stdout=theirs, env=os.environ | {"TERM": "xterm", "NO_COLOR": ""}):
        os.close(theirs)
        chunks = []
        with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            chunks.extend(iter(lambda: terminal.read(4096), b""))
    plain, colours = re.subn(r"\x1b\[[\d;]*m", "", b"".join(chunks).decode().replace("\r\n", "\n"))
    assert colours
    assert plain == str(whatran.assemble("fails", budget=900))


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--format", "yaml"], "Choose one of: markdown, xml, json"),
        (["--encoding", "o200k"], "o200k_base"),
        (["--last", "0"], "1 or more"),
        (["--route", "POST /parcel"], "Did you mean 'POST /parcels'"),
        (["fails", "--route", "POST /parcels"], "give no session"),
        (["-o", "missing/folder.md"], "Give -o another path"),
    ],
)
def test_a_wrong_flag_says_what_to_do(depot, arguments, advice):
    done = run("show", *arguments)
    assert (done.returncode, done.stdout) == (1, "")
    assert advice in done.stderr
    assert "Traceback" not in done.stderr


def test_another_package_adds_a_format(depot, tmp_path):
    site = tmp_path / "site"
    (info := site / "listing-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: listing\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[whatran.formats]\nids = listing:render\n")
    (site / "listing.py").write_text("def render(document):\n    return '\\n'.join(document.context_pool)\n")
    short, full = (
        run("show", "fails", "--format", "ids", "--budget", size, PYTHONPATH=str(site)).stdout
        for size in ("40", "4000")
    )
    assert "depot.pricing:charge" in short
    assert set(short.split()) < set(full.split())
