"""Which deprecations need someone: those at risk, those overdue, and who must act on them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from governance.engine.policy import RemoveWhen
from governance.models import Deprecation, Team
from governance.services import standings
from governance.services.rosters import Roster
from governance.services.standings import Assessment

HORIZON_DAYS = 30


@dataclass(frozen=True)
class Debtor:
    """A team whose consumers have yet to move. `team` is None for readers that belong to nobody."""

    team: Team | None
    names: list[str]
    first: Deprecation


def open_deprecations() -> QuerySet[Deprecation]:
    return standings.deprecations().filter(state=Deprecation.State.OPEN)


def horizon() -> date:
    return timezone.localdate() + timedelta(days=HORIZON_DAYS)


def due_soon() -> Q:
    return Q(state=Deprecation.State.OPEN, sunset__lte=horizon())


def could_be_ready() -> Q:
    """Narrows what must be assessed: before its sunset, only a policy that accepts disuse opens a removal."""
    return Q(sunset__lt=timezone.localdate()) | Q(track__remove_when__in=[RemoveWhen.UNUSED, RemoveWhen.EITHER])


def is_at_risk(assessment: Assessment) -> bool:
    """Its sunset is near or past, and somebody may still be hurt."""
    deprecation = assessment.deprecation
    return deprecation.is_open and deprecation.sunset <= horizon() and bool(assessment.remaining)


def standing_of(assessment: Assessment) -> str:
    """One word for a whole deprecation."""
    if not assessment.deprecation.is_open:
        return assessment.deprecation.state
    if assessment.ready:
        return "ready"
    if assessment.overdue:
        return "overdue"
    return "at_risk" if is_at_risk(assessment) else "open"


def at_risk(due: Iterable[Roster]) -> list[Roster]:
    """Of the deprecations that are due soon, those that `is_at_risk` holds for."""
    return [each for each in due if each.remaining]


def debtors(rosters: Iterable[Roster]) -> list[Debtor]:
    """Who must act, in the order of the deprecations that first wait for them."""
    names: defaultdict[int | None, set[str]] = defaultdict(set)
    first: dict[int | None, int] = {}
    for roster in rosters:
        for place in roster.remaining:
            team_id = place.team_id if place.claimed else None
            names[team_id].add(place.name)
            first.setdefault(team_id, roster.deprecation_id)
    teams = Team.objects.in_bulk(first.keys() - {None})
    deprecations = Deprecation.objects.in_bulk(set(first.values()))
    return [Debtor(teams.get(team_id), sorted(names[team_id]), deprecations[pk]) for team_id, pk in first.items()]
