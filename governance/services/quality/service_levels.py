"""How contracts are doing against their promises, for pages and the API."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from django.db.models import Case, Exists, OuterRef, QuerySet, Value, When
from django.utils import timezone

from governance.engine.paths import overlaps
from governance.engine.quality.service_levels.attainment import Attainment
from governance.engine.quality.service_levels.objectives import WINDOW_DAYS, Kind, Terms, roughly, span
from governance.models import Contract, Incident, MeasuredTable, Objective, Run, Subscription, Track
from governance.models.compiled import compiled
from governance.notices.texts.incidents import moment
from governance.services.quality import incidents, objectives

RECENTLY = timedelta(days=WINDOW_DAYS)


class Health(StrEnum):
    BREACHED = "breached"
    DRIFTING = "drifting"
    HEALTHY = "healthy"
    PARTLY_MEASURED = "partly_measured"
    NOT_MEASURED = "not_measured"


def _state(now: datetime, recently: datetime, **mine: OuterRef) -> Case:
    """A deadline that has passed counts before the sweep finds it, so a stopped sweep hides nothing."""
    running, promises = Incident.objects.filter(state=Incident.State.OPEN, **mine), Objective.objects.filter(**mine)
    reporting = Exists(Run.objects.filter(at__gte=recently, judged=True, track__retired_at=None, **mine))
    stalled = MeasuredTable.objects.filter(MeasuredTable.IS_STALLED, track__retired_at=None, **mine)
    return Case(
        When(Exists(running.exclude(kind__in=Incident.DRIFT)), then=Value(Health.BREACHED.value)),
        When(Exists(promises.filter(due_at__lt=now)), then=Value(Health.BREACHED.value)),
        When(Exists(running), then=Value(Health.DRIFTING.value)),
        When(~Exists(promises.filter(due_at__gte=now)) & ~reporting, then=Value(Health.NOT_MEASURED.value)),
        When(
            Exists(promises.filter(due_at=None).exclude(measured_until__gte=now)),
            then=Value(Health.PARTLY_MEASURED.value),
        ),
        When(Exists(stalled), then=Value(Health.PARTLY_MEASURED.value)),
        default=Value(Health.HEALTHY.value),
    )


def with_health(contracts: QuerySet[Contract]) -> QuerySet[Contract]:
    """Adds `health` to each, in the same query."""
    return contracts.annotate(health=_state(*_moments(), track__contract=OuterRef("pk")))


def healths(contract_ids: Collection[int]) -> dict[int, str]:
    return dict(_of_contracts(contract_ids, *_moments()))


def health_of(contract: Contract) -> str:
    return getattr(contract, "health", None) or healths([contract.pk])[contract.pk]


def track_health(track: Track) -> str:
    return _of_track(track.pk, *_moments())[0]


def _moments() -> tuple[datetime, datetime]:
    now = timezone.now()
    return now, now - RECENTLY


@compiled
def _of_contracts(ids: Collection[int], now: datetime, recently: datetime) -> QuerySet[Contract, Any]:
    return Contract.objects.filter(pk__in=ids).values_list("pk", _state(now, recently, track__contract=OuterRef("pk")))


@compiled
def _of_track(track_id: int, now: datetime, recently: datetime) -> QuerySet[Track, Any]:
    found = Track.objects.filter(pk=track_id).order_by()
    return found.values_list(_state(now, recently, track=OuterRef("pk")), flat=True)


@dataclass(frozen=True)
class ObjectiveState:
    terms: Terms
    state: str  # met, breached or not_measured
    latest: str  # the last measurement, in words
    due_at: datetime | None
    attainment: Attainment
    incident: Incident | None


def states(track: Track) -> list[ObjectiveState]:
    now, running = timezone.now(), {each.key: each for each in incidents.running(track)}
    found = [_state_of(each, running.get(each.key), now) for each in track.objectives.all()]
    return sorted(found, key=lambda each: (each.terms.table, list(Kind).index(each.terms.kind)))


def _state_of(objective: Objective, incident: Incident | None, now: datetime) -> ObjectiveState:
    attainment = objectives.attainment(objective, now)
    breached = incident or (objective.due_at and objective.due_at < now)
    state = "breached" if breached else "met" if attainment.measured else "not_measured"
    return ObjectiveState(objective.terms, state, _latest(objective, now), objective.due_at, attainment, incident)


def _latest(objective: Objective, now: datetime) -> str:
    terms = objective.terms
    if not terms.kind.is_timed:
        run = objectives.last_measured(objective)
        reading = terms.read(run.load) if run else None
        return f"The last run had {reading.words}." if reading else ""
    load = objectives.anchor(objective)
    if load is None or load.data_time is None:
        return ""
    if terms.kind is Kind.DELIVERY:
        return f"Last delivered on {moment(load.at)}."
    return f"The newest data is {roughly((now - load.data_time).total_seconds())} old."


def quarantine_by_reason(track: Track) -> list[dict[str, Any]]:
    """Over the last 30 days, most rows first. A row with two reasons counts under both."""
    rows, runs, messages = Counter[tuple[str, str]](), Counter[tuple[str, str]](), dict[tuple[str, str], str]()
    recent = track.runs.filter(at__gte=timezone.now() - RECENTLY).exclude(violations=[])
    for violations in recent.values_list("violations", flat=True).iterator():
        for each in (each for each in violations if each["quarantined"]):
            reason = (each["field"], each["rule"])
            rows[reason] += each["rows"]
            runs[reason] += 1
            messages.setdefault(reason, each["message"])
    return [
        {"field": reason[0], "rule": reason[1], "message": messages[reason], "rows": count, "runs": runs[reason]}
        for reason, count in rows.most_common()
    ]


def warnings_for(subscription: Subscription) -> list[str]:
    """What a new subscriber should know. It was not there for the alerts of incidents that are already open."""
    theirs = [
        f"An incident is open: {incident}. {incident.summary}"
        for incident in incidents.running(subscription.track)
        if any(overlaps(own, path) for own in subscription.paths for path in incident.paths)
    ]
    return [*_freshness_warnings(subscription), *theirs[:5]]


def _freshness_warnings(subscription: Subscription) -> list[str]:
    """Where a subscriber needs fresher data than is promised for the tables that it reads."""
    if not (minutes := subscription.freshness_minutes):
        return []
    track = subscription.track
    needs = f"{subscription.consumer} needs data within {span(minutes * 60)}"
    limits = _freshness_limits(track.objectives.all(), _tables_read(subscription))
    if unpromised := [table for table, limit in limits.items() if limit is None]:
        where = f" for {', '.join(unpromised[:10])}" if len(unpromised) < len(track.current.parsed.tables) else ""
        return [f"{needs}, but {track} promises no freshness{where}. Ask {track.contract.team} for a promise."]
    loosest = max(limit or 0 for limit in limits.values())
    if loosest <= minutes * 60:
        return []
    return [f"{needs}, but {track} promises only {span(loosest)}. Nobody is alerted until the data is older than that."]


def _tables_read(subscription: Subscription) -> list[str]:
    named = [path[0] for path in subscription.paths if path]
    return named or [table.name for table in subscription.track.current.parsed.tables] or [""]


def _freshness_limits(promises: Iterable[Objective], tables: list[str]) -> dict[str, float | None]:
    fresh = [each.terms for each in promises if each.terms.kind is Kind.FRESHNESS]
    return {table: min((each.target for each in fresh if each.table == table), default=None) for table in tables}
