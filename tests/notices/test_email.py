import ssl

import pytest
from aiosmtpd.smtp import AuthResult
from django.core.exceptions import ImproperlyConfigured

from governance.mail_url import mail_server
from governance.services.messaging.deliveries import deliver
from tests.support.mail import MailServer, html_of, text_of
from tests.support.tls import self_signed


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


def test_a_guides_code_is_shown_as_code_and_stays_text(smtp, tell, analyst):
    tell(detail="Use `<b>`:\r\n```sql\r\nSELECT `id`\r\nFROM t\r\n```")
    deliver()
    assert "Use <code>&lt;b&gt;</code>:<br><code>SELECT `id`<br>FROM t</code>" in html_of(*smtp.messages)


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


@pytest.mark.filterwarnings("ignore:Session.login_data")
@pytest.mark.parametrize("trusted", [True, False])
def test_mail_goes_through_starttls_and_a_login_only_to_a_trusted_server(
    settings, tell, analyst, tmp_path, monkeypatch, trusted
):
    logins = []

    def check(server, session, envelope, mechanism, given):
        logins.append((given.login, given.password, bool(session.ssl)))
        return AuthResult(success=True)

    certificate, key = self_signed(tmp_path)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with MailServer(tls_context=context, require_starttls=True, authenticator=check, auth_required=True) as server:
        settings.EMAIL_URL = f"smtp+tls://user:p%40ss@127.0.0.1:{server.port}"
        tell()
        deliver()
    assert (server.recipients, logins) == (([analyst.email], [(b"user", b"p@ss", True)]) if trusted else ([], []))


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
