"""Sources: what each covers, who may send to it, and which contracts wait for it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db import transaction
from django.db.models import Count, QuerySet
from django.utils import timezone

from governance.engine.deprecations.coverage import LONGEST_LAG, SourceCoverage, Span, gaps, join
from governance.models import Binding, Contract, Source, Team, User
from governance.services import audit, heartbeat
from governance.services.errors import Invalid, Refused, require_reason
from governance.services.locks import lock_contracts
from governance.services.permissions import require_admin, require_owner
from governance.services.usage.coverage import Stored, spans_of


@dataclass(frozen=True)
class Covered:
    """The time that logs cover, for one contract or for any of a source's."""

    spans: tuple[Span, ...]
    now: datetime

    @property
    def until(self) -> datetime | None:
        return self.spans[-1].end if self.spans else None

    @property
    def is_silent(self) -> bool:
        return SourceCoverage("", self.spans).is_silent(self.now)

    @cached_property
    def gaps(self) -> tuple[Span, ...]:
        return gaps(self.spans, Span(self.spans[0].start, self.spans[-1].end)) if self.spans else ()


@dataclass(frozen=True)
class Overview:
    source: Source
    covered: Covered
    bound: int  # contracts that wait for it
    silent_for: int  # how many of those it has stopped covering


def everything() -> QuerySet[Source]:
    return Source.objects.select_related("team", "created_by")


def overviews(sources: Iterable[Source]) -> list[Overview]:
    sources, now = list(sources), timezone.now()
    stored = defaultdict(list)
    bound = Binding.objects.filter(source__in=sources, unbound_at=None).order_by()
    for source_id, spans, count in bound.values_list("source", "spans").annotate(Count("pk")):
        stored[source_id].append((spans, count))
    return [_overview(source, stored[source.pk], now) for source in sources]


def _overview(source: Source, alike: list[tuple[Stored, int]], now: datetime) -> Overview:
    """`alike` holds each list of spans that its bindings have, and how many have it."""
    covered = Covered(join(span for spans, _ in alike for span in spans_of(spans)), now)
    stale = (now - LONGEST_LAG).timestamp()
    silent = sum(count for spans, count in alike if not spans or spans[-1][1] < stale)
    return Overview(source, covered, sum(count for _, count in alike), silent)


def covered_by(binding: Binding) -> Covered:
    return Covered(spans_of(binding.spans), timezone.now())


@transaction.atomic
def create(*, actor: User, name: str, team: Team | None = None, trusted: bool = False) -> Source:
    """A source also comes into being with its first batch. This lets it be trusted before that."""
    require_admin(actor)
    source, created = Source.objects.get_or_create(name=name, defaults={"created_by": actor})
    if not created:
        raise Invalid(f'There is already a source called "{name}".', field="name")
    _configure(source, actor, "created", {"team": team, "trusted": trusted})
    return source


@transaction.atomic
def update(source: Source, *, actor: User, **settings: Any) -> None:
    """`settings`: `team`, whose members may send to it, and `trusted`."""
    require_admin(actor)
    _configure(source, actor, "updated", settings)


def _configure(source: Source, actor: User, verb: str, settings: dict[str, Any]) -> None:
    source.team, source.trusted = settings.get("team", source.team), settings.get("trusted", source.trusted)
    source.save(update_fields=["team", "trusted"])
    trust = "trusted" if source.trusted else "not trusted"
    summary = f'{verb} the source "{source}": {source.team or "no team"}, {trust}'
    audit.record(actor, f"source.{verb}", summary, team=source.team, data={"source": source.name})


@transaction.atomic
def unbind(source: Source, contract: Contract, *, actor: User, reason: str) -> Binding:
    """Stop waiting for a source's logs. The reads that it has shown still count."""
    binding = _locked(source, contract, actor)
    if binding.unbound_at:
        raise Refused(f'"{source}" is already unbound from {contract}.')
    binding.unbound_at, binding.unbound_reason = timezone.now(), require_reason(reason)
    return _save(binding, actor, "source.unbound", f'unbound the source "{source}" from {contract}')


@transaction.atomic
def bind_again(source: Source, contract: Contract, *, actor: User) -> Binding:
    binding = _locked(source, contract, actor)
    if not binding.unbound_at:
        return binding
    binding.unbound_at, binding.unbound_reason = None, ""
    return _save(binding, actor, "source.bound", f'bound the source "{source}" to {contract} again')


def _locked(source: Source, contract: Contract, actor: User) -> Binding:
    require_owner(actor, contract)
    lock_contracts([contract.pk])
    if binding := source.bindings.filter(contract=contract).first():
        return binding
    raise Invalid(f'"{source}" has never been bound to {contract}. Push its logs with --contract.', field="contract")


def _save(binding: Binding, actor: User, action: str, summary: str) -> Binding:
    binding.save(update_fields=["unbound_at", "unbound_reason"])
    data = {"source": binding.source.name}
    audit.record(actor, action, summary, reason=binding.unbound_reason, contract=binding.contract, data=data)
    heartbeat.soon()
    return binding
