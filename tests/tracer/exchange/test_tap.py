"""Headers, bodies and messages as they pass."""

import asyncio
import gzip
import json
import logging
import uuid

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import whatran
from tests.driving import exchange, http_scope


async def scripted(scope, receive, send):
    for _ in scope["incoming"]:
        await receive()
    for message in scope["outgoing"]:
        await send(message)


@pytest.fixture(scope="module")
def tap(tmp_path_factory):
    """Gives the stored step of an app that reads some messages, and then sends some."""
    code = [tmp_path_factory.mktemp("code")]
    app = whatran.SessionTracer(scripted, store="memory://tap", code=code, session_id=lambda scope: scope["name"])

    def step_of(incoming=(), outgoing=(), **more):
        scope = http_scope(incoming=incoming, outgoing=outgoing, name=uuid.uuid4().hex, **more)
        runner.run(exchange(app, scope, incoming))
        assert whatran.flush(60)
        return sessions.load(scope["name"]).steps[0]

    with whatran.Sessions("memory://tap") as sessions, asyncio.Runner() as runner:
        yield step_of


def chunks(kind, data, size):
    return [{"type": kind, "body": data[at : at + size], "more_body": True} for at in range(0, len(data), size)]


@pytest.fixture(scope="module")
def body_of(tap):
    def body(data, kind, size=50_000, encoding="identity", more=False):
        incoming = [*chunks("http.request", data, size), {"type": "http.request", "more_body": more}]
        return tap(incoming, headers=[("content-type", kind), ("content-encoding", encoding)]).request.body

    return body


@pytest.fixture(scope="module")
def events_of(tap):
    def events(data, size):
        start = {"type": "http.response.start", "status": 200, "headers": [(b"Content-Type", b"text/event-stream")]}
        step = tap(outgoing=[start, *chunks("http.response.body", data, size)])
        return [(event.result, event.fields) for event in step.events]

    return events


@pytest.mark.parametrize(
    ("data", "kind", "expected"),
    [
        (b'{"a": [1], "pwd": "x"}', "application/json", {"a": [1], "pwd": "[masked: password]"}),
        (b'{"a": 1}', "application/problem+json; charset=utf-8", {"a": 1}),
        (b'{"a": 1}', "application/x-www-form-urlencoded", {"a": 1}),
        (b'{"a": 1, "pwd": "x', "application/json", '{"a": 1, "pwd": "[masked: password]'),
        (
            b"a=1&a=%C3%A9+x&b=&pwd=x",
            "application/x-www-form-urlencoded",
            {"a": ["1", "é x"], "b": "", "pwd": "[masked: password]"},
        ),
        ("é".encode("latin-1"), "text/plain; charset=iso-8859-1", "é"),
        (b"ok", "text/plain; charset=rot13", "ok"),
        (b"hello", "", "hello"),
        (b"\x00\x01\x02", "", {"@": "bytes", "=": "3 bytes"}),
        (b"%PDF", "application/pdf", {"@": "bytes", "=": "4 bytes, application/pdf"}),
        (b"", "application/json", None),
    ],
)
def test_a_body_is_shown_as_what_it_is(body_of, data, kind, expected):
    assert body_of(data, kind, size=3) == expected


def test_a_body_that_stops_early_loses_its_last_word_which_may_be_half_of_a_secret(body_of):
    assert body_of(b"connect to postgres://ann:hunt", "text/plain", more=True) == "connect to [+19 chars]"


def test_a_compressed_body_is_named(body_of):
    data = gzip.compress(b"{}")
    assert body_of(data, "application/json", encoding="gzip")["="] == f"{len(data)} bytes, application/json, gzip"


def test_json_too_long_to_hold_is_text_with_its_secrets_masked(body_of):
    data = json.dumps([{"n": n, "token": "abc"} for n in range(9000)]).encode()
    body = body_of(data, "application/json")
    assert body.startswith('[{"n": 0, "token": "[masked: token]"}, {"n": 1')
    assert "abc" not in body
    assert body.endswith(" chars]")


def test_deeply_nested_json_is_cut(body_of):
    assert len(json.dumps(body_of(b"[" * 500 + b"]" * 500, "application/json"))) < 100
    assert body_of(b"[" * 30_000 + b"]" * 30_000, "application/json")


@pytest.mark.parametrize(("file_size", "chunk_size"), [(5, 1), (5, 9999), (300_000, 7001), (300_000, 10**6)])
def test_a_multipart_form_gives_fields_and_the_names_and_sizes_of_files(body_of, file_size, chunk_size):
    parts = [
        ("a", (None, "é")),
        ("doc", ("é.txt", b"x" * file_size, "text/plain")),
        ("pwd", (None, "x")),
        ("z", (None, "")),
    ]
    request = httpx.Request("POST", "http://localhost", files=parts)
    assert body_of(request.read(), request.headers["content-type"], chunk_size) == {
        "a": "é",
        "doc": {"@": "file", "filename": "é.txt", "type": "text/plain", "size": file_size},
        "pwd": "[masked: password]",
        "z": "",
    }


@pytest.mark.parametrize("boundary", ["boundary=x", "boundary=" + "x" * 999, "none"])
def test_a_malformed_multipart_form_is_named_and_logs_nothing(body_of, boundary, caplog):
    caplog.set_level(logging.DEBUG)
    assert body_of(b"--y\r\n" * 20_000, f"multipart/form-data; {boundary}")["="] == "100000 bytes, multipart/form-data"
    assert not caplog.records


def test_repeated_headers_are_joined(tap):
    headers = tap(headers=[("Accept", "a"), ("accept", "b"), ("cookie", "a=1"), ("cookie", "b=2")]).request.headers
    assert headers == {"accept": "a, b", "cookie": "a=[masked: cookie]; b=[masked: cookie]"}


def test_headers_that_can_be_read_only_once_are_left_for_the_server(tap):
    headers = iter([(b"a", b"b")])
    tap(outgoing=[{"type": "http.response.start", "status": 200, "headers": headers}])
    assert list(headers) == [(b"a", b"b")]


@given(st.integers(1, 90), st.sampled_from([b"\n", b"\r\n"]))
def test_server_sent_events_are_found_however_the_stream_is_split(events_of, size, end):
    stream = b': ping\n\nevent: login\ndata: {"token": "abc"}\n\ndata: one\ndata: two\n\ndata: never ended'
    assert events_of(stream.replace(b"\n", end), size) == [
        ({"token": "[masked: token]"}, {"event": "login"}),
        ("one\ntwo", None),
    ]


@pytest.mark.parametrize("size", [999, 10**6])
def test_a_long_server_sent_event_is_clipped_and_counted(events_of, size):
    stream = b"data: " + b"x" * 100_000 + b"\n\ndata: next\n\n"
    assert events_of(stream, size) == [("x" * 2000 + "[+98000 chars]", None), ("next", None)]


def test_websocket_messages_are_events(tap):
    incoming = [{"type": "websocket.receive", "text": '{"token": "abc", "n": 1}'}]
    outgoing = [{"type": "websocket.send", "bytes": b"\x00\x01"}, {"type": "websocket.send", "text": "hello"}]
    assert [(event.text, event.label, event.result) for event in tap(incoming, outgoing, type="websocket").events] == [
        ("received", "websocket", {"token": "[masked: token]", "n": 1}),
        ("sent", "websocket", {"@": "bytes", "=": "2 bytes"}),
        ("sent", "websocket", "hello"),
    ]
