"""What a scan's results tell the server: reads, and the stretches of time that they vouch for."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from typing import Any

from governance.engine.deprecations.coverage import Span, gaps, join
from governance.engine.errors import InputError
from governance.engine.usage.catalog import Catalog
from governance.engine.usage.results import DailyReads, Evidence, LogResult
from governance.engine.usage.times import Tally, combined


@dataclass(frozen=True, slots=True)
class SenderClaim:
    """What the sender says of the logs, beyond what they show."""

    contracts: Collection[str] = ()  # only these, which the source is then bound to
    start: datetime | None = None
    end: datetime | None = None

    def check(self, catalog: Catalog, now: datetime) -> None:
        if not catalog.tables:
            raise InputError("The server has no contract with a table to look for. Register one first.")
        if unknown := sorted(set(self.contracts) - {table.contract for table in catalog.tables}):
            raise InputError(f"The server has no contract {unknown[0]!r} with a table to look for.")
        if self.start and self.start > min(self.end or now, now):
            raise InputError("The start of the span must be before both its end and now.")


@dataclass(frozen=True, slots=True)
class UsageBatch:
    """Many rotated files make one batch, so that their coverage arrives together and shows no passing gap."""

    batch: str
    rows: Sequence[DailyReads]
    spans: Sequence[Span]  # none if no log can prove silence
    binds: Sequence[str]
    searched: Sequence[str]

    @property
    def gaps(self) -> tuple[Span, ...]:
        return gaps(self.spans, Span(self.spans[0].start, self.spans[-1].end)) if self.spans else ()


def pack(results: Sequence[LogResult], catalog: Catalog, scope: SenderClaim) -> UsageBatch:
    searched = set(scope.contracts) or {table.contract for table in catalog.tables}
    complete = [result for result in results if result.proves_silence]
    # A name that only may be the contract's table does not show that this is the database it lives in.
    shown = {row.contract for result in complete for row in result.rows if row.evidence is not Evidence.POSSIBLE}
    spans = _spans(results, scope)
    key = sha256(" ".join(sorted({result.fingerprint for result in results})).encode()).hexdigest()
    return UsageBatch(
        batch=f"log-{key[:24]}",
        rows=_once(row for result in results for row in result.rows if row.contract in searched),
        spans=spans,
        binds=sorted(scope.contracts or shown) if spans else [],
        searched=sorted(searched),
    )


def _once(rows: Iterable[DailyReads]) -> list[DailyReads]:
    alike: defaultdict[tuple[Any, ...], list[DailyReads]] = defaultdict(list)
    for row in rows:
        alike[row[:8]].append(row)
    return [group[0] if len(group) == 1 else _together(group) for group in alike.values()]


def _together(rows: list[DailyReads]) -> DailyReads:
    tally = combined(Tally(row.count, row.first_at, row.last_at, row.times) for row in rows)
    return rows[0]._replace(count=tally.reads, first_at=tally.first_at, last_at=tally.last_at, times=tally.times)


def _spans(results: Sequence[LogResult], scope: SenderClaim) -> tuple[Span, ...]:
    """The sender's word fills the time in which no log has a record, but not what a log shows to be incomplete."""
    shown = join(span for result in results for span in result.covered)
    if not shown:
        return ()
    claimed = Span(scope.start or shown[-1].end, scope.end or shown[0].start)
    doubted = [result.span for result in results if result.span and not result.proves_silence]
    holes = [*doubted, *(hole for result in results for hole in result.holes)]
    return join([*shown, *gaps(holes, claimed)])
