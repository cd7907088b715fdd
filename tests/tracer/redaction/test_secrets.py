"""Scrubbing a step: by name at any depth, by value throughout, and only then the clip."""

import base64
import copy
import json
from urllib.parse import quote

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracer.exchange.bodies import body_value
from tracer.records import Call, Event, Failure, Frame, Payload, Place, Ran, Step
from tracer.redaction import Proof, Rules, Search, Secrets, scrub
from tracer.values import summarise, summarise_all

RULES = Rules()
SECRET = "Zq7xWv9KpL2mRt5Y"


def step(**fields):
    return Step(
        **{"id": "i", "session": "s", "project": "p", "started": 0, "method": "GET", "path": "/"} | fields,
        grouping="header",
        detail="full",
    )


def ran(arguments):
    return [Ran("a.py", "f", 1, 1, 1, 1, {}, [Call(1, arguments)])]


def shown(value, **known):
    secrets = Secrets(RULES)
    for name, secret in known.items():
        secrets.learn(name, secret)
    return scrub(secrets, step(events=[Event("note", result=value)])).events[0].result


def stored(scrubbed):
    return msgspec.json.encode(scrubbed).decode()


def test_names_are_masked_at_any_depth():
    value = {"a": [{"b": {"apiKey": "k", "author": "ann"}}], "pin": 12, "token": None, "password": ""}
    assert shown(value) == value | {
        "a": [{"b": {"apiKey": "[masked: key]", "author": "ann"}}],
        "pin": "[masked: one-time code]",
    }


def test_a_secret_record_keeps_its_shape_and_its_harmless_fields():
    assert shown({"credentials": {"username": "ann", "code": "abc", "all": ["x"], SECRET: 1}})["credentials"] == {
        "username": "ann",
        "code": "[masked: credentials]",
        "all": ["[masked: credentials]"],
        "[masked: credentials]": "[masked: credentials]",
    }


@pytest.mark.parametrize(
    "value", [[["X-Token", "ab1"]], {"name": "password", "value": "ab1"}, {"loc": ["body", "pin"], "input": "ab1"}]
)
def test_a_value_that_its_neighbour_names_is_masked(value):
    assert "ab1" not in json.dumps(shown(value))


def test_tokens_are_masked_only_if_they_look_like_credentials():
    harmless = [{"tokens": 12}, {"tokens": ["the", "lamp"]}, {"signature": "Yours sincerely, Ann 2"}]
    assert shown([*harmless, {"tokens": {"access": SECRET}}]) == [*harmless, {"tokens": {"access": "[masked: token]"}}]


def test_a_list_of_field_names_is_no_pair():
    assert shown({"fields": ["password", "email"]}) == {"fields": ["password", "email"]}


def test_a_value_learnt_late_is_masked_everywhere_before_it():
    secrets = Secrets(RULES)
    frame = Frame(Place("a.py", "f", 1, 2), True, summarise_all({"raw": [SECRET]}, secrets))
    scrubbed = scrub(
        secrets,
        step(
            path=f"/a/{SECRET}",
            query=f"q={SECRET}",
            ran=ran(summarise_all({"raw": SECRET, "table": {SECRET: 1}}, secrets)),
            failure=Failure("E", "x", cause=Failure("E", "", group=[Failure("E", f"bad {SECRET}!", [frame])])),
            waiting=[frame],
            events=[Event("log", f"got {SECRET}", arguments=[SECRET], fields={"x": SECRET})],
            response=Payload({}, {"access_token": SECRET}),
        ),
        summarised=True,
    )
    assert SECRET not in stored(scrubbed)
    assert scrubbed.events[0].text == "got [masked: token]"


@pytest.mark.parametrize("spell", [str, quote, json.dumps, repr])
def test_a_known_value_is_found_when_escaped(spell):
    secret = 'pä "ss\\word'
    assert shown(f"<{spell(secret)}>", password=secret).strip("<>\"'") == "[masked: password]"


