"""One search over contracts, fields, consumers and logins. The database ranks each kind."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import reduce
from operator import or_
from typing import Any
from urllib.parse import quote, urlencode

from django.db.models import Case, Min, Q, QuerySet, When
from django.db.models.functions import Length

from governance.models import Consumer, Contract, Identity, Reader, Track
from governance.models.compiled import compiled
from governance.services.text_search import CONTRACT_TEXTS, Query, fold, served_fields
from governance.services.usage.unregistered import UNREGISTERED


class Rank(IntEnum):
    EXACT = 0
    PREFIX = 1
    IN_NAME = 2
    ELSEWHERE = 3


@dataclass(frozen=True, slots=True)
class Hit:
    kind: str
    name: str
    place: str  # whose it is, or where
    detail: str
    url: str
    rank: int
    contract: str | None = None


def _spells(query: Query, lookup: str, *columns: str) -> Q:
    """The whole query as a name: "user id" is also user_id, user-id and userId."""
    spellings = {query.text, *(joint.join(query.words) for joint in ("_", "-", ""))}
    return reduce(or_, (Q(**{f"{column}__{lookup}": each}) for column in columns for each in spellings))


def _ranked(query: Query, rows: QuerySet[Any], *names: str, exact: Q | None = None) -> QuerySet[Any]:
    rank = Case(
        When(_spells(query, "iexact", *names) | (exact or Q()), then=Rank.EXACT.value),
        When(_spells(query, "istartswith", *names), then=Rank.PREFIX.value),
        When(query.every_word(*names), then=Rank.IN_NAME.value),
        default=Rank.ELSEWHERE.value,
    )
    return rows.annotate(rank=rank).order_by("rank", Length(names[0]), names[0])


def _contracts(query: Query, limit: int) -> Iterator[Hit]:
    return _contract_hits(query, query.contracts(), limit)


def _contract_hits(query: Query, wanted: Q, limit: int) -> Iterator[Hit]:
    found = Contract.objects.filter(wanted, archived_at=None)
    for each in _ranked(query, found, "slug", "name").select_related("team")[:limit]:
        detail = each.description or ("" if each.name.lower() == each.slug else each.name)
        yield Hit("contract", each.slug, each.team.name, detail, each.get_absolute_url(), each.rank, each.slug)


def _fields(query: Query, limit: int) -> Iterator[Hit]:
    found = served_fields().filter(query.fields())
    ranked = _ranked(query, found, "name", exact=Q(path__iexact=query.text) | Q(path__iexact=".".join(query.words)))
    best = list(ranked.values_list("path", "meaning", "rank", "track")[:limit])
    tracks = {pk: rest for pk, *rest in _tracks({row[3] for row in best})}
    for path, meaning, rank, track_id in best:
        slug, major, newest = tracks[track_id]
        url = f"/contracts/{slug}/fields/{quote(path, safe='')}/" + ("" if major == newest else f"?major={major}")
        yield Hit("field", path, f"{slug} v{major}", meaning, url, rank, slug)


@compiled
def _tracks(ids: Collection[int]) -> QuerySet[Track, Any]:
    """Apart from the search, which would join them to every match before it took the best."""
    return (
        Track.objects.filter(pk__in=ids)
        .order_by()
        .values_list("id", "contract__slug", "major", "contract__latest__major")
    )


def _consumers(query: Query, limit: int) -> Iterator[Hit]:
    found = (
        Consumer.objects.filter(query.consumers(), archived_at=None)
        .select_related("team")
        .prefetch_related("identities")
    )
    for each in _ranked(query, found, "slug", exact=_known_as(_spells(query, "iexact", "value")))[:limit]:
        names = [str(one) for one in each.identities.all() if fold(query.words[0]) in fold(one.value)]
        detail = f"Known by the {', '.join(names)}" if names else each.description
        team = "Unclaimed" if each.unclaimed else each.team.name
        yield Hit("consumer", each.slug, team, detail, each.get_absolute_url(), each.rank)


def _known_as(value: Q) -> Q:
    return Q(pk__in=Identity.objects.filter(value).values("consumer"))


def _logins(query: Query, limit: int) -> Iterator[Hit]:
    """Logins that logs have shown, and that no consumer has claimed."""
    found = Reader.objects.filter(query.every_word("login"), UNREGISTERED, uses__track__retired_at=None)
    seen = _ranked(query, found, "login").values_list("login", "rank").annotate(slug=Min("uses__track__contract__slug"))
    for login, rank, slug in seen.exclude(slug=None)[:limit]:
        url = f"/contracts/{slug}/usage/?{urlencode({'reader': login})}"
        yield Hit("login", login, "Unregistered", f"Seen reading {slug}.", url, rank, slug)


KINDS: dict[str, Callable[[Query, int], Iterator[Hit]]] = {
    "contract": _contracts,
    "consumer": _consumers,
    "field": _fields,
    "login": _logins,
}


def search(text: str, *, kind: str = "", limit: int = 200) -> list[Hit]:
    """The best `limit` of each kind, the best first. Among equals, the order is that of KINDS."""
    query = Query(text)
    if not query.words:
        return []
    if kind:
        return list(KINDS[kind](query, limit))
    fields = list(_fields(query, limit))
    hits = [*_contracts_beside(fields, query, limit), *_consumers(query, limit), *fields, *_logins(query, limit)]
    return sorted(hits, key=lambda hit: hit.rank)


def _contracts_beside(fields: list[Hit], query: Query, limit: int) -> Iterator[Hit]:
    """A contract that matches only through a field is already listed, as that field."""
    wanted = query.every_word(*CONTRACT_TEXTS)
    if len(fields) < limit:
        wanted |= query.contracts() & ~Q(slug__in={hit.contract for hit in fields})
    return _contract_hits(query, wanted, limit)
