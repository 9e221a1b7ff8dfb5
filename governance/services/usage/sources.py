"""Sources: what each covers, who may send to it, and which contracts wait for it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any
from unicodedata import normalize

from django.db import transaction
from django.db.models import Count, QuerySet
from django.utils import timezone

from governance.engine.deprecations.coverage import LONGEST_LAG, SourceCoverage, Span, gaps, union
from governance.models import Binding, Contract, Source, Team, Upload, User
from governance.services import audit, heartbeat
from governance.services.errors import Forbidden, Invalid, Refused, require_reason
from governance.services.locks import lock_contracts, lock_named
from governance.services.permissions import acts_for, require_admin, require_owner
from governance.services.usage import kept_queries, readers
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


def find(name: str) -> Source | None:
    """By its name in any letter case, or by a name that it once had."""
    if exact := Source.objects.filter(name=name).first():
        return exact
    for pk, own, former in Source.objects.order_by("pk").values_list("pk", "name", "former_names"):
        if _folded(name) in map(_folded, [own, *former]):
            return Source.objects.get(pk=pk)
    return None


def _folded(name: str) -> str:
    return normalize("NFKC", name).strip().casefold()


def may_send(actor: User, source: Source) -> bool:
    return acts_for(actor, source.team_id) or (source.created_by_id == actor.pk and source.team_id is None)


def require_sender(actor: User, source: Source) -> None:
    if not may_send(actor, source):
        raise Forbidden(f'The source "{source}" belongs to {source.team or source.created_by}.')


def for_sending(name: str, actor: User) -> Source:
    """Find or create the source that an actor sends to. Call it inside a transaction."""
    lock_named(readers.LOCK)
    source = find(name)
    if source is None:
        team_id = next(iter(actor.team_ids)) if len(actor.team_ids) == 1 and not actor.is_admin else None
        source = Source.objects.create(name=name, created_by=actor, team_id=team_id)
    require_sender(actor, source)
    return source


def overviews(sources: Iterable[Source]) -> list[Overview]:
    sources, now = list(sources), timezone.now()
    stored = defaultdict(list)
    bound = Binding.objects.filter(source__in=sources, unbound_at=None).order_by()
    for source_id, spans, count in bound.values_list("source", "spans").annotate(Count("pk")):
        stored[source_id].append((spans, count))
    return [_overview(source, stored[source.pk], now) for source in sources]


def _overview(source: Source, alike: list[tuple[Stored, int]], now: datetime) -> Overview:
    """`alike` holds each list of spans that its bindings have, and how many have it."""
    covered = Covered(union(span for spans, _ in alike for span in spans_of(spans)), now)
    stale = (now - LONGEST_LAG).timestamp()
    silent = sum(count for spans, count in alike if not spans or spans[-1][1] < stale)
    return Overview(source, covered, sum(count for _, count in alike), silent)


def covered_by(binding: Binding) -> Covered:
    return Covered(spans_of(binding.spans), timezone.now())


@transaction.atomic
def create(
    *, actor: User, name: str, team: Team | None = None, trusted: bool = False, keeps_queries: bool = False
) -> Source:
    """A source also comes into being with its first batch. This lets it be trusted before that."""
    require_admin(actor)
    _require_free(name)
    source = Source.objects.create(name=name, created_by=actor)
    _configure(source, actor, "created", {"team": team, "trusted": trusted})
    if keeps_queries:
        _keep_queries(source, keeps_queries, actor)
    return source


@transaction.atomic
def update(source: Source, *, actor: User, **settings: Any) -> None:
    """`settings`: `name` and `keeps_queries`; and, for an administrator, `trusted` and `team`, which may send to it."""
    require_sender(actor, source)
    name, keeps_queries = settings.pop("name", source.name), settings.pop("keeps_queries", source.keeps_queries)
    if keeps_queries != source.keeps_queries:
        _keep_queries(source, keeps_queries, actor)
    if settings:
        require_admin(actor)
        _configure(source, actor, "updated", settings)
    if name != source.name:
        _rename(source, name, actor)


def _keep_queries(source: Source, keeps_queries: bool, actor: User) -> None:
    lock_named(readers.LOCK)  # or a batch that is being stored could add some after they have been deleted
    source.keeps_queries = keeps_queries
    source.save(update_fields=["keeps_queries"])
    kept_queries.drop_unless_wanted(source)
    summary = f'{"began" if keeps_queries else "stopped"} keeping queries of deprecated fields from "{source}"'
    audit.record(actor, "source.updated", summary, team=source.team, data={"source": source.name})


def _rename(source: Source, name: str, actor: User) -> None:
    """Its old name goes on working, or a push that nobody updated would start a second source."""
    _require_free(name, source)
    old = source.name
    source.name, source.former_names = name, [each for each in (*source.former_names, old) if each != name]
    source.save(update_fields=["name", "former_names"])
    Upload.objects.filter(source=old).update(source=name)
    summary = f'renamed the source "{old}" to "{name}"'
    audit.record(actor, "source.renamed", summary, team=source.team, data={"source": name, "from": old})


def _require_free(name: str, source: Source | None = None) -> None:
    lock_named(readers.LOCK)
    other = find(name)
    if other and other != source:
        hint = " If both are the same database, merge them." if source else ""
        raise Invalid(f'That name already stands for the source "{other}".{hint}', field="name")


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
    raise Invalid(f'"{source}" has never been bound to {contract}. Send logs that name it.', field="contract")


def _save(binding: Binding, actor: User, action: str, summary: str) -> Binding:
    binding.save(update_fields=["unbound_at", "unbound_reason"])
    data = {"source": binding.source.name}
    audit.record(actor, action, summary, reason=binding.unbound_reason, contract=binding.contract, data=data)
    heartbeat.soon()
    return binding
