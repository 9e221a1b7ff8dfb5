"""Amazon Redshift, provisioned or serverless, through its SYS views and its catalog."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any

from governance.connectors import EXAMPLES
from governance.connectors.base import (
    CONNECT_SECONDS,
    STATEMENT_SECONDS,
    ConnectorError,
    NotPermitted,
    Requirement,
    TimedOut,
    Trouble,
)
from governance.connectors.hosts import is_loopback
from governance.connectors.troubles import some_of
from governance.connectors.warehouses.addresses import Address, read_address
from governance.connectors.warehouses.catalogs import (
    Column,
    Contents,
    Inventory,
    Stored,
    TableName,
    routine,
    sized,
)
from governance.connectors.warehouses.client import LONG_SECONDS, Answer, Client, literal
from governance.connectors.warehouses.history import History
from governance.connectors.warehouses.paging import floored
from governance.connectors.warehouses.warehouse import SHARED_PARAMETERS, Warehouse
from governance.engine.deprecations.coverage import Span
from governance.engine.errors import InputError
from governance.engine.usage.logs.layouts import Layout
from governance.engine.usage.schema.objects import Kind

_EXAMPLE = EXAMPLES["Redshift"]
_SSL_MODES = ("verify-full", "verify-ca", "disable")
_KINDS_OF_ERROR = {"42501": NotPermitted, "42P01": NotPermitted, "57014": TimedOut}
_ROWS_AT_ONCE = 1_000  # the most that a cluster of one node gives
_PIECE = 4_000  # bytes of a query's text in one row
_OWN_USER = 1  # rdsdb, who does Redshift's housekeeping
_USERS_SCHEMAS = "n.nspname !~ '^pg_' AND n.nspname NOT IN ('information_schema', 'catalog_history')"
_RELATIONS = f"c.relkind IN ('r', 'v') AND {_USERS_SCHEMAS} AND c.relname !~ '^mv_tbl__'"


class Redshift(Warehouse):
    platform = dialect = "redshift"

    def __init__(self, url: str) -> None:
        client = RedshiftClient(read_address(url, _EXAMPLE, ("sslmode", *SHARED_PARAMETERS)))
        self.assemble(client, RedshiftHistory(client), RedshiftInventory(client, client.address.part(0)))


class RedshiftClient(Client):
    title = "Redshift"
    driver = "redshift_connector"
    loggers = ("redshift_connector",)

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        if not (address.user and address.part(0)):
            raise InputError(f"This address needs a user and a database, as in {_EXAMPLE}.")
        self._ssl_mode = address.get("sslmode", "verify-full").replace("require", "verify-ca")
        if self._ssl_mode not in _SSL_MODES or (self._ssl_mode == "disable" and not is_loopback(address.host)):
            raise InputError("In this address, sslmode must be verify-full or verify-ca, or disable for loopback.")
        self.place = f"redshift://{address.host}/{address.part(0)}"
        self._seconds = 0.0

    def _connect(self, uses_own_settings: bool) -> Any:
        import redshift_connector

        address = self.address
        password = address.password or (os.environ.get("PGPASSWORD") if uses_own_settings else "")
        if not password:
            raise InputError("This address needs a password.", file=self.place)
        self.secrets.append(password)
        is_encrypted = self._ssl_mode != "disable"
        connection = redshift_connector.connect(
            host=address.host,
            port=address.port or 5439,
            database=address.part(0),
            user=address.user,
            password=password,
            ssl=is_encrypted,
            sslmode=self._ssl_mode if is_encrypted else None,
            timeout=CONNECT_SECONDS,
            application_name="Forewarn",
            max_prepared_statements=0,
        )
        connection.autocommit = True
        connection.cursor().execute("SET timezone TO 'UTC'")
        return connection

    def _run(self, sql: str, seconds: float) -> Answer:
        self._limit(seconds)
        cursor = self.connection.cursor().execute(sql)
        if cursor.description is None:
            return Answer((), ())
        return Answer([column[0] for column in cursor.description], cursor)

    def _limit(self, seconds: float) -> None:
        if seconds != self._seconds:
            # The driver has one timeout, for connecting and for every answer, and no public way to change it.
            self.connection._usock.settimeout(seconds + CONNECT_SECONDS)
            self.connection.cursor().execute(f"SET statement_timeout TO {max(int(seconds * 1000), 1)}")
            self._seconds = seconds

    @contextmanager
    def _transaction(self, begin: str, seconds: float) -> Iterator[None]:
        list(self.rows(begin, seconds))
        try:
            yield
        finally:
            with suppress(ConnectorError):
                list(self.rows("ROLLBACK", seconds))

    def read_only(self, sql: str, seconds: float = STATEMENT_SECONDS) -> Iterator[tuple[Any, ...]]:
        with self._transaction("BEGIN READ ONLY", seconds):
            found = list(self.rows(sql, seconds))
        yield from found

    def streamed(self, sql: str) -> Iterator[dict[str, Any]]:
        """The driver holds all of an answer in memory, so a long one is taken through a cursor."""
        with self._transaction("BEGIN", LONG_SECONDS):
            list(self.rows(f"DECLARE forewarn CURSOR FOR {sql}"))
            while records := list(self.records(f"FETCH FORWARD {_ROWS_AT_ONCE} FROM forewarn")):
                yield from records

    def _kind_of(self, error: Exception) -> type[ConnectorError]:
        if isinstance(error, TimeoutError):
            return TimedOut
        return _KINDS_OF_ERROR.get(_fields(error).get("C", ""), ConnectorError)

    def _cause(self, error: Exception) -> str:
        return _fields(error).get("M") or ": ".join(map(str, error.args))


def _fields(error: Exception) -> dict[str, str]:
    """Those of the server's message, where the error is one."""
    return error.args[0] if error.args and isinstance(error.args[0], dict) else {}


