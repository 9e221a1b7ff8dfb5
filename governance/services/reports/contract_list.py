"""The list of contracts. It parses no document, and any page of it takes the same few queries."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet

from governance.models import (
    Contract,
    Deprecation,
    FieldUse,
    IgnoredLogin,
    Incident,
    Proposal,
    Subscription,
    leavers,
)
from governance.models.compiled import compiled
from governance.services.quality.service_levels import healths
from governance.services.text_search import Query, served_fields


@dataclass(frozen=True)
class Listing:
    contract: Contract
    owner_has_left: bool
    health: str
    consumers: int  # subscribers and observed readers
    deprecations: list[Deprecation]  # the open ones, soonest first
    matches: list[str]  # paths of the fields that the search found


SHOWING = {
    "deprecating": Q(pk__in=Deprecation.objects.filter(state=Deprecation.State.OPEN).values("contract")),
    "proposed": Q(pk__in=Proposal.objects.filter(state__in=Proposal.OPEN).values("contract")),
    "incidents": Q(pk__in=Incident.objects.filter(state=Incident.State.OPEN).values("track__contract")),
    "ownerless": leavers.owner_has_left(),
}


def search(words: str = "", *, teams: Iterable[int] | None = None, show: str = "") -> QuerySet[Contract]:
    """Contracts in whose names, description or fields every word is found."""
    found = Contract.objects.filter(SHOWING.get(show, Q()), archived_at__isnull=show != "retired")
    if teams is not None:
        found = found.filter(team__in=teams)
    found = found.filter(Query(words).contracts())
    found = found.select_related("team", "owner", "latest")
    return found.defer("latest__document", "latest__source", "latest__changes")


def listings(contracts: Iterable[Contract], words: str = "") -> list[Listing]:
    contracts = list(contracts)
    ids = [contract.pk for contract in contracts]
    consumers, matches, running = _consumers(ids), _matches(ids, words), defaultdict(list)
    for deprecation in _open_deprecations(ids):
        running[deprecation.contract_id].append(deprecation)
    # Asked of the whole list, PostgreSQL would work this out for every contract before it took a page.
    health = healths(ids)
    ownerless = set(leavers.contracts_without_owner().filter(pk__in=ids).values_list("pk", flat=True))
    rows = []
    for contract in contracts:
        pk = contract.pk
        rows.append(Listing(contract, pk in ownerless, health[pk], len(consumers[pk]), running[pk], matches[pk]))
    return rows


@compiled
def _open_deprecations(ids: Collection[int]) -> QuerySet[Deprecation]:
    return Deprecation.objects.filter(contract__in=ids, state=Deprecation.State.OPEN)


@compiled
def _subscribers(ids: Collection[int]) -> QuerySet[Subscription, Any]:
    live = Subscription.objects.filter(track__contract__in=ids, track__retired_at=None, ended_at=None)
    return live.order_by().values_list("track__contract", "consumer")


@compiled
def _readers(ids: Collection[int]) -> QuerySet[FieldUse, Any]:
    uses = FieldUse.objects.filter(track__contract__in=ids, track__retired_at=None)
    return uses.values_list("track__contract", "reader__consumers", "reader__login").distinct()


@compiled
def _ignored(ids: Collection[int]) -> QuerySet[IgnoredLogin, Any]:
    return IgnoredLogin.objects.filter(contract__in=ids).values_list("contract", "login")


def _consumers(ids: list[int]) -> defaultdict[int, set[int | str]]:
    found: defaultdict[int, set[int | str]] = defaultdict(set)
    for contract, consumer in _subscribers(ids):
        found[contract].add(consumer)
    ignored = set(_ignored(ids))
    for contract, consumer, login in _readers(ids):
        if consumer or (contract, login.lower()) not in ignored:
            found[contract].add(consumer or login.lower())
    return found


def _matches(ids: list[int], words: str) -> defaultdict[int, list[str]]:
    found = defaultdict(list)
    query = Query(words)
    if query.words:
        entries = (
            served_fields().filter(query.some_word_in_a_name_or_meaning(), track__contract__in=ids).order_by("path")
        )
        for contract, path in entries.values_list("track__contract", "path").distinct():
            found[contract].append(path)
    return found
