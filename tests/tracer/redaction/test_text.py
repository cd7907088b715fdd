"""Secrets in free text and URLs, by name and by shape."""

import re
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracer.redaction import Rules

JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjMifQ.c2lnbmF0dXJlLXNpZ25hdHVyZQ"
PEM = "-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEA7x\nq8Zr+/Lm==\n-----END RSA PRIVATE KEY-----"

# What is between « and » must be masked, and all else must stay.
CASES = [
    "GET /a?user=ann&access_token=«abc»&page=2#top",
    "see https://x.test/a?key=«k1»&sort_key=name and more",
    '<a href="/r?a=1&amp;token=«t0k»">go</a>',
    "/cb?code=«4/0AX4XfWh7example»&state=s and /shop?code=SAVE10",
    "/login?next=«%2Freset%3Ftoken%3Dabc»&x=%2Fhome%2Fpage",
    "/x?user%5Bpassword%5D=«pw»&password[]=«pw2»",
    "login failed user=ann password=«hunter2» attempts=3",
    "Server=db;Pwd=«a,b»;Database=shop",
    "password: «hunter2»",
    "API key: «abc123»",
    "User(name='ann', password='«it is \\'odd\\'»', token=None, api_key=SecretStr('«k»'))",
    '{"user": "ann", "clientSecret": "«a \\" b»", "pin": «1234», "max_tokens": 50, "token": null}',
    '{"a": 1, "credentials": «{"x": ["y}", 2]}», "b": 2}',
    '{"user": "ann", "password": "«cut sho»',
    '{"user": "ann", "secrets": «["one", "tw»',
    '{"body": "{\\"password\\": \\"«inner»\\", \\"n\\": 1}"}',
    '{\n  "API Key":\n    "«abc»"\n}',
    "Authorization: Bearer «abc»\nCookie: «a=b; c=d»\nAccept: */*",
    "sent Bearer «x9f3k2m8q1» to them",
    '<input type="hidden" value="«abc»" name="csrf_token"><input name="q" value="lamp">',
    "<user>ann</user><ns:Password kind='x'>«abc»</ns:Password>",
    'Content-Disposition: form-data; name="password"\r\n\r\n«abc»\r\n--x',
    "UPDATE users SET password = '«it''s»', name = 'ann' WHERE id = 3",
    "INSERT INTO users (name, \"password\") VALUES ('ann', '«a»'), (lower('Bo'), crypt('«b»'))",
    "ALTER ROLE ann WITH PASSWORD '«abc»'",
    "DETAIL: Key (api_key)=«(abc)» already exists.",
    f"it was «{JWT}», sadly",
    f"key «{PEM}» loaded",
    "«-----BEGIN PRIVATE KEY-----\nMIIEowIBAAKCAQEA7x\nq8Z»",
    "sk_live_«4eC39HqLyjWDarjtT1zdp7dc» ghp_«16C7e42F292c6912E7710c838347Ae178B4a» sk-«proj-Ab3_x9Kq-77Lmn0pQ»",
    "«AKIAIOSFODNN7EXAMPLE» xoxb-«1234567890-abcDEF123» «AIzaSyA1234567890abcdefghijklmnopqrstuv»",
    "«$2b$12$R9h/cIPz0gi.URNNX3kh2OPST9/PgBkqquzi.Ss7KIUgO2t0jWMUW» «pbkdf2_sha256$870000$saltsalt$aGFzaGhhc2g=»",
    "«$argon2id$v=19$m=65536,t=3,p=4$c2FsdHNhbHQ$aGFzaGhhc2g»",
    "postgresql://ann:«p@ss»@db:5432/shop and redis://:«pw»@cache",
    "cards «4111 1111 1111 1111», «5500-0055-5555-5559» and «378282246310005».",
    "too short [type=string_too_short, input_value=«{'pass...ter2'}», input_type=dict]",
    "age\n  No number [input_value='old', input_type=str]\nuser.pin\n  Too short [input_value=«'1'», input_type=str]",
    "[SQL: SELECT 1]\n[parameters: «('ab ... (9 characters truncated) ... yz',)»]\n(Background)",
]
ORDINARY = [
    "author=ann token_count=12 max_tokens=50 token_type=bearer sort_key=name key=lamp",
    "Invalid token: signature has expired",
    "password: field required",
    "Enter your password:\nThen press a key",
    "SELECT users.password AS users_password FROM users WHERE users.token = ? AND api_key = :key_1 AND secret = $2",
    "UPDATE users SET password=%(password)s, token=%s, secret=? WHERE id = 1",
    'SELECT 1 FROM a JOIN b ON "a"."token" = "b"."token" AND a.secret = b.secret WHERE token::text IS NULL',
    "shop.auth:login raised in auth.py:12",
    "usage: tool --token <token> <password> now",
    "task-management-dashboard-overview and disk-usage-report-2024",
    "Bearer authentication is required",
    "order 4111111111111112 at 1700000000000 for 0.4111111111111111",
    "http://localhost:8000?email=ann@example.com and postgresql://{user}:{password}@db",
    "2027-01-02T10:30:00+00:00 100% done",
    "3f2504e0-4f89-41d3-9a0c-0305e82c3301 da39a3ee5e6b4b0d3255bfef95601890afd80709",
]


