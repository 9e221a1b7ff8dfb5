"""Email over SMTP, with a text and an HTML part."""

import contextlib
import re
import smtplib
from email.utils import parseaddr

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import EmailMultiAlternatives
from django.core.mail.backends.smtp import EmailBackend
from django.core.validators import validate_email
from django.template.loader import render_to_string

from governance.mail_url import mail_server
from governance.notices.failures import NotSent, Permanent, Temporary
from governance.notices.letter import Entry, Letter, clip
from governance.notices.transports.base import Target, Transport

NO_SERVER = "No mail server is set up. An administrator can set EMAIL_URL."
SIGN_IN_REQUIRED = 530
# Enhanced status codes that pass with time, whatever the reply's own code. Gmail's daily quota is "550 5.4.5".
PASSING = re.compile(r"(5\.4\.5|4\.[0-9]+\.[0-9]+)\b")


def read_target(address: str) -> Target:
    try:
        validate_email(address)
    except ValidationError:
        raise Permanent("Enter one email address, such as data-team@example.com.") from None
    return Target(address)


def send(letter: Letter) -> None:
    if not settings.EMAIL_URL:
        raise Temporary(NO_SERVER)
    # Always the SMTP backend: any other would accept the message without sending it.
    connection = EmailBackend(**mail_server(settings.EMAIL_URL), timeout=settings.EMAIL_TIMEOUT)
    try:
        connection.open()
        connection.send_messages([compose(letter)])
    except OSError as error:
        raise _failure(error) from None
    except ValueError:
        raise Permanent("The recipient, or the sender in FOREWARN_EMAIL_FROM, is not a usable address.") from None
    finally:
        with contextlib.suppress(OSError):  # a rude goodbye does not undo an accepted message
            connection.close()


def compose(letter: Letter) -> EmailMultiAlternatives:
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2] or "localhost"
    headers = {
        "Message-ID": f"<{letter.id}@{domain}>",
        "Auto-Submitted": "auto-generated",
        "X-Auto-Response-Suppress": "All",
    }
    mail = EmailMultiAlternatives(letter.subject, as_text(letter), to=[letter.recipient], headers=headers)
    mail.attach_alternative(as_html(letter), "text/html")
    return mail


def as_html(letter: Letter) -> str:
    return render_to_string("email/notices.html", {"letter": letter, "home": settings.FOREWARN_URL})


def as_text(letter: Letter) -> str:
    titled = len(letter.entries) > 1
    parts = [(f"{entry.message.subject}\n" if titled else "") + _entry_text(entry) for entry in letter.entries]
    footer = f"Sent by Forewarn to {letter.recipient}. All your notices: {settings.FOREWARN_URL}/inbox/"
    if letter.account_url:
        parts[-1] += f"\n\nYou need an account to open the link. Get one here: {letter.account_url}"
    return f"\n\n{'-' * 40}\n\n".join(parts) + f"\n\n-- \n{footer}\n"


def _entry_text(entry: Entry) -> str:
    message = entry.message
    paragraphs = (
        f"{message.lead}\n{message.action}".strip(),
        "\n".join(f"{label}: {value}" for label, value in message.facts),
        "\n".join(f"- {item}" for item in message.items),
        message.detail,
        f"{message.link_label}: {entry.url}",
    )
    return "\n\n".join(filter(None, paragraphs))


def _failure(error: OSError) -> NotSent:
    """Only a refusal of this recipient or this message is final. Mail waits out a broken server or login."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return _refusal("the address", *next(iter(error.recipients.values())))
    if isinstance(error, smtplib.SMTPDataError):
        return _refusal("the message", error.smtp_code, error.smtp_error)
    if isinstance(error, smtplib.SMTPSenderRefused):
        return _refusal(f"the sender {error.sender}", error.smtp_code, error.smtp_error)
    if isinstance(error, smtplib.SMTPAuthenticationError):
        return Temporary(f"The mail server refused the user name or password in EMAIL_URL ({error.smtp_code}).")
    return Temporary(f"The mail server could not be used: {clip(str(error) or type(error).__name__, 200)}")


def _refusal(what: str, code: int, answer: bytes | str) -> NotSent:
    text = answer.decode(errors="replace") if isinstance(answer, bytes) else answer
    said = f"The mail server refused {what}: {code} {clip(' '.join(text.split()), 200)}"
    if code < 500 or code == SIGN_IN_REQUIRED or PASSING.match(text.strip()):
        return Temporary(said)
    return Permanent(said)


TRANSPORT = Transport(
    name="email",
    icon="mail",
    send=send,
    read_target=read_target,
    is_set_up=lambda: bool(settings.EMAIL_URL or settings.FOREWARN_DEMO),
    not_set_up="No mail server",
    to_people=True,
    room=200,
)