class RedshiftHistory(History):
    layout = Layout("redshift-query-history", "redshift")
    retention = timedelta(days=7)
    table = "sys_query_history"
    clock = "GETDATE()"
    client: RedshiftClient

    def requirements(self) -> list[Requirement]:
        """Without the right, the views show the user's own rows and give no error."""
        sql = "SELECT superuser, syslog_access FROM svv_user_info WHERE user_name = CURRENT_USER"
        rights = list(self.client.rows(sql))
        is_met = any(is_superuser or access.strip() == "UNRESTRICTED" for is_superuser, access in rights)
        statement = f"ALTER USER {self.client.quoted(self.client.value('SELECT CURRENT_USER'))}"
        statement += " SYSLOG ACCESS UNRESTRICTED;"
        return [Requirement("See the queries of other users", is_met, "Run this as a superuser.", statement)]

    def delay(self) -> timedelta:
        return timedelta(minutes=15)

    def kept(self) -> Span | None:
        """A cluster that was restored from a snapshot has none of its earlier history."""
        kept = super().kept()
        oldest = self.time(f"SELECT MIN(start_time) FROM {self.table}")
        if kept is None or oldest is None:
            return None
        return Span(max(kept.start, floored(oldest)), kept.end)

    def records(self, span: Span) -> Iterator[dict[str, Any]]:
        users = dict(self.client.rows("SELECT usesysid, usename FROM pg_user"))
        columns = self.those_of("start_time", "session_id", "database_name", "query_label", "status", "username")
        sql = f"""
            SELECT {columns}, h.query_id, h.user_id, t.sequence, RTRIM(COALESCE(t.text, h.query_text)) AS piece
            FROM {self.table} h LEFT JOIN sys_query_text t ON t.query_id = h.query_id
            WHERE {self.ended_in(span)} AND h.user_id <> {_OWN_USER} ORDER BY h.start_time, h.query_id, t.sequence"""
        for _, group in groupby(self.client.streamed(sql), itemgetter("start_time", "query_id")):
            rows = list(group)
            record = rows[0]
            record["username"] = users.get(record["user_id"]) or (record.get("username") or "").strip() or None
            record["query_text"], record["is_cut"] = _joined({row["sequence"]: row["piece"] or "" for row in rows})
            yield record


def _joined(pieces: dict[int | None, str]) -> tuple[str, bool]:
    """A query's text, and whether some of it may be missing. With no numbered piece, only its beginning is known."""
    texts = list(pieces.values())
    if None in pieces:
        return texts[0], len(texts[0].encode()) > _PIECE - 100
    return "".join(_with_spaces(texts)), list(pieces) != list(range(len(texts)))


def _with_spaces(texts: list[str]) -> Iterable[str]:
    """A piece's last spaces are lost in its padding. It is also short where the next character did not fit."""
    for text, following in pairwise(texts):
        room = _PIECE - len(text.encode())
        yield f"{text} " if room >= max(len(following[:1].encode()), 1) else text
    yield texts[-1]


