"""Each producing team's record: breaches, blocked checks and overrides."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from hashlib import sha256
from statistics import median

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from governance.engine.quality.service_levels.objectives import roughly
from governance.models import BlockedCheck, Contract, Event, Incident, Team, User
from governance.services.documents import Document
from governance.services.errors import Refused
from governance.services.permissions import acts_for
from governance.services.quality.service_levels import Health, with_health

DEFAULT_DAYS = 90


def note_blocked(contract: Contract | None, document: Document, reasons: Iterable[str], *, actor: User) -> None:
    note_blocked_text(contract, document.text, document.parsed.version, reasons, actor=actor)


def note_blocked_text(
    contract: Contract | None, text: str, version: str, reasons: Iterable[str], *, actor: User
) -> None:
    """Anyone may ask the gate about any contract, so only what the owning team sends counts against it."""
    reasons = list(reasons)
    if contract and reasons and acts_for(actor, contract.team_id):
        details = {"team": contract.team, "actor": actor, "version": version, "reasons": reasons[:20]}
        digest = sha256(" ".join(text.split()).encode(errors="replace")).hexdigest()
        BlockedCheck.objects.get_or_create(contract=contract, digest=digest, defaults=details)


@contextmanager
def noting_refusal(contract: Contract, document: Document, *, actor: User) -> Iterator[None]:
    """Goes around a publish, outside its transaction, which a refusal rolls back."""
    try:
        yield
    except Refused as refusal:
        note_blocked(contract, document, refusal.reasons, actor=actor)
        raise


@dataclass(frozen=True)
class Score:
    team: Team
    contracts: int
    measured: int
    breaches: int
    drifts: int
    open_incidents: int
    recovery_seconds: float | None  # the median, over breaches that recovered
    blocked_checks: int
    overrides: int

    @property
    def recovery(self) -> str:
        return "" if self.recovery_seconds is None else roughly(self.recovery_seconds)


def start_of(days: int) -> datetime:
    return timezone.now() - timedelta(days=days)


def blocked_checks(since: datetime) -> QuerySet[BlockedCheck]:
    return BlockedCheck.objects.filter(at__gte=since).select_related("contract", "team", "actor")


def overrides(since: datetime) -> QuerySet[Event]:
    return Event.objects.filter(at__gte=since, data__override=True)


def scores(days: int = DEFAULT_DAYS) -> list[Score]:
    """Every team that owns a contract or has a record, by name. An incident counts if any of it lies in the period."""
    since = start_of(days)
    owned = Contract.objects.filter(archived_at=None)
    measured = with_health(owned).exclude(Q(health=Health.NOT_MEASURED.value))
    during = Incident.objects.filter(Q(closed_at=None) | Q(closed_at__gte=since))
    breaches = during.exclude(kind__in=Incident.DRIFT)
    counts = {
        "contracts": _by_team(owned),
        "measured": _by_team(measured),
        "breaches": _by_team(breaches),
        "drifts": _by_team(during.filter(kind__in=Incident.DRIFT)),
        "open_incidents": _by_team(during.filter(closed_at=None)),
        "blocked_checks": _by_team(blocked_checks(since)),
        "overrides": _by_team(overrides(since)),
    }
    recoveries = _recoveries(breaches)
    teams = Team.objects.filter(pk__in={pk for count in counts.values() for pk in count}).order_by("name")
    return [
        Score(team, recovery_seconds=recoveries.get(team.pk), **{name: each[team.pk] for name, each in counts.items()})
        for team in teams
    ]


def _by_team(rows: QuerySet) -> Counter[int]:
    return Counter(dict(rows.order_by().values_list("team").annotate(Count("pk"))))


def _recoveries(breaches: QuerySet[Incident]) -> dict[int, float]:
    lasted = defaultdict(list)
    for team, start, end in breaches.filter(state=Incident.State.RECOVERED).values_list(
        "team", "opened_at", "closed_at"
    ):
        lasted[team].append(((end or start) - start).total_seconds())
    return {team: median(seconds) for team, seconds in lasted.items()}
