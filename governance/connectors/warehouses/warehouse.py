"""The connector that all four platforms share. Each brings its client, its history and its inventory."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from governance.connectors.base import (
    STATEMENT_SECONDS,
    ConnectorError,
    Database,
    Fetched,
    Relation,
    Request,
    Requirement,
    Trouble,
)
from governance.connectors.holdings import on_platform
from governance.connectors.warehouses import elsewhere, schemas
from governance.connectors.warehouses.catalogs import Contents, Inventory, digest_of
from governance.connectors.warehouses.client import Client, asked_once
from governance.connectors.warehouses.history import History
from governance.connectors.warehouses.paging import Page, Position, next_page
from governance.engine.contract import Contract
from governance.engine.formats.selection import Selection
from governance.engine.usage.catalog import Catalog
from governance.engine.usage.logs.writes import is_write
from governance.engine.usage.results import LogResult
from governance.engine.usage.schema.reports import Dump
from governance.engine.usage.sql.sqltext import Sql

HISTORY_DAYS = 40  # a little more than the time for which a field must have gone unread
SHARED_PARAMETERS = ("history_days",)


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

    def read_schema(self, only: Selection | None = None) -> Contract:
        return schemas.read_schema(self._inventory, only)

    def rows(self, sql: str, *, seconds: float = STATEMENT_SECONDS) -> Iterator[tuple[Any, ...]]:
        """Only Redshift has read-only transactions, so whatever is not a single query is refused here."""
        statements = list(Sql.read(sql, self.dialect).statements())
        is_query = len(statements) == 1 and statements[0].mask.lstrip("( \t\r\n").lower().startswith(("select", "with"))
        if not is_query or is_write(sql, self.dialect):
            raise ConnectorError("Only one SELECT can be run, since a connection never writes.", place=self.place)
        return self._client.read_only(statements[0].text, seconds)

    def fetch(self, request: Request) -> Fetched:
        cursor = dict(request.cursor or {})
        troubles = [_unmet(each) for each in self.requirements() if not each.is_met]
        catalog = self._catalog(request)
        # While a grant is missing the cursor stands still, so that the time is made up afterwards.
        page = None if troubles else self._page(request)
        result = self._history.scan(page.span if page else None, request, catalog.dump)
        if self._inventory.show_databases:
            cursor["elsewhere"] = elsewhere.noted(cursor.get("elsewhere", {}), result, catalog.contents)
            troubles += elsewhere.troubles(cursor["elsewhere"], self._inventory.show_databases)
        if page:
            cursor |= page.after.as_cursor()
        if page and page.span:  # The history covers this database, even while nobody uses it.
            holes = (page.lost,) if page.lost else ()
            result = replace(result, databases={self.database.lower(): page.span}, holes=holes)
        troubles += [*catalog.contents.troubles, *self._inventory.hidden_views(catalog.contents), *_of_history(result)]
        return Fetched(
            cursor={**cursor, "catalog": catalog.digest},
            result=result,
            relations=catalog.relations,
            troubles=troubles,
            has_more=bool(page and page.has_more),
        )

    def _catalog(self, request: Request) -> _Catalog:
        if not all(each.is_met for each in self._for_catalog):
            return _Catalog(Contents([]), "")
        contents = self._inventory.contents()
        contents.objects.sort()
        relations = self._inventory.relations(contents)
        digest = digest_of([*contents.objects, *relations])
        is_known = request.options.known is not None and not request.wants_catalog
        if is_known and digest == (request.cursor or {}).get("catalog"):
            return _Catalog(contents, digest)
        return _Catalog(contents, digest, self._inventory.dump(contents, request.catalog, datetime.now(UTC)), relations)

    def _page(self, request: Request) -> Page | None:
        kept = self._history.kept()
        if kept is None:
            return None
        contracts = self._looked_for(request.catalog)
        return next_page(self._history, Position.of(request.cursor), kept, self._look_back, contracts)

    def _looked_for(self, catalog: Catalog) -> str:
        """Changes when a contract that may live on this platform is added, or has something new to look for."""
        return digest_of((slug, catalog.states[slug].revision) for slug in sorted(on_platform(self, catalog)))[:16]


def _unmet(requirement: Requirement) -> Trouble:
    kind = "-".join(requirement.what.lower().split())
    message = f"It may not {requirement.what[0].lower()}{requirement.what[1:]}, so it covers no time."
    return Trouble(kind, message, requirement.remedy)


def _of_history(result: LogResult) -> Iterator[Trouble]:
    for hole in result.holes:
        message = f"The history from {hole.start:%d %b %Y %H:%M} to {hole.end:%d %b %Y %H:%M} UTC is no longer kept."
        yield Trouble("history-lost", message, "Push logs of that time if you have them, or accept the gap.")
    if result.doubts:
        message = "The platform hides the text of some queries, so their time is not covered."
        yield Trouble("hidden-text", message, "Connect with a role that may see the text of every query.")
