"""Headers, bodies and messages as they pass."""

import gzip
import json
import logging

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracer.exchange import Exchange
from tracer.records import Step
from tracer.redaction import Rules, Secrets, scrub

RULES = Rules()


class Tap:
    """An exchange, with the little of a recording that it needs."""

    def __init__(self, headers=()):
        self.secrets, self.events = Secrets(RULES), []
        self.add = self.events.append
        self.exchange = Exchange(self, {"headers": [(name.encode(), value.encode()) for name, value in headers]})

    def step(self):
        request, response = self.exchange.payloads()
        step = Step(
            "i", "s", "p", 0, "GET", "/", "header", "full", request=request, response=response, events=self.events
        )
        return scrub(self.secrets, step)


def chunks(data, size):
    return [data[at : at + size] for at in range(0, len(data), size)]


def body_of(data, kind, size=50_000, encoding="identity", more=False):
    tap = Tap([("content-type", kind), ("content-encoding", encoding)])
    for chunk in chunks(data, size):
        tap.exchange.received({"type": "http.request", "body": chunk, "more_body": True})
    tap.exchange.received({"type": "http.request", "more_body": more})
    return tap.step().request.body


def events_of(data, size):
    tap = Tap()
    tap.exchange.sent({"type": "http.response.start", "headers": [(b"Content-Type", b"text/event-stream")]})
    for chunk in chunks(data, size):
        tap.exchange.sent({"type": "http.response.body", "body": chunk, "more_body": True})
    return [(event.result, event.fields) for event in tap.step().events]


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
def test_a_body_is_shown_as_what_it_is(data, kind, expected):
    assert body_of(data, kind, size=3) == expected


def test_a_body_that_stops_early_loses_its_last_word_which_may_be_half_of_a_secret():
    assert body_of(b"connect to postgres://ann:hunt", "text/plain", more=True) == "connect to [+19 chars]"


def test_a_compressed_body_is_named():
    data = gzip.compress(b"{}")
    assert body_of(data, "application/json", encoding="gzip")["="] == f"{len(data)} bytes, application/json, gzip"


def test_json_too_long_to_hold_is_text_with_its_secrets_masked():
    data = json.dumps([{"n": n, "token": "abc"} for n in range(9000)]).encode()
    body = body_of(data, "application/json")
    assert body.startswith('[{"n": 0, "token": "[masked: token]"}, {"n": 1')
    assert "abc" not in body
    assert body.endswith(" chars]")


def test_deeply_nested_json_is_cut():
    assert len(json.dumps(body_of(b"[" * 500 + b"]" * 500, "application/json"))) < 100
    assert body_of(b"[" * 30_000 + b"]" * 30_000, "application/json")


@pytest.mark.parametrize(("file_size", "chunk_size"), [(5, 1), (5, 9999), (300_000, 7001), (300_000, 10**6)])
def test_a_multipart_form_gives_fields_and_the_names_and_sizes_of_files(file_size, chunk_size):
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
def test_a_malformed_multipart_form_is_named_and_logs_nothing(boundary, caplog):
    caplog.set_level(logging.DEBUG)
    assert body_of(b"--y\r\n" * 20_000, f"multipart/form-data; {boundary}")["="] == "100000 bytes, multipart/form-data"
    assert not caplog.records


def test_repeated_headers_are_joined():
    headers = Tap([("Accept", "a"), ("accept", "b"), ("cookie", "a=1"), ("cookie", "b=2")]).step().request.headers
    assert headers == {"accept": "a, b", "cookie": "a=[masked: cookie]; b=[masked: cookie]"}


def test_headers_that_can_be_read_only_once_are_left_for_the_server():
    headers = iter([(b"a", b"b")])
    Tap().exchange.sent({"type": "http.response.start", "headers": headers})
    assert list(headers) == [(b"a", b"b")]


@given(st.integers(1, 90), st.sampled_from([b"\n", b"\r\n"]))
def test_server_sent_events_are_found_however_the_stream_is_split(size, end):
    stream = b': ping\n\nevent: login\ndata: {"token": "abc"}\n\ndata: one\ndata: two\n\ndata: never ended'
    assert events_of(stream.replace(b"\n", end), size) == [
        ({"token": "[masked: token]"}, {"event": "login"}),
        ("one\ntwo", None),
    ]


@pytest.mark.parametrize("size", [999, 10**6])
def test_a_long_server_sent_event_is_clipped_and_counted(size):
    stream = b"data: " + b"x" * 100_000 + b"\n\ndata: next\n\n"
    assert events_of(stream, size) == [("x" * 2000 + "[+98000 chars]", None), ("next", None)]


def test_websocket_messages_are_events():
    tap = Tap()
    tap.exchange.received({"type": "websocket.receive", "text": '{"token": "abc", "n": 1}'})
    tap.exchange.sent({"type": "websocket.send", "bytes": b"\x00\x01"})
    tap.exchange.sent({"type": "websocket.send", "text": "hello"})
    assert [(event.text, event.label, event.result) for event in tap.step().events] == [
        ("received", "websocket", {"token": "[masked: token]", "n": 1}),
        ("sent", "websocket", {"@": "bytes", "=": "2 bytes"}),
        ("sent", "websocket", "hello"),
    ]
