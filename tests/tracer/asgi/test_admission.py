import asyncio
import logging

import pytest

import whatran
from tests.driving import exchange, http_scope, stored, stored_ids

pytestmark = pytest.mark.usefixtures("project")
PUBLIC = ("203.0.113.9", 1)  # only ever written into a scope


async def answer(scope, receive, send):
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body"})


def play(scopes, **settings):
    app = whatran.SessionTracer(answer, detail="requests", **settings)
    return [asyncio.run(exchange(app, scope)) for scope in scopes]


@pytest.mark.parametrize(
    ("client", "headers", "is_recorded"),
    [
        (("127.0.0.1", 1), [("host", "localhost:8000"), ("origin", "http://localhost:5173")], True),
        (("::1", 1), [("host", "[::1]:8000")], True),
        (("::ffff:192.168.1.4", 1), [("host", "laptop.local")], True),
        (("172.18.0.2", 1), [("host", "web:8000"), ("x-forwarded-for", "10.0.0.1, 192.168.0.7")], True),
        (("testclient", 1), [("host", "testserver")], True),
        (None, [], True),
        (("/run/app.sock", 0), [], True),
        (PUBLIC, [("host", "localhost")], False),
        (("2001:db8::1", 1), [], False),
        (("10.0.0.1", 1), [("host", "shop.example.com")], False),
        (("10.0.0.1", 1), [("host", "localhost.example.com")], False),
        (("10.0.0.1", 1), [("host", "shop.example.com"), ("host", "localhost")], False),
        (("127.0.0.1", 1), [("origin", "https://example.com")], False),
        (("127.0.0.1", 1), [("x-forwarded-for", "10.0.0.1, 203.0.113.9")], False),
        (("127.0.0.1", 1), [("x-forwarded-for", "203.0.113.9"), ("x-forwarded-for", "10.0.0.1")], False),
        (("127.0.0.1", 1), [("forwarded", 'proto=https;For="[2001:db8::1]:4711"')], False),
        (("127.0.0.1", 1), [("x-forwarded-host", "example.com")], False),
        (None, [("x-real-ip", "203.0.113.9")], False),
    ],
)
def test_only_local_requests_are_recorded(client, headers, is_recorded):
    play([http_scope(client=client, headers=[*headers, ("x-trace-session", "s")])])
    assert stored_ids() == (["s"] if is_recorded else [])


def test_start_up_and_the_first_refusal_each_log_one_line(caplog):
    with caplog.at_level(logging.WARNING, "whatran"):
        play([http_scope(client=PUBLIC)] * 2 + [http_scope(headers={"host": "example.com"})])
    started, refused = caplog.messages
    assert "local requests" in started and "sessions.db" in started and "whatran show" in started
    assert "public address" in refused and "token" in refused


def test_a_token_is_needed_by_all_and_opens_recording_to_the_public():
    tokens = {"right": "let-me-in", "wrong": "let-me-in!", "odd": b"\xff"}
    scopes = [http_scope(client=PUBLIC, headers={"x-trace-token": t, "x-trace-session": s}) for s, t in tokens.items()]
    play([*scopes, http_scope(headers={"x-trace-session": "local"})], token="let-me-in")
    assert stored_ids() == ["right"]


def test_sampling_keeps_whole_sessions():
    play([http_scope(client=PUBLIC, headers={"x-trace-session": f"s{n}."}) for n in range(200)] * 2, sample=0.25)
    assert 30 < len(ids := stored_ids()) < 70
    assert {len(stored(session).steps) for session in ids} == {2}


def test_a_public_request_with_no_name_is_a_session_alone():
    play([http_scope(client=PUBLIC)] * 2, sample=1)
    assert [stored(session).steps[0].grouping for session in stored_ids()] == ["request", "request"]


