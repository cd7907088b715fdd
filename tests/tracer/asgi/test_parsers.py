"""Seeded fuzzing of what reads headers and route patterns. The huge inputs would time out if they took square time."""

import ipaddress
import tracemalloc
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.driving import http_scope
from tracer.asgi.admission import Admission
from tracer.asgi.local import NAMING, PRIVATE_NETWORKS, why_not_local
from tracer.asgi.routes import in_braces, whole_route
from tracer.redaction import Rules
from tracer.settings import Settings

pytestmark = pytest.mark.usefixtures("project")
thoroughly = settings(max_examples=300)
HUGE = 1_000_000


def pieces(*words):
    return st.lists(st.sampled_from(words) | st.text(max_size=3), max_size=12).map("".join)


header_names = st.sampled_from(sorted(NAMING | {b"baggage", b"cookie", b"x-trace-session", b"authorization"}))
header_texts = pieces("for=", "host=", "session.id=", "whatran_session=", "::1", "10.0.0.1", "://", *'"[]:;,%= .')
headers = st.lists(st.tuples(header_names, st.binary() | header_texts.map(str.encode)), max_size=6)
public_addresses = st.ip_addresses().filter(
    lambda address: not any((getattr(address, "ipv4_mapped", None) or address) in net for net in PRIVATE_NETWORKS)
)
words = st.text("abcxyz", min_size=1, max_size=4)


def admission(**arguments):
    return Admission(Settings.load(**arguments), Rules())


def first_value(scope):
    return scope["headers"][0][1]


@pytest.mark.parametrize("arguments", [{}, {"cookie": True, "sample": 1}, {"session_id": first_value}])
def test_any_headers_get_a_session_that_can_be_stored_or_none(arguments):
    admitting = admission(**arguments)

    @thoroughly
    @given(headers, st.none() | header_texts, st.binary())
    def check(pairs, address, query):
        session = admitting.ticket(http_scope(headers=pairs, client=address and (address, 1), query_string=query))[0]
        assert session is None or session.encode().decode() == session

    check()


@thoroughly
@given(public_addresses, st.sampled_from(["", ":4711"]), st.integers(0, 3), st.integers(0, 3), headers)
def test_a_public_hop_is_seen_wherever_and_however_it_is_written(address, port, before, after, others):
    is_bracketed = isinstance(address, ipaddress.IPv6Address) and port
    hops = ["10.0.0.1"] * before + [f"[{address}]{port}" if is_bracketed else f"{address}{port}"] + ["::1"] * after
    forwarded = ",".join(f'proto=http; For="{hop}";by=_proxy' for hop in hops)
    assert why_not_local("127.0.0.1", [*others, (b"x-forwarded-for", ", ".join(hops).encode())])
    assert why_not_local("127.0.0.1", [*others, (b"forwarded", forwarded.encode())])


def test_baggage_gives_back_any_id():
    admitting = admission()

    @thoroughly
    @given(st.text(min_size=1), st.sampled_from(["", "a=1,", "xsession.id=no , ", ",,"]), st.sampled_from(["", ";p=1"]))
    def check(session, before, after):
        baggage = f"{before}session.id = {quote(session, safe='')}{after}"
        assert admitting.ticket(http_scope(headers={"baggage": baggage})).session == session

    check()


@thoroughly
@given(pieces("(?P<a>", "<int:a>", "{a:int}", r"\Z", "(?:", *r"()[]<>{}\^$?/:"), pieces("/", "a", "{a}"), st.data())
def test_any_pattern_and_path_give_a_route(pattern, path, data):
    parameters = data.draw(st.dictionaries(words, st.text() | st.integers() | st.uuids() | st.builds(object)))
    assert whole_route(f"/{path}", in_braces(pattern), parameters).startswith("/")


@thoroughly
@given(st.lists(words, max_size=3), st.lists(words, min_size=1, max_size=3), pieces("/", "a"))
def test_a_prefix_is_kept_whatever_a_path_parameter_holds(prefix, tail, rest):
    prefix, tail = ("".join(f"/{word}" for word in part) for part in (prefix, tail))
    assert whole_route(f"{prefix}{tail}/{rest}", f"{tail}/{{rest}}", {"rest": rest}) == f"{prefix}{tail}/{{rest}}"


@pytest.mark.parametrize("unit", [",", ";", "%", '"', "for= ", "a=b; ", "session.id;", "\\", "\xff"])
def test_huge_headers_take_linear_time(unit):
    value = (unit * (HUGE // len(unit))).encode("latin-1")
    for name in ("forwarded", "baggage", "cookie", "x-trace-session"):
        scope = http_scope(headers=[("user-agent", "me"), (name, value)])
        assert admission(cookie=True, sample=1).ticket(scope).session
        assert admission(session_id=first_value, sample=1).ticket(scope).session == "me"


@pytest.mark.parametrize(
    "unit", ["(?P<a>", "(?P<a>()", r"(\d", r"\(\d", "([", "<", "<a:", ":a", "{a:", "{a", "/", "/a"]
)
def test_huge_patterns_and_paths_take_linear_time(unit):
    text = unit * (HUGE // len(unit))
    assert in_braces.__wrapped__(f"<{text}").startswith("/")
    assert whole_route(f"/x/{text}/y", "/{rest}/y", {"a": text, "rest": "z"}).endswith("/{rest}/y")


def test_huge_headers_are_not_remembered():
    admitting = admission()
    tracemalloc.start()
    try:
        for number in range(50):
            admitting.ticket(http_scope(headers={"host": "example.com", "user-agent": f"{number}" * HUGE}))
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < HUGE