class RedshiftInventory(Inventory):
    """Every user may read the catalog's tables, whatever their grants."""

    show_views = "Connect as a user who may see their definitions."
    show_unlisted = "Accept this if no view or external schema there reads this database."

    def requirements(self) -> list[Requirement]:
        return []

    def may_hide(self, database: str) -> bool:
        return database not in ("", self.database.lower())

    def tables(self) -> list[Stored]:
        sql = f"""
            SELECT n.nspname, c.relname, c.relkind = 'v', CASE WHEN c.relkind = 'v' THEN pg_get_viewdef(c.oid) END,
                   obj_description(c.oid, 'pg_class')
            FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE {_RELATIONS}"""
        found = []
        for schema, name, is_view, definition, comment in self.client.rows(sql):
            kind = Kind.VIEW if is_view else Kind.TABLE
            if definition and definition.lower().split(maxsplit=2)[:2] == ["create", "materialized"]:
                kind = Kind.MATERIALIZED_VIEW
            found.append(Stored(self.database, schema, name, kind, definition or "", comment or ""))
        own = f"redshift_database_name = {literal(self.database)}"  # It lists those of other databases too.
        for schema, name in self.client.rows(f"SELECT schemaname, tablename FROM svv_external_tables WHERE {own}"):
            found.append(Stored(self.database, schema, name, Kind.TABLE))
        return found

    def contents(self) -> Contents:
        sql = f"""
            SELECT n.nspname, p.proname, l.lanname, p.prosrc FROM pg_proc p
            JOIN pg_namespace n ON n.oid = p.pronamespace JOIN pg_language l ON l.oid = p.prolang
            WHERE {_USERS_SCHEMAS}"""
        routines = [routine(self.database, *row) for row in self.client.rows(sql)]
        return Contents([*self.tables(), *routines], list(self._shares()))

    def _shares(self) -> Iterator[Trouble]:
        """Only a superuser is shown them all."""
        sql = "SELECT share_name, source_database FROM svv_datashares WHERE share_type = 'OUTBOUND'"
        names = sorted(
            name.strip() for name, source in self.client.rows(sql) if (source or "").strip() == self.database
        )
        if names:
            message = f"Other clusters can read this database through a datashare: {some_of(names)}."
        elif not self.client.value("SELECT superuser FROM svv_user_info WHERE user_name = CURRENT_USER"):
            message = "It may not list the datashares, through which other clusters could read this database."
        else:
            return
        remedy = "Their queries are not in this history. Have any such reader subscribe, and accept this."
        yield Trouble("datashare", message, remedy, is_doubt=True, names=tuple(names))

    def in_contracts(self, name: str) -> str:
        return name.lower()

    def columns(self) -> Iterator[Column]:
        """Late-binding views and external tables have theirs only in SVV_COLUMNS."""
        sql = f"""
            SELECT n.nspname, c.relname, a.attname, format_type(a.atttypid, a.atttypmod), a.attnotnull,
                   col_description(c.oid, a.attnum)
            FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE {_RELATIONS} AND a.attnum > 0 AND NOT a.attisdropped ORDER BY 1, 2, a.attnum"""
        listed = set()
        for schema, table, name, kind, is_required, comment in self.client.rows(sql):
            listed.add((schema, table))
            yield Column(schema, table, name, kind, is_required, comment or "")
        sql = """
            SELECT table_schema, table_name, column_name, remarks,
                   data_type, character_maximum_length, numeric_precision, numeric_scale
            FROM svv_columns ORDER BY table_schema, table_name, ordinal_position"""
        for schema, table, name, comment, *kind in self.client.rows(sql):
            if (schema, table) not in listed:
                yield Column(schema, table, name, sized(*kind), False, comment or "")

    def keys(self, schemas: Collection[str]) -> Iterator[tuple[TableName, str]]:
        sql = f"""
            SELECT n.nspname, c.relname, pg_get_constraintdef(k.oid)
            FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE {_RELATIONS} AND k.contype IN ('p', 'u', 'f') ORDER BY 1, 2, 3"""
        for schema, table, clause in self.client.rows(sql):
            yield (schema, table), clause

    def server(self, schema: str) -> dict[str, Any]:
        return {"host": self.client.address.host, "database": self.database, "schema": schema}
