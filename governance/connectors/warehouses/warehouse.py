"""The connector that all four platforms share. Each brings its client, its history and its inventory."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from governance.connectors.base import (
    STATEMENT_SECONDS,
    ConnectorError,
    Database,
    Fetched,
    NotPermitted,
    Relation,
    Request,
    Requirement,
    Sight,
    Trouble,
)
from governance.connectors.holdings import on_platform
from governance.connectors.troubles import first_unmet
from governance.connectors.unseen import Unseen
from governance.connectors.warehouses import schemas
from governance.connectors.warehouses.catalogs import Contents, Inventory, digest_of
from governance.connectors.warehouses.client import Client, asked_once
from governance.connectors.warehouses.history import History
from governance.connectors.warehouses.paging import Page, Position, next_page
from governance.connectors.warehouses.unlisted import Unlisted
from governance.engine.contract import Contract
from governance.engine.deprecations.coverage import Span
from governance.engine.formats.selection import Selection
from governance.engine.usage.catalog import Catalog, Location
from governance.engine.usage.logs.writes import is_write
from governance.engine.usage.schema.reports import Dump
from governance.engine.usage.sql.sqltext import Sql

HISTORY_DAYS = 40  # a little more than the time for which a field must have gone unread
SHARED_PARAMETERS = ("history_days",)
# What begins as a query and can go on to write: a chain of statements, a procedure of its own, a system function.
_MAY_WRITE = {
    "snowflake": re.compile(r"->>|\bAS\s+PROCEDURE\b|\bSYSTEM\$(?!TYPEOF\b)", re.IGNORECASE),
    "bigquery": re.compile(r"\|>\s*(?:CREATE|EXPORT)\b", re.IGNORECASE),
}
_NO_CATALOG = Trouble(
    "no-catalog", "It may not list the tables, so its views are not known.", "Give it the grants.", is_doubt=True
)


class _Catalog(NamedTuple):
    contents: Contents
    digest: str
    dump: Dump | None = None  # these two are None where the server has them already
    relations: list[Relation] | None = None


class Warehouse(Database):
    every_minutes = 60  # each sync may wake a warehouse that is paid for by the minute

    def assemble(self, client: Client, history: History, inventory: Inventory) -> None:
        self._client, self._history, self._inventory = client, history, inventory
        self.place, self.database = client.place, inventory.database
        self._look_back = timedelta(days=client.address.number("history_days", HISTORY_DAYS, most=365))

    def connect(self) -> None:
        self._client.open(self.uses_own_settings)

    def close(self) -> None:
        self._client.close()

    def requirements(self) -> list[Requirement]:
        return [*self._for_catalog, *self._for_history]

    @asked_once
    def _for_catalog(self) -> list[Requirement]:
        return self._inventory.requirements()

    @asked_once
    def _for_history(self) -> list[Requirement]:
        return self._history.requirements()

    def sight_of(self, table: Location) -> Sight:
        return self._inventory.sight

    def read_schema(self, only: Selection | None = None) -> Contract:
        for need in self._for_catalog:
            if not need.is_met:  # or the tables would seem to have been dropped
                remedy = f"{need.remedy} {need.statement}"
                raise NotPermitted("No table of this database can be seen.", remedy=remedy, place=self.place)
        return schemas.read_schema(self._inventory, only)

    def rows(self, sql: str, *, seconds: float = STATEMENT_SECONDS) -> Iterator[tuple[Any, ...]]:
        """Only Redshift has read-only transactions, so whatever is not a single query is refused here."""
        statements = list(Sql.read(sql, self.dialect).statements())
        is_query = len(statements) == 1 and statements[0].mask.lstrip("( \t\r\n").lower().startswith(("select", "with"))
        may_write = _MAY_WRITE.get(self.dialect)
        if not is_query or is_write(sql, self.dialect) or (may_write and may_write.search(statements[0].mask)):
            raise ConnectorError("Only one SELECT can be run, since a connection never writes.", place=self.place)
        return self._client.read_only(statements[0].text, seconds)

    def fetch(self, request: Request) -> Fetched:
        cursor = dict(request.cursor or {})
        unmet = first_unmet(self.requirements())
        troubles = [unmet] if unmet else []
        now = datetime.now(UTC)
        unseen = Unseen(cursor.get("unseen", {}), request, now)
        before = unseen.objects
        catalog = self._catalog(request, unseen)
        # While a grant is missing the cursor stands still, so that the time is made up afterwards.
        page = None if unmet else self._page(request)
        result = self._history.scan(page.span if page else None, request, catalog.dump)
        if self._inventory.show_unlisted and catalog.digest:
            unlisted = Unlisted(cursor.get("unlisted", {}), unseen.shown, self._inventory.may_hide)
            unlisted.take_in(result, before, now)
            cursor["unlisted"] = unlisted.remembered()
            troubles += unlisted.troubles(self._inventory.show_unlisted)
        if catalog.digest:
            result = replace(result, dump=unseen.without_dropped(result.changes) or result.dump)
            cursor["unseen"] = unseen.remembered()
        if page:
            cursor |= page.after.as_cursor()
            troubles += unseen.troubles(drops_known_until=page.after.until)
        if page and page.span:  # The history covers this database, even while nobody uses it.
            holes = (page.lost,) if page.lost else ()
            result = replace(result, databases={self.database.lower(): page.span}, holes=holes)
        troubles += [*catalog.contents.troubles, *self._inventory.hidden_views(catalog.contents)]
        troubles += map(_lost, result.holes)
        return Fetched(
            cursor={**cursor, "catalog": catalog.digest},
            result=result,
            relations=catalog.relations,
            troubles=troubles,
            has_more=bool(page and page.has_more),
        )

    def _catalog(self, request: Request, unseen: Unseen) -> _Catalog:
        if not all(each.is_met for each in self._for_catalog):
            return _Catalog(Contents([], [_NO_CATALOG]), "")
        contents = self._inventory.contents()
        contents.objects.sort()
        relations = self._inventory.relations(contents)
        digest = digest_of([*contents.objects, *relations, contents.is_by_grant])
        is_known = request.options.known is not None and not request.wants_catalog
        if is_known and digest == (request.cursor or {}).get("catalog"):
            return _Catalog(contents, digest)
        dump = self._inventory.dump(contents, request.catalog, datetime.now(UTC))
        return _Catalog(contents, digest, unseen.kept_in(dump, lambda _: contents.is_by_grant), relations)

    def _page(self, request: Request) -> Page | None:
        kept = self._history.kept()
        if kept is None:
            return None
        contracts = self._looked_for(request.catalog)
        return next_page(self._history, Position.of(request.cursor), kept, self._look_back, contracts)

    def _looked_for(self, catalog: Catalog) -> str:
        """Changes when a contract that may live on this platform is added, or has something new to look for."""
        return digest_of((slug, catalog.states[slug].revision) for slug in sorted(on_platform(self, catalog)))[:16]


def _lost(hole: Span) -> Trouble:
    message = f"The history from {hole.start:%d %b %Y %H:%M} to {hole.end:%d %b %Y %H:%M} UTC is no longer kept."
    return Trouble("history-lost", message, "Push logs of that time if you have them, or accept the gap.")
