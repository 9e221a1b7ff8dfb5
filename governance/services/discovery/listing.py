"""The rows of Discovery, as the page and the API show them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import Any

from django.db.models import Count, Max, Min, QuerySet, Sum

from governance.engine.usage.discovery.covering import contract_of
from governance.engine.usage.discovery.tables import Login
from governance.engine.usage.schema.reports import Relation
from governance.models import Binding, Connection, DiscoveredTable, Source
from governance.services.connections import troubles
from governance.services.text_search import Query, fold
from governance.services.usage import discovered, scan_catalog


class Show(StrEnum):
    ALL = "all"
    SHARED = "shared"  # and with no contract
    NO_CONTRACT = "no-contract"
    CONTRACT = "contract"


@dataclass(frozen=True)
class Row:
    table: DiscoveredTable
    contract: str | None  # its slug

    @property
    def relation(self) -> Relation:
        return _relation_of(self.table)

    @cached_property
    def readers(self) -> list[Login]:
        return discovered.logins_in(self.table.readers)

    @cached_property
    def writers(self) -> list[Login]:
        return discovered.logins_in(self.table.writers)

    @property
    def last_read_at(self) -> datetime | None:
        return max((reader.last_at for reader in self.readers), default=None)


def _relation_of(table: DiscoveredTable) -> Relation:
    return Relation(table.database, table.schema, table.name, table.kind)


class _Contracts:
    """Says which contract a table has now."""

    def __init__(self) -> None:
        self._catalog = scan_catalog.of_contracts()
        self._unbound = discovered.unbound_contracts()
        platforms = Source.objects.values_list("pk", "connection__platform", "platform")
        self._platforms = {pk: connected or logged for pk, connected, logged in platforms}

    def of(self, source_id: int, relation: Relation) -> str | None:
        return contract_of(relation, self._platforms.get(source_id, ""), self._catalog, self._unbound[source_id])


def find(
    *, words: str = "", source: Source | None = None, kind: str = "", show: str = Show.ALL
) -> list[int] | QuerySet[Any, int]:
    """The ids of the tables, the most shared first. Give a page of them to `rows`."""
    tables: QuerySet[DiscoveredTable] = DiscoveredTable.objects.all()
    if source:
        tables = tables.filter(source=source)
    if kind:
        tables = tables.filter(kind=kind)
    for word in Query(words).words:
        tables = tables.filter(words__contains=fold(word))
    if show == Show.ALL:
        return tables.values_list("pk", flat=True)
    if show == Show.SHARED:
        tables = tables.filter(is_shared=True)
    contracts, wants_contract = _Contracts(), show == Show.CONTRACT
    return [
        pk
        for pk, source_id, *relation in tables.values_list("pk", "source", *discovered.RELATION)
        if bool(contracts.of(source_id, Relation(*relation))) == wants_contract
    ]


def count_unprotected(source: Source | None = None) -> int:
    """The shared tables with no contract, for a page. It counts again when those tables or the contracts change."""
    shared = DiscoveredTable.objects.filter(is_shared=True).aggregate(
        Count("pk"), Sum("pk"), Min("label"), Max("label")
    )
    unbound = Binding.objects.exclude(unbound_at=None).aggregate(Count("pk"), Sum("pk"))
    return _unprotected(source, scan_catalog.of_contracts(), *shared.values(), *unbound.values())


@lru_cache(maxsize=1)
def _unprotected(source: Source | None, *state: object) -> int:
    return len(find(source=source, show=Show.SHARED))


def rows(ids: Iterable[int]) -> list[Row]:
    """The most shared first. A table that is gone is left out."""
    tables, contracts = DiscoveredTable.objects.filter(pk__in=list(ids)).select_related("source"), _Contracts()
    return [Row(table, contracts.of(table.source_id, _relation_of(table))) for table in tables]


def writers_of_contracts() -> Iterator[tuple[str, str]]:
    """A contract's slug and a login, for each login that writes a contracted table."""
    contracts, written = _Contracts(), DiscoveredTable.objects.exclude(writers="[]").order_by()
    for source_id, writers, *relation in written.values_list("source", "writers", *discovered.RELATION):
        if slug := contracts.of(source_id, Relation(*relation)):
            yield from ((slug, writer.login) for writer in discovered.logins_in(writers))


def caveats() -> dict[Source, str]:
    """Why the list may lack tables or readers, for each source whose connection is not doing its job."""
    connections = Connection.objects.select_related("source").defer("cursor")
    return {each.source: caveat for each in connections if (caveat := _caveat(each))}


def _caveat(connection: Connection) -> str:
    if connection.failure:
        return "It is failing, so tables and readers may be missing."
    if troubles.unmet(connection):
        return "It lacks a grant or a setting, so readers may be missing."
    if connection.last_synced_at is None:
        return "Its first sync has not finished."
    return ""


def sources() -> Sequence[Source]:
    return list(Source.objects.filter(pk__in=DiscoveredTable.objects.values("source")))


def kinds() -> list[str]:
    return list(DiscoveredTable.objects.order_by("kind").values_list("kind", flat=True).distinct())
