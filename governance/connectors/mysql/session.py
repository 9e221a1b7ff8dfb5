"""A session that cannot write, never waits long, and whose errors hold no secret and no query text."""

import math
import os
import socket
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pymysql

from governance.connectors import base, deadlines
from governance.connectors.base import ConnectorError, NotPermitted
from governance.connectors.deadlines import cut_after, timed_out
from governance.connectors.mysql.address import Address
from governance.engine.usage.sql.own import as_own

_NO_ANSWER = ("The server did not answer in time.", "Check the host, the port and any firewall.")
_WRONG_LOGIN = ("The user or the password is wrong.", "Check both, and that the user may log in from here.")
_REFUSALS = {
    1044: ("This user may not use this database, or there is none of this name.", "Grant it SELECT there."),
    1045: _WRONG_LOGIN,
    1049: ("The server has no database of this name.", "Check the address's last part."),
    1130: ("The server lets nobody in from here.", "Create the user for this host."),
    1698: _WRONG_LOGIN,
    2026: ("The server does not offer TLS.", "Turn it on there, or change ssl_mode."),
    3159: ("The server requires TLS.", "Add ?ssl_mode=required to the address."),
}
_TOO_SLOW = (1205, 1969, 3024)
_NOT_GRANTED = (1044, 1142, 1143, 1227, 1370)
_NAMES_NO_VALUE = (1054, 1109, 1146, 1305, 1356, 1792)  # Any other error's text may quote the query, or a row.


class Session:
    def __init__(self, address: Address, *, use_own_settings: bool) -> None:
        self._place, self._seconds = address.place, 0.0
        self.user, self.database = address.user, address.database
        password = address.password or (os.environ.get("MYSQL_PWD", "") if use_own_settings else "")
        try:
            self._connect(address, password)
        except (OSError, UnicodeError, pymysql.Error) as error:
            cause, remedy = _refusal(error)
            raise ConnectorError(f"Cannot connect. {cause}", remedy=remedy, place=self._place) from None
        self.is_mariadb = "mariadb" in self._connection.get_server_info().lower()
        try:
            self.run("SET SESSION TRANSACTION READ ONLY")
            self.run("SET SESSION sql_mode = '', sql_quote_show_create = 1")
        except ConnectorError:
            self.close()
            raise

    def _connect(self, address: Address, password: str) -> None:
        names = {"user": address.user, "password": password.encode(), "database": address.database}
        settings: dict[str, Any] = {"host": address.host, "port": address.port, **names, **address.tls()}
        self._connection = pymysql.connect(autocommit=True, defer_connect=True, program_name="forewarn", **settings)
        with _socket_to(address) as line:
            self._line = line.dup()  # TLS takes the driver's own over.
            with cut_after(base.CONNECT_SECONDS, self._line) as was_cut:
                try:
                    self._connection.connect(line.dup())
                except Exception as error:  # What is not MySQL at all can make the driver fail in any way.
                    self._line.close()
                    raise TimeoutError if was_cut.is_set() else _as_driver_error(error) from None

    def close(self) -> None:
        with suppress(pymysql.Error):
            self._connection.close()
        self._line.close()

    def rows(self, sql: str, parameters: Sequence[Any] | None = None, *, seconds: float = 0) -> list[tuple[Any, ...]]:
        self._limit(seconds or base.STATEMENT_SECONDS)
        return self.run(as_own(sql, "mysql"), parameters)

    def _limit(self, seconds: float) -> None:
        if seconds != self._seconds:
            self._seconds = seconds
            mariadb, mysql = f"max_statement_time = {seconds:f}", f"max_execution_time = {math.ceil(seconds * 1000)}"
            self.run(f"SET SESSION {mariadb if self.is_mariadb else mysql}, lock_wait_timeout = {math.ceil(seconds)}")

    def run(self, sql: str, parameters: Sequence[Any] | None = None) -> list[tuple[Any, ...]]:
        """For SHOW and SET, which cannot be marked as our own, and read no table."""
        seconds = self._seconds or base.STATEMENT_SECONDS
        with cut_after(seconds + deadlines.GRACE_SECONDS, self._line) as was_cut:
            try:
                with self._connection.cursor() as cursor:
                    cursor.execute(sql, parameters)
                    return list(cursor.fetchall())
            except pymysql.Error as error:
                if was_cut.is_set() or _code(error) in _TOO_SLOW:
                    raise timed_out(seconds, self._place) from None
                raise self._failure(error) from None

    def _failure(self, error: pymysql.Error) -> ConnectorError:
        code = _code(error)
        if code in _NOT_GRANTED:
            return NotPermitted(f"The database refused a query: {error.args[1]}.", place=self._place)
        if code in _NAMES_NO_VALUE:
            return ConnectorError(f"The database refused a query: {error.args[1]}.", place=self._place)
        if code in (0, 2006, 2013):
            cause = "The connection to the database was lost."
            return ConnectorError(cause, remedy="Check that the server runs.", place=self._place)
        return ConnectorError(f"The database refused a query, with its error {code}.", place=self._place)


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _socket_to(address: Address) -> socket.socket:
    if "unix_socket" not in address.options:
        return socket.create_connection((address.host, address.port), base.CONNECT_SECONDS)
    line = socket.socket(socket.AF_UNIX)
    line.settimeout(base.CONNECT_SECONDS)
    try:
        line.connect(address.options["unix_socket"])
    except OSError:
        line.close()
        raise
    return line


def _as_driver_error(error: Exception) -> pymysql.Error:
    return error if isinstance(error, pymysql.Error) else pymysql.InternalError()


def _code(error: Exception) -> int:
    return error.args[0] if error.args and isinstance(error.args[0], int) else 0


def _refusal(error: Exception) -> tuple[str, str]:
    if isinstance(error, TimeoutError):
        return _NO_ANSWER
    if isinstance(error, ConnectionRefusedError):
        return "Nothing listens at this host and port.", "Check both, and that the server runs."
    if isinstance(error, socket.gaierror | UnicodeError):
        return "The host's name is not known.", "Check its spelling."
    if isinstance(error, OSError):
        return f"{error.strerror}.", "Check the address, and any file that it names."
    if "CERTIFICATE" in str(error):
        return "The TLS certificate could not be checked.", "Check the host's name, ssl_mode and ssl_ca."
    other = (f"The server did not answer as MySQL does, or refused (error {_code(error)}).", "Check the port.")
    return _REFUSALS.get(_code(error), other)
