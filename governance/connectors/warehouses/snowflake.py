"""Snowflake, through the views of ACCOUNT_USAGE and the database's information schema."""

import os
import re
from base64 import b64decode
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import groupby
from math import ceil
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Any

from governance.connectors import EXAMPLES
from governance.connectors.base import (
    CONNECT_SECONDS,
    ConnectorError,
    NotPermitted,
    Requirement,
    Sight,
    TimedOut,
    Trouble,
)
from governance.connectors.hosts import is_loopback
from governance.connectors.warehouses.addresses import Address, read_address, require_encrypted
from governance.connectors.warehouses.catalogs import Column, Contents, Inventory, Stored, TableName, routine, sized
from governance.connectors.warehouses.client import LONG_SECONDS, Answer, Client, asked_once, literal
from governance.connectors.warehouses.history import History
from governance.connectors.warehouses.warehouse import SHARED_PARAMETERS, Warehouse
from governance.engine.deprecations.coverage import Span
from governance.engine.errors import InputError
from governance.engine.usage.logs.layouts import Layout
from governance.engine.usage.schema.objects import Kind

_EXAMPLE = EXAMPLES["Snowflake"]
_PARAMETERS = (
    *("account", "database", "schema", "warehouse", "role", "host", "port", "protocol", "authenticator", "token"),
    *("private_key", "private_key_passphrase", "private_key_file", "private_key_file_pwd", *SHARED_PARAMETERS),
)
_DOMAINS = (".snowflakecomputing.com", ".snowflakecomputing.cn")
_AUTHENTICATORS = ("snowflake", "snowflake_jwt", "programmatic_access_token", "oauth")  # the rest need a person
_USAGE = "snowflake.account_usage"
_NOT_PERMITTED = (606, 2003, 2043, 3001)  # no warehouse, no such object (two ways), and too few privileges
_TIMED_OUT = (604, 630)
_TOO_MUCH = 90_030
_TABLES_AT_ONCE = 200
_LONGEST_QUERY = timedelta(days=8)  # none may run for more than seven
_LONGEST_TEXT = 100_000
_GRANTS = (
    ("USAGE", "SCHEMAS"),
    *(("REFERENCES", kinds) for kinds in ("TABLES", "EXTERNAL TABLES", "VIEWS")),
    ("MONITOR", "DYNAMIC TABLES"),
)
_USERS_OWN = "table_schema <> 'INFORMATION_SCHEMA'"
_KINDS = {"VIEW": Kind.VIEW, "MATERIALIZED VIEW": Kind.MATERIALIZED_VIEW}


class _TooMuch(ConnectorError):
    """The information schema refuses a query whose answer is very large."""


class Snowflake(Warehouse):
    platform = dialect = "snowflake"

    def __init__(self, url: str) -> None:
        client = SnowflakeClient(read_address(url, _EXAMPLE, _PARAMETERS))
        self.assemble(client, SnowflakeHistory(client), SnowflakeInventory(client, client.database))


