"""The viewer and the HTML format, in Chromium."""

import functools
import http.server
import os
import re
import shutil
import threading
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

import whatran
from renderers.tokens import vocabulary
from tests.driving import cli
from tests.whatran.serving.riding import ride, viewing

OFFLINE = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
MARKUP_SESSION = '<img src=x onerror="window.injected=1">&a=#/'
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*OFFLINE.split(), "--disable-sync"])


@pytest.fixture
def page(browser):
    """A tab in which a script error, a breach of the policy or a request elsewhere fails the test."""
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.problems = problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda said: "Content Security Policy" in said.text and problems.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "file:")) or problems.append(sent))
        yield page
        assert not problems


@pytest.fixture(scope="module")
def url(recorded_bikes):
    """Of a viewer that tests share, so they change nothing in it."""
    with viewing(cwd=recorded_bikes) as viewer:
        yield viewer.url


def session_url(url, session):
    return f"{url.replace('/?', '/session?')}&{urlencode({'id': session})}"


def copied(page):
    expect(page.locator("#toast")).to_contain_text("Copied")
    return page.evaluate("navigator.clipboard.readText()").replace("\r\n", "\n")


def exported(page, *options):
    cli("show", *options, "--format", "html", "-o", "report.html")
    page.goto(f"file://{os.path.abspath('report.html')}")


def test_sessions_are_searched_and_filtered(page, url):
    page.goto(url)
    ids = page.locator(".row .mono")
    expect(ids).to_have_text(["fails", "fine", MARKUP_SESSION, "long"])
    page.get_by_label("With errors").check()
    page.get_by_label("Visited path").fill("/rides")
    expect(ids).to_have_text(["fails", "long"])
    page.get_by_label("Search titles").fill("LON")
    expect(ids).to_have_text(["long"])
    ids.click()
    expect(page.locator("#steps .row")).to_have_count(1000)
    page.go_back()
    expect(ids).to_have_text(["long"])
    page.get_by_label("With errors").uncheck()
    page.get_by_label("Search titles").fill("")
    expect(ids).to_have_text(["fails", "fine", "long"])


def test_it_opens_at_the_failure_with_the_lines_that_ran(page, url):
    page.goto(session_url(url, "fails"))
    expect(page.locator(".finding").first).to_contain_text("Step 3 raised ZeroDivisionError")
    expect(page.locator("#step .card.trouble")).to_contain_text("total=400, riders=0")
    expect(page.locator("#step .body")).to_contain_text('"password": "[masked')
    fare = page.locator('#step [data-key="unit=bikes.fares:fare"]')
    expect(fare.locator(".calls")).to_contain_text("minutes=20, riders=0")
    expect(fare.locator(".line.skipped code")).to_have_text(["return 5000"])
    expect(fare.locator(".line.ran code").nth(1)).to_have_text("if minutes > 600:")
    expect(fare.locator(".k").first).to_have_text("def")
    expect(page.locator("#step .line.trouble code").first).to_have_text("return total // riders")


def test_a_step_shows_its_first_units_until_asked_for_all(page, url):
    page.goto(session_url(url, "fails") + "&units=2")
    expect(page.locator("#step .unit > summary b")).to_have_text(["share", "end_ride"])
    page.get_by_role("button", name="Show all").click()
    expect(page.locator("#step .unit > summary b", has_text="UNLOCKING")).to_be_attached()


def test_the_waterfall_places_events_in_time(page, url):
    page.goto(session_url(url, "fails"))
    page.get_by_role("link", name="step 1", exact=True).click()
    expect(page.locator(".waterfall .kind")).to_have_text([*["sql"] * 7, "http", "log"])
    query, call, log = (page.locator(".waterfall rect").nth(at).bounding_box() for at in (0, 7, 8))
    assert query["x"] <= call["x"] < log["x"]
    assert call["width"] > log["width"]
    page.locator(".waterfall summary").nth(7).click()
    expect(page.locator(".waterfall [open] .about")).to_contain_text("in docks line")


