"""What every page shares."""

import csv
import io
import re
from datetime import UTC, date, datetime, timedelta
from html.parser import HTMLParser

import pytest
from django import forms
from django.conf import settings
from django.template import Context, Template
from django.test import Client
from hypothesis import given
from hypothesis import strategies as st

from governance.engine.errors import InputError
from governance.models import Team
from governance.services.accounts import teams
from governance.services.errors import Invalid, Refused
from governance.templatetags.forewarn import icon
from governance.web import badges, markup
from governance.web.forms import errors_on
from governance.web.shortcuts import csv_response, page
from tests.support.cast import START

TEMPLATES = [path for path in (settings.ASSET_DIR / "templates").rglob("*.html") if "email" not in str(path.parts[-2:])]
HUGE = "9" * 40


def render(source, **context):
    return re.sub(r"<[^>]+>", "", Template(source).render(Context(context)))


class Document(forms.Form):
    document = forms.CharField()


def test_no_template_needs_what_the_security_policy_refuses():
    inline = re.compile(r"<style|\sstyle=[\"'][^\"']*:|\s(on[a-z]+|hx-on[:\w-]*)=[\"']|<script(?![^>]*\s(src|type)=)")
    assert [path.name for path in TEMPLATES if inline.search(path.read_text())] == []


def test_every_icon_that_is_named_exists():
    named = re.compile(r'{% (?:icon|empty_state "[^"]*"|panel "[^"]*") "([a-z0-9-]+)"')
    names = {name for path in TEMPLATES for name in named.findall(path.read_text())}
    names |= {shape for _, shape in badges.LOOKS.values()} | set(badges.NOUNS.values())
    assert all(icon(name).startswith("<svg") for name in names)


@pytest.mark.parametrize("path", ["/sign-in/", "/teams/", "/nowhere/", "/api/v1/me/", "/static/forewarn.css"])
def test_every_answer_carries_a_strict_policy(client, db, path):
    policy = client.get(path)["Content-Security-Policy"]
    assert "default-src 'self'" in policy and "unsafe" not in policy


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/teams/a%00b/", 400),
        ("/teams/?q=a%00b", 400),
        ("/teams/?q=%ff%fe", 200),
        (f"/teams/?page={HUGE}", 200),
        (f"/admin/people/{HUGE}/", 404),
        (f"/admin/people/{'9' * 5000}/", 404),
        (f"/activity/?proposal={HUGE}", 400),
        ("/activity/?since=yesterday", 400),
        ("/activity/?until=9999-12-31&since=0001-01-01", 200),
        (f"/api/v1/people/{HUGE}/", 404),
        (f"/api/v1/events/?page={HUGE}", 404),
    ],
    ids=lambda value: str(value)[:40],
)
def test_an_odd_address_gets_a_plain_answer(client, admin, path, status):
    client.force_login(admin)
    assert client.get(path).status_code == status


def test_a_nul_in_a_form_is_an_error_on_its_field(client, owner):
    client.force_login(owner)
    assert list(client.post("/teams/new/", {"name": "a\0b"}).context["form"].errors) == ["name"]


