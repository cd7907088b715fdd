"""Which names are secret."""

import re

import pytest

from tracer.errors import SettingError
from tracer.redaction import Rules

SECRET = """
    password Password PASSWORD passWord user_password userPassword password1 new_password2 password_confirm PGPASSWORD
    hashed_password password_hash passwordhash passphrase db_pass pwd user[password] user%5Bpassword%5D password[]
    apiKey api_key API-KEY APIKey APIkey X-Api-Key apikey api.key api_keys OPENAI_API_KEY private_key privateKeyPem
    Client-Secret clientsecret SECRET_KEY secret_key_base aws_secret_access_key signing_key _password __secret
    token access_token refreshToken id_token X-CSRF-Token csrfmiddlewaretoken _xsrf token_hash token_for_user jwt
    Authorization Proxy-Authorization auth_header Cookie Set-Cookie credentials sessionid JSESSIONID session_key
    otp pin totp_code recovery_codes cvv card_number cardNumber ssn Stripe-Signature X-Hub-Signature-256
""".split()  # noqa: SIM905
ORDINARY = """
    author authors authority authenticated token_count tokenCount max_tokens tokens total_tokens prompt_tokens tokenizer
    token_type token_url token_expires_at next_page_token eos_token key keys keyword sort_key cache_key primary_key
    public_key idempotency_key Idempotency-Key api_key_id password_field password_min_length password_changed_at
    has_password is_secret passwordless secretary secret_name passenger compass bypass pass_rate first_pass shipping
    pinned spin opinion session db_session auth_user_id user_for_token get_user_by_token secrets.title signature code
    WWW-Authenticate Access-Control-Allow-Credentials cookie_name monkey X-Trace-Session value input
""".split()  # noqa: SIM905


@pytest.mark.parametrize("name", SECRET)
def test_a_secret_name_is_known_in_any_spelling(name):
    assert Rules().is_secret(name)


@pytest.mark.parametrize("name", ORDINARY)
def test_a_name_that_only_resembles_one_stays_readable(name):
    assert not Rules().is_secret(name)


def test_added_names_count_in_any_spelling_and_as_whole_words():
    rules = Rules(["member_number", "iban"])
    assert all(map(rules.is_secret, ["memberNumber", "X-Member-Number", "membernumber", "payer_IBAN", "password"]))
    assert not any(map(rules.is_secret, ["member", "taliban"]))


@pytest.mark.parametrize("pattern", [r"ACME-\d+", re.compile(r"ACME-\d+")])
def test_an_added_pattern_masks_values_in_text_urls_and_source(pattern):
    rules = Rules([pattern])
    assert rules.text("for ACME-12.") == "for [masked: redact setting]."
    assert rules.url("/a/ACME-1", "q=ACME-2", {}) == ("/a/[masked: redact setting]", "q=[masked: redact setting]")
    assert rules.source('x = "ACME-12"') == 'x = "[masked: redact setting]"'


def test_an_added_pattern_also_matches_names():
    assert Rules([r"^x-internal-"]).is_secret("x-internal-route")


@pytest.mark.parametrize(
    ("item", "cause"), [("a(b", "neither a name nor"), ("x*", "any text"), ("", "any text"), (7, "given 7")]
)
def test_a_bad_addition_is_refused_with_its_cause(item, cause):
    with pytest.raises(SettingError, match=cause):
        Rules([item])
