"""A real SMTP server on a free loopback port. Import the fixture to use it."""

import pytest
from aiosmtpd.controller import Controller

from tests.driving import free_port


@pytest.fixture
def mailbox():
    class Mailbox(list):
        port = free_port()

        async def handle_DATA(self, server, session, envelope):
            self.append(envelope)
            return "250 OK"

    controller = Controller(box := Mailbox(), hostname="127.0.0.1", port=box.port, ready_timeout=60)
    controller.start()
    yield box
    controller.stop()
