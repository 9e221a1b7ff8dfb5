"""One search over contracts, fields, consumers and logins. The database ranks each kind."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import reduce
from operator import and_, or_
from typing import Any
from urllib.parse import quote, urlencode

from django.db.models import Case, Min, Q, QuerySet, When
from django.db.models.functions import Length

from governance.models import Consumer, Contract, FieldEntry, Identity, Reader, Track
from governance.models.compiled import compiled

MOST_WORDS = 8
LONGEST_QUERY = 200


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


class Query:
    def __init__(self, text: str) -> None:
        self.text = " ".join(text[:LONGEST_QUERY].split())
        self.words = self.text.replace(".", " ").split()[:MOST_WORDS]

    def every_word(self, *columns: str) -> Q:
        return reduce(and_, (_holds(word, columns) for word in self.words))

    def some_folded_word(self) -> Q:
        return reduce(or_, (Q(folded__contains=word.casefold()) for word in self.words))

    def spells(self, lookup: str, *columns: str) -> Q:
        """The whole query as a name: "user id" is also user_id, user-id and userId."""
        spellings = {self.text, *(joint.join(self.words) for joint in ("_", "-", ""))}
        return reduce(or_, (Q(**{f"{column}__{lookup}": each}) for column in columns for each in spellings))

    def ranked(self, rows: QuerySet[Any], *names: str, exact: Q | None = None) -> QuerySet[Any]:
        rank = Case(
            When(self.spells("iexact", *names) | (exact or Q()), then=Rank.EXACT.value),
            When(self.spells("istartswith", *names), then=Rank.PREFIX.value),
            When(self.every_word(*names), then=Rank.IN_NAME.value),
            default=Rank.ELSEWHERE.value,
        )
        return rows.annotate(rank=rank).order_by("rank", Length(names[0]), names[0])


def _holds(word: str, columns: Sequence[str]) -> Q:
    # SQLite ignores the case of ASCII letters only.
    cases = {word} if word.isascii() else {word, word.lower(), word.upper(), word.capitalize()}
    return reduce(or_, (Q(**{f"{column}__icontains": each}) for column in columns for each in cases))


def _contracts(query: Query, limit: int) -> Iterator[Hit]:
    found = Contract.objects.filter(query.every_word("slug", "name", "description"), archived_at=None)
    for each in query.ranked(found, "slug", "name").select_related("team")[:limit]:
        detail = each.description or ("" if each.name.lower() == each.slug else each.name)
        yield Hit("contract", each.slug, each.team.name, detail, each.get_absolute_url(), each.rank, each.slug)


def _fields(query: Query, limit: int) -> Iterator[Hit]:
    """A table's name narrows the search, but alone it does not list the table's fields."""
    wanted = query.some_folded_word() & query.every_word("path", "meaning")
    found = FieldEntry.objects.filter(wanted, removed=False).exclude(track__in=Track.objects.exclude(retired_at=None))
    ranked = query.ranked(found, "name", exact=Q(path__iexact=query.text) | Q(path__iexact=".".join(query.words)))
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
    wanted = query.every_word("slug", "description", "contact") | _known_as(query.every_word("value"))
    found = Consumer.objects.filter(wanted, archived_at=None).select_related("team").prefetch_related("identities")
    for each in query.ranked(found, "slug", exact=_known_as(query.spells("iexact", "value")))[:limit]:
        names = [str(one) for one in each.identities.all() if query.words[0].lower() in one.value.lower()]
        detail = f"Known by the {', '.join(names)}" if names else each.description
        team = "Unclaimed" if each.unclaimed else each.team.name
        yield Hit("consumer", each.slug, team, detail, each.get_absolute_url(), each.rank)


def _known_as(value: Q) -> Q:
    return Q(pk__in=Identity.objects.filter(value).values("consumer"))


def _logins(query: Query, limit: int) -> Iterator[Hit]:
    """Logins that logs have shown, and that no consumer has claimed."""
    found = Reader.objects.filter(query.every_word("login"), consumers=None, uses__track__retired_at=None)
    seen = query.ranked(found, "login").values_list("login", "rank").annotate(slug=Min("uses__track__contract__slug"))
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
    finders = [find for name, find in KINDS.items() if kind in ("", name)] if query.words else []
    return sorted((hit for find in finders for hit in find(query, limit)), key=lambda hit: hit.rank)
