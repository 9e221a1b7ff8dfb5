"""Which deprecations need someone: those at risk, those overdue, and who must act on them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from governance.engine.policy import RemoveWhen
from governance.engine.timeline import Stage
from governance.models import Deprecation, Team
from governance.services import standings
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


def is_overdue(assessment: Assessment) -> bool:
    return assessment.stage is Stage.SUNSET and bool(assessment.blockers)


def standing_of(assessment: Assessment) -> str:
    """One word for a whole deprecation."""
    if not assessment.deprecation.is_open:
        return assessment.deprecation.state
    if assessment.ready:
        return "ready"
    if is_overdue(assessment):
        return "overdue"
    return "at_risk" if is_at_risk(assessment) else "open"


def debtors(assessments: Iterable[Assessment]) -> list[Debtor]:
    """Who must act, the nearest deadline first."""
    names: defaultdict[Team | None, set[str]] = defaultdict(set)
    first: dict[Team | None, Deprecation] = {}
    for assessment in sorted(assessments, key=lambda each: each.deprecation.sunset):
        for party in assessment.remaining:
            team = party.consumer.team if party.consumer and not party.consumer.unclaimed else None
            names[team].add(party.name)
            first.setdefault(team, assessment.deprecation)
    return [Debtor(team, sorted(names[team]), deprecation) for team, deprecation in first.items()]
