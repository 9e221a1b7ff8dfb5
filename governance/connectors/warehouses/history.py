"""A warehouse's query history, read as an export of it would be."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any, ClassVar

from governance.connectors.base import Request, Requirement
from governance.connectors.warehouses.client import Client, asked_once, in_utc
from governance.connectors.warehouses.paging import floored
from governance.engine.deprecations.coverage import Span
from governance.engine.usage.live.scanning import scan_live
from governance.engine.usage.logs import exports
from governance.engine.usage.logs.layouts import Layout
from governance.engine.usage.logs.rows import Row, by_role
from governance.engine.usage.results import LogResult
from governance.engine.usage.schema.reports import Dump

_EXPIRING = timedelta(hours=1)  # the oldest part may go while it is being read


class History(ABC):
    layout: ClassVar[Layout]
    retention: ClassVar[timedelta]
    table: str  # which queries call `h`
    end = "h.end_time"  # null while a query runs
    hour = "DATE_TRUNC('hour', {})"
    clock = "CURRENT_TIMESTAMP"

    def __init__(self, client: Client) -> None:
        self.client = client

    @abstractmethod
    def requirements(self) -> list[Requirement]:
        """What it takes to see every query of every user."""

    @abstractmethod
    def delay(self) -> timedelta:
        """How long it takes until every query that has ended is listed."""

    @abstractmethod
    def records(self, span: Span) -> Iterator[dict[str, Any]]:
        """The queries that ended in this span, in the order in which they began, under an export's column names.

        A record may also say whether its text `is_cut`.
        """

    @asked_once
    def columns(self) -> set[str]:
        """Empty if it may not be read. The makers add columns from time to time."""
        return self.client.columns_of(self.table)

    def those_of(self, *wanted: str) -> str:
        return ", ".join(f"h.{name}" for name in wanted if name in self.columns)

    def kept(self) -> Span | None:
        """The time for which it is complete. Of our clock and the platform's, each end trusts the more careful."""
        clocks = (in_utc(self.client.value(f"SELECT {self.clock}")), datetime.now(UTC))
        return Span(floored(max(clocks) - self.retention + _EXPIRING), floored(min(clocks) - self.delay()))

    def moment(self, at: datetime) -> str:
        return f"CAST('{at:%Y-%m-%d %H:%M:%S.%f}' AS TIMESTAMP)"

    def ended_in(self, span: Span) -> str:
        return f"{self.end} >= {self.moment(span.start)} AND {self.end} < {self.moment(span.end)}"

    def first_end(self, span: Span) -> datetime | None:
        return self.time(f"SELECT MIN({self.end}) FROM {self.table} h WHERE {self.ended_in(span)}")

    def nth_end(self, span: Span, skipped: int, *, newest_first: bool) -> datetime | None:
        order = "DESC" if newest_first else "ASC"
        chosen = f"FROM {self.table} h WHERE {self.ended_in(span)}"
        return self.time(f"SELECT {self.end} {chosen} ORDER BY 1 {order} LIMIT 1 OFFSET {skipped}")

    def ends_by_hour(self, span: Span) -> dict[datetime, int]:
        chosen = f"FROM {self.table} h WHERE {self.ended_in(span)}"
        rows = self.client.rows(f"SELECT {self.hour.format(self.end)}, COUNT(*) {chosen} GROUP BY 1")
        return {in_utc(hour): int(count) for hour, count in rows}

    def time(self, sql: str) -> datetime | None:
        found = self.client.value(sql)
        return in_utc(found) if found else None

    def scan(self, span: Span | None, request: Request, dump: Dump | None) -> LogResult:
        """The span is complete however little ran in it. A query with no text is a doubt about whoever ran it."""
        export = exports.format_of(self.layout, lambda _: self._rows(span))
        options = replace(request.options, keep_times=True, dialect=self.layout.dialect)
        result = scan_live(self.client.place, export, request.catalog, options, dump)
        fingerprint = sha256(f"{self.client.place} {span}".encode()).hexdigest()
        return replace(result, span=span, quiet=(), doubts=(), fingerprint=fingerprint)

    def _rows(self, span: Span | None) -> Iterator[Row]:
        if span is None:
            return
        for record in self.records(span):
            row = by_role({name: value for name, value in record.items() if value is not None})
            row["time"] = in_utc(row["time"]).isoformat()
            if "is_cut" in record:
                row["is_cut"] = record["is_cut"]
            yield row
