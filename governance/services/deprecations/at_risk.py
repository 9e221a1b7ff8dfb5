"""Which deprecations need someone: those at risk, those overdue, and who must act on them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.utils import timezone

from governance.engine.policy import RemoveWhen
from governance.models import Deprecation, Team
from governance.models.compiled import compiled, counting
from governance.services.accounts import teams
from governance.services.deprecations import assessment_cache, assessments
from governance.services.deprecations.assessment_cache import Outline
from governance.services.deprecations.assessments import Assessment

HORIZON_DAYS = 30


@dataclass(frozen=True)
class PendingTeam:
    """A team's consumers that have yet to move. `team_id` is None for readers that belong to nobody."""

    team_id: int | None
    names: dict[str, str]  # each one's label, by its slug or login
    first_id: int  # the deprecation that first waits for one of them


@dataclass(frozen=True)
class PendingTeamRow:
    """One team that still has to migrate, as a row on Home."""

    team: Team | None
    names: list[str]
    first: Deprecation


class ListRow(NamedTuple):
    deprecation: Deprecation
    outline: Outline
    standing: str


def open_deprecations() -> QuerySet[Deprecation]:
    return assessments.deprecations().filter(state=Deprecation.State.OPEN)


def horizon() -> date:
    return timezone.localdate() + timedelta(days=HORIZON_DAYS)


def due_soon() -> Q:
    return Q(state=Deprecation.State.OPEN, sunset__lte=horizon())


def could_be_ready(today: date) -> Q:
    """Narrows what must be assessed: before its sunset, only a policy that accepts disuse opens a removal."""
    return Q(sunset__lt=today) | Q(track__remove_when__in=[RemoveWhen.UNUSED, RemoveWhen.EITHER])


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


def outlines(shown: Sequence[Outline]) -> list[ListRow]:
    """For the rows of a list. A cached assessment is trusted only where it says that something is still in the way."""
    found = {each.pk: each for each in assessments.by_ids([outline.deprecation_id for outline in shown])}
    blocked = {it.deprecation_id: row for it in shown if (row := _blocked(found[it.deprecation_id], it))}
    rest = assessment_cache.assessed([outline for outline in shown if outline.deprecation_id not in blocked])
    by_id = blocked | {it.deprecation.pk: ListRow(it.deprecation, Outline.of(it), standing_of(it)) for it in rest}
    return [by_id[outline.deprecation_id] for outline in shown]


def _blocked(deprecation: Deprecation, outline: Outline) -> ListRow | None:
    if not (deprecation.is_open and outline.remaining):
        return None
    if outline.overdue:
        return ListRow(deprecation, outline, "overdue")
    if deprecation.sunset_at < timezone.now():
        return None  # ready by its date, or by an override
    return ListRow(deprecation, outline, "at_risk" if deprecation.sunset <= horizon() else "open")


def among(due: Iterable[Outline]) -> list[Outline]:
    """Of the deprecations that are due soon, those that `is_at_risk` holds for."""
    return [each for each in due if each.remaining]


def open_count() -> int:
    return sum(_open_count())


@compiled
def _open_count() -> QuerySet[Any, int]:
    return counting(Deprecation.objects.filter(state=Deprecation.State.OPEN))


def debts(due: Iterable[Outline]) -> list[PendingTeam]:
    """Who must act, in the order of the deprecations that first wait for them."""
    found: dict[int | None, PendingTeam] = {}
    for outline in due:
        for place in outline.remaining:
            team_id = place.team_id if place.claimed else None
            if team_id not in found:
                found[team_id] = PendingTeam(team_id, {}, outline.deprecation_id)
            found[team_id].names[place.name] = place.label
    return list(found.values())


def debtors(shown: Collection[PendingTeam]) -> list[PendingTeamRow]:
    owing: dict[int | None, Team] = {it.pk: it for it in teams.by_ids({it.team_id for it in shown if it.team_id})}
    firsts = {each.pk: each for each in assessments.named({debt.first_id for debt in shown})}
    return [PendingTeamRow(owing.get(it.team_id), sorted(it.names.values()), firsts[it.first_id]) for it in shown]
