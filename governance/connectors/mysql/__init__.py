"""MySQL and MariaDB, through information_schema and performance_schema. They need no general log."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from governance.connectors.base import STATEMENT_SECONDS, Database, Fetched, Request, Requirement, Sight
from governance.connectors.mysql.address import Address
from governance.engine.contract import Contract
from governance.engine.errors import MissingExtra
from governance.engine.formats.selection import Selection
from governance.engine.usage.catalog import Location

if TYPE_CHECKING:
    from governance.connectors.mysql.requirements import Grants
    from governance.connectors.mysql.session import Session


class MySql(Database):
    """The other modules import the driver, which may not be installed."""

    platform = "mysql"
    dialect = "mysql"
    knows_logins_only = True
    every_minutes = 5  # The history of statements is short.

    _session: "Session"
    _grants: "Grants | None" = None

    def __init__(self, url: str) -> None:
        self._address = Address(url)
        self.place, self.database = self._address.place, self._address.database

    def connect(self) -> None:
        if not find_spec("pymysql"):
            raise MissingExtra("mysql", "Reading a MySQL or MariaDB database")
        from governance.connectors.mysql.session import Session

        self._session = Session(self._address, use_own_settings=self.uses_own_settings)

    def close(self) -> None:
        self._session.close()

    def requirements(self) -> list[Requirement]:
        from governance.connectors.mysql.requirements import Setup

        return Setup.read(self._session).requirements()

    def fetch(self, request: Request) -> Fetched:
        from governance.connectors.mysql.fetching import fetch

        return fetch(self._session, request, self.place)

    def sight_of(self, table: Location) -> Sight:
        from governance.connectors.mysql.requirements import Grants

        self._grants = self._grants or Grants.read(self._session)
        is_granted = self._grants.allow("SELECT", self.database.lower(), table.name, any_case=True)
        return Sight.WHOLE if is_granted else Sight.LOST

    def read_schema(self, only: Selection | None = None) -> Contract:
        from governance.connectors.mysql.catalog import read_schema

        return read_schema(self._session, only, self._address)

    def rows(self, sql: str, *, seconds: float = STATEMENT_SECONDS) -> Iterator[tuple[Any, ...]]:
        return iter(self._session.rows(sql, seconds=seconds))
