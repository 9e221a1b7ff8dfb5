"""A maker's driver, held to our rules: a time limit, a mark on each query, and errors that keep secrets."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime
from importlib import import_module
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar, cast

from requests import Timeout

from governance.connectors.base import CONNECT_SECONDS, STATEMENT_SECONDS, ConnectorError, NotPermitted, TimedOut
from governance.connectors.warehouses.addresses import Address
from governance.engine.errors import InputError, MissingExtra
from governance.engine.usage.sql.own import with_own_comment

LONG_SECONDS = 300  # for the history and the catalog, which a warehouse may have to wake up for
GRACE_SECONDS = 10  # for the platform to report its own time limit first
THREAD_NAME = "warehouse-driver"
_IF_SILENT = "Check its status, and that no firewall is in the way."
_LONGEST_CAUSE = 400  # characters

T = TypeVar("T")


class asked_once(Generic[T]):
    """`cached_property`, without the lock by which one warehouse that hangs would hold up all on Python 3.11."""

    def __init__(self, ask: Callable[[Any], T]) -> None:
        self._ask = ask

    def __get__(self, instance: Any, owner: type) -> T:
        if instance is None:
            return cast(T, self)
        answer = instance.__dict__[self._ask.__name__] = self._ask(instance)
        return answer


class Answer(NamedTuple):
    columns: Sequence[str]
    rows: Iterable[Sequence[Any]]


class Client(ABC):
    title: ClassVar[str]  # the platform, as its makers write it. In lower case it is the extra, and sqlglot's dialect
    driver: ClassVar[str]  # its module
    login_seconds: ClassVar[float] = CONNECT_SECONDS
    loggers: ClassVar[tuple[str, ...]]  # the driver's own, which print whole queries, results and keys
    quote: ClassVar[str] = '"'  # round a name

    place: str

    def __init__(self, address: Address) -> None:
        self.address = address
        self.secrets = address.secrets
        self.connection: Any = None
        self._hung: TimedOut | None = None  # A driver that is still waiting cannot be asked again.

    @abstractmethod
    def _connect(self, uses_own_settings: bool) -> Any: ...

    @abstractmethod
    def _run(self, sql: str, seconds: float) -> Answer:
        """The rows may be fetched as they are asked for."""

    @abstractmethod
    def _kind_of(self, error: Exception) -> type[ConnectorError]:
        """NotPermitted stands for a missing object too, as the platforms do not tell the two apart."""

    def _cause(self, error: Exception) -> str:
        return str(error)

    def open(self, uses_own_settings: bool) -> None:
        for logger in map(logging.getLogger, self.loggers):
            logger.handlers = [logging.NullHandler()]
            logger.propagate, logger.disabled = False, True
        try:
            import_module(self.driver)
        except ImportError:
            raise MissingExtra(self.title.lower(), f"Reading {self.title}") from None
        with self._errors(f"Cannot connect to {self.title}"):
            self._within(self.login_seconds, lambda: self._log_in(uses_own_settings))

    def _log_in(self, uses_own_settings: bool) -> None:
        self.connection = self._connect(uses_own_settings)
        if self._hung:  # It came too late, and nobody else will close it.
            self.close()

    def close(self) -> None:
        connection, self.connection = self.connection, None
        if connection is not None:
            closing = _in_background(connection.close)
            with suppress(Exception):  # It may be broken already, and that has been reported.
                closing.result(0 if self._hung else GRACE_SECONDS)

    def _within(self, seconds: float, ask: Callable[[], T]) -> T:
        """The drivers try again for minutes where a server says nothing, whatever time limit they are given."""
        if self._hung:
            raise self._hung
        answer = _in_background(ask)
        with suppress(TimeoutError):
            answer.exception(seconds + GRACE_SECONDS)
        if not answer.done():
            message = f"{self.title} did not answer within {seconds:g} seconds."
            self._hung = TimedOut(message, remedy=_IF_SILENT, place=self.place)
            raise self._hung
        return answer.result()

    def _ask(self, sql: str, seconds: float = LONG_SECONDS) -> Answer:
        return self._within(seconds, lambda: self._run(with_own_comment(sql), seconds))

    def rows(self, sql: str, seconds: float = LONG_SECONDS) -> Iterator[tuple[Any, ...]]:
        with self.querying():
            yield from map(tuple, self._ask(sql, seconds).rows)

    def records(self, sql: str) -> Iterator[dict[str, Any]]:
        """Rows by their columns' names, in lower case."""
        with self.querying():
            answer = self._ask(sql)
            names = [name.lower() for name in answer.columns]
            for row in answer.rows:
                yield dict(zip(names, row, strict=True))

    def value(self, sql: str) -> Any:
        """The first cell of a short answer, or None if it has no row."""
        rows = list(self.rows(sql))
        return rows[0][0] if rows else None

    def columns_of(self, table: str, where: str = "TRUE") -> set[str]:
        """Empty if the table may not be read."""
        try:
            with self.querying():
                answer = self._ask(f"SELECT * FROM {table} WHERE {where} LIMIT 0")
                return {name.lower() for name in answer.columns}
        except NotPermitted:
            return set()

    def read_only(self, sql: str, seconds: float = STATEMENT_SECONDS) -> Iterator[tuple[Any, ...]]:
        """For a query that Forewarn did not write word for word."""
        return self.rows(sql, seconds)

    def quoted(self, *names: str) -> str:
        """A name, or one in several parts, that can be nothing but a name."""
        return ".".join(self.quote + name.replace(self.quote, 2 * self.quote) + self.quote for name in names)

    def querying(self) -> AbstractContextManager[None]:
        return self._errors(f"{self.title} did not answer a query")

    @contextmanager
    def _errors(self, lead: str) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Timeout:
            raise TimedOut(f"{lead}: it said nothing in time.", remedy=_IF_SILENT, place=self.place) from None
        except Exception as error:  # The drivers let through the errors of the libraries under them.
            cause = self._cause(error) or type(error).__name__
            for secret in sorted(self.secrets, key=len, reverse=True):
                cause = cause.replace(secret, "***")
            cause = " ".join(cause.split())[:_LONGEST_CAUSE]
            raise self._kind_of(error)(f"{lead}: {cause}", place=self.place) from None


def _in_background(work: Callable[[], T]) -> Future[T]:
    """Unlike a pool's thread, this one does not keep a command from ending."""
    outcome = Future[T]()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name=THREAD_NAME, daemon=True).start()
    return outcome


def literal(text: str) -> str:
    """A string, as all four platforms read one."""
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def in_utc(moment: datetime) -> datetime:
    """Every session is in UTC, so a time with no zone is too."""
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
