"""Databricks, through a SQL warehouse and the system tables of Unity Catalog."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import timedelta
from typing import Any

import requests

from governance.connectors import EXAMPLES
from governance.connectors.base import CONNECT_SECONDS, ConnectorError, NotPermitted, Requirement, Sight, TimedOut
from governance.connectors.warehouses.addresses import Address, origin, read_address
from governance.connectors.warehouses.catalogs import Column, Contents, Inventory, Stored, TableName, routine
from governance.connectors.warehouses.client import Answer, Client, asked_once, literal
from governance.connectors.warehouses.history import History
from governance.connectors.warehouses.paging import TICK, floored
from governance.connectors.warehouses.warehouse import SHARED_PARAMETERS, Warehouse
from governance.engine.deprecations.coverage import Span
from governance.engine.errors import InputError
from governance.engine.usage.logs.layouts import Layout
from governance.engine.usage.schema.objects import Kind

_EXAMPLE = EXAMPLES["Databricks"]
_PARAMETERS = ("http_path", "catalog", "schema", "client_id", "client_secret", "protocol", *SHARED_PARAMETERS)
_SCHEMA = "system.information_schema"
_MAKERS_OWN = "('system', 'samples')"
_NOT_PERMITTED = re.compile(r"INSUFFICIENT_PERMISSIONS|PERMISSION_DENIED|(?:VIEW|SCHEMA|CATALOG)_NOT_FOUND")
_WAKING_SECONDS = 300  # a stopped warehouse asks its clients to try again while it starts
_SILENT_SECONDS = 60  # for one request
_ROWS_AT_ONCE = 5_000
_MOST_SHOWN = 1_000  # views whose definitions are asked for one by one
_KINDS = {"VIEW": Kind.VIEW, "METRIC_VIEW": Kind.VIEW, "MATERIALIZED_VIEW": Kind.MATERIALIZED_VIEW}


class Databricks(Warehouse):
    platform = dialect = "databricks"

    def __init__(self, url: str) -> None:
        client = DatabricksClient(read_address(url, _EXAMPLE, _PARAMETERS))
        self.assemble(client, DatabricksHistory(client), DatabricksInventory(client, client.catalog))


class DatabricksClient(Client):
    title = "Databricks"
    driver = "databricks.sql"
    login_seconds = _WAKING_SECONDS
    loggers = ("databricks.sql", "databricks.sql.unsafe", "thrift")
    quote = "`"

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._origin = origin(address.get("protocol", "https"), address.host, address.port)
        self.catalog = address.get("catalog", address.part(0)).lower()
        if not (self.catalog and re.fullmatch(r"[\w/.?=-]+", address.get("http_path"))):
            raise InputError(f"This address needs an http_path and a catalog, as in {_EXAMPLE}.")
        self.place = f"databricks://{address.host}/{self.catalog}"

    def _connect(self, uses_own_settings: bool) -> Any:
        """The driver would go on trying a silent host or warehouse for as long as it waits for one to start."""
        requests.head(self._origin, timeout=CONNECT_SECONDS)
        token = self._token(uses_own_settings)
        self.secrets.append(token)
        began = time.monotonic()
        with suppress(Exception):  # Any answer will do here. What is wrong with it is met again below.
            self._session(token, retry_seconds=1).close()
            began = time.monotonic()
        if time.monotonic() - began >= _SILENT_SECONDS:
            message = f"The host answers, but its SQL warehouse said nothing for {_SILENT_SECONDS:g} seconds."
            raise TimedOut(message, remedy="Check the warehouse's status, and the http_path.", place=self.place)
        return self._session(token, retry_seconds=_WAKING_SECONDS)

    def _session(self, token: str, retry_seconds: float) -> Any:
        from databricks import sql

        path = "/" + self.address.get("http_path").lstrip("/")
        return sql.connect(
            server_hostname=self._origin,
            http_path=path,
            access_token=token,
            catalog=self.catalog,
            schema=self.address.get("schema") or None,
            session_configuration={"TIMEZONE": "UTC", "STATEMENT_TIMEOUT": "3600"},
            user_agent_entry="Forewarn",
            enable_telemetry=False,
            use_cloud_fetch=False,  # or results come from the cloud's storage, which a private network may not reach
            _connection_uri=self._origin + path,
            _socket_timeout=_SILENT_SECONDS,
            _retry_stop_after_attempts_count=8,
            _retry_stop_after_attempts_duration=retry_seconds,
        )

    def _token(self, uses_own_settings: bool) -> str:
        """With none the driver would open a browser."""
        address = self.address
        if address.get("client_id"):
            return self._oauth_token(address.get("client_id"), address.get("client_secret"))
        if address.password:
            is_client = address.user not in ("", "token")
            return self._oauth_token(address.user, address.password) if is_client else address.password
        if uses_own_settings and os.environ.get("DATABRICKS_TOKEN"):
            return os.environ["DATABRICKS_TOKEN"]
        raise InputError("This address needs a token, or a client_id and a client_secret.", file=self.place)

    def _oauth_token(self, client_id: str, secret: str) -> str:
        """A service principal's. It lasts an hour, which is longer than a sync."""
        form = {"grant_type": "client_credentials", "scope": "all-apis"}
        limits: dict[str, Any] = {"timeout": CONNECT_SECONDS, "allow_redirects": False}
        answer = requests.post(f"{self._origin}/oidc/v1/token", form, auth=(client_id, secret), **limits)
        if answer.status_code != 200:
            message = f"Databricks refused the OAuth client's id and secret, with HTTP {answer.status_code}."
            raise ConnectorError(message, place=self.place)
        return str(answer.json()["access_token"])

    def _run(self, sql: str, seconds: float) -> Answer:
        cursor = self.connection.cursor(arraysize=_ROWS_AT_ONCE)
        deadline, pause = time.monotonic() + seconds, 0.05
        cursor.execute_async(sql)
        while cursor.is_query_pending():
            if time.monotonic() > deadline:
                cursor.cancel()
                raise TimedOut(f"Databricks did not answer a query within {seconds:g} seconds.", place=self.place)
            time.sleep(pause)
            pause = min(2 * pause, 1)
        cursor.get_async_execution_result()
        return Answer([column[0] for column in cursor.description], _fetched(cursor))

    def _kind_of(self, error: Exception) -> type[ConnectorError]:
        return NotPermitted if _NOT_PERMITTED.search(str(error)) else ConnectorError

    def _cause(self, error: Exception) -> str:
        cause = str(error).partition("== SQL")[0]
        status = getattr(error, "context", {}).get("http-code")
        return f"{cause} (HTTP {status})" if status else cause

    @asked_once
    def user(self) -> str:
        return str(self.value("SELECT CURRENT_USER()"))

    def grant(self, *privileges: str) -> str:
        return "\n".join(f"GRANT {privilege} TO {self.quoted(self.user)};" for privilege in privileges)


