"""A real SMTP server on loopback."""

import asyncio
import email
import email.policy

import pytest
from aiosmtpd.controller import Controller

from tests.support.programs import free_port


class MailServer:
    """Use as a context manager. `refuse[address] = "550 No such user"` makes it answer so to that recipient."""

    def __init__(self, **options):
        self.port = free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"
        self.messages = []
        self.refuse = {}
        self.delay = 0
        self._options = {"server_hostname": "localhost", **options}  # or it looks its own name up for each message
        self._controller = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._controller = Controller(self, hostname="127.0.0.1", port=self.port, ready_timeout=30, **self._options)
        self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
            self._controller = None

    def to(self, address):
        return [message for message in self.messages if message["To"] == address]

    @property
    def recipients(self):
        return sorted(message["To"] for message in self.messages)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refuse:
            return self.refuse[address]
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        await asyncio.sleep(self.delay)
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


def text_of(message):
    return message.get_body(("plain",)).get_content().replace("\r\n", "\n")


def html_of(message):
    return message.get_body(("html",)).get_content()


@pytest.fixture
def mail_server():
    with MailServer() as server:
        yield server


@pytest.fixture
def smtp(mail_server, settings):
    """A mail server that this process sends its notices to."""
    settings.EMAIL_URL = mail_server.url
    return mail_server
