"""The DuckDB connection that validation runs on."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from governance.engine.errors import MissingExtra

try:
    import duckdb
except ImportError as error:
    if not TYPE_CHECKING:
        raise MissingExtra("validate", "Validating data") from error

Connection = duckdb.DuckDBPyConnection
DatabaseError = duckdb.Error
OutOfMemory = duckdb.OutOfMemoryException
Unparsable = duckdb.InvalidInputException
Forbidden = duckdb.PermissionException
NOT_UNDERSTOOD = (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException)
SELECT = duckdb.StatementType.SELECT

T = TypeVar("T")

_MEGABYTES = 600
_WIDE = 200  # columns
_FEW_ROWS = 20_000
_MOST_THREADS = 8  # each holds a row group, and more would not fit in that memory


def connect(scratch: Path | None = None) -> Connection:
    """With a scratch folder, memory is bounded and the rest spills there. Without one, no file is ever touched."""
    config: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    if scratch is None:
        config |= {"temp_directory": "", "threads": 1}
    else:
        config |= {"temp_directory": str(scratch / "spill"), "memory_limit": f"{_MEGABYTES}MB"}
    db = duckdb.connect(config=config)
    db.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'; SET enable_progress_bar = false")
    if scratch is not None:
        db.execute("SET enable_external_file_cache = false")
        db.execute(f"SET threads = {min(_MOST_THREADS, one(db, 'FROM (SELECT current_setting($1))', 'threads'))}")
    return db


def allow_for_width(db: Connection, *, columns: int, rows: int) -> None:
    """Each column takes memory."""
    if columns > _WIDE:
        db.execute(f"SET memory_limit = '{_MEGABYTES + 2 * columns}MB'")
    skip_costly_optimizer(db, columns=columns, rows=rows)


def skip_costly_optimizer(db: Connection, *, columns: int, rows: int) -> None:
    """It takes time by the square of the number of columns, which few rows do not repay."""
    if columns > _WIDE and rows <= _FEW_ROWS:
        db.execute("PRAGMA disable_optimizer")


def one(db: Connection, query: str, *parameters: Any) -> Any:
    """The single value that a query gives."""
    return db.execute(query, parameters).fetchall()[0][0]


def execute(db: Connection, query: str) -> list[tuple[Any, ...]]:
    """Run a query over all the data. Very wide rows need more than the usual memory, and are given it."""
    try:
        return db.execute(query).fetchall()
    except OutOfMemory:
        db.execute("RESET memory_limit")
        return db.execute(query).fetchall()


def stoppable(databases: Sequence[Connection], work: Callable[[], T]) -> T:
    """Do the work so that Ctrl-C or a signal's handler ends it at once. The work may add to `databases`.

    A query in the main thread meets the signal itself, and then waits for DuckDB's other threads to finish it.
    """
    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(work)
        try:
            while wait([working], timeout=0.1).not_done:  # a signal that another thread received wakes nobody
                pass
            return working.result()
        finally:
            while not working.done():
                _interrupt(databases)
                wait([working], timeout=0.01)


def _interrupt(databases: Sequence[Connection]) -> None:
    for db in databases:
        with suppress(DatabaseError):  # it is closed already
            db.interrupt()
