"""A session that cannot write, never waits long, and whose errors hold no secret and no query text."""

import math
import re
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import psycopg

from governance.connectors import base, deadlines
from governance.connectors.base import ConnectorError, NotPermitted
from governance.connectors.deadlines import cut_after, timed_out
from governance.connectors.postgres.address import Address
from governance.engine.usage.sql.own import as_own

_ROWS_AT_ONCE = 500 if psycopg.capabilities.has_stream_chunked() else 1
_REFUSALS = (
    (r"password authentication failed", "The user or the password is wrong.", "Check both."),
    (r"no password supplied", "The server asks for a password.", "Add it to the address."),
    (r'database ".*" does not exist', "The server has no database of this name.", "Check the address's last part."),
    (r'role ".*" does not exist', "The server has no user of this name.", "Create it, or correct the address."),
    (r"not permitted to log in", "This user may not log in.", "Give it LOGIN with ALTER ROLE."),
    (r"permission denied for database", "This user may not connect to this database.", "Grant it CONNECT."),
    (r"pg_hba\.conf", "The server does not let this user in from here.", "Allow it in pg_hba.conf, or check sslmode."),
    (r"does not support SSL", "The server does not offer TLS.", "Turn it on there, or change sslmode."),
    (r"certificate", "The TLS certificate could not be checked.", "Check the host's name, sslmode and sslrootcert."),
    (r"timeout expired", "The server did not answer in time.", "Check the host, the port and any firewall."),
    (r"Connection refused", "Nothing listens at this host and port.", "Check both, and that the server runs."),
    (r"resolve host|translate host", "The host's name is not known.", "Check its spelling."),
)


class Session:
    """Nothing is set beyond a transaction, since a pooler may hand the session to an application afterwards."""

    def __init__(self, address: Address, *, use_own_settings: bool) -> None:
        self._address = address
        self._is_in_transaction = False
        self._seconds: float = base.STATEMENT_SECONDS
        settings: dict[str, Any] = address.settings(use_own=use_own_settings)
        try:
            self._connection = psycopg.connect(autocommit=True, prepare_threshold=None, **settings)
        except (psycopg.Error, UnicodeError) as error:
            raise self._refusal(str(error)) from None
        self._line = socket.fromfd(self._connection.fileno(), socket.AF_INET, socket.SOCK_STREAM)
        info = self._connection.info
        self.user, self.database, self.version = info.user, info.dbname, info.server_version // 10_000
        self.host, self.port = info.host, info.port

    def close(self) -> None:
        self._connection.close()
        self._line.close()

    def rows(self, sql: str, parameters: Mapping[str, Any] | None = None) -> list[tuple[Any, ...]]:
        with self.transaction(), self._guarded():
            # As a stream, a text is sent as one statement, so it cannot end the transaction and go on.
            return list(self._connection.cursor().stream(as_own(sql, "postgres"), parameters, size=_ROWS_AT_ONCE))

    @contextmanager
    def transaction(self, *, of_catalog: bool = True, seconds: float = 0) -> Iterator[None]:
        """Queries inside it see one moment. For the catalog, nobody's function can stand in for a built-in one."""
        if self._is_in_transaction:
            yield
            return
        self._seconds = seconds or base.STATEMENT_SECONDS
        begin = (
            "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY; SET LOCAL standard_conforming_strings = on; "
            f"SET LOCAL jit = off; SET LOCAL statement_timeout = {math.ceil(self._seconds * 1000)}"
        )
        if of_catalog:
            begin += "; SET LOCAL search_path = pg_catalog; SET LOCAL quote_all_identifiers = off"
        self._is_in_transaction = True
        try:
            with self._guarded():
                self._connection.execute(begin)
            yield
        finally:
            self._is_in_transaction = False
            with suppress(ConnectorError), self._guarded():
                self._connection.execute("ROLLBACK")

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with cut_after(self._seconds + deadlines.GRACE_SECONDS, self._line) as was_cut:
            try:
                yield
            except psycopg.Error as error:
                raise self._failure(error, was_cut=was_cut.is_set()) from None

    def _failure(self, error: psycopg.Error, *, was_cut: bool) -> ConnectorError:
        if was_cut or isinstance(error, psycopg.errors.QueryCanceled):
            return timed_out(self._seconds, self._address.place)
        if isinstance(error, psycopg.errors.InsufficientPrivilege):
            return self._error(f"The database refused a query: {error.diag.message_primary}.", kind=NotPermitted)
        if isinstance(error, psycopg.DataError):  # Its message may quote a value from a table.
            return self._error(f"The database met a value that it cannot use ({type(error).__name__}).")
        if error.diag.message_primary:
            return self._error(f"The database refused a query: {error.diag.message_primary}.")
        return self._error("The connection to the database was lost.", "Check that the server runs.")

    def _refusal(self, said: str) -> ConnectorError:
        for pattern, cause, remedy in _REFUSALS:
            if re.search(pattern, said):
                return self._error(f"Cannot connect. {cause}", remedy)
        return self._error(f"Cannot connect: {' '.join(said.rpartition('failed: ')[2].split())[:300]}")

    def _error(self, cause: str, remedy: str = "", kind: type[ConnectorError] = ConnectorError) -> ConnectorError:
        if password := self._address.password:
            cause = re.sub(rf"(?<=\"){re.escape(password)}(?=\")", "***", cause)
        return kind(cause, remedy=remedy, place=self._address.place)
