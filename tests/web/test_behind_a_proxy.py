"""A real server with an HTTPS address, spoken to as a TLS proxy would."""

import json
import re

import pytest

from tests.support.cast import PASSWORD
from tests.support.programs import wait_until
from tests.support.server import Server

HOST = "forewarn.example.com"
PROXIED = {"Host": HOST, "X-Forwarded-Proto": "https"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("tls"), FOREWARN_URL=f"https://{HOST}", FOREWARN_LOG_FORMAT="json") as server:
        yield server


def ask(site, path, headers, form=None):
    method = "POST" if form else "GET"
    return site.http.request(method, site.url + path, headers=headers, data=form, allow_redirects=False, timeout=60)


def test_the_deployment_checks_are_clean(site):
    assert "no issues (0 silenced)" in site.manage("check", "--deploy", "--fail-level", "WARNING")


def test_the_first_run_link_signs_in_with_secure_cookies_and_stays_out_of_the_log(site):
    link = re.search(rf"https://{HOST}(/setup/\w+/)", site.output)[1]
    token = ask(site, link, PROXIED).cookies["csrftoken"]
    form = {"csrfmiddlewaretoken": token, "name": "Admin", "email": "admin@example.com", "password": PASSWORD}
    answer = ask(site, link, {**PROXIED, "Origin": f"https://{HOST}", "Cookie": f"csrftoken={token}"}, form)
    assert answer.status_code == 302 and "max-age=31536000" in answer.headers["Strict-Transport-Security"]
    assert {cookie.name: cookie.secure for cookie in answer.cookies}["forewarn_session"]
    wait_until(lambda: '"status": 302' in site.output, "the request to be logged")
    lines = [json.loads(line) for line in site.output.splitlines() if line.startswith("{")]
    assert "/setup/[redacted]/" in [line.get("path") for line in lines] and link not in str(lines)


def test_plain_http_is_sent_to_https(site):
    answer = ask(site, "/teams/", {"Host": HOST, "X-Forwarded-Proto": "http"})
    assert (answer.status_code, answer.headers["Location"]) == (301, f"https://{HOST}/teams/")


def test_a_proxy_that_names_no_scheme_is_not_redirected_for_ever(site):
    assert ask(site, "/sign-in/", {"Host": HOST}).status_code == 200


def test_probes_and_scripts_still_work_on_loopback(site):
    assert ask(site, "/healthz", {}).status_code == 200
    assert site.post("teams/", slug="risk", name="Risk")["slug"] == "risk"
    assert site.token not in site.output