def test_the_graph_leads_to_the_source(page, url):
    page.goto(session_url(url, "fails") + "#graph")
    page.locator(".node.failed").hover()
    expect(page.locator(".node.near text")).to_have_text(["POST /rides", "end_ride"])
    page.locator(".node.trouble", has_text="share").click()
    expect(page.locator(".unit.chosen .line.trouble")).to_be_in_viewport()
    page.go_back()
    expect(page.locator(".picture")).to_be_visible()


def test_the_keyboard_is_enough(page, url):
    page.goto(url)
    for key in ("/", *"fails", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".row")).to_have_count(1)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    heading = page.locator("#step h2")
    expect(heading).to_have_text("POST /rides")
    for key, step in (("k", "GET /docks/99"), ("ArrowUp", "GET /docks"), ("j", "GET /docks/99")):
        page.keyboard.press(key)
        expect(heading).to_have_text(step)
    page.keyboard.press("3")
    expect(page.locator(".picture")).to_be_visible()
    page.keyboard.press("/")
    expect(page.get_by_label("Filter steps")).to_be_focused()
    page.keyboard.type("post 500")
    expect(page.locator(".row:visible")).to_have_count(1)
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(heading).to_have_text("POST /rides")
    page.keyboard.press("c")
    assert copied(page).startswith("# Session fails")


def test_the_slider_shows_what_is_left_out_and_copy_follows_it(page, url, bikes):
    page.goto(session_url(url, "fails") + "#llm")
    expect(page.locator("#left-out")).to_contain_text("Nothing")
    every = page.locator("#goes-in a .mono").all_text_contents()
    page.get_by_role("slider").press("Home")
    page.get_by_role("slider").press("ArrowRight")
    page.get_by_role("button", name="Copy for LLM").click()
    assert copied(page) == str(whatran.assemble("fails", budget=500))
    kept, left = (page.locator(f"{side} a .mono").all_text_contents() for side in ("#goes-in", "#left-out"))
    assert left
    assert sorted(kept + left) == sorted(every)


def test_a_step_can_be_named_as_the_wrong_one(page, url, bikes):
    page.goto(session_url(url, "fails"))
    page.locator(".row").first.click()
    expect(page.locator("#step h2")).to_have_text("GET /docks")
    page.get_by_role("button", name="Ask about this step").click()
    page.get_by_label("Budget in tokens").fill("3")
    expect(page.locator("#fitted")).to_contain_text("too small")
    page.get_by_label("Budget in tokens").fill("2000")
    page.get_by_label("Format").select_option("XML")
    page.get_by_role("button", name="Copy for LLM").click()
    assert copied(page) == str(whatran.assemble("fails", step=1, budget=2000, format="xml"))


def test_pages_follow_the_store_and_say_when_the_viewer_stops(page, bikes):
    shutil.rmtree(bikes / ".whatran")
    with viewing() as viewer:
        page.goto(viewer.url)
        expect(page.locator("#sessions")).to_contain_text("Nothing has been recorded yet")
        ride(bikes, "fine")
        page.locator(".row").click()
        page.locator("#steps .row").first.click()
        expect(page.locator("#step h2")).to_have_text("GET /docks")
        page.locator(".waterfall summary").first.click()
        ride(bikes, "fine")
        expect(page.locator("#steps .row")).to_have_count(4)
        expect(page.locator(".row[aria-current] .number")).to_have_text("1")
        expect(page.locator(".waterfall [open]")).to_have_count(1)
    expect(page.locator("#live")).to_have_text("not live")