def _fetched(cursor: Any) -> Iterator[Any]:
    with cursor:
        while rows := cursor.fetchmany(_ROWS_AT_ONCE):
            yield from rows


class DatabricksHistory(History):
    layout = Layout("databricks-query-history", "databricks")
    retention = timedelta(days=365)
    table = "system.query.history"
    end = "COALESCE(h.end_time, h.start_time)"  # It lists no query that is still running.
    client: DatabricksClient

    def requirements(self) -> list[Requirement]:
        grants = self.client.grant(
            "USE CATALOG ON CATALOG system", "USE SCHEMA ON SCHEMA system.query", f"SELECT ON TABLE {self.table}"
        )
        group = (
            f"Have an account admin add {self.client.user} to the account's group databricks_pii_access, and let the "
            "system catalog use any key of your own that encrypts the texts."
        )
        return [
            Requirement("Read the query history", bool(self.columns), "Run this as a metastore admin.", grants),
            Requirement("See the text of queries", bool(self.columns) and not self._hides_texts(), group),
        ]

    def _hides_texts(self) -> bool:
        sql = f"SELECT 1 FROM {self.table} WHERE executed_by <> CURRENT_USER()"
        if self.client.value(f"{sql} AND LOWER(statement_text) NOT IN ('', '<redacted>') LIMIT 1"):
            return False
        return bool(self.client.value(f"{sql} LIMIT 1"))

    def delay(self) -> timedelta:
        return timedelta(hours=2)

    def kept(self) -> Span | None:
        """No delay is promised, so nothing past the newest query counts. Each sync's own queries move that on."""
        kept = super().kept()
        newest = self.time(f"SELECT MAX({self.end}) FROM {self.table} h")
        if kept is None or newest is None:
            return None
        return Span(kept.start, min(kept.end, floored(newest) + TICK))

    def records(self, span: Span) -> Iterator[dict[str, Any]]:
        columns = self.those_of(
            "start_time", "executed_by", "statement_text", "execution_status", "client_application", "session_id"
        )
        if "query_tags" in self.columns:
            columns += ", TO_JSON(h.query_tags) AS query_tags"
        chosen = f"FROM {self.table} h WHERE {self.ended_in(span)}"
        return self.client.records(f"SELECT {columns} {chosen} ORDER BY h.start_time")


