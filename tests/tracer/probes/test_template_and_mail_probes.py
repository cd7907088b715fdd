import smtplib
from email.message import EmailMessage

import jinja2
import pytest

from tests.mailing import mailbox  # noqa: F401
from tests.tracer.probes.inside import events_of, recorded, run_script

pytestmark = pytest.mark.usefixtures("project")

PAGES = {
    "base.html": "<{% block a %}{% endblock %}>",
    "page.html": '{% extends "base.html" %}{% block a %}{% include ["none.html", "row.html"] %}{% endblock %}',
    "row.html": "{{ 6 // n }}",
}


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("method", ["render", "generate"])
def test_jinja_records_each_template_of_a_page_once(method, is_async):
    page = jinja2.Environment(loader=jinja2.DictLoader(PAGES), enable_async=is_async).get_template("page.html")

    def work():
        assert "".join(getattr(page, method)(n=2, template=None, recording=None)) == "<3>"

    assert [(event.text, event.fields) for event in events_of(work, "template")] == [
        ("page.html", None),
        ("base.html", {"within": "page.html"}),
        ("row.html", {"within": "page.html"}),
    ]


def test_a_template_that_fails_keeps_the_failure():
    def work():
        with pytest.raises(ZeroDivisionError):
            jinja2.Template(PAGES["row.html"]).render(n=0)

    (event,) = events_of(work, "template")
    assert (event.text, event.failure.type) == ("<string>", "ZeroDivisionError")


def test_smtplib_records_the_subject_and_addresses_but_not_the_body(mailbox):  # noqa: F811
    def work():
        message = EmailMessage()
        message["Subject"], message["From"], message["To"] = "Grüße", "shop@example.com", "ada@example.com"
        message.set_content("your reset link")
        with smtplib.SMTP("127.0.0.1", mailbox.port, "localhost") as server:
            server.send_message(message)
            server.sendmail("shop@example.com", "bob@example.com", "no headers at all")

    first, second = events_of(work, "mail")
    assert (first.text, first.arguments) == ("Grüße", {"from": "shop@example.com", "to": ["ada@example.com"]})
    assert (second.text, second.arguments["to"]) == ("", ["bob@example.com"])
    assert "reset link" not in str(first)
    assert len(mailbox) == 2


def test_django_mail_over_smtp_is_one_event(mailbox):  # noqa: F811
    script = """
        import sys
        from django.conf import settings
        from serving import serve

        def work():
            from django.core import mail
            mail.send_mail("Receipt", "body", "shop@example.com", ["ada@example.com"])

        settings.configure(EMAIL_HOST="127.0.0.1", EMAIL_PORT=int(sys.argv[1]))
        serve(work)
    """
    run_script(script, str(mailbox.port))
    assert [event.text for event in recorded("mail")] == ["Receipt"]
    assert len(mailbox) == 1