def test_the_ends_of_a_secret_that_was_abbreviated_are_masked():
    text = f"using {SECRET[:8]}...{SECRET[-8:]}, connecting..."
    assert shown(text, token=SECRET) == "using [masked: token]...[masked: token], connecting..."


def test_a_short_secret_is_masked_only_as_a_whole_string():
    assert shown(["lamp", "a lamp", "KeyError('lamp')", {"lamp": 1}], password="lamp") == [
        "[masked: password]",
        "a lamp",
        "KeyError('[masked: password]')",
        {"lamp": 1},
    ]


def test_a_long_number_is_masked_by_value_and_by_shape():
    assert shown([123456789, 4111111111111111, 987654321], pin=123456789) == [
        "[masked: one-time code]",
        "[masked: card number]",
        987654321,
    ]


def test_headers_keep_schemes_and_cookie_names_and_teach_their_values():
    basic = base64.b64encode(b"ann:open-sesame").decode()
    headers = {
        "authorization": f"Basic {basic}",
        "cookie": f"lang=en; sid={SECRET}",
        "set-cookie": "a=first-cookie; Path=/; HttpOnly\nb=second-cookie",
    }
    note = Event("note", arguments=["en", "ann", "open-sesame", f"x{SECRET}", "second-cookie"])
    scrubbed = scrub(Secrets(RULES), step(request=Payload(headers), events=[note]))
    assert scrubbed.request.headers == {
        "authorization": "Basic [masked: authorization]",
        "cookie": "lang=[masked: cookie]; sid=[masked: cookie]",
        "set-cookie": "a=[masked: cookie]; Path=/; HttpOnly\nb=[masked: cookie]",
    }
    assert scrubbed.events[0].arguments == [
        "en",
        "ann",
        "[masked: authorization]",
        "x[masked: cookie]",
        "[masked: cookie]",
    ]


def test_the_password_password_leaves_placeholders_whole():
    assert shown("token=abc, [masked: password]", password="password") == "token=[masked: token], [masked: password]"


def test_the_input_is_unharmed_and_a_second_scrub_changes_nothing():
    original = step(
        id=SECRET, session=SECRET, events=[Event("log", "x" * 5000, result={"token": SECRET})], cuts={"a": 1}
    )
    before = copy.deepcopy(original)
    once = scrub(Secrets(RULES), original)
    assert original == before
    assert (once.id, once.session) == (SECRET, SECRET)
    assert scrub(Secrets(RULES), once) == once


def test_cuts_are_counted():
    events = [Event("log", "x " * 5000), Event("note", result=list(range(70)))]
    scrubbed = scrub(Secrets(RULES), step(events=events))
    assert scrubbed.events[0].text == "x " * 1000 + "[+8000 chars]"
    assert scrubbed.events[1].result == [*range(50), {"+": 20}]
    assert scrubbed.cuts == {"characters of long texts": 8000, "items of large values": 20}


def test_a_secret_in_the_part_of_a_body_that_is_cut_is_still_learnt():
    body = [*({"n": n} for n in range(900)), {"token": SECRET}]
    assert SECRET not in stored(scrub(Secrets(RULES), step(request=Payload({}, body), events=[Event("log", SECRET)])))


def test_calls_are_scrubbed_after_too_many_texts_to_remember():
    secrets = Secrets(RULES)
    calls = ran(summarise_all({"raw": f"password={SECRET}"}, secrets))
    for number in range(5000):
        summarise(str(number), secrets)
    assert len(secrets.seen) <= 4000
    assert SECRET not in stored(scrub(secrets, step(ran=calls), summarised=True))


def test_the_first_and_latest_of_very_many_secrets_are_remembered():
    secrets = Secrets(RULES)
    for number in range(10_000):
        secrets.learn("token", f"{SECRET}{number:05}")
    scrubbed = scrub(secrets, step(events=[Event("log", f"{SECRET}00000 {SECRET}09999")]))
    assert len(secrets.known) <= 2000
    assert scrubbed.events[0].text == "[masked: token] [masked: token]"
    assert scrubbed.cuts == {"secrets remembered by value": 10_000 - len(secrets.known)}


