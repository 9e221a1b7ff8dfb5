"""Reading deprecations: all on one axis, one in full, and the usage table across them."""

from collections import Counter
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_safe

from governance.engine.deprecations.statuses import Status
from governance.models import Consumer, Deprecation, User
from governance.services.accounts import teams
from governance.services.consumers import dependencies
from governance.services.deprecations import accepting, assessment_cache, assessments, at_risk, usage_table
from governance.services.deprecations.usage_table import Listed
from governance.services.reports import activity
from governance.services.text_search import Query
from governance.web import charts
from governance.web.deprecations import progress
from governance.web.deprecations.progress import Progress
from governance.web.lineage import picture
from governance.web.shortcuts import Request, page, paged

HISTORY = 12
PER_PAGE = 25  # each row has a chart
STATES = (("", "Open"), ("completed", "Completed"), ("cancelled", "Cancelled"), ("all", "Any state"))


class Filters(forms.Form):
    q = forms.CharField(required=False, max_length=200)
    contract = forms.CharField(required=False, max_length=100)
    team = forms.CharField(required=False, max_length=100)
    state = forms.ChoiceField(required=False, choices=[*STATES, ("open", "Open")])
    status = forms.ChoiceField(required=False, choices=[(each, each) for each in (*Status, "remaining")])
    mine = forms.BooleanField(required=False)
    at_risk = forms.BooleanField(required=False)
    overdue = forms.BooleanField(required=False)
    due = forms.BooleanField(required=False)


def _filters(request: Request) -> dict[str, Any]:
    """A filter that makes no sense is left out, which can only show more."""
    form = Filters(request.GET)
    form.is_valid()
    return {name: value for name, value in form.cleaned_data.items() if value}


def deprecation_or_404(pk: int) -> Deprecation:
    return get_object_or_404(assessments.deprecations(), pk=pk)


def _matching(wanted: dict[str, Any], user: User) -> QuerySet[Deprecation]:
    found = assessments.deprecations()
    if wanted.get("state") != "all":
        found = found.filter(state=wanted.get("state", Deprecation.State.OPEN))
    for name, lookup in (("team", "contract__team__slug"), ("contract", "contract__slug")):
        found = found.filter(**{lookup: wanted[name]}) if name in wanted else found
    if words := wanted.get("q"):
        found = found.filter(Query(words).every_word("field", "contract__slug"))
    if wanted.get("mine"):
        reaching = dependencies.deprecations_reaching(dependencies.ids_spoken_for_by(user))
        found = found.filter(Q(contract__team__in=user.team_ids) | Q(pk__in=reaching))
    return found.reverse() if wanted.get("state") in ("completed", "cancelled") else found


@require_safe
def index(request: Request) -> HttpResponse:
    wanted = _filters(request)
    found = _matching(wanted, request.user)
    if wanted.keys() & {"due", "at_risk", "overdue"}:
        due = assessment_cache.of(found.filter(at_risk.due_soon()))
        if "at_risk" in wanted:
            due = at_risk.among(due)
        if "overdue" in wanted:
            due = [each for each in due if each.overdue]
        shown = paged(request, due, PER_PAGE)
        rows = progress.briefs(list(shown))
    else:
        shown = paged(request, found.values_list("id", flat=True), PER_PAGE)
        by_id = {each.deprecation_id: each for each in assessment_cache.by_ids(list(shown))}
        rows = progress.briefs([by_id[pk] for pk in shown])
    axis = charts.Axis.around((row.deprecation for row in rows), timezone.now())
    context = {"page": shown, "rows": [(row, axis.bar(row.deprecation)) for row in rows], "axis": axis}
    frame = {"months": axis.months(), "wanted": wanted, "teams": teams.live(), "states": STATES}
    return page(request, "deprecations/index.html", context | frame)