@pytest.mark.parametrize("case", CASES)
def test_exactly_the_secret_is_masked(case):
    shown = Rules().text(re.sub("[«»]", "", case))
    assert re.sub(r"\[masked: [^]]+\]", "█", shown) == re.sub("(?s)«.*?»", "█", case)
    assert Rules().text(shown) == shown


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_untouched(text):
    assert Rules().text(text) == text


def test_a_placeholder_says_why():
    assert Rules().text(f"password=abc {JWT}") == "password=[masked: password] [masked: JWT]"


def test_a_secret_variable_is_masked_even_if_it_is_set_later(monkeypatch):
    rules = Rules()
    assert rules.text("with plain-old-words") == "with plain-old-words"
    monkeypatch.setenv("MAIL_PASSWORD", "plain-old-words")
    monkeypatch.setenv("DATABASE_URL", "postgresql://ann:other%20words@db/shop")
    assert rules.text("with plain-old-words") == "with [masked: $MAIL_PASSWORD]"
    assert rules.text("ann tried other words") == "ann tried [masked: $DATABASE_URL]"


def test_the_working_directory_and_switches_are_no_secrets(monkeypatch):
    monkeypatch.setenv("PWD", "/home/ann/shop")
    monkeypatch.setenv("USE_AUTH", "true")
    monkeypatch.setenv("AUTH", "false")
    assert [Rules().text(text) for text in ("in /home/ann/shop", "false")] == ["in /home/ann/shop", "false"]


@pytest.mark.parametrize(
    ("path", "query", "params", "shown"),
    [
        ("/orders/7", "page=2&q=lamp", {"id": 7}, "/orders/7?page=2&q=lamp"),
        ("/v1/verify/1", "", {"otp": "1"}, "/v1/verify/[masked: one-time code]?"),
        ("/reset/abc.json", "", {"token": "abc"}, "/reset/[masked: token].json?"),
        (f"/r/{uuid.UUID(int=5)}", "", {"token": uuid.UUID(int=5)}, "/r/[masked: token]?"),
        ("/verify/007", "", {"pin": 7}, "/verify/[masked: one-time code]?"),
        (f"/r/{JWT}", "", {"rest": JWT}, "/r/[masked: JWT]?"),
        ("/a", "key=k&n=1", {}, "/a?key=[masked: key]&n=1"),
        ("/a", "n=1;pwd=x", {}, "/a?n=1;pwd=[masked: password]"),
        ("/a", f"code={uuid.UUID(int=5)}", {}, "/a?code=[masked: token]"),
        ("/a", "card=4111+1111+1111+1111", {}, "/a?card=[masked: card number]"),
    ],
)
def test_a_url_is_masked_the_first_time_and_again(path, query, params, shown):
    rules = Rules()
    assert ["?".join(rules.url(path, query, params)) for _ in range(3)] == [shown] * 3


PIECES = st.lists(
    st.sampled_from(
        [
            *"=:\"'\\ \n&?/[]{}<>%@-_.$",
            "password",
            "key",
            "token",
            "abc123xyz",
            "://",
            "eyJ",
            JWT,
            "%3D",
            "Bearer ",
            "ann",
        ]
    ),
    max_size=8,
).map("".join)


@given(st.sets(PIECES | st.sampled_from([re.sub("[«»]", "", case) for case in CASES]), max_size=5))
@settings(max_examples=1000)
def test_searching_texts_together_finds_what_searching_each_would(texts):
    rules = Rules()
    assert rules.suspects(texts) == {text for text in texts if rules.spans(text)}


def test_a_few_secrets_are_found_among_many_texts():
    secrets = {f"password=Zq7xWv9K{number}" for number in range(3)} | {"x" * 2001, "\ud800"}
    assert Rules().suspects(secrets | {f"lamp {number}" for number in range(500)}) == secrets


@given(PIECES, PIECES)
@settings(max_examples=1000)
def test_the_quick_way_through_a_url_misses_nothing(path, query):
    rules = Rules()
    slow = (rules.text(f"/{path}"), rules.text(f"?{query}")[1:])
    assert rules.url(f"/{path}", query, {}) == rules.url(f"/{path}", query, {}) == slow


@pytest.mark.parametrize(
    "piece",
    [
        *(
            "a",
            "4",
            "=",
            "a=",
            "'",
            "\\",
            "%41",
            "eyJ",
            "sk-",
            "://a:",
            "$2b$12$",
            "<input ",
            "<token>",
            "token:",
            "token=(",
        ),
        *("pwd=?", "password='", '\\"pwd\\":\\"', "-----BEGIN KEY-----", "?code=", "SELECT '(", "/*", "input_value="),
    ],
)
def test_a_long_repetition_is_no_trouble(piece):
    """A pattern that rescanned would keep this from ever finishing."""
    text = f"{piece * (200_000 // len(piece))}\nand then AKIAIOSFODNN7EXAMPLE"
    assert "AKIA" not in Rules().text(text) + Rules().source(text)