def test_the_header_comes_before_baggage():
    baggage = ("baggage", "a=1, session.id=caf%C3%A9;prop=2")
    play([http_scope(headers=[baggage]), http_scope(headers=[baggage, ("x-trace-session", "会話")])])
    assert {session: stored(session).steps[0].grouping for session in stored_ids()} == {
        "café": "baggage",
        "会話": "header",
    }


def test_different_bytes_never_share_a_session():
    play([http_scope(headers={"x-trace-session": raw}) for raw in (b"\xff", b"\xfe", rb"\xff", "ÿ".encode())])
    assert len(stored_ids()) == 4


def test_local_requests_group_by_address_and_user_agent():
    play([http_scope(headers={"user-agent": agent}, client=("127.0.0.1", n)) for n, agent in enumerate("aab")])
    assert sorted(len(stored(session).steps) for session in stored_ids()) == [1, 2]


def test_our_cookie_is_set_once_and_groups_a_browser():
    [[start, _]] = play([http_scope()], cookie=True)
    [(name, value)] = start["headers"]
    assert name == b"set-cookie" and b"HttpOnly" in value
    [[start, _]] = play([http_scope(headers=[("cookie", "a=b"), ("cookie", value.split(b";")[0])])], cookie=True)
    assert "headers" not in start
    assert [step.grouping for step in stored().steps] == ["cookie", "cookie"]


def test_the_callable_decides_first_and_may_refuse_or_fail():
    scopes = [http_scope(path, headers={"x-trace-session": "header"}) for path in ("/a", "/none", "/raises")]
    replies = play(scopes, session_id=lambda scope: {"/a": "a", "/none": None}[scope["path"]])
    assert stored_ids() == ["a"] and all(replies)


@pytest.mark.parametrize(
    ("header", "named"),
    [
        (("cookie", "lang=en; sid=f00dfacade1234"), "f00dfacade1234"),
        (("cookie", "sid=f00dfacade1234"), "user-f00dfacade1234"),
        (("authorization", "Bearer f00dfacade1234"), "f00dfacade1234"),
        (("x-api-key", "f00dfacade1234"), "f00dfacade1234"),
    ],
)
def test_a_credential_is_never_an_id(header, named):
    play([http_scope(headers=[header])] * 2, session_id=lambda scope: named)
    [session] = stored_ids()
    assert "f00d" not in session and len(stored(session).steps) == 2


def test_excluded_paths_are_passed_over_with_or_without_the_root_path():
    scopes = [http_scope("/static/a"), http_scope("/api/static/a", root_path="/api"), http_scope("/stat")]
    play(scopes, exclude_paths=["/static"])
    assert [step.path for step in stored().steps] == ["/stat"]


def test_a_disabled_tracer_leaves_nothing(project):
    assert play([http_scope()], enabled=False)[0][0]["status"] == 200
    assert not (project / ".whatran").exists()


def test_a_session_id_that_would_need_awaiting_is_refused():
    async def name(scope):
        return "a"

    with pytest.raises(whatran.WhatranError, match="not `async def`"):
        play([], session_id=name)


def test_tracers_with_the_same_settings_log_once_between_them(caplog):
    with caplog.at_level(logging.WARNING, "whatran"):
        for _ in range(3):
            play([http_scope(client=PUBLIC)])
    assert len(caplog.messages) == 2


@pytest.mark.parametrize(
    "scope",
    [
        {"type": "http", "headers": []},
        {"type": "http", "path": "/", "headers": None},
        {"type": "http", "path": "/", "headers": [(bytearray(b"host"), b"a")]},
        {"type": "http", "path": "/", "headers": [], "client": 3},
    ],
)
def test_a_scope_that_breaks_the_spec_is_served_and_logged(scope, caplog):
    [[start, _]] = play([scope])
    assert start["status"] == 200 and "reading its scope raised" in caplog.text


def test_endless_session_ids_stay_apart_as_hashes():
    play([http_scope(headers={"x-trace-session": "a" * 5000 + end}) for end in "12"])
    assert [len(session) for session in stored_ids()] == [39, 39]
