"""Invitations and password links by email.

They go out at once and not through the outbox, which keeps what it sends: a stored link would be a stored way in.
Each function returns why the message was not sent, or "" if the mail server took it.
"""

import contextlib
import logging
from email.utils import make_msgid, parseaddr

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.core.mail.backends.smtp import EmailBackend
from django.template.loader import render_to_string

from governance.mail_url import mail_server
from governance.models import Invitation
from governance.notices.message import Message

log = logging.getLogger(__name__)
TIMEOUT = 10  # someone is waiting for the page


def available() -> bool:
    return bool(settings.EMAIL_URL) and not settings.FOREWARN_DEMO


def send_invitation(invitation: Invitation, path: str) -> str:
    place = f"{invitation.team} on Forewarn" if invitation.team else "Forewarn"
    invited = f"{invitation.invited_by} invited you" if invitation.invited_by else "You are invited"
    message = Message(
        subject=f"{invited} to {place}",
        lead=f"{invited} to {place}, where teams announce changes to the data they share.",
        action="The link works once, for 14 days.",
        link=path,
        link_label="Accept the invitation",
    )
    return _send(invitation.email, message)


def send_password_link(address: str, path: str) -> str:
    message = Message(
        subject="Set a new Forewarn password",
        lead=f"Someone asked to reset the Forewarn password of {address}.",
        action="The link works once, for two hours. If it was not you, do nothing: your password stays as it is.",
        link=path,
        link_label="Set a new password",
    )
    return _send(address, message)


def _send(address: str, message: Message) -> str:
    if not available():
        return "No mail server is set up."
    connection = EmailBackend(**mail_server(settings.EMAIL_URL), timeout=TIMEOUT)
    try:
        connection.open()
        connection.send_messages([_compose(address, message)])
    except (OSError, ValueError) as error:
        log.error("An account email could not be sent: %r", error)
        return "The mail server could not be reached, or refused the message."
    finally:
        with contextlib.suppress(OSError):
            connection.close()
    return ""


def _compose(address: str, message: Message) -> EmailMultiAlternatives:
    url = settings.FOREWARN_URL + message.link
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2] or "localhost"
    headers = {"Message-ID": make_msgid(domain=domain), "Auto-Submitted": "auto-generated"}
    text = f"{message.lead}\n{message.action}\n\n{message.link_label}: {url}\n"
    mail = EmailMultiAlternatives(" ".join(message.subject.split()), text, to=[address], headers=headers)
    mail.attach_alternative(render_to_string("accounts/email.html", {"message": message, "url": url}), "text/html")
    return mail