def test_a_session_is_renamed_archived_and_brought_back(page, bikes):
    with viewing() as viewer, whatran.Sessions() as sessions:
        page.goto(session_url(viewer.url, "fine"))
        page.get_by_role("button", name="Rename").click()
        page.keyboard.type("<b>jk 1 & c</b>\n")
        expect(page.locator("h1")).to_have_text("<b>jk 1 & c</b>")
        page.get_by_role("button", name="Archive").click()
        expect(page.locator("#heading")).to_contain_text("archived")
        assert [(each.session_id, each.title) for each in sessions.list(archived=True)] == [("fine", "<b>jk 1 & c</b>")]
        page.get_by_label("All sessions").click()
        page.get_by_label("Archived").check()
        expect(page.locator(".row")).to_have_count(1)
        page.locator(".row").click()
        page.get_by_role("button", name="Unarchive").click()
        expect(page.locator("#archive")).to_have_text("Archive")
        assert not sessions.list(archived=True)


@pytest.mark.parametrize("source", ["viewer", "file"])
def test_recorded_text_stays_text(page, url, bikes, source):
    if source == "file":
        exported(page, MARKUP_SESSION)
    else:
        page.goto(url)
        page.locator(".row", has_text="/remarks/").click()
    expect(page.locator("#step .body")).to_contain_text("<script>window.injected=1</script>\\u001b[31m\\u202e")
    for tab, sign in (("Code", "#code .unit"), ("Graph", ".picture"), ("For LLM", "#text")):
        page.locator(".tabs").get_by_role("link", name=tab).click()
        expect(page.locator(sign).first).to_be_visible()
    expect(page.locator("#code")).to_contain_text("</pre></code><img src=x")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert page.evaluate("window.injected") is None


@pytest.mark.parametrize("source", ["viewer", "file"])
def test_the_policy_would_stop_a_script_that_got_in(page, url, bikes, source):
    exported(page) if source == "file" else page.goto(url)
    with page.expect_console_message(lambda said: "Content Security Policy" in said.text):
        page.evaluate(
            """document.body.insertAdjacentHTML("afterbegin", '<p id=in onclick="window.injected=1">x</p>')"""
        )
        page.locator("#in").click()
    assert page.evaluate("window.injected") is None
    page.problems.clear()


def test_a_page_of_the_app_cannot_change_a_session_even_with_the_url(page, bikes, tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with viewing() as viewer, http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as app:
        threading.Thread(target=app.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{app.server_port}/")
        target = session_url(viewer.url, "fine").replace("/session?", "/session/archive?")
        page.evaluate("url => fetch(url, {method: 'POST', mode: 'no-cors'}).catch(() => {})", target)
        app.shutdown()
    with whatran.Sessions() as sessions:
        assert not sessions.find("fine").archived


def test_the_file_stands_alone_and_its_markdown_keeps_the_budget(page, bikes):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    exported(page, "long", "--budget", "2500")
    expect(page.locator("#step article:visible h2")).to_have_text("POST /rides")
    expect(page.locator("#step article:visible .line.trouble code").first).to_have_text("return total // riders")
    expect(page.locator("#steps")).to_contain_text(re.compile(r"The budget left out \d+ steps"))
    page.get_by_role("button", name="Copy for LLM").click()
    assert (text := copied(page)) == str(whatran.assemble("long", budget=2500))
    assert vocabulary("o200k_base").tokenizer().count(text) <= 2500
    assert len(requests) == 1


def test_the_file_can_be_read_without_scripts(browser, bikes):
    with browser.new_context(java_script_enabled=False) as context:
        exported(page := context.new_page())
        assert page.locator("#step article:visible").count() == 3
        assert page.locator("#code .line.trouble").first.is_visible()


@pytest.mark.parametrize("width", [360, 1280])
def test_nothing_spills_sideways_and_the_theme_follows_the_system(page, url, width):
    page.set_viewport_size({"width": width, "height": 700})
    for view, sign in (("timeline", "#step h2"), ("code", "#code .unit"), ("graph", ".picture"), ("llm", "#text")):
        page.goto(f"{session_url(url, MARKUP_SESSION)}#{view}")
        expect(page.locator(sign).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    for scheme, background in (("dark", "rgb(16, 19, 24)"), ("light", "rgb(246, 247, 249)")):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", background)