@require_safe
def detail(request: Request, pk: int) -> HttpResponse:
    deprecation = deprecation_or_404(pk)
    assessment = assessments.assess(deprecation)
    shown = paged(request, usage_table.entries([assessment]), 100)
    context = {
        "deprecation": deprecation,
        "contract": deprecation.contract,
        "noun": progress.noun_of(deprecation),
        "progress": Progress.of(assessment),
        "may_accept": accepting.open_to(request.user, assessment),
        "page": shown,
        "lines": progress.lines([assessment], list(shown), request.user),
        "lineage": picture.draw(deprecation.subject, assessment.reach),
        "replies": deprecation.replies.select_related("consumer", "author").reverse()[:50],
        "ignored": deprecation.contract.ignored_logins.all(),
        "events": activity.events(deprecation=deprecation).exclude(consumer__isnull=False)[:HISTORY],
    }
    return page(request, "deprecations/detail.html", context)


@require_safe
def export(request: Request, pk: int) -> HttpResponse:
    assessed = [assessments.assess(deprecation_or_404(pk))]
    return progress.as_csv(
        f"deprecation-{pk}.csv", progress.lines(assessed, usage_table.entries(assessed), request.user)
    )


@require_safe
def usage(request: Request, as_csv: bool = False) -> HttpResponse:
    wanted = {name: value for name, value in _filters(request).items() if name not in ("state", "at_risk")}
    narrowed = {name: value for name, value in wanted.items() if name == "contract"}
    listed = _listed(_matching(narrowed, request.user), wanted, request.user)
    if as_csv:
        everything = usage_table.in_full(_with_status(listed, wanted))
        return progress.as_csv("usage.csv", progress.lines(*everything, request.user))
    shown = paged(request, _with_status(listed, wanted), PER_PAGE)
    counts = Counter(place.status for _, place in listed)
    context = {
        "page": shown,
        "lines": progress.lines(*usage_table.in_full(list(shown)), request.user),
        "totals": [(each.value, counts[each]) for each in Status],
        "wanted": wanted,
        "teams": teams.live(),
    }
    return page(request, "usage/index.html", context)


def _listed(found: QuerySet[Deprecation], wanted: dict[str, Any], user: User) -> list[Listed]:
    """Each filter matches on either side: the deprecation's or the consumer's."""
    listed = usage_table.listed(found)
    if words := wanted.get("q"):
        listed = _holding(Query(words), listed, found)
    if slug := wanted.get("team"):
        listed = _of_either(listed, found.filter(contract__team__slug=slug), Consumer.objects.filter(team__slug=slug))
    if wanted.get("mine"):
        listed = _of_either(listed, found.filter(contract__team__in=user.team_ids), dependencies.spoken_for_by(user))
    return listed


def _holding(query: Query, listed: list[Listed], found: QuerySet[Deprecation]) -> list[Listed]:
    names = found.values_list("id", "field", "contract__slug", "track__major")
    about = {pk: f"{field or f'{slug} v{major}'} {slug}" for pk, field, slug, major in names}
    return [(of, it) for of, it in listed if query.is_in(f"{about.get(of.deprecation_id)} {it.name} {it.logins}")]


def _of_either(listed: list[Listed], found: QuerySet[Deprecation], consumers: QuerySet[Consumer]) -> list[Listed]:
    owned, reading = (set(each.values_list("id", flat=True)) for each in (found, consumers))
    return [(of, place) for of, place in listed if of.deprecation_id in owned or place.consumer_id in reading]


def _with_status(listed: list[Listed], wanted: dict[str, Any]) -> list[Listed]:
    status = wanted.get("status")
    chosen = {each.value for each in Status if status in (None, each) or (status == "remaining" and each.remains)}
    return [each for each in listed if each[1].status in chosen]


urlpatterns = [
    path("deprecations/", index, name="deprecations"),
    path("deprecations/<int:pk>/", detail, name="deprecation"),
    path("deprecations/<int:pk>/usage.csv", export, name="deprecation-csv"),
    path("usage/", usage, name="usage"),
    path("usage/export.csv", usage, {"as_csv": True}, name="usage-csv"),
]
