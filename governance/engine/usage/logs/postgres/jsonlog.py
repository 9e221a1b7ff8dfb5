"""PostgreSQL's jsonlog, from version 15, and CloudNativePG's, which has csvlog's columns under `record`."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from governance.engine.usage.logs.base import Format, ScanStats, Statement
from governance.engine.usage.logs.jsonrows import BrokenObject, first_objects, read_objects
from governance.engine.usage.logs.postgres import records
from governance.engine.usage.logs.postgres.reports import audit_message

_KEYS = (
    *("timestamp", "user", "dbname", "session_id", "ps", "error_severity", "message", "detail", "statement"),
    *("application_name", "internal_query", "context"),
)
_COLUMNS = (
    *("log_time", "user_name", "database_name", "session_id", "command_tag", "error_severity", "message"),
    *("detail", "query", "application_name", "internal_query", "context"),
)
_AUDIT = (
    *("audit_type", "statement_id", "substatement_id", "class", "command", "object_type", "object_name"),
    "statement",
)


def detect(head: Sequence[str]) -> Format | None:
    rows = first_objects(head)
    if any("error_severity" in row and "timestamp" in row for row in rows):
        return Format("postgres-jsonlog", "postgres", _read)
    if any("logging_pod" in row or _nested(row) for row in rows):
        return Format("postgres-cloudnativepg", "postgres", _read)
    return None


def _read(blocks: Iterator[str], stats: ScanStats) -> Iterator[Statement]:
    return records.statements(records.in_chunks(_entries(blocks, stats)), stats)


def _entries(blocks: Iterator[str], stats: ScanStats) -> Iterator[records.Entry]:
    for row in read_objects(blocks):
        if type(row) is BrokenObject:
            row["error_severity"] = records.CUT
            yield _entry(row, _COLUMNS if "log_time" in row else _KEYS)
        elif "error_severity" in row:
            yield _entry(row, _KEYS)
        elif record := _nested(row):
            stats.saw_server(str(row.get("logging_pod") or ""))
            if isinstance(audit := record.get("audit"), dict):
                record["message"] = audit_message(audit.get(key) for key in _AUDIT)
            yield _entry(record, _COLUMNS)
        elif "logging_pod" in row or "logger" in row:  # The operator's own lines name Kubernetes objects, not tables.
            yield records.undated(records.FOREIGN, str(row.get("msg") or ""))
        else:
            yield records.undated(records.FOREIGN, json.dumps(row, ensure_ascii=False).replace("\\n", " "))


def _nested(row: dict[str, Any]) -> dict[str, Any]:
    record = row.get("record")
    return record if isinstance(record, dict) and "error_severity" in record else {}


def _entry(row: dict[str, Any], keys: Sequence[str]) -> records.Entry:
    return records.entry(*[value if type(value) is str else "" for value in map(row.get, keys)])