class DatabricksInventory(Inventory):
    sight = Sight.BY_GRANT
    show_views = "Grant it USE CATALOG, USE SCHEMA and SELECT on the views, or accept this once you have checked them."
    show_unlisted = "Grant it BROWSE on their catalogs, or accept this if none is a view of a contracted table."
    client: DatabricksClient

    def requirements(self) -> list[Requirement]:
        is_met = False
        with suppress(NotPermitted):
            is_met = self.client.value(f"SELECT 1 FROM {_SCHEMA}.tables t WHERE {self._own('t')} LIMIT 1") is not None
        grant = self.client.grant(f"USE CATALOG, USE SCHEMA, BROWSE ON CATALOG {self.client.quoted(self.database)}")
        return [Requirement("List the tables", is_met, "Run this as the catalog's owner.", grant)]

    def may_hide(self, database: str) -> bool:
        """It lists only what the login has a grant on, and nothing of hive_metastore."""
        return True

    def _own(self, alias: str) -> str:
        return f"{alias}.table_catalog = {literal(self.database)} AND {alias}.table_schema <> 'information_schema'"

    def tables(self) -> list[Stored]:
        return self._tables(self._own("t"))

    def _tables(self, where: str) -> list[Stored]:
        sql = f"""
            SELECT t.table_catalog, t.table_schema, t.table_name, t.table_type, v.view_definition, t.comment
            FROM {_SCHEMA}.tables t LEFT JOIN {_SCHEMA}.views v
              ON v.table_catalog = t.table_catalog AND v.table_schema = t.table_schema AND v.table_name = t.table_name
            WHERE {where}"""
        found = []
        for catalog, schema, name, kind, definition, comment in self.client.rows(sql):
            kind = _KINDS.get(kind, Kind.MATERIALIZED_VIEW if definition else Kind.TABLE)  # a streaming table has one
            found.append(Stored(catalog, schema, name, kind, definition or "", comment or ""))
        return found

    def contents(self) -> Contents:
        found = sorted(self._tables(f"t.table_catalog NOT IN {_MAKERS_OWN} AND t.table_schema <> 'information_schema'"))
        found.sort(key=lambda each: each.database != self.database)
        hidden = [index for index, each in enumerate(found) if each.is_view and not each.definition]
        for index in hidden[:_MOST_SHOWN]:
            found[index] = found[index]._replace(definition=self._shown(found[index]))
        sql = f"""
            SELECT routine_catalog, routine_schema, routine_name, external_language, routine_definition
            FROM {_SCHEMA}.routines WHERE routine_catalog NOT IN {_MAKERS_OWN}"""
        return Contents([*found, *(routine(*row) for row in self.client.rows(sql))], is_by_grant=True)

    def _shown(self, view: Stored) -> str:
        """The information schema may give a view's query only to its owner."""
        if "${" in ".".join(view[:3]):  # Databricks would put a variable's value there, even inside quotes.
            return ""
        try:
            return str(self.client.value(f"SHOW CREATE TABLE {self.client.quoted(*view[:3])}"))
        except TimedOut:
            raise
        except ConnectorError:  # It is not permitted, or not supported for this kind of view.
            return ""

    def columns(self) -> Iterator[Column]:
        sql = f"""
            SELECT table_schema, table_name, column_name, full_data_type, is_nullable, comment
            FROM {_SCHEMA}.columns c WHERE {self._own("c")} ORDER BY table_schema, table_name, ordinal_position"""
        for schema, table, name, kind, is_nullable, comment in self.client.rows(sql):
            yield Column(schema, table, name, kind, is_nullable == "NO", comment or "")

    def keys(self, schemas: Collection[str]) -> Iterator[tuple[TableName, str]]:
        sql = f"""
            SELECT k.constraint_schema, k.constraint_name, k.table_name, c.constraint_type, k.column_name,
                   k.position_in_unique_constraint,
                   r.unique_constraint_catalog, r.unique_constraint_schema, r.unique_constraint_name
            FROM {_SCHEMA}.key_column_usage k
            JOIN {_SCHEMA}.table_constraints c USING (constraint_catalog, constraint_schema, constraint_name)
            LEFT JOIN {_SCHEMA}.referential_constraints r USING (constraint_catalog, constraint_schema, constraint_name)
            WHERE {self._own("k")} ORDER BY k.ordinal_position"""
        keys = defaultdict(list)
        for row in self.client.records(sql):
            keys[self.database, row["constraint_schema"], row["constraint_name"]].append(row)
        for (_, schema, _), rows in keys.items():
            first, columns = rows[0], [row["column_name"] for row in rows]
            table, kind = (schema, first["table_name"]), first["constraint_type"]
            target = keys.get(tuple(first[f"unique_constraint_{part}"] for part in ("catalog", "schema", "name")))
            if kind != "FOREIGN KEY":
                yield table, self.key(kind, columns)
            elif target:
                theirs = [target[row["position_in_unique_constraint"] - 1]["column_name"] for row in rows]
                yield table, self.key(kind, columns, (target[0]["constraint_schema"], target[0]["table_name"]), theirs)

    def server(self, schema: str) -> dict[str, Any]:
        return {"host": self.client.address.host, "catalog": self.database, "schema": schema}
