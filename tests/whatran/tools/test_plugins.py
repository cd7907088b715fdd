"""The package in docs/plugins.md is installed and used, beside one whose plugins are all broken."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.driving import cli, stored, stored_ids
from tests.installing import install

MANUAL = (Path(__file__).parents[3] / "docs" / "plugins.md").read_text("utf-8")
LOG = "1790000000.5 GET /orders?token=plum-orchard 200\n1790000001 POST /pay 500\n"
WORK = """
import ftplib, whatran

client = ftplib.FTP()
client.voidcmd = lambda command: '257 "/made" created'
with whatran.step("upload"):
    print(client.mkd("reports"))
"""
FAULTY_IMPORTERS = """
import whatran

class Crashes(whatran.Importer):
    def recognises(self, source):
        return 1 / 0

    def read(self, source):
        return [whatran.Session("s", "p", "", [whatran.Step("a", "", "", 1.0, "GET", "/", "guess", "requests")])]
"""


@pytest.fixture
def site(project, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    (project / "access.log").write_text(LOG)
    return tmp_path / "site"


@pytest.fixture
def acme(site):
    declared = tomllib.loads(re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[0])["project"]["entry-points"]
    install(site, "acme", declared, dict(re.findall(r"```python\n# (\w+)\.py\n(.*?)```", MANUAL, re.DOTALL)))


@pytest.fixture
def broken(site):
    points = {
        "whatran.stores": {"bad": "explodes:it", "redis": "json:loads"},
        "whatran.probes": {"json": "explodes:it"},
        "whatran.formats": {"bad": "explodes:it", "number": "math:pi"},
        "whatran.importers": {"a-bad": "explodes:it", "a-crash": "faulty:Crashes", "a-function": "json:loads"},
    }
    explodes = "open('loaded', 'w').close()\nraise RuntimeError('no licence')"
    install(site, "shoddy", points, {"explodes": explodes, "faulty": FAULTY_IMPORTERS})


def test_an_importer_a_store_and_a_format_work_together(acme, tmp_path, monkeypatch):
    monkeypatch.setenv("WHATRAN_STORE", f"diskcache://{tmp_path / 'kept'}")
    assert "Added 2 steps" in cli("import", "access.log").stderr
    assert cli("show", "--format", "brief").stdout == "GET /orders 200\nPOST /pay 500\n"
    assert "token=[masked" in cli("export").stdout
    assert (tmp_path / "kept").is_dir()


def test_a_probe_records_its_library_and_a_broken_one_is_named(acme, broken):
    done = subprocess.run([sys.executable, "-c", f"import json{WORK}"], capture_output=True, text=True, check=True)
    (event,) = stored("upload").steps[0].events
    assert (event.kind, event.arguments, event.result, done.stdout) == ("ftp", {"name": "reports"}, "/made", "/made\n")
    assert "json of shoddy is broken: RuntimeError: no licence" in done.stderr


def test_broken_importers_are_named_and_skipped(acme, broken):
    said = cli("import", "access.log").stderr
    assert re.findall(r"The plugin (\S+) .*It was skipped", said) == ["a-bad", "a-crash", "a-function"]
    assert len(stored("access").steps) == 2


def test_an_importers_unsound_session_is_not_stored(broken):
    assert "a-crash is broken" in cli("import", "access.log", "--importer", "a-crash", check=False).stderr
    assert stored_ids() == []


@pytest.mark.parametrize("option", [("--store", "bad://"), ("--format", "bad")])
def test_a_broken_store_or_format_is_named_when_it_is_asked_for(broken, option):
    assert "whatran: The plugin bad of shoddy is broken" in cli("show", *option, check=False).stderr


def test_no_plugin_is_loaded_unless_it_is_needed(broken, project):
    entry = {"startedDateTime": "2026-05-01T10:00Z", "request": {"method": "GET", "url": "http://localhost/"}}
    (project / "visit.har").write_text(json.dumps({"log": {"entries": [entry]}}))
    cli("import", "visit.har")
    cli("show")
    assert not (project / "loaded").exists()


def test_the_list_says_which_work(acme, broken):
    listed = json.loads(cli("plugins", "--json").stdout)
    working = {(each["kind"], each["name"]) for each in listed if each["package"] == "acme" and not each["problem"]}
    assert working == {("store", "diskcache"), ("probe", "ftplib"), ("format", "brief"), ("importer", "access-log")}
    assert re.search(r"store +redis +shoddy 1.0 +skipped: whatran has its own", table := cli("plugins").stdout)
    assert table.count("skipped") == 7
    assert "! The probe json of shoddy 1.0 is skipped" in cli("doctor", check=False).stdout
