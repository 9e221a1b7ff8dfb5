"""Opening and ending incidents, and alerting people once each way. Callers hold the contract's lock."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q, QuerySet
from django.utils import timezone

from governance.models import Consumer, Incident, Notice, Run, Track, User
from governance.models.compiled import compiled
from governance.notices import outbox
from governance.notices.kinds import Kind
from governance.notices.texts import incidents as texts
from governance.services import audit
from governance.services.usage.dependents import audiences

MOST_FINDINGS = 100
HAS_ENDED = Q(closed_at__isnull=False)


@dataclass(frozen=True, kw_only=True)
class Breach:
    key: str
    kind: str
    table: str
    summary: str
    since: datetime
    fields: Sequence[str] = ()  # none means the whole table
    findings: Sequence[str] = ()
    run: Run | None = None


def listed() -> QuerySet[Incident]:
    return Incident.objects.select_related("track__contract__team", "team")


def running(track: Track) -> QuerySet[Incident]:
    return track.incidents.filter(state=Incident.State.OPEN)


def concerning(user: User) -> list[Incident]:
    """The open incidents of their teams' contracts, and those of which one of their teams was alerted."""
    alerted = set(_alerts(user.team_ids))
    still_open = Incident.objects.filter(state=Incident.State.OPEN).only("opened_at") if alerted else ()
    return _concerning(user.team_ids, [each.pk for each in still_open if each.dedup_key in alerted])


@compiled
def _alerts(team_ids: Collection[int]) -> QuerySet[Notice, str]:
    """The keys of these teams' alerts about contracts that have an open incident."""
    troubled = Incident.objects.filter(state=Incident.State.OPEN).values("track__contract")
    alerts = Notice.objects.filter(kind=Kind.INCIDENT_OPENED, team__in=team_ids, contract__in=troubled)
    return alerts.order_by().values_list("dedup_key", flat=True)


@compiled
def _concerning(team_ids: Collection[int], heard: Collection[int]) -> QuerySet[Incident]:
    return listed().filter(Q(track__contract__team__in=team_ids) | Q(pk__in=heard), state=Incident.State.OPEN)


def notices(incident: Incident) -> QuerySet[Notice]:
    found = Notice.objects.filter(contract=incident.track.contract_id, dedup_key=incident.dedup_key)
    return found.select_related("team", "consumer").order_by("id")


def note(track: Track, breach: Breach) -> Incident:
    """Open an incident, or add to the open one. Nobody is told until `alert`."""
    incident = running(track).filter(key=breach.key).first()
    if incident is None:
        return _open(track, breach)
    fields = list(dict.fromkeys([*incident.fields, *breach.fields])) if incident.fields and breach.fields else []
    if fields != incident.fields:
        incident.fields, incident.alerted_at = fields, None  # it now reaches people who have not heard
    if breach.run or breach.kind == Incident.Kind.SCHEMA:
        incident.run, incident.summary = breach.run, breach.summary
        incident.findings = list(breach.findings[:MOST_FINDINGS])
    incident.save()
    return incident


def _open(track: Track, breach: Breach) -> Incident:
    incident = track.incidents.create(
        team=track.contract.team,
        key=breach.key,
        kind=breach.kind,
        table=breach.table,
        fields=list(breach.fields),
        summary=breach.summary,
        findings=list(breach.findings[:MOST_FINDINGS]),
        run=breach.run,
        opened_at=breach.since,
    )
    _record(incident, "incident.opened", "opened")
    return incident


def alert(incident: Incident, *, budget: str = "") -> None:
    """Tell the owner and the affected consumers. The keys keep anyone from hearing twice."""
    if incident.alerted_at:
        return
    contract, consumers, dedup_key = incident.track.contract, affected(incident), incident.dedup_key
    key, kind = f"incident:{incident.pk}:opened", Kind.INCIDENT_OPENED
    message = texts.opened(incident, budget=budget, readers=len(consumers))
    outbox.tell_owner(f"{key}:team:{contract.team_id}", kind, message, contract, dedup_key=dedup_key)
    for consumer in consumers:
        message = texts.opened(incident, consumer, budget=budget)
        outbox.tell_consumer(f"{key}:{consumer.pk}", kind, message, consumer, contract, dedup_key=dedup_key)
    incident.alerted_at = timezone.now()
    incident.save(update_fields=["alerted_at"])


def affected(incident: Incident) -> list[Consumer]:
    paths = incident.paths
    members = audiences({incident.track: paths})[incident.track_id]
    return [
        member.consumer
        for member in members
        if member.consumer and not member.consumer.archived_at and any(map(member.depends_on, paths))
    ]


def end(incident: Incident, ending: str, *, recovered: bool = True) -> None:
    incident.state = Incident.State.RECOVERED if recovered else Incident.State.CLOSED
    incident.closed_at, incident.ending = timezone.now(), ending
    incident.save()
    _record(incident, f"incident.{incident.state}", "saw the end of" if recovered else "closed", ending)
    _tell_end(incident)


def _tell_end(incident: Incident) -> None:
    """Each alert is ended where it was raised, even if the contract or the consumer has changed hands since."""
    contract, dedup_key = incident.track.contract, incident.dedup_key
    key, kind = f"incident:{incident.pk}:ended", Kind.INCIDENT_RECOVERED
    alerts = list(notices(incident).filter(kind=Kind.INCIDENT_OPENED).prefetch_related("addressees"))
    outbox.tell_owner(f"{key}:team:{contract.team_id}", kind, texts.ended(incident), contract, dedup_key=dedup_key)
    for each in alerts:
        outbox.notify(
            f"{key}:{each.consumer_id or f'team:{each.team_id}'}",
            kind,
            texts.ended(incident, each.consumer),
            team=each.team,
            people=[addressee.address for addressee in each.addressees.all()],
            consumer=each.consumer,
            contract=contract,
            dedup_key=dedup_key,
        )
    for consumer in () if alerts else affected(incident):  # it was over before any sweep saw it
        message = texts.ended(incident, consumer)
        outbox.tell_consumer(f"{key}:{consumer.pk}", kind, message, consumer, contract, dedup_key=dedup_key)


def _record(incident: Incident, action: str, verb: str, reason: str = "") -> None:
    summary = f"{verb} an incident: {incident.get_kind_display().lower()} in {incident.subject}"
    data = {"incident": incident.pk}
    audit.record(None, action, summary, reason=reason or incident.summary, contract=incident.track.contract, data=data)
