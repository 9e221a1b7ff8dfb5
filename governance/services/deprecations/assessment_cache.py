"""Who stands where in each deprecation, kept so that company-wide lists can count and page without assessing all.

A cached assessment says what a fresh one would, or it is not used. Taking a contract's lock deletes its own; each
is written under that lock, and lapses when the clock alone could change it. No verdict and no notice rests on one.
"""

import json
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from governance.engine.deprecations import statuses
from governance.engine.deprecations.statuses import REMAINING
from governance.engine.timeline import Stage
from governance.models import CachedAssessment, Deprecation
from governance.models.compiled import compiled
from governance.services.deprecations import assessments
from governance.services.deprecations.assessments import Assessment
from governance.services.deprecations.usage_rows import UsageRow, may_turn_on_downstream
from governance.services.locks import lock_idle_contracts

NEVER = datetime(9999, 1, 1, tzinfo=UTC)
LOCKED_AT_ONCE = 50
STORED = ("places", "overdue", "covered", "lapses_at")


class CachedRow(NamedTuple):
    """A party, as far as lists count and filter it."""

    name: str
    status: str
    consumer_id: int | None
    team_id: int | None
    claimed: bool
    logins: str
    written_name: str = ""  # a consumer's, where its slug cannot say it

    @property
    def label(self) -> str:
        return self.written_name or self.name

    @classmethod
    def of(cls, party: UsageRow) -> "CachedRow":
        consumer, logins = party.consumer, " ".join(sorted({use.login for use in party.uses}))
        if consumer is None:
            return cls(party.name, str(party.status), None, None, False, logins)
        claimed = not consumer.unclaimed
        return cls(party.name, str(party.status), consumer.id, consumer.team_id, claimed, logins, consumer.name)


Places = tuple[CachedRow, ...]


class Outline(NamedTuple):
    """As much of an assessment as lists need."""

    deprecation_id: int
    places: Places
    remaining: Places
    overdue: bool
    covered: bool  # by current logs
    assessment: Assessment | None = None  # where it had to be worked out

    @classmethod
    def of(cls, assessment: Assessment) -> "Outline":
        places, covered = map(CachedRow.of, assessment.parties), assessment.coverage.current(assessment.now)
        return cls(assessment.deprecation.pk, *_with_remaining(places), assessment.overdue, bool(covered), assessment)


def of(chosen: QuerySet[Deprecation]) -> list[Outline]:
    """In the order of the deprecations. Those with no cached assessment that holds now are assessed."""
    return _from_rows(list(_rows(chosen)))


def by_ids(ids: Collection[int]) -> list[Outline]:
    return _from_rows(_by_ids(ids))


def due_by(day: date) -> list[Outline]:
    return _from_rows(_due_by(day))


def _rows(chosen: QuerySet[Deprecation]) -> QuerySet[Deprecation, Any]:
    rest = (f"cached__{name}" for name in STORED[1:])
    return chosen.values_list("id", "cached__made_at", Cast("cached__places", TextField()), *rest)


@compiled
def _by_ids(ids: Collection[int]) -> QuerySet[Deprecation, Any]:
    return _rows(Deprecation.objects.filter(pk__in=ids))


@compiled
def _due_by(day: date) -> QuerySet[Deprecation, Any]:
    return _rows(Deprecation.objects.filter(state=Deprecation.State.OPEN, sunset__lte=day))


def _from_rows(rows: list[Any]) -> list[Outline]:
    now = timezone.now()
    found = {
        pk: Outline(pk, *_decoded(places), overdue, covered)
        for pk, made_at, places, overdue, covered, lapses_at in rows
        if made_at and made_at <= now < lapses_at
    }
    missing = _assess([row[0] for row in rows if row[0] not in found], now)
    found |= {each.deprecation.pk: Outline.of(each) for each in missing}
    return [found[row[0]] for row in rows]


@lru_cache(maxsize=2048)  # most outlines stay the same for days, and some pages read them all
def _decoded(text: str) -> tuple[Places, Places]:
    return _with_remaining(map(CachedRow._make, json.loads(text)))


def _with_remaining(places: Iterable[CachedRow]) -> tuple[Places, Places]:
    everyone = tuple(places)
    return everyone, tuple(place for place in everyone if place.status in REMAINING)


def assessed(outlines: Sequence[Outline]) -> list[Assessment]:
    """The whole story of the few that a page shows."""
    fresh = _assess([each.deprecation_id for each in outlines if not each.assessment], timezone.now())
    by_id = {each.deprecation.pk: each for each in fresh}
    return [each.assessment or by_id[each.deprecation_id] for each in outlines]


def _assess(ids: list[int], now: datetime) -> list[Assessment]:
    return assessments.assess_all(assessments.by_ids(ids), now) if ids else []


def keep(assessed: Iterable[Assessment], now: datetime) -> None:
    """Write again each cached assessment that differs from these, which also mends any edit that took no lock."""
    rows = _rows(Deprecation.objects.filter(cached__isnull=False).order_by())
    stored = {pk: (_decoded(places)[0], *rest) for pk, _, places, *rest in rows}
    differing = [each.deprecation for each in assessed if stored.get(each.deprecation.pk) != _values(each)]
    contract_ids = sorted({each.contract_id for each in differing})
    for start in range(0, len(contract_ids), LOCKED_AT_ONCE):
        _write(contract_ids[start : start + LOCKED_AT_ONCE], now)


@transaction.atomic
def _write(contract_ids: list[int], now: datetime) -> None:
    store(assessments.assess_all(assessments.open_in(lock_idle_contracts(contract_ids)), now))


def store(assessed: Iterable[Assessment]) -> None:
    """The caller holds the contracts' locks, and changes nothing more."""
    CachedAssessment.objects.bulk_create(
        CachedAssessment(deprecation=each.deprecation, made_at=each.now, **dict(zip(STORED, values, strict=True)))
        for each in assessed
        if (values := _values(each))
    )


def _values(assessment: Assessment) -> tuple[Any, ...] | None:
    """As STORED lists them. None where what takes no lock could change them: a notice's arrival, a read downstream."""
    if assessment.stage is Stage.SUNSET and any(map(_awaits_notice, assessment.remaining)):
        return None
    if may_turn_on_downstream(assessment.deprecation, assessment.reach, assessment.parties):
        return None
    outline = Outline.of(assessment)
    return outline.places, outline.overdue, outline.covered, _lapses_at(assessment)


def _awaits_notice(party: UsageRow) -> bool:
    return party.untold and party.consumer is not None and not party.consumer.unclaimed


def _lapses_at(assessment: Assessment) -> datetime:
    readers = [(party.reading, party.window) for party in assessment.parties if party.reading]
    sunset_at = assessment.deprecation.sunset_at if assessment.stage < Stage.SUNSET else NEVER
    moments = [sunset_at, *(row.doubt.until for row in assessment.doubts)]
    moments.append(statuses.steady_until(readers, assessment.counted, assessment.now))
    moments.append(statuses.steady_until((), assessment.coverage, assessment.now))
    return min(filter(None, moments))
