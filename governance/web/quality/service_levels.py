"""A contract's Health tab, a run's page, and the scorecard."""

import json
import shlex
from typing import Any

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views.decorators.http import require_POST, require_safe

from governance.engine.quality.service_levels.objectives import span, unmonitored
from governance.models import Run, Track
from governance.services.quality import incidents, measuring, service_levels
from governance.services.quality.service_levels import ObjectiveState
from governance.services.reports import scorecard
from governance.web import plain_words
from governance.web.contracts.tabs import contract_named, major_query, opened, tab_page, tab_url
from governance.web.shortcuts import Request, done, page, paged

STRIP_DAYS = 90
LISTED = 10
PERIODS = (30, 90, 365)


@require_safe
def health(request: Request, slug: str) -> HttpResponse:
    track = opened(request, slug)
    parsed, reasons = track.current.parsed, service_levels.quarantine_by_reason(track)
    context = {
        "health": service_levels.track_health(track),
        "objectives": [(each, _strip(each)) for each in service_levels.states(track)],
        "unmonitored": [plain_words.service_level(level) for level in unmonitored(parsed)],
        "running": list(incidents.running(track)),
        "incidents": track.incidents.all()[:LISTED],
        "page": paged(request, track.runs.defer("measurements", "violations"), LISTED),
        "reasons": reasons[:LISTED],
        "more_reasons": len(reasons[LISTED:]),
        "table": len(parsed.tables) > 1,
        "examples": _examples(track, request.build_absolute_uri("/api/v1/runs/")),
        "zone": settings.TIME_ZONE,
        "measuring": measuring.state(track.contract),
    }
    return tab_page(request, track, "Health", "service_levels/health.html", context)


@require_POST
def switch_measuring(request: Request, slug: str) -> HttpResponse:
    contract = contract_named(slug)
    to = f"{contract.get_absolute_url()}health/"
    if request.POST.get("on") == "no":
        measuring.turn_off(contract, actor=request.user)
        return done(request, "Measuring is off.", to)
    measuring.turn_on(contract, actor=request.user, versions=request.POST.get("versions"))
    return done(request, "Measuring is on, and a sync was asked for.", to)


def _examples(track: Track, url: str) -> tuple[str, str]:
    slug, tables = track.contract.slug, track.current.parsed.tables
    table = {"table": tables[0].name} if len(tables) > 1 else {}
    major = {"major": track.major} if major_query(track) else {}
    options = [word for name, value in (table | major).items() for word in (f"--{name}", str(value))]
    body = shlex.quote(json.dumps({"contract": slug, **table, **major, "rows": 1200}))
    return (
        shlex.join(["forewarn", "validate", "data.csv", "--contract", slug, *options, "--report"]),
        f'curl --fail-with-body {url} \\\n  -H "Authorization: Bearer $FOREWARN_TOKEN" \\\n  --json {body}',
    )


def _strip(standing: ObjectiveState) -> list[dict[str, Any]]:
    days = standing.attainment.days[-STRIP_DAYS:]
    slot = 100 / len(days)
    return [{"of": day, "x": f"{index * slot:.2f}%", "width": f"{slot * 0.84:.2f}%"} for index, day in enumerate(days)]


@require_safe
def run(request: Request, pk: int) -> HttpResponse:
    found = get_object_or_404(Run.objects.select_related("track__contract", "reported_by"), pk=pk)
    context = {
        "run": found,
        "health_url": tab_url(found.track, "health/"),
        "latency": [(name, span(seconds)) for name, seconds in sorted(found.latency.items())],
        "page": paged(request, [_measured(found, *each) for each in sorted(found.measurements.items())], 200),
    }
    return page(request, "service_levels/run.html", context)


def _measured(run: Run, field: str, figures: dict[str, float]) -> tuple[str, list[tuple[str, str]]]:
    nulls = ("Null", _share(figures.get("null_rate")))
    if run.is_measured:
        in_load = ("Null in the latest load", _share(figures.get("load_null_rate")))
        return field, [nulls, in_load] if run.is_timed else [nulls]
    names = {"min": "Lowest", "mean": "Mean", "max": "Highest", "stddev": "Deviation"}
    return field, [nulls, *((label, _figure(figures.get(name))) for name, label in names.items())]


def _share(value: float | None) -> str:
    return "" if value is None else f"{value:.1%}"


def _figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


@require_safe
def scores(request: Request) -> HttpResponse:
    days = next((each for each in PERIODS if str(each) == request.GET.get("days")), scorecard.DEFAULT_DAYS)
    since, team = scorecard.start_of(days), request.GET.get("team", "")
    rows = scorecard.scores(days)
    chosen = next((each.team for each in rows if each.team.slug == team), None)
    theirs = {"team": chosen} if chosen else {}
    context = {
        "scores": rows,
        "days": days,
        "periods": PERIODS,
        "chosen": chosen,
        "page": paged(request, scorecard.blocked_checks(since).filter(**theirs), LISTED),
        "overrides": scorecard.overrides(since).filter(**theirs).select_related("deprecation")[:50],
    }
    return page(request, "service_levels/scorecard.html", context)


urlpatterns = [
    path("contracts/<slug:slug>/health/", health, name="contract-health"),
    path("contracts/<slug:slug>/measuring/", switch_measuring, name="contract-measuring"),
    path("runs/<int:pk>/", run, name="run"),
    path("scorecard/", scores, name="scorecard"),
]