class SnowflakeClient(Client):
    title = "Snowflake"
    driver = "snowflake.connector"
    loggers = ("snowflake.connector",)

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        is_host = address.host.endswith(_DOMAINS) or is_loopback(address.host) or address.port
        self.account = address.get("account", address.host.partition(".")[0] if is_host else address.host)
        self.host = address.get("host", address.host if is_host else address.host + _DOMAINS[0])
        self.port = address.number("port", address.port or 443, most=65_535)
        require_encrypted(address.get("protocol", "https"), self.host)
        self.database = _folded(address.get("database", address.part(0)))
        if not (address.user and self.database):
            raise InputError(f"This address needs a user and a database, as in {_EXAMPLE}.")
        if address.get("authenticator", "snowflake").lower() not in _AUTHENTICATORS:
            raise InputError(f"The authenticator in this address must be one of {', '.join(_AUTHENTICATORS)}.")
        self.place = f"snowflake://{address.host}/{self.database}"

    def _connect(self, uses_own_settings: bool) -> Any:
        credentials = self._credentials(uses_own_settings)
        import snowflake.connector

        address = self.address
        names = {name: address.get(name) for name in ("warehouse", "role") if address.get(name)}
        return snowflake.connector.connect(
            account=self.account,
            host=self.host,
            port=self.port,
            protocol=address.get("protocol", "https"),
            user=address.user,
            database=address.get("database", address.part(0)),
            schema=address.get("schema", address.part(1)) or None,
            application="Forewarn",
            client_prefetch_threads=1,  # each holds a part of the answer in memory
            login_timeout=CONNECT_SECONDS,
            network_timeout=LONG_SECONDS,
            platform_detection_timeout_seconds=0.0,  # or it asks the cloud's metadata service where it runs
            session_parameters={
                "TIMEZONE": "UTC",
                "STATEMENT_TIMEOUT_IN_SECONDS": 3_600,  # in case this process dies before it can cancel a query
                "CLIENT_TELEMETRY_ENABLED": False,
                "QUOTED_IDENTIFIERS_IGNORE_CASE": False,
            },
            **names,
            **credentials,
        )

    def _credentials(self, uses_own_settings: bool) -> dict[str, Any]:
        address = self.address
        authenticator = address.get("authenticator").lower()
        if key := address.get("private_key") or self._key_file(uses_own_settings):
            passphrase = address.get("private_key_passphrase", address.get("private_key_file_pwd"))
            return {"authenticator": "snowflake_jwt", "private_key": _private_key(key, passphrase)}
        if address.get("token") or (address.password and authenticator in _AUTHENTICATORS[2:]):
            token = address.get("token", address.password)
            return {"authenticator": authenticator or "programmatic_access_token", "token": token}
        password = address.password or (os.environ.get("SNOWFLAKE_PASSWORD") if uses_own_settings else "")
        if not password:
            raise InputError("This address needs a password, a token or a private_key.", file=self.place)
        self.secrets.append(password)
        return {"password": password}

    def _key_file(self, uses_own_settings: bool) -> str:
        path = self.address.get("private_key_file")
        if path and not uses_own_settings:
            raise InputError("The server reads no key file. Put the key in the address, as private_key.")
        return Path(path).expanduser().read_text(encoding="ascii") if path else ""

    def _run(self, sql: str, seconds: float) -> Answer:
        cursor = self.connection.cursor().execute(sql, timeout=ceil(seconds))
        return Answer([column.name for column in cursor.description], cursor)

    def _kind_of(self, error: Exception) -> type[ConnectorError]:
        number = getattr(error, "errno", None)
        if number in _NOT_PERMITTED:
            return NotPermitted
        if number == _TOO_MUCH:
            return _TooMuch
        return TimedOut if number in _TIMED_OUT else ConnectorError

    def grant(self, *privileges: str) -> str:
        role = self.connection.role or _folded(self.address.get("role", "forewarn"))
        return "\n".join(f"GRANT {privilege} TO ROLE {self.quoted(role)};" for privilege in privileges)


def _folded(name: str) -> str:
    """A name in an address, as Snowflake stores it."""
    if len(name) > 2 and name[0] == name[-1] == '"':
        return name[1:-1].replace('""', '"')
    return name.upper() if re.fullmatch(r"[\w$]+", name) else name


def _private_key(text: str, passphrase: str) -> Any:
    """From PEM, or from the base64 between its first and last lines."""
    from cryptography.hazmat.primitives.serialization import load_der_private_key

    try:
        return load_der_private_key(b64decode(re.sub(r"-----[^-]+-----", "", text)), passphrase.encode() or None)
    except (ValueError, TypeError):
        raise InputError("The private key cannot be read. Give a PKCS #8 key, and its passphrase if any.") from None


class SnowflakeHistory(History):
    layout = Layout("snowflake-query-history", "snowflake", has_whole_texts=True)
    retention = timedelta(days=365)
    table = f"{_USAGE}.query_history"
    client: SnowflakeClient

    def requirements(self) -> list[Requirement]:
        statement = self.client.grant(*(f"DATABASE ROLE SNOWFLAKE.{name}_VIEWER" for name in ("GOVERNANCE", "OBJECT")))
        return [Requirement("Read the query history", bool(self.columns), "Run this as ACCOUNTADMIN.", statement)]

    @asked_once
    def _has_access_history(self) -> bool:
        """Below the Enterprise edition it is empty."""
        with suppress(NotPermitted):
            return self.client.value(f"SELECT 1 FROM {_USAGE}.access_history LIMIT 1") is not None
        return False

    def delay(self) -> timedelta:
        """The query history is up to 45 minutes late, and the access history up to three hours."""
        return timedelta(hours=3, minutes=15) if self._has_access_history else timedelta(hours=1)

    @property
    def end(self) -> str:  # type: ignore[override]
        """It lists no query that is still running. An emulator's may have no such column."""
        return "COALESCE(h.end_time, h.start_time)" if "end_time" in self.columns else "h.start_time"

    def ended_in(self, span: Span) -> str:
        """With no bound on the start, each query would scan a year."""
        began = f"BETWEEN {self.moment(span.start - _LONGEST_QUERY)} AND {self.moment(span.end)}"
        return f"h.start_time {began} AND {super().ended_in(span)}"

    def moment(self, at: datetime) -> str:
        return f"CAST('{at:%Y-%m-%d %H:%M:%S.%f}+00:00' AS TIMESTAMP_TZ)"

    def records(self, span: Span) -> Iterator[dict[str, Any]]:
        columns = self.those_of(
            *("start_time", "user_name", "query_text", "session_id", "database_name", "schema_name", "query_tag"),
            "execution_status",
        )
        source = f"{self.table} h"
        if self._has_access_history:
            columns += ", a.direct_objects_accessed, a.base_objects_accessed"
            source += f"""
                LEFT JOIN {_USAGE}.access_history a ON a.query_id = h.query_id
                AND a.query_start_time BETWEEN {self.moment(span.start - _LONGEST_QUERY)} AND {self.moment(span.end)}"""
        sql = f"SELECT {columns} FROM {source} WHERE {self.ended_in(span)} ORDER BY h.start_time"
        for record in self.client.records(sql):
            text = record["query_text"] or ""
            yield record | {"is_cut": len(text.encode(errors="replace")) > _LONGEST_TEXT - 100}


