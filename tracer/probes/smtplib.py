"""Mail sent through smtplib: its subject and addresses, never its body."""

import email.policy
from email.parser import HeaderParser
from types import ModuleType

from tracer.probes.probe import Probe
from tracer.probes.text import plain
from tracer.recording import Recording
from tracer.records import Event

MAX_HEAD = 32_768
"""How far into a message its subject is looked for."""


def attach(probe: Probe, smtplib: ModuleType) -> None:
    probe.wrap(smtplib.SMTP, "sendmail", "mail", _begin)


def _begin(
    recording: Recording,
    _: object,
    from_addr: object,
    to_addrs: object,
    msg: str | bytes,
    *rest: object,
    **more: object,
) -> Event:
    head = msg[:MAX_HEAD]
    text = head if isinstance(head, str) else str(head, "utf-8", "replace")
    subject = HeaderParser(policy=email.policy.default).parsestr(text).get("subject", "")
    addresses = {"from": from_addr, "to": [to_addrs] if isinstance(to_addrs, str) else to_addrs}
    return Event("mail", plain(subject), arguments=recording.value(addresses))
