"""What this release reads in a database. It must read the same in every stored sample as the release that made it."""

from dataclasses import astuple
from hashlib import sha256

from django.apps import apps
from django.db.models import Sum
from django.test import Client

from governance import models
from governance.notices import vault
from governance.notices.letter import Letter
from governance.notices.transports import email
from tests.support.cast import PASSWORD

LISTS = ["/", "/contracts/", "/proposals/", "/deprecations/", "/consumers/", "/teams/", "/activity/", "/deliveries/"]


def gather(token):
    """Reading comes first, since signing in writes."""
    return {"rows": _rows(), **_documents(), **_decisions(), **_notices(), **_through_http(token)}


def _rows():
    tables = apps.get_app_config("governance").get_models(include_auto_created=True)
    return {model._meta.db_table: model._base_manager.count() for model in tables}


def _documents():
    def summary(row):
        return [sha256(row.document.encode()).hexdigest(), [field.name for field in row.parsed.walk()]]

    return {
        "versions": {f"{row.contract} {row.number}": summary(row) for row in models.Version.objects.all()},
        "proposals": {row.pk: [row.state, *summary(row)] for row in models.Proposal.objects.all()},
    }


def _decisions():
    reads = models.DailyRead.objects.values_list("use__reader__login").annotate(Sum("count"))
    return {
        "deprecations": _by_id(models.Deprecation, "field", "state", "replacements", "escalate_at", "sunset_at"),
        "subscriptions": _by_id(models.Subscription, "consumer__slug", "track__contract__slug", "fields"),
        "events": _by_id(models.Event, "action", "actor_name", "reason", "at"),
        "coverage": _by_id(models.Binding, "source__name", "contract__slug", "spans"),
        "days_read": {row.pk: bytes(row.days).hex() for row in models.FieldUse.objects.all()},
        "reads": dict(reads),
    }


def _notices():
    letters = {row.pk: Letter.of(row) for row in models.Delivery.objects.all()}
    assert all(email.as_text(letter) and email.as_html(letter) for letter in letters.values())
    return {
        "deliveries": {pk: [letter.id, len(letter.entries)] for pk, letter in letters.items()},
        "secrets": {row.pk: astuple(vault.unseal(row.sealed)) for row in models.Channel.objects.exclude(sealed="")},
    }


def _through_http(token):
    browser, script = Client(HTTP_HOST="localhost"), Client(HTTP_HOST="localhost", HTTP_AUTHORIZATION=f"Bearer {token}")
    assert browser.login(email="admin@example.com", password=PASSWORD)
    nouns = (models.Contract, models.Version, models.Proposal, models.Deprecation, models.Consumer, models.Team)
    pages = LISTS + [row.get_absolute_url() for model in (*nouns, models.Delivery) for row in model.objects.all()[:10]]
    standings = {}
    for pk in models.Deprecation.objects.values_list("pk", flat=True):
        rows = script.get(f"/api/v1/deprecations/{pk}/usage/").json()["results"]
        standings[pk] = {row["consumer"] or row["reader"]: [row["status"], row["reads"]] for row in rows}
    return {"pages": {page: browser.get(page).status_code for page in pages}, "standings": standings}


def _by_id(model, *fields):
    return {pk: values for pk, *values in model.objects.values_list("pk", *fields)}
