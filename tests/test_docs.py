"""The manual: its Python examples run, its links lead somewhere, and its reference has every public name."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec
import pytest
from markdown_it import MarkdownIt

import whatran
from tests.driving import under_uvicorn
from tests.test_examples import buy_a_lamp

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/*.md")])
INSTALLED_AS_A_PACKAGE = ROOT / "docs/plugins.md"  # by test_plugins.py
REFERENCE = (ROOT / "docs/api.md").read_text("utf-8")
HAR_ENTRY = {"startedDateTime": "2026-05-01T10:00Z", "request": {"method": "POST", "url": "http://localhost/orders"}}

# `add_middleware` builds nothing until a request comes, so an example that sets up a tracer is sent one.
THEN_VISIT = """
import asyncio, httpx, whatran

async def visit(app):
    headers = {"X-Trace-Session": "reader", "X-Tenant": "reader"}
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), headers=headers) as client:
        await client.get("http://localhost/")

asyncio.run(visit(globals().get("application") or app))
assert whatran.flush(60)
assert whatran.Sessions(globals().get("store")).load("reader").steps
"""
# The README shows the one line that is added to an app which the reader already has.
THE_READERS_APP = "import fastapi, whatran; app = fastapi.FastAPI()\n"


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def name(page):
    return page.relative_to(ROOT).as_posix()


def examples():
    for page in PAGES:
        for token in tokens(page) if page != INSTALLED_AS_A_PACKAGE else ():
            if token.type == "fence" and token.info == "python":
                before = THE_READERS_APP if name(page) == "README.md" else ""
                after = THEN_VISIT if "whatran.SessionTracer" in token.content else ""
                yield pytest.param(before + token.content + after, id=f"{name(page)}:{token.map[0] + 1}")


def links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    return [urlsplit(target) for child in inline if (target := child.attrGet("href") or child.attrGet("src"))]


def anchors(page):
    """As GitHub makes them from the headings."""
    found = tokens(page)
    headings = (found[at + 1].content for at, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """The example shop with the session `checkout`, whose fourth step fails, and the files that examples name."""
    folder = tmp_path_factory.mktemp("manual") / "shop"
    shutil.copytree(ROOT / "examples/shop", folder, ignore=shutil.ignore_patterns(".whatran"))
    with under_uvicorn("shop.app:app", cwd=folder) as client:
        client.headers["X-Trace-Session"] = "checkout"
        assert buy_a_lamp(client).status_code == 500
        assert client.post("/orders", json={"sku": "lamp"}).status_code == 201
    (folder / "visit.har").write_bytes(msgspec.json.encode({"log": {"entries": [HAR_ENTRY]}}))
    (folder / "django_site.py").write_text('ROOT_URLCONF, ALLOWED_HOSTS, urlpatterns = __name__, ["localhost"], []\n')
    return folder


@pytest.mark.parametrize("example", list(examples()))
def test_an_example_runs(example, shop, tmp_path, monkeypatch):
    folder = shutil.copytree(shop, tmp_path / "shop")
    (folder / "example.py").write_text(example, "utf-8")
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "django_site")
    done = subprocess.run(
        [sys.executable, "-X", "utf8", "example.py"], cwd=folder, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_relative_links_and_their_anchors_resolve(page):
    broken = []
    for link in links(page):
        target = page.parent / unquote(link.path) if link.path else page
        if not link.scheme and not (target.exists() and (not link.fragment or link.fragment in anchors(target))):
            broken.append(link.geturl())
    assert broken == []


def test_the_reference_has_every_public_name_and_no_other():
    assert sorted(re.findall(r"^\| \[`(\w+)", REFERENCE, re.MULTILINE)) == sorted(whatran.__all__)


def test_the_reference_gives_records_only_fields_that_they_have():
    rows = re.findall(r"^\| \[`(\w+)`\]\S+ \|[^|\n]+\|([^|\n]+)\|$", REFERENCE, re.MULTILINE)
    assert rows
    for record, fields in rows:
        assert set(re.findall(r"`(\w+)`", fields)) <= set(getattr(whatran, record).__struct_fields__), record