class SnowflakeInventory(Inventory):
    sight = Sight.BY_GRANT
    show_views = "Grant its role SNOWFLAKE.OBJECT_VIEWER, and MONITOR on each dynamic table."
    client: SnowflakeClient

    @property
    def _own(self) -> str:
        return f"{self.client.quoted(self.database)}.information_schema"

    def requirements(self) -> list[Requirement]:
        client, database = self.client, f"DATABASE {self.client.quoted(self.database)}"
        warehouse = client.connection.warehouse or _folded(client.address.get("warehouse", "forewarn"))
        grants = [f"USAGE ON WAREHOUSE {client.quoted(warehouse)}", f"USAGE ON {database}"]
        for privilege, kinds in _GRANTS:
            grants += [f"{privilege} ON {which} {kinds} IN {database}" for which in ("ALL", "FUTURE")]
        is_met = False
        with suppress(NotPermitted):
            is_met = client.value(f"SELECT 1 FROM {self._own}.tables WHERE {_USERS_OWN} LIMIT 1") is not None
        remedy = "Name a warehouse in the address, and run this as SECURITYADMIN."
        return [Requirement("List the tables", is_met, remedy, client.grant(*grants))]

    def tables(self) -> list[Stored]:
        return self._tables(self._own, _USERS_OWN)

    def _tables(self, schema: str, where: str) -> list[Stored]:
        found = {}
        sql = f"SELECT table_catalog, table_schema, table_name, table_type, is_dynamic, comment FROM {schema}.tables"
        for database, home, name, kind, is_dynamic, comment in self.client.rows(f"{sql} WHERE {where}"):
            kind = Kind.MATERIALIZED_VIEW if is_dynamic == "YES" else _KINDS.get(kind, Kind.TABLE)
            found[database, home, name] = Stored(database, home, name, kind, comment=comment or "")
        sql = f"SELECT table_catalog, table_schema, table_name, view_definition FROM {schema}.views WHERE {where}"
        for database, home, name, definition in self.client.rows(sql):
            view = found.get((database, home, name), Stored(database, home, name, Kind.VIEW))
            found[database, home, name] = view._replace(definition=definition or "")
        return list(found.values())

    def contents(self) -> Contents:
        """ACCOUNT_USAGE lists the whole account whatever the role may see, but up to two hours late."""
        found = {each[:3]: each for each in self.tables()}
        try:
            account = self._tables(_USAGE, f"deleted IS NULL AND table_catalog <> 'SNOWFLAKE' AND {_USERS_OWN}")
            routines = [*self._routines("function"), *self._routines("procedure")]
            streams = list(self._streams())
        except NotPermitted:
            message = "It cannot see the views and routines of the whole account, which may read this database."
            remedy = f"Run this as ACCOUNTADMIN: {self.client.grant('DATABASE ROLE SNOWFLAKE.OBJECT_VIEWER')}"
            partial = Trouble("partial-catalog", message, remedy, is_doubt=True)
            return Contents(self._with_dynamic_tables(list(found.values())), [partial], is_by_grant=True)
        unlisted = [each for each in account if each[:3] not in found]
        for each in account:
            own = found.get(each[:3])
            if own and own.is_view and not own.definition:
                found[each[:3]] = own._replace(definition=each.definition)
        # One of this database's tables that only ACCOUNT_USAGE lists has been dropped, or is hidden from the role.
        others = [each._replace(is_listed=False) for each in unlisted]
        return Contents([*self._with_dynamic_tables([*found.values(), *others]), *routines, *streams])

    def _routines(self, kind: str) -> Iterator[Stored]:
        columns = ", ".join(f"{kind}_{part}" for part in ("catalog", "schema", "name", "language", "definition"))
        chosen = f"FROM {_USAGE}.{kind}s WHERE deleted IS NULL AND {kind}_catalog <> 'SNOWFLAKE'"
        for row in self.client.rows(f"SELECT {columns} {chosen}"):
            yield routine(*row)

    def _streams(self) -> Iterator[Stored]:
        """Whoever reads a stream reads its table."""
        sql = f"""
            SELECT referencing_database, referencing_schema, referencing_object_name,
                   referenced_database, referenced_schema, referenced_object_name
            FROM {_USAGE}.object_dependencies WHERE referencing_object_domain = 'STREAM'"""
        for database, schema, name, *table in self.client.rows(sql):
            statement = f"CREATE STREAM s ON TABLE {self.client.quoted(*filter(None, table))}"
            yield Stored(database, schema, name, Kind.VIEW, statement, is_listed=False)

    def _with_dynamic_tables(self, tables: list[Stored]) -> list[Stored]:
        """Only SHOW gives their queries."""
        if all(each.definition for each in tables if each.kind is Kind.MATERIALIZED_VIEW):
            return tables
        shown = self.client.records("SHOW DYNAMIC TABLES IN ACCOUNT")
        texts = {(row["database_name"], row["schema_name"], row["name"]): row["text"] for row in shown}
        return [each._replace(definition=texts.get(each[:3]) or each.definition) for each in tables]

    def search_path(self, view: Stored) -> tuple[str, ...]:
        return (view.schema.lower(), "public")

    def in_contracts(self, name: str) -> str:
        return name.lower() if name.isupper() else name

    def columns(self) -> Iterator[Column]:
        try:
            yield from self._columns(_USERS_OWN)
        except _TooMuch:
            for schema, tables in groupby(sorted(self.tables()), attrgetter("schema")):
                names = [literal(each.name) for each in tables]
                for start in range(0, len(names), _TABLES_AT_ONCE):
                    some = ", ".join(names[start : start + _TABLES_AT_ONCE])
                    yield from self._columns(f"table_schema = {literal(schema)} AND table_name IN ({some})")

    def _columns(self, where: str) -> Iterator[Column]:
        sql = f"""
            SELECT table_schema, table_name, column_name, is_nullable, comment,
                   data_type, character_maximum_length, numeric_precision, numeric_scale
            FROM {self._own}.columns WHERE {where} ORDER BY table_schema, table_name, ordinal_position"""
        for schema, table, name, is_nullable, comment, kind, *sizes in self.client.rows(sql):
            written = sized("VARCHAR" if kind == "TEXT" else kind, *sizes)
            yield Column(schema, table, name, written, is_nullable == "NO", comment or "")

    def keys(self, schemas: Collection[str]) -> Iterator[tuple[TableName, str]]:
        for schema in sorted(schemas):
            for word, kind in (("PRIMARY", "PRIMARY KEY"), ("UNIQUE", "UNIQUE")):
                for rows in self._shown_keys(word, schema, ("table_name", "constraint_name")):
                    yield (schema, rows[0]["table_name"]), self.key(kind, [row["column_name"] for row in rows])
            for rows in self._shown_keys("IMPORTED", schema, ("fk_table_name", "fk_name")):
                if rows[0]["pk_database_name"] == self.database:
                    target = (rows[0]["pk_schema_name"], rows[0]["pk_table_name"])
                    own, theirs = ([row[f"{side}_column_name"] for row in rows] for side in ("fk", "pk"))
                    yield (schema, rows[0]["fk_table_name"]), self.key("FOREIGN KEY", own, target, theirs)

    def _shown_keys(self, word: str, schema: str, identity: tuple[str, str]) -> Iterator[list[dict[str, Any]]]:
        """For each key, a row for each of its columns."""
        keys = defaultdict(list)
        for row in self.client.records(f"SHOW {word} KEYS IN SCHEMA {self.client.quoted(self.database, schema)}"):
            keys[itemgetter(*identity)(row)].append(row)
        for rows in keys.values():
            yield sorted(rows, key=itemgetter("key_sequence"))

    def server(self, schema: str) -> dict[str, Any]:
        return {"account": self.client.account, "database": self.database, "schema": schema}
