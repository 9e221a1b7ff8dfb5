"""Reading deprecations: all on one axis, one in full, and the usage table across them."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_safe

from governance.engine.standing import Status
from governance.models import Deprecation, User
from governance.services import activity, dependencies, outlook, standings, teams, usage_table
from governance.services.standings import Assessment
from governance.web import charts, progress
from governance.web.progress import Progress
from governance.web.shortcuts import Request, page, paged

HISTORY = 12
STATES = (("", "Open"), ("completed", "Completed"), ("cancelled", "Cancelled"), ("all", "Any state"))


class Filters(forms.Form):
    q = forms.CharField(required=False, max_length=200)
    contract = forms.CharField(required=False, max_length=100)
    team = forms.CharField(required=False, max_length=100)
    state = forms.ChoiceField(required=False, choices=[*STATES, ("open", "Open")])
    status = forms.ChoiceField(required=False, choices=[(each, each) for each in (*Status, "remaining")])
    mine = forms.BooleanField(required=False)
    at_risk = forms.BooleanField(required=False)


def _filters(request: Request) -> dict[str, Any]:
    """A filter that makes no sense is left out, which can only show more."""
    form = Filters(request.GET)
    form.is_valid()
    return {name: value for name, value in form.cleaned_data.items() if value}


def deprecation_numbered(pk: int) -> Deprecation:
    return get_object_or_404(standings.deprecations(), pk=pk)


def _matching(wanted: dict[str, Any], user: User) -> QuerySet[Deprecation]:
    found = standings.deprecations()
    if wanted.get("state") != "all":
        found = found.filter(state=wanted.get("state", Deprecation.State.OPEN))
    for name, lookup in (("team", "contract__team__slug"), ("contract", "contract__slug")):
        found = found.filter(**{lookup: wanted[name]}) if name in wanted else found
    if words := wanted.get("q"):
        found = found.filter(Q(field__icontains=words) | Q(contract__slug__icontains=words))
    if wanted.get("mine"):
        reaching = dependencies.deprecations_reaching(dependencies.spoken_for_by(user))
        found = found.filter(Q(contract__team__in=user.team_ids) | Q(pk__in=reaching))
    return found.reverse() if wanted.get("state") in ("completed", "cancelled") else found


@require_safe
def index(request: Request) -> HttpResponse:
    wanted = _filters(request)
    found = _matching(wanted, request.user)
    if wanted.get("at_risk"):
        shown = paged(request, list(filter(outlook.is_at_risk, standings.assess_all(found.filter(outlook.due_soon())))))
        assessments = list(shown)
    else:
        shown = paged(request, found)
        assessments = standings.assess_all(shown)
    axis = charts.Axis.around((each.deprecation for each in assessments), timezone.now())
    context = {"page": shown, "rows": [Progress.of(each, axis) for each in assessments], "axis": axis}
    frame = {"months": axis.months(), "wanted": wanted, "teams": teams.live(), "states": STATES}
    return page(request, "deprecations/index.html", context | frame)


@require_safe
def detail(request: Request, pk: int) -> HttpResponse:
    deprecation = deprecation_numbered(pk)
    assessment = standings.assess(deprecation)
    shown = paged(request, usage_table.entries([assessment]), 100)
    context = {
        "deprecation": deprecation,
        "contract": deprecation.contract,
        "noun": progress.noun_of(deprecation),
        "progress": Progress.of(assessment),
        "page": shown,
        "lines": progress.lines([assessment], list(shown), request.user),
        "replies": deprecation.replies.select_related("consumer", "author").reverse()[:50],
        "ignored": deprecation.contract.ignored_logins.all(),
        "events": activity.events(deprecation=deprecation).exclude(consumer__isnull=False)[:HISTORY],
    }
    return page(request, "deprecations/detail.html", context)


@require_safe
def export(request: Request, pk: int) -> HttpResponse:
    assessed = [standings.assess(deprecation_numbered(pk))]
    return progress.as_csv(
        f"deprecation-{pk}.csv", progress.lines(assessed, usage_table.entries(assessed), request.user)
    )


@require_safe
def usage(request: Request, as_csv: bool = False) -> HttpResponse:
    wanted = {name: value for name, value in _filters(request).items() if name not in ("state", "at_risk")}
    narrowed = {name: value for name, value in wanted.items() if name == "contract"}
    assessed = standings.assess_all(_matching(narrowed, request.user))
    entries = _entries(assessed, wanted, request.user)
    if as_csv:
        return progress.as_csv("usage.csv", progress.lines(assessed, _with_status(entries, wanted), request.user))
    shown = paged(request, _with_status(entries, wanted))
    context = {
        "page": shown,
        "lines": progress.lines(assessed, list(shown), request.user),
        "totals": [(each.value, sum(party.status is each for _, party in entries)) for each in Status],
        "wanted": wanted,
        "teams": teams.live(),
    }
    return page(request, "usage/index.html", context)


Entry = tuple[Deprecation, standings.Party]


def _entries(assessed: Sequence[Assessment], wanted: dict[str, Any], user: User) -> list[Entry]:
    """Here a team, or "mine", matches on either side: the contract's or the consumer's."""
    entries = usage_table.entries(assessed)
    if words := wanted.get("q", "").lower():
        entries = [each for each in entries if words in _words_of(*each)]
    if slug := wanted.get("team"):
        entries = [(of, party) for of, party in entries if slug in _team_slugs(of, party)]
    if wanted.get("mine"):
        mine = set(dependencies.spoken_for_by(user))
        entries = [
            (of, party) for of, party in entries if of.contract.team_id in user.team_ids or party.consumer in mine
        ]
    return entries


def _words_of(deprecation: Deprecation, party: standings.Party) -> str:
    return " ".join([deprecation.subject, deprecation.contract.slug, party.name, *party.logins]).lower()


def _team_slugs(deprecation: Deprecation, party: standings.Party) -> list[str]:
    return [owned.team.slug for owned in (deprecation.contract, party.consumer) if owned]


def _with_status(entries: list[Entry], wanted: dict[str, Any]) -> list[Entry]:
    status = wanted.get("status")
    chosen = [each for each in Status if status in (None, each) or (status == "remaining" and each.remains)]
    return [entry for entry in entries if entry[1].status in chosen]


urlpatterns = [
    path("deprecations/", index, name="deprecations"),
    path("deprecations/<int:pk>/", detail, name="deprecation"),
    path("deprecations/<int:pk>/usage.csv", export, name="deprecation-csv"),
    path("usage/", usage, name="usage"),
    path("usage/export.csv", usage, {"as_csv": True}, name="usage-csv"),
]
