"""Gathering the doubts about deprecations, and setting each against what people have accepted."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q
from django.utils import timezone

from governance.engine.deprecations import blind_spots, missing_logs
from governance.engine.deprecations.coverage import Coverage, Span
from governance.engine.deprecations.doubts import Doubt
from governance.models import Acceptance, Deprecation
from governance.services.usage import catalog_doubts, connection_doubts
from governance.services.usage.coverage import spans_of


class DoubtRow(NamedTuple):
    """A doubt as pages and the API list it."""

    doubt: Doubt
    acceptance: Acceptance | None

    @property
    def accepted(self) -> bool:
        return self.acceptance is not None


@dataclass(frozen=True)
class Accepted:
    """What has been accepted for one deprecation, by its owner or for a whole source."""

    acceptances: list[Acceptance]

    def fill(self, logs: Coverage) -> Coverage:
        """The coverage that counts for this deprecation."""
        gaps: defaultdict[str, list[Span]] = defaultdict(list)
        for each in self._of_gaps():
            gaps[each.source_name] += spans_of(each.gaps)
        return missing_logs.with_accepted(logs, gaps)

    def of(self, doubt: Doubt) -> Acceptance | None:
        if doubt.gaps:  # what was accepted has been filled, so a gap that is left is a new one
            return None
        for each in reversed(self.acceptances):
            if each.doubt == doubt.id and set(doubt.covers) <= set(each.covers):
                return each
        return None

    def rows(self, doubts: Iterable[Doubt]) -> list[DoubtRow]:
        """Those that are open come first. An accepted gap is listed as it was shown then."""
        found = [DoubtRow(doubt, self.of(doubt)) for doubt in doubts]
        for each in self._of_gaps():
            shown = Doubt(id=each.doubt, message=each.message, remedy=missing_logs.FILL_GAP, source=each.source_name)
            found.append(DoubtRow(shown, each))
        return sorted(found, key=lambda row: row.accepted)

    def _of_gaps(self) -> list[Acceptance]:
        return [each for each in self.acceptances if each.gaps]


def accepted_for(chosen: Sequence[Deprecation]) -> dict[int, Accepted]:
    if not chosen:
        return {}
    wanted = Q(deprecation__in=[each.pk for each in chosen]) | Q(deprecation=None)
    by_deprecation = defaultdict(list)
    for each in Acceptance.objects.filter(wanted).select_related("source", "accepted_by"):
        by_deprecation[each.deprecation_id].append(each)
    return {each.pk: Accepted(by_deprecation[None] + by_deprecation[each.pk]) for each in chosen}


def about_sources(chosen: Sequence[Deprecation], counted: dict[int, Coverage], now: datetime) -> dict[int, list[Doubt]]:
    """The doubts that are about no one reader, by deprecation. `counted` has the accepted gaps filled."""
    zone = timezone.get_default_timezone()
    found = catalog_doubts.doubts_of(chosen, now)
    connections = connection_doubts.Connections(chosen, counted)
    for each in chosen:
        coverage = counted[each.pk]
        found[each.pk] += [connections.explained(doubt, coverage) for doubt in missing_logs.doubts(coverage, now, zone)]
        found[each.pk] += connections.doubts(each, now) + blind_spots.doubts(coverage)
    return found
