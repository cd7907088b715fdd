import base64
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import whatran
from tests.driving import cli, stored, stored_ids, under_uvicorn
from whatran.importers import har_file

pytestmark = pytest.mark.usefixtures("shop")

CHROMIUM_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
FORM = "application/x-www-form-urlencoded"


def pairs(named):
    return [{"name": name, "value": value} for name, value in named.items()]


def entry(method="GET", url="/", status=200, *, at="2026-05-01T10:00:00.000Z", request=None, response=None, **more):
    return {
        "startedDateTime": at,
        "time": 12.5,
        "request": {"method": method, "url": f"http://localhost:8000{url}" if url[0] == "/" else url} | (request or {}),
        "response": {"status": status} | (response or {}),
    } | more


def saved(*entries, name="visit.har", encoding="utf-8"):
    Path(name).write_text(json.dumps({"log": {"version": "1.2", "entries": entries}}, indent=1), encoding)
    return name


def steps(*entries, **options):
    return stored(whatran.import_file(saved(*entries), **options).sessions[0].session_id).steps


def test_a_visit_in_chromium_reads_like_a_recorded_one(shop):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with under_uvicorn("front:app", cwd=shop) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        context = browser.new_context(record_har_path="visit.har", base_url=str(server.base_url))
        page = context.new_page()
        page.goto("/")
        page.fill("[name=user]", "Zoë")
        page.fill("[name=password]", "plum orchard & co")
        with page.expect_navigation():
            page.click("button")
        page.evaluate("fetch('/orders/7/pay', {method: 'POST', body: '{\"amount\": 5}'}).then(r => r.text())")
        context.close()
        browser.close()
    assert "whatran show visit-" in cli("import", "visit.har").stderr
    by_route = {step.route: step for step in stored().steps}
    login, pay = by_route["/login"], by_route["/orders/{number}/pay"]
    assert (login.request.body["user"], login.response.body) == ("Zoë", {"hello": "Zoë"})
    assert (pay.status, pay.request.body, pay.response.body) == (502, {"amount": 5}, {"problem": "déclined"})
    assert "orchard" not in repr(stored())
    assert "cookie-of-the-visit" not in repr(stored())
    assert "def pay(number: int):" in cli("show", "visit").stdout


def test_entries_are_sorted_across_time_zones_and_spellings():
    times = ["2026-05-01T12:00:03+02:00", "2026-05-01T10:00:01.1234567Z", "2026-05-01T03:00:02.000-0700", ""]
    found = steps(*(entry(url=f"/?n={number}", at=at) for number, at in enumerate(times)))
    assert [step.query for step in found] == ["n=1", "n=2", "n=3", "n=0"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_with_a_byte_order_mark_is_read(encoding):
    assert whatran.import_file(saved(entry(), encoding=encoding)).added == 1


def test_a_file_is_known_by_its_content_too():
    assert whatran.import_file(saved(entry(), name="saved.json", encoding="utf-8-sig")).added == 1


def test_importing_twice_adds_nothing_but_another_file_of_that_name_is_another_session():
    assert [whatran.import_file(saved(entry())).added for _ in range(2)] == [1, 0]
    whatran.import_file(saved(entry(at="2026-05-02T10:00:00Z")))
    assert len(stored_ids()) == 2


@pytest.mark.parametrize(
    ("post", "expected"),
    [
        ({"mimeType": FORM, "text": "q=a%26b", "params": pairs({"q": "a%26b"})}, {"q": "a&b"}),
        ({"mimeType": FORM, "params": pairs({"q": "a&b"})}, {"q": "a&b"}),
        ({"mimeType": "application/json", "text": '{"q": 1}', "params": []}, {"q": 1}),
        ({"mimeType": "text/plain; charset=iso-8859-1", "text": "café"}, "café"),
        ({"mimeType": "text/plain", "text": "half \ud83d"}, "half ?"),
        ({"mimeType": "", "text": "", "params": []}, None),
        (
            {"mimeType": "multipart/form-data", "params": [{"name": "f", "fileName": "a.txt", "value": "private"}]},
            {"f": {"@": "file", "filename": "a.txt", "type": ""}},
        ),
        (
            {
                "mimeType": "multipart/form-data; boundary=B",
                "text": '--B\r\nContent-Disposition: form-data; name="q"\r\n\r\nhi\r\n--B--\r\n',
            },
            {"q": "hi"},
        ),
    ],
)
def test_request_bodies_are_read_however_they_were_written(post, expected):
    assert steps(entry("POST", "/login", request={"postData": post}))[0].request.body == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ({"mimeType": "application/json", "encoding": "base64", "text": base64.b64encode(b"[1]").decode()}, [1]),
        ({"mimeType": "application/json", "text": "[1]", "size": None}, [1]),
        ({"mimeType": "image/png", "size": 900}, {"@": "bytes", "=": "900 bytes, image/png"}),
        ({"encoding": "base64", "text": "[removed]", "size": 9}, {"@": "bytes", "=": "9 bytes"}),
        ({"mimeType": "x-unknown", "size": -1}, None),
    ],
)
def test_response_bodies_are_already_decompressed(content, expected):
    response = {"content": content, "headers": pairs({"Content-Encoding": "gzip"})}
    assert steps(entry(response=response))[0].response.body == expected


def test_secrets_are_masked_wherever_the_file_has_them(monkeypatch):
    monkeypatch.setenv("WHATRAN_REDACT", "member")
    headers = pairs({":path": "/reset/canary1/confirm", "Authorization": "Bearer canary-22222"})
    request = {"headers": headers, "cookies": pairs({"sid": "canary-33333"})}
    echo = {"content": {"text": '["canary-22222", "canary-33333", {"member": "canary4"}]'}}
    url = "http://me:canary5@localhost:8000/reset/canary1/confirm?key=canary6#token=canary7"
    (step,) = steps(entry(url=url, request=request, response=echo))
    assert "canary" not in repr(step)
    assert (step.route, step.handler.qualname) == ("/reset/{token}/confirm", "reset")


