import pytest
from aiosmtpd.smtp import AuthResult
from django.core.exceptions import ImproperlyConfigured

from governance.mail_url import mail_server
from governance.services.deliveries import deliver
from tests.support.mail import MailServer, html_of, text_of


def test_the_first_two_lines_say_what_breaks_and_what_to_do(smtp, tell, analyst, settings):
    notice = tell(facts=(("Days left", "29"),), items=("one",), detail="Join on account_id.")
    deliver()
    text = text_of(*smtp.messages)
    assert text.splitlines()[:2] == [notice.message["lead"], notice.message["action"]]
    assert all(
        part in text for part in ("Days left: 29", "- one", "Join on", f"{settings.FOREWARN_URL}/deprecations/1/")
    )


def test_peoples_text_stays_text(smtp, tell, analyst):
    tell(subject="Café <b>\r\nBcc: else@example.com", detail="<script>alert(1)</script> " + "é" * 2000)
    deliver()
    [message] = smtp.messages
    assert (message["Subject"], message["Bcc"]) == ("Café <b> Bcc: else@example.com", None)
    assert "&lt;script&gt;" in html_of(message)
    assert "<script>alert(1)</script> " + "é" * 2000 in text_of(message)


@pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS", "ignore:Session.login_data")
@pytest.mark.parametrize(("password", "state"), [("p%40ss%2Fword", "sent"), ("wrong-secret", "pending")])
def test_mail_waits_while_the_password_is_wrong(settings, tell, analyst, password, state):
    def check(server, session, envelope, mechanism, given):
        return AuthResult(success=given.password == b"p@ss/word", handled=False)

    with MailServer(authenticator=check, auth_required=True, auth_require_tls=False) as server:
        settings.EMAIL_URL = f"smtp://user:{password}@127.0.0.1:{server.port}"
        notice = tell()
        deliver()
    assert notice.deliveries.get().state == state
    assert password not in notice.deliveries.get().error


def test_a_server_without_tls_gets_nothing_when_tls_was_asked_for(smtp, settings, tell, analyst):
    settings.EMAIL_URL = smtp.url.replace("smtp:", "smtp+tls:")
    notice = tell()
    deliver()
    assert smtp.messages == []
    assert "STARTTLS" in notice.deliveries.get().error


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("smtp://mail", (25, False, False)),
        ("smtp+tls://mail", (587, True, False)),
        ("smtp+ssl://mail", (465, False, True)),
        ("smtps://mail:587", (587, True, False)),
        ("smtps://mail", (465, False, True)),
    ],
)
def test_the_scheme_chooses_the_port_and_the_encryption(url, expected):
    server = mail_server(url)
    assert (server["port"], server["use_tls"], server["use_ssl"]) == expected


@pytest.mark.parametrize("url", ["mail:25", "consolemail://", "smtp://", "smtp://user:hunter/2@mail", "smtp://mail:x"])
def test_a_bad_email_url_is_refused_without_being_repeated(url):
    with pytest.raises(ImproperlyConfigured, match="EMAIL_URL must look like") as raised:
        mail_server(url)
    assert "hunter" not in str(raised.value)
