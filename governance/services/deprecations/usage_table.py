"""The usage table: who still reads each deprecated field, how much, and when last."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet
from django.utils import timezone

from governance.engine.usage.read_places import ReadPlaces
from governance.models import Deprecation
from governance.services.deprecations import assessment_cache, read_places
from governance.services.deprecations.assessment_cache import CachedRow, Outline
from governance.services.deprecations.assessments import Assessment
from governance.services.deprecations.usage_rows import UsageRow
from governance.services.usage.read_counts import ReadCounts


@dataclass(frozen=True)
class Row:
    deprecation: Deprecation
    party: UsageRow
    daily: list[int]  # the last 30 days, oldest first
    places: ReadPlaces

    @property
    def reads(self) -> int:
        return sum(self.daily)

    @property
    def reader(self) -> str | None:
        return next(iter(self.party.logins), None if self.party.consumer else self.party.name)

    @property
    def evidence(self) -> str | None:
        return self.party.reading.last_evidence if self.party.reading else None

    @property
    def told(self) -> bool:
        return self.party.consumer is not None and not self.party.untold


Listed = tuple[Outline, CachedRow]


def listed(chosen: QuerySet[Deprecation]) -> list[Listed]:
    """The table's rows in outline, to filter and page before anything is assessed or counted."""
    return [(outline, place) for outline in assessment_cache.of(chosen) for place in outline.places]


def in_full(chosen: Sequence[Listed]) -> tuple[list[Assessment], list[tuple[Deprecation, UsageRow]]]:
    """The entries for some outlines, and the assessments that they are from."""
    assessments = assessment_cache.assessed(list({outline.deprecation_id: outline for outline, _ in chosen}.values()))
    wanted = {(outline.deprecation_id, place.consumer_id or place.name) for outline, place in chosen}
    return assessments, [
        (of, party)
        for of, party in entries(assessments)
        if (of.pk, party.consumer.pk if party.consumer else party.name) in wanted
    ]


def entries(assessments: Iterable[Assessment]) -> list[tuple[Deprecation, UsageRow]]:
    """The table's rows before counting, so that a page counts only its own."""
    return [(assessment.deprecation, party) for assessment in assessments for party in assessment.parties]


def counted(chosen: Sequence[tuple[Deprecation, UsageRow]], now: datetime | None = None) -> list[Row]:
    counts = ReadCounts((use for _, party in chosen for use in party.uses), now or timezone.now())
    pairs = zip(chosen, read_places.of(chosen), strict=True)
    return [Row(deprecation, party, counts.daily(party.uses), places) for (deprecation, party), places in pairs]