@pytest.mark.parametrize(
    ("response", "state", "message"),
    [
        ({"status": 0, "_error": "net::ERR_CONNECTION_RESET"}, "unfinished", "net::ERR_CONNECTION_RESET"),
        ({"status": -1, "_failureText": "net::ERR_ABORTED"}, "disconnected", None),
        ({"status": -999, "content": {}}, "unfinished", None),
        ({"status": None, "headers": None, "_error": None}, "unfinished", None),
    ],
)
def test_a_request_without_an_answer_says_so(response, state, message):
    (step,) = steps(entry(response=response, time=None))
    assert (step.status, step.state, step.failure and step.failure.message) == (None, state, message)


@pytest.mark.parametrize("mark", [{"_fromCache": "disk"}, {"_fetchType": "Memory Cache"}])
def test_an_answer_from_the_cache_says_so(mark):
    assert "cache" in steps(entry(**mark))[0].events[0].text


def test_messages_are_seen_from_the_apps_side():
    frames = [{"type": "send", "opcode": 1, "data": '{"a": 1}'}, {"type": "receive", "opcode": 2, "data": "AAE="}]
    socket, stream, listed = steps(
        entry(url="ws://localhost:8000/chat", status=101, _webSocketMessages=frames),
        entry(url="/news", response={"content": {"mimeType": "text/event-stream", "text": "data: a\n\n" * 500}}),
        entry(url="/news", _eventSourceMessages=[{"eventName": "tick", "data": "b"}]),
    )
    assert (socket.method, socket.handler.qualname) == ("WS", "chat")
    assert (socket.events[0].text, socket.events[0].result) == ("received", {"a": 1})
    assert len(stream.events) + stream.cuts["message events"] == 500
    assert (listed.events[0].result, listed.events[0].fields) == ("b", {"event": "tick"})


MIXED = (
    entry(url="http://localhost:5173/"),
    entry("POST", "/login"),
    entry(url="https://ads.example/", status=0),
    entry(url="data:image/png;base64,AAAA"),
    entry("CONNECT", "https://ads.example:443"),
)


def test_only_the_host_whose_requests_match_the_routes_is_kept():
    report = whatran.import_file(saved(*MIXED))
    assert [step.path for step in stored().steps] == ["/login"]
    assert "Left out 2 of the entries" in report.notes[0]
    assert "2 requests to other hosts: localhost:5173 (1), ads.example (1)" in report.notes[1]


@pytest.mark.parametrize(("hosts", "count"), [("localhost", 2), (["http://localhost:5173/", "*.example"], 2), ("*", 3)])
def test_hosts_can_be_named(hosts, count):
    assert len(steps(*MIXED, hosts=hosts)) == count


def test_a_host_that_is_not_there_is_refused_with_those_that_are():
    with pytest.raises(whatran.WhatranError, match=r"no request to shop\.test.*localhost:8000 \(1\)"):
        steps(*MIXED, hosts="shop.test")


def test_without_the_code_nothing_is_left_out(shop):
    (shop / "front.py").unlink()
    assert [step.path for step in steps(*MIXED)] == ["/", "http://localhost:8000/login", "https://ads.example/"]


@pytest.mark.parametrize(
    ("bad", "place"),
    [
        ({"startedDateTime": "yesterday"}, "$.log.entries[1].startedDateTime"),
        ({"request": {"method": "GET"}}, "`url` at `$.log.entries[1].request`"),
        ({"request": {"method": "GET", "url": "http://[oops"}}, "$.log.entries[1].request.url"),
        ({"request": {"method": "GET /", "url": "http://localhost"}}, "$.log.entries[1].request.method"),
        ({"response": {"status": "fine"}}, "$.log.entries[1].response.status"),
        ({"time": float("nan")}, "$.log.entries[1].time"),
    ],
)
def test_a_broken_entry_is_named_and_nothing_is_imported(bad, place):
    with pytest.raises(whatran.WhatranError) as refusal:
        steps(entry(), entry() | bad)
    assert place in str(refusal.value)
    assert stored_ids() == []


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b'{"log": {\n"entries": [{"a": "cut', "line 2, column 19"),
        (b"", "line 1, column 1"),
        (b'{"log": {"entries": []}}', "no HTTP requests"),
        (b'{"log": "\xff"}', "position 9"),
        (b"[]", "Expected `object`"),
        pytest.param(b"[" * 2_000_000, "nested too deeply", id="deep"),
    ],
)
def test_a_broken_file_is_refused_with_the_place(content, words):
    Path("visit.har").write_bytes(content)
    with pytest.raises(whatran.WhatranError, match=words):
        whatran.import_file("visit.har")


def test_a_file_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(har_file, "MAX_BYTES", 100)
    with pytest.raises(whatran.WhatranError, match="may have 100"):
        steps(entry())


@given(st.lists(st.text(st.characters(exclude_categories=())), min_size=6, max_size=6))
def test_any_text_in_any_field_is_stored(texts):
    path, name, value, kind, body, error = texts
    half = {"headers": pairs({name: value}), "cookies": pairs({value: name})}
    request = half | {"postData": {"mimeType": kind, "text": body, "params": pairs({name: value})}}
    response = half | {"content": {"mimeType": kind, "text": body, "encoding": "base64"}, "_error": error}
    with whatran.Sessions() as sessions:
        sessions.clear(everything=True)
    assert len(steps(entry("POST", f"/{path}", request=request, response=response))) == 1
