"""PostgreSQL's jsonlog, from version 15."""

from collections.abc import Iterator, Sequence

from governance.engine.usage.logs import postgres
from governance.engine.usage.logs.base import Format, ScanStats, Statement
from governance.engine.usage.logs.jsonrows import BrokenObject, first_objects, read_objects

_WHO = ("timestamp", "user", "dbname", "session_id")
_KEYS = (*_WHO, "ps", "error_severity", "message", "detail", "statement", "application_name")


def detect(head: Sequence[str]) -> Format | None:
    if any("error_severity" in row and "timestamp" in row for row in first_objects(head)):
        return Format("postgres-jsonlog", "postgres", _read)
    return None


def _read(blocks: Iterator[str], stats: ScanStats) -> Iterator[Statement]:
    return postgres.statements(_entries(blocks), stats)


def _entries(blocks: Iterator[str]) -> Iterator[postgres.Entry]:
    for row in read_objects(blocks):
        if type(row) is BrokenObject:
            row["error_severity"] = postgres.CUT
        yield postgres.entry(*[value if type(value) is str else "" for value in map(row.get, _KEYS)])
