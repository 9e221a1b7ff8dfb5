"""A contract's Usage tab: reads over time, by field and by reader."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from django.http import HttpResponse
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_safe

from governance.engine.deprecations.coverage import Coverage
from governance.engine.paths import format_path, overlaps
from governance.models import Deprecation, Track
from governance.services import tracks
from governance.services.usage import catalog_contents, database_names
from governance.services.usage.coverage import coverage_of, of_field
from governance.services.usage.dependents import Member, Use, audience
from governance.services.usage.read_counts import ReadCounts
from governance.web import charts
from governance.web.contracts.tabs import opened, tab_page
from governance.web.shortcuts import Request, paged

PERIODS = (30, 90)
READERS_LISTED = 100


@dataclass(frozen=True)
class Tally:
    """Some uses, added up."""

    series: charts.Series
    last_read_at: datetime | None
    evidence: str | None


@dataclass(frozen=True)
class ReadsTable:
    counts: ReadCounts
    coverage: Coverage
    now: datetime

    def tally(self, uses: Sequence[Use]) -> Tally:
        # A login that several consumers share comes once for each, and `daily` counts it once.
        series = charts.series(self.counts.daily(uses), self.coverage, self.now)
        latest = max((use.reading for use in uses), key=lambda reading: reading.last_read_at, default=None)
        return Tally(series, latest.last_read_at if latest else None, latest.last_evidence if latest else None)


@require_safe
def usage(request: Request, slug: str) -> HttpResponse:
    track, now = opened(request, slug), timezone.now()
    days = next((each for each in PERIODS if str(each) == request.GET.get("days")), PERIODS[0])
    field, reader = request.GET.get("field", ""), request.GET.get("reader", "")
    chosen = tracks.resolve_field(track, field) if field else ()
    members = [(each, each.uses_of(chosen)) for each in audience(track) if reader in ("", each.name)]
    uses = [use for _, own in members for use in own]
    whole = coverage_of([track.contract_id])[track.contract_id]
    ledger = ReadsTable(ReadCounts(uses, now, days), of_field(whole, track, chosen), now)
    shown = paged(request, [each.path for each in track.current.parsed.walk() if overlaps(chosen, each.path)])
    readers = sorted(((each, ledger.tally(own)) for each, own in members if own), key=lambda row: -row[1].series.total)
    context = {
        "page": shown,
        "total": ledger.tally(uses),
        "fields": _fields(track, list(shown), [each for each, _ in members], replace(ledger, coverage=whole)),
        "readers": readers[:READERS_LISTED],
        "reader_count": len(readers),
        "coverage": ledger.coverage,
        "span": ledger.coverage.current(now),
        "silent": ledger.coverage.silent(now),
        "unlisted": catalog_contents.unlisted_columns(track),
        "ignored": track.contract.ignored_logins.all(),
        "databases": database_names.own(track.contract),
        "other_names": track.contract.database_names.all(),
    }
    asked = {"days": days, "periods": PERIODS, "field": format_path(chosen), "reader": reader}
    return tab_page(request, track, "Usage", "usage/contract.html", context | asked)


def _fields(
    track: Track, paths: Sequence[tuple[str, ...]], members: Sequence[Member], ledger: ReadsTable
) -> list[tuple[str, int, Tally, Deprecation | None]]:
    deprecated = {each.path: each for each in track.deprecations.filter(state=Deprecation.State.OPEN)}
    rows = []
    for each in paths:
        by_member = [uses for member in members if (uses := member.uses_of(each))]
        own = replace(ledger, coverage=of_field(ledger.coverage, track, each))
        tally = own.tally([use for uses in by_member for use in uses])
        rows.append((format_path(each), len(by_member), tally, deprecated.get(each)))
    return rows


urlpatterns = [path("contracts/<slug:slug>/usage/", usage, name="contract-usage")]