def test_an_oversized_form_names_the_limit(owner, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 2**20
    client = Client(enforce_csrf_checks=True)
    client.force_login(owner)
    client.get("/teams/new/")
    answer = client.post("/teams/new/", {"name": "x" * 2**21})
    assert answer.status_code == 413 and "1 MB at most" in answer.text


def test_an_oversized_upload_is_refused_unread(client, db):
    assert client.post("/sign-in/", CONTENT_LENGTH=str(2**40)).status_code == 413


def test_a_form_from_another_site_is_refused(owner):
    client = Client(enforce_csrf_checks=True)
    client.force_login(owner)
    assert "came from another site" in client.post("/teams/new/", {"name": "Risk"}).text
    assert client.post("/api/v1/teams/", {"slug": "risk"}, "application/json").status_code == 403


def test_an_unknown_host_is_told_what_to_set(client, db):
    answer = client.get("/sign-in/", headers={"Host": "other.example.com"})
    assert answer.status_code == 400 and "FOREWARN_URL" in answer.text


def test_a_fault_gives_a_page_that_shows_nothing_of_it(owner, monkeypatch):
    monkeypatch.setattr(teams, "live", lambda: 1 / 0)
    client = Client(raise_request_exception=False)
    client.force_login(owner)
    answer = client.get("/teams/")
    assert answer.status_code == 500 and "Something went wrong" in answer.text and "Division" not in answer.text


def test_htmx_gets_a_refusal_as_a_toast(client, outsider, checkout):
    client.force_login(outsider)
    answer = client.post("/teams/checkout/archive/", headers={"HX-Request": "true"})
    assert (answer.status_code, answer["HX-Retarget"]) == (403, "#toasts") and "<html" not in answer.text


def test_htmx_leaves_the_page_when_the_session_has_ended(client, db):
    answer = client.get("/teams/", headers={"HX-Request": "true", "HX-Current-URL": "http://testserver/activity/"})
    assert answer["HX-Redirect"] == "/sign-in/?next=/activity/"


@pytest.mark.parametrize(("headers", "whole"), [({}, True), ({"HX-Request": "true"}, False)])
def test_one_address_serves_the_page_or_its_fragment(rf, headers, whole):
    answer = page(rf.get("/", headers=headers), "errors/bare.html", fragment="errors/_toast.html")
    assert ("<html" in answer.text) == whole and answer["Vary"] == "HX-Request"


@pytest.mark.parametrize(
    ("refusal", "errors"),
    [
        (Invalid("Line 3: Bad.", field="document", line=3), {"document": ["Line 3: Bad."]}),
        (Invalid("Bad.", field="absent"), {"__all__": ["Bad."]}),
        (InputError("Bad.", line=7), {"document": ["Line 7: Bad."]}),
        (Refused("Not yet.", ["One.", "Two."]), {"__all__": ["Not yet.", "One.", "Two."]}),
    ],
)
def test_a_refusal_lands_on_the_form_and_nothing_is_half_saved(db, refusal, errors):
    form = Document({"document": "text"})
    with errors_on(form):
        Team.objects.create(slug="half", name="Half")
        raise refusal
    assert form.errors == errors and not Team.objects.exists()


@given(st.text(" \t\r\n=+-@,\"'a1é", min_size=1))
def test_an_exported_cell_keeps_its_text_and_cannot_run(text):
    body = csv_response("export.csv", ["text", "number"], [[text, -1]]).content.decode("utf-8-sig")
    _, (cell, number) = csv.reader(io.StringIO(body, newline=""))
    assert cell in (text, f"'{text}") and number == "-1"
    assert not cell.lstrip().startswith(tuple("=+-@"))


@pytest.mark.parametrize(
    ("source", "value", "words"),
    [
        ("when", date(2027, 2, 23), "23 Feb 2027, in 50 days"),
        ("when", date(2027, 1, 4), "4 Jan 2027, today"),
        ("ago", START - timedelta(seconds=20), "just now"),
        ("ago", START - timedelta(minutes=1), "1 minute ago"),
        ("ago", START - timedelta(hours=2), "2 hours ago"),
        ("ago", START - timedelta(hours=30), "yesterday"),
        ("ago", START + timedelta(days=3), "in 3 days"),
        ("moment", START, "4 Jan 2027, 09:00 UTC"),
        ("ago", None, ""),
    ],
)
def test_dates_read_both_ways(clock, source, value, words):
    assert render(f"{{{{ value|{source} }}}}", value=value) == words


def test_days_are_those_of_the_installations_time_zone(clock, settings):
    settings.TIME_ZONE = "Pacific/Auckland"
    assert render("{{ value|when }}", value=datetime(2027, 1, 4, 12, tzinfo=UTC)) == "5 Jan 2027, tomorrow"


PIECES = [
    "<script>",
    "<img src=x onerror=a>",
    "[a](",
    "![a](",
    "javascript:a",
    "http://a",
    ")",
    '"',
    "\n",
    "`",
    "<",
    ">",
]


@given(st.lists(st.sampled_from([*PIECES, "|a|\n|-:|\n|b|\n"])).map("".join))
def test_markdown_gives_nothing_that_runs_or_loads(text):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(markup.markdown(text) + markup.highlight(text))
    for tag, attributes in tags:
        assert tag not in ("script", "img") and set(attributes) <= {"class", "href", "title", "tabindex"}
        assert not attributes.get("href", "").startswith("javascript:")
