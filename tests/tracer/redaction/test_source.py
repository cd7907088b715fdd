"""Secrets in source, and the code around them."""

import ast
import re
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracer.redaction import Rules

# What is between « and » must be masked, and all else must stay.
PYTHON = [
    'SECRET_KEY = "«super-secret-key»"  # why\nDEBUG = True',
    "password: str = '«hunter»'",
    'POSTGRES_PASSWORD = "«password»"',
    'self.api_key = b"«abc»"',
    'app.config["SECRET_KEY"] = "«dev»"',
    'user, password = "ann", "«pw»"',
    'connect(host="db", password="«pw»", port=5432)',
    'DATABASES = {"default": {"USER": "ann", "PASSWORD": "«pw»"}}',
    'def f(a, password="«pw»", *, name="x", client_secret="«s»"): ...',
    'KEY = os.getenv("SECRET_KEY", "«fallback»")',
    'token = os.environ.get("GH", "«fall8ack»") or "«other-long-one»"',
    'x = config("DB_PASSWORD", cast=str, default="«pw»")',
    'x = getattr(settings, "API_KEY", "«abc»")',
    'api_key: SecretStr = Field(default=SecretStr("«abc»"), alias="API_KEY", description="The key")',
    'password = "«a»" if debug else "«b»"',
    'secret = "«abc»".encode("utf-8")',
    'API_KEYS = {"«k3y-one-1»": 1}\nTOKENS_SEEN = ["a"]\nADMIN_PASSWORDS = ["«one»", "«two»"]',
    'if password == "«hunter»" or "«x9y8z7»" != request.headers.get("X-Token"): ...',
    'ok = secrets.compare_digest(given.password, "«swordfish»")',
    'user.set_password("«hunter»")',
    'get(url, auth=("ann", "«hunter»"))',
    'headers = {"Authorization": "«Bearer abc»", "Accept": "text/html"}',
    'SECRET = (\n    "«first half»"  # one\n    "«second half»"\n)\nafter = 1',
    'KEY = """«-----BEGIN PRIVATE KEY-----»\n«MIIEowIBAAKCAQEA7x»\n«-----END PRIVATE KEY-----»"""\nafter = 1',
    'MAPS_KEY = "«f3a9c1d27b8e4f60a5c3d9e1»"',
    'URL = f"https://x.test/?api_key=«abc123xyz»&q={query}"',
    'DSN = "postgresql://ann:«pw»@db/shop"',
    '# old: password = "«hunter2»"',
    'name = "é☃\\N{BULLET}\\d"; password = "«pä\\"ss»"; n = 1',
    'a = 1\r\npassword = "«pw»"\r\nb = 2\r\n',
    '\ufeffpassword = "«pw»"',
    '    def login(self):\n        self.password = "«pw»"\n',
]
OTHER = [
    '<script>const apiKey = "«abc»", sortKey = "name";</script>\n<input name="csrf_token" value="{{ token }}">',
    'def broken(:\n    password = "«pw»"\n    other = password',
]
ORDINARY = [
    'password_field = "password"',
    'key = "name"\nsort_key = "created_at"\ncache_key = "user-profile-page-2024-v2"',
    'token_type = "bearer"\nauthor = "ann"\nmax_tokens = 4096\ntoken = 1000',
    'class Kind(Enum):\n    PASSWORD = "password"\n    ACCESS_TOKEN = "access_token"\n    REFRESH_TOKEN = "refresh"',
    'password = form["password"]\ntoken = request.headers.get("Authorization", "")\nsecret = os.environ["SECRET"]',
    'password = password.encode("utf-8")\ntoken = token.removeprefix("Bearer ")\ntoken = header.split(" ")[1]',
    'password = Column("password_hash", String(128))\napi_key = Header(alias="X-Api-Key")',
    'password = getpass("Password: ")\npassword = models.CharField("password", max_length=128)',
    'headers = {"Authorization": f"Bearer {token}", "X-Token": "Bearer " + token, "auth": "Bearer %s" % token}',
    'errors = {"password": "This field is required.", "token": "{} has expired"}',
    'if token == "(" or token == "else" or token.type == "NAME" or password == "": ...',
    'db.execute("SELECT id FROM users WHERE password = ? AND token = :token AND secret = %s", (password, token))',
    'login(password=password1, token=args.token2)\nsession_cookie = "sid"\nauth_header = "Authorization"',
    'CHOICES = [("password", "Password"), ("auth", "0001_initial")]\nSESSION_KEY = "_auth_user_id"',
    'pem = "-----BEGIN PRIVATE KEY-----\\n" + private_key_material + "\\n-----END PRIVATE KEY-----"',
    'url = f"postgresql://{user}:{password}@{host}/db?token={token}"',
    'def f(token: "Token", password: str | None = None) -> "Secret":\n    """token: the token to check."""',
    'password = typer.Option("--password")\nTOKEN = r"[a-z]+\\d*"',
]


@pytest.mark.parametrize("case", PYTHON + OTHER)
def test_exactly_the_literal_is_masked(case):
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        shown = Rules().source(re.sub("[«»]", "", case))
    assert re.sub(r"\[masked: [^]]+\]", "█", shown) == re.sub("«.*?»", "█", case)
    assert Rules().source(shown) == shown
    assert not warned


@pytest.mark.parametrize("code", ORDINARY)
def test_ordinary_code_is_untouched(code):
    assert Rules().source(code) == code


def test_a_secret_number_becomes_a_string_so_that_the_code_still_parses():
    assert ast.literal_eval(Rules().source('{"pin": 4921, "n": 4921}')) == {"pin": "[masked: one-time code]", "n": 4921}


def test_a_secret_of_the_environment_is_masked_unless_it_is_just_a_word(monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    monkeypatch.setenv("MAIL_TOKEN", "q7-w8-e9-r0")
    assert Rules().source('use("postgresql", "q7-w8-e9-r0")') == 'use("postgresql", "[masked: $MAIL_TOKEN]")'


@given(
    st.lists(st.sampled_from([re.sub("[«»]", "", case) for case in PYTHON + OTHER + ORDINARY]) | st.text(max_size=9))
)
def test_line_endings_stay_whatever_the_text(pieces):
    text = "\n".join(pieces)
    assert re.findall(r"[\r\n]", Rules().source(text)) == re.findall(r"[\r\n]", text)


def test_links_that_another_library_has_put_on_shared_nodes_are_not_followed(monkeypatch):
    node = ast.parse("a.b").body[0].value
    monkeypatch.setattr(node.ctx, "parent", node, raising=False)
    assert Rules().source("password = a.b") == "password = a.b"
