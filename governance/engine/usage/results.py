"""What a scan gives back. Query text may be personal data, so it holds none unless the option `keep_queries` asks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import StrEnum
from typing import NamedTuple

from governance.engine.deprecations.coverage import Span
from governance.engine.usage.batch import KeptQuery
from governance.engine.usage.edges import Lineage
from governance.engine.usage.evidence import Evidence as Evidence
from governance.engine.usage.schema.objects import Logged
from governance.engine.usage.schema.reports import Dump, LastSeen, Subject, TableUse


class FieldRead(NamedTuple):
    """One field that a query reads. A read of a parent stands for all of its children."""

    contract: str
    major: int
    field: str
    evidence: Evidence


class DailyReads(NamedTuple):
    """How often one reader read one field on one UTC day."""

    contract: str
    major: int
    field: str
    login: str
    application: str
    tags: tuple[str, ...]
    evidence: Evidence
    day: date
    count: int  # type: ignore[assignment]
    first_at: datetime
    last_at: datetime
    times: str = ""  # a written times.Times, with the option `keep_times`
    via: str = ""  # as via.written gives it, with the option `known`


class UnclearReader(NamedTuple):
    """One reader's statements that were cut short or not understood, and whose tables cannot be told."""

    login: str
    application: str
    tags: tuple[str, ...]
    count: int  # type: ignore[assignment]
    first_at: datetime
    last_at: datetime


class ReplicationClient(NamedTuple):
    """A client of logical replication, which reads whole rows and logs no query."""

    login: str
    application: str
    database: str  # in lower case; empty where the log does not show it
    first_at: datetime
    last_at: datetime


class Skipped(StrEnum):
    """The kinds of record that a scan passes over."""

    CONNECTION = "connection"
    TIMING = "timing"  # a duration with no statement of its own
    REPEAT = "repeat"  # a statement that another record gives
    SERVER = "server"  # checkpoints, vacuums, locks, settings, starts and stops
    REPLICATION = "replication"
    NO_QUERY = "no_query"  # a warehouse's job or a client's command that runs no SQL
    OTHER = "other"  # of no known kind, and found to name no contracted table


@dataclass(slots=True)
class Counts:
    """Every record is a statement, skipped or damaged. What can be saved of a damaged one still counts as reads."""

    statements: int = 0
    skipped: int = 0
    damaged: int = 0  # records that are cut off or garbled
    unlisted: int = 0  # of the statements: records of no known kind that name a contracted table
    unparsed: int = 0  # statements that were not understood, so that their reads are only possible
    bad_bytes: int = 0  # statements with bytes that are not in the log's encoding
    skipped_by_kind: dict[str, int] = field(default_factory=dict)

    @property
    def records(self) -> int:
        return self.statements + self.skipped + self.damaged

    @property
    def queries(self) -> int:
        return self.statements - self.unlisted

    @property
    def kinds(self) -> dict[str, int]:
        """These add up to the records."""
        counts = {"query": self.queries, "unlisted": self.unlisted, **self.skipped_by_kind, "damaged": self.damaged}
        return {kind: count for kind, count in counts.items() if count}

    def skip(self, kind: Skipped, count: int = 1) -> None:
        self.skipped += count
        self.skipped_by_kind[kind] = self.skipped_by_kind.get(kind, 0) + count

    def add_analysis(self, found: "Counts") -> None:
        """Its unlisted records had been skipped as of no known kind, until they were found to name a table."""
        if found.unlisted:
            self.skip(Skipped.OTHER, -found.unlisted)
        self.statements += found.unlisted
        self.unlisted += found.unlisted
        self.unparsed += found.unparsed + found.unlisted
        self.bad_bytes += found.bad_bytes


@dataclass(frozen=True, slots=True, kw_only=True)
class LogResult:
    name: str
    format: str
    fingerprint: str  # of the first statement, so that a longer or gzipped copy has the same one
    counts: Counts
    span: Span | None = None  # from the first record to the last
    holes: tuple[Span, ...] = ()  # stretches of the span that the log itself shows to be incomplete
    quiet: tuple[Span, ...] = ()  # stretches of over three days with no record; only --from and --to cover them
    ends_incomplete: bool = False  # so --to cannot cover the time after it
    platform: str = ""  # one of catalog.DIALECTS, as the format shows it; empty for the generic log
    databases: Mapping[str, Span] = field(default_factory=dict)  # in lower case, each from first to last statement
    servers: tuple[str, ...] = ()  # what tells this server's log from another's: a host name, or "standby"
    marks: str = ""  # a written marks.Marks, with the option `keep_times`
    unclear: tuple[UnclearReader, ...] = ()
    replication_clients: tuple[ReplicationClient, ...] = ()
    doubts: tuple[str, ...] = ()  # why the log may have missed reads
    warnings: tuple[str, ...] = ()
    rows: tuple[DailyReads, ...] = ()
    changes: tuple[Logged, ...] = ()  # the DDL that took effect
    seen: Mapping[Subject, LastSeen] = field(default_factory=dict)  # with the option `known`
    table_uses: tuple[TableUse, ...] = ()  # with the option `known`
    queries: tuple[KeptQuery, ...] = ()  # with the option `keep_queries`
    lineage: Lineage = field(default_factory=Lineage)  # with the option `known`, all on one of a scan's results
    dump: Dump | None = None  # the option `views`, on a scan's first result
    copy_of: str = ""  # the log of the same scan that holds all of this one, which then has no counts or rows

    @property
    def proves_silence(self) -> bool:
        return self.span is not None and not self.doubts

    @property
    def covered(self) -> tuple[Span, ...]:
        """The stretches in which no read in the log means that there was none."""
        if self.span is None or self.doubts:
            return ()
        spans, start = [], self.span.start
        for hole in sorted(self.holes + self.quiet):
            if hole.start > start:
                spans.append(Span(start, hole.start))
            start = max(start, hole.end)
        if start < self.span.end or not (self.holes or self.quiet):
            spans.append(Span(start, self.span.end))
        return tuple(spans)