LONG = "Q7" * 3000
HALVES = [
    (SECRET, SECRET),
    (LONG, LONG),
    (f"password={LONG}", ""),
    (f'"token": "{LONG}"', ""),
    (f"https://ann:{'Q7' * 400}@db", ""),
    (f"eyJhbGciOiJIUzI1NiJ9.{LONG}.Q7Q7", ""),
    (f"-----BEGIN PRIVATE KEY-----\n{LONG}\n-----END PRIVATE KEY-----", ""),
    ("4111 1111 1111 1111", ""),
]


@given(
    st.sampled_from(HALVES),
    st.sampled_from([2000, 4000, 16_000]),
    st.integers(0, 40),
    st.sampled_from(["raw", "summary", "bytes", "body"]),
    st.booleans(),
)
@settings(max_examples=800)
def test_no_half_of_a_secret_survives_any_cut(planted, cut, before, route, shrinks):
    (text, known), secrets = planted, Secrets(RULES)
    secrets.learn("token", known)
    # Masking this start makes room, which must not bring a later cut into view.
    start = f"pwd={'Q7' * 970} " if shrinks else ""
    text = f"{start.ljust(cut - before, '.')} {text} {'.' * 100}"
    value = {
        "raw": lambda: text,
        "summary": lambda: summarise(text, secrets),
        "bytes": lambda: summarise(text.encode(), secrets),
        "body": lambda: body_value(text.encode(), len(text), "text/plain"),
    }[route]()
    result = json.dumps(scrub(secrets, step(events=[Event("note", result=value)])).events[0].result)
    assert not any(part in result.rpartition("[+")[0] for part in ("Q", "Z", "4", "eyJ"))
    assert len(result) < 2100


@given(
    st.recursive(
        st.none() | st.integers() | st.floats() | st.text(st.characters()) | st.binary() | st.just("\ud800"),
        lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["token", "@", "+", "=", "\ud800", 1]), inner),
    )
)
@settings(max_examples=400)
def test_any_value_comes_out_fit_to_store(value):
    secrets = Secrets(RULES)
    scrubbed = scrub(
        secrets,
        step(events=[Event("note", result=value)], ran=ran(summarise_all({"v": value}, secrets))),
        summarised=True,
    )
    assert msgspec.json.decode(stored(scrubbed), type=Step) == scrubbed


def test_every_copy_of_a_clipped_text_is_counted():
    scrubbed = scrub(Secrets(RULES), step(events=[Event("log", "x" * 2100, result=["x" * 2100] * 2)]))
    assert scrubbed.cuts == {"characters of long texts": 300}


def test_a_placeholder_is_not_the_name_of_the_value_after_it():
    assert shown(["[masked: password]", "user-70211"]) == ["[masked: password]", "user-70211"]


def test_a_scheme_with_no_credential_is_no_secret():
    assert shown({"auth_header": "Token", "model": "Token"}) == {"auth_header": "Token", "model": "Token"}


TEXTS = st.sampled_from(["lamp", SECRET, f"got {SECRET}", f"pwd={SECRET}", "ACME-77", "x" * 2500, "Wq4nB8vC1xZ6"])


@given(st.lists(st.tuples(st.lists(TEXTS, max_size=3), st.none() | TEXTS, st.booleans()), min_size=1, max_size=5))
@settings(max_examples=300)
def test_steps_that_are_searched_together_come_out_as_each_would_alone(cases):
    stricter = Rules(["ACME-[0-9]+"])

    def made(texts, known, is_strict):
        secrets = Secrets(stricter if is_strict else RULES)
        secrets.learn("token", known)
        return secrets, step(events=[Event("log", text) for text in texts])

    proofs = [Proof(raw, secrets, summarised=True) for secrets, raw in (made(*case) for case in cases)]
    search = Search(proofs)
    assert [proof.corrected(search) for proof in proofs] == [scrub(*made(*case)) for case in cases]
