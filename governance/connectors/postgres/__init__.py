"""PostgreSQL, through its catalog and pg_stat_statements. It needs no statement log."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from governance.connectors.base import STATEMENT_SECONDS, Database, Fetched, Request, Requirement
from governance.connectors.postgres.address import Address
from governance.engine.contract import Contract
from governance.engine.formats.selection import Selection

if TYPE_CHECKING:
    from governance.connectors.postgres.session import Session


class Postgres(Database):
    """The other modules import the driver, which reading the address has shown to be installed."""

    platform = "postgres"
    dialect = "postgres"
    knows_logins_only = True

    _session: "Session"

    def __init__(self, url: str) -> None:
        self._address = Address(url)
        self.place, self.database = self._address.place, self._address.database

    def connect(self) -> None:
        from governance.connectors.postgres.session import Session

        self._session = Session(self._address, use_own_settings=self.uses_own_settings)
        self.database = self._session.database

    def close(self) -> None:
        self._session.close()

    def requirements(self) -> list[Requirement]:
        from governance.connectors.postgres.requirements import Setup

        return Setup.read(self._session).requirements()

    def fetch(self, request: Request) -> Fetched:
        from governance.connectors.postgres.fetching import fetch

        return fetch(self._session, request, self.place)

    def read_schema(self, only: Selection | None = None) -> Contract:
        from governance.connectors.postgres.schema import read_schema

        return read_schema(self._session, only, self.place)

    def rows(self, sql: str, *, seconds: float = STATEMENT_SECONDS) -> Iterator[tuple[Any, ...]]:
        with self._session.transaction(of_catalog=False, seconds=seconds):
            return iter(self._session.rows(sql))
