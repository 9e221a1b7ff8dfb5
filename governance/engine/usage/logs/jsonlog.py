"""PostgreSQL's jsonlog, from version 15."""

from collections.abc import Iterator, Sequence

from governance.engine.usage.logs import postgres
from governance.engine.usage.logs.base import Format, Ledger
from governance.engine.usage.logs.jsonrows import BrokenObject, first_objects, read_objects

_WHO = ("timestamp", "user", "dbname", "application_name", "session_id")
_KEYS = (*_WHO, "error_severity", "message", "detail", "statement", "ps")


def detect(head: Sequence[str]) -> Format | None:
    if any("error_severity" in row and "timestamp" in row for row in first_objects(head)):
        return Format("postgres-jsonlog", "postgres", _read)
    return None


def _read(lines: Iterator[str], ledger: Ledger) -> Iterator[postgres.Statement]:
    return postgres.statements(_entries(lines), ledger)


def _entries(lines: Iterator[str]) -> Iterator[postgres.Entry | None]:
    for row in read_objects(lines):
        if type(row) is BrokenObject:
            row["error_severity"] = postgres.CUT
        yield tuple([value if type(value) is str else "" for value in map(row.get, _KEYS)])  # type: ignore[misc]
