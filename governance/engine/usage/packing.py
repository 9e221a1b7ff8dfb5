"""Turning a scan's results into batches. What a scan covers is decided here, for a push and an upload alike."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any

from governance.engine.deprecations.coverage import LONGEST_LAG, Span, gaps, intersect, union, without
from governance.engine.errors import InputError
from governance.engine.usage import servers, via
from governance.engine.usage.batch import (
    MAX_QUERIES,
    Covered,
    KeptQuery,
    Read,
    Scan,
    Sighting,
    SightingKind,
    UsageBatch,
)
from governance.engine.usage.catalog import Catalog, Home
from governance.engine.usage.edges import Lineage
from governance.engine.usage.names import Names
from governance.engine.usage.results import DailyReads, Evidence, LogResult
from governance.engine.usage.servers import MAX_SERVER_NAME, ServerLogs
from governance.engine.usage.times import Tally, combined

LONGEST_IDLE = timedelta(days=3)  # for which a log covers a database before its first statement, or after its last


@dataclass(frozen=True, slots=True)
class SenderClaim:
    """What the sender says of the logs, beyond what they show."""

    contracts: Collection[str] = ()  # only these, which the source is then bound to
    start: datetime | None = None
    end: datetime | None = None

    def check(self, catalog: Catalog, now: datetime) -> None:
        if unknown := sorted(set(self.contracts) - {table.contract for table in catalog.tables}):
            raise InputError(f"The server has no contract {unknown[0]!r} with a table to look for.")
        if self.start and self.start > min(self.end or now, now):
            raise InputError("The start of the span must be before both its end and now.")


def pack(results: Sequence[LogResult], catalog: Catalog, claim: SenderClaim) -> list[UsageBatch]:
    """One batch for each database server that the logs come from."""
    groups = _by_server(results)
    ends = [_end(logs) for logs in groups]
    latest = max(filter(None, ends), default=None)
    batches = []
    for logs, end in zip(groups, ends, strict=True):
        has_stopped = end and latest and latest - end > LONGEST_LAG  # while another went on: --to is not about it
        batches.append(_batch(logs, catalog, replace(claim, end=None) if has_stopped else claim))
    return batches


def _end(logs: Sequence[LogResult]) -> datetime | None:
    return max((log.span.end for log in logs if log.span), default=None)


def _by_server(results: Sequence[LogResult]) -> list[list[LogResult]]:
    groups: dict[int, list[LogResult]] = {}
    known: dict[int, ServerLogs] = {}
    seen = [(ServerLogs.of(_server_name([result]), [result.marks]), result) for result in results if result.marks]
    for log, result in sorted(seen, key=lambda each: each[0].marks[0].first):
        number = servers.choose(log, known) or len(known) + 1
        groups.setdefault(number, []).append(result)
        known[number] = known[number].plus(log) if number in known else log
    groups.setdefault(1, []).extend(result for result in results if not (result.marks or result.copy_of))
    return list(groups.values())


def _server_name(logs: Sequence[LogResult]) -> str:
    return ", ".join(sorted({name for log in logs for name in log.servers}))[:MAX_SERVER_NAME]


def _batch(logs: Sequence[LogResult], catalog: Catalog, claim: SenderClaim) -> UsageBatch:
    searched = set(claim.contracts) or {table.contract for table in catalog.tables}
    complete = [log for log in logs if log.proves_silence]
    shown, astray = _shown(complete, catalog, searched)
    covered = _covered_by_home(logs, catalog, searched, claim)
    reached = {slug for each in covered if each.spans for slug in each.contracts}
    scan = Scan(
        revisions={slug: catalog.states[slug].revision for slug in sorted(searched)},
        platform=next((log.platform for log in logs if log.platform), ""),
        server=_server_name(logs),
        marks=[log.marks for log in logs if log.marks],
        named=sorted(claim.contracts) if complete else [],
        shown=sorted(shown & reached),
        covered=covered,
        sightings=_merged(sighting for log in logs for sighting in _sightings(log)),
        queries=_latest_queries(logs, searched),
    )
    elsewhere = {}
    for slug in sorted({*astray, *scan.named}):
        if not any(_is_at_home(log, catalog.states[slug].homes) for log in complete):
            elsewhere[slug] = _elsewhere(slug, catalog.states[slug].homes, complete)
    key = sha256(" ".join(sorted({log.fingerprint for log in logs})).encode()).hexdigest()
    reads = [_read(row) for row in _once(logs, claim)]
    return UsageBatch(f"log-{key[:24]}", reads, scan, elsewhere, _lineage(logs))


def _lineage(logs: Sequence[LogResult]) -> Lineage:
    reads = [read._replace(reader=_names(*read.reader)) for log in logs for read in log.lineage.reads]
    return Lineage([build for log in logs for build in log.lineage.builds], reads)


def _shown(complete: Sequence[LogResult], catalog: Catalog, searched: set[str]) -> tuple[set[str], set[str]]:
    """The contracts that are read in a log of their own database, and those that are read in another's."""
    at_home, astray = set(), set()
    for log in complete:
        # A name that only may be the contract's table does not show that this is the database it lives in.
        for slug in {row.contract for row in log.rows if row.evidence is not Evidence.POSSIBLE} & searched:
            if _is_at_home(log, catalog.states[slug].homes):
                at_home.add(slug)
            else:
                astray.add(slug)
    return at_home, astray


def _is_at_home(log: LogResult, homes: Collection[Home]) -> bool:
    return bool(_time_at_home(log, homes))


def _time_at_home(log: LogResult, homes: Collection[Home]) -> tuple[Span, ...]:
    """The part of a log's span in which it shows one of these databases, on its platform."""
    if log.span is None:
        return ()
    found = []
    for home in homes:
        if home.platform and log.platform and home.platform != log.platform:
            continue
        if not (home.database and log.databases):
            return (log.span,)
        if seen := log.databases.get(home.database):
            start = log.span.start if seen.start - log.span.start <= LONGEST_IDLE else seen.start
            end = log.span.end if log.span.end - seen.end <= LONGEST_IDLE else seen.end
            found.append(Span(start, end))
    return union(found)


def _elsewhere(slug: str, homes: Collection[Home], logs: Sequence[LogResult]) -> str:
    platforms = {log.platform for log in logs}
    databases = sorted({home.database for home in homes if not home.platform or platforms & {home.platform, ""}})
    if not databases:
        lives_on = " or ".join(sorted({home.platform for home in homes}))
        return f"{slug} lives on {lives_on}, and these are logs of {' and '.join(sorted(platforms))}."
    shown = sorted({name for log in logs for name in log.databases})[:5]
    return (
        f"{slug} lives in the database {' or '.join(databases)}, and these logs show only {', '.join(shown)}. "
        "If that is another name for it, add the name on the contract's Usage tab, and send the logs again."
    )


def _covered_by_home(
    logs: Sequence[LogResult], catalog: Catalog, searched: set[str], claim: SenderClaim
) -> list[Covered]:
    by_homes = defaultdict(list)
    for slug in sorted(searched):
        by_homes[catalog.states[slug].homes].append(slug)
    alike: defaultdict[tuple[tuple[Span, ...], ...], list[str]] = defaultdict(list)
    for homes, slugs in by_homes.items():
        alike[_times(logs, homes, claim)] += slugs
    return [Covered(slugs, *times) for times, slugs in alike.items() if any(times)]


def _times(logs: Sequence[LogResult], homes: Collection[Home], claim: SenderClaim) -> tuple[tuple[Span, ...], ...]:
    """Spans, gaps and holes. The sender's word fills the time with no record, but not a log that is incomplete."""
    spans = union(span for log in logs for span in intersect(log.covered, _time_at_home(log, homes)))
    holes = union(hole for log in logs if _is_at_home(log, homes) for hole in log.holes)
    incomplete = [log for log in logs if not log.proves_silence]
    if spans:
        claimed = Span(claim.start or spans[-1].end, claim.end or spans[0].start)
        doubted = [*holes, *(log.span for log in incomplete if log.span), *_after_stops(logs, spans, claimed)]
        spans = union([*spans, *gaps(doubted, claimed)])
    missing = union(log.span for log in incomplete if log.span and log.counts.statements)
    return spans, without(missing, spans), holes


def _after_stops(logs: Sequence[LogResult], spans: Sequence[Span], claimed: Span) -> Iterator[Span]:
    """From the end of each log that stops with logging off, until another shows it to be on."""
    for log in logs:
        if log.ends_incomplete and log.span:
            stopped = log.span.end
            resumed = next((max(span.start, stopped) for span in spans if span.end > stopped), claimed.end)
            yield Span(stopped, max(stopped, resumed))


def _names(login: str, application: str, tags: Iterable[str] = ()) -> Names:
    return Names(login.strip() or "(unknown)", application.strip(), tuple(filter(None, map(str.strip, tags))))


def _latest_queries(logs: Sequence[LogResult], searched: Collection[str]) -> list[KeptQuery]:
    found = [query for log in logs for query in log.queries if query.contract in searched]
    latest = sorted(found, key=lambda query: query.at)[-MAX_QUERIES:]
    return [query._replace(reader=_names(*query.reader)) for query in latest]


def _sightings(log: LogResult) -> Iterator[Sighting]:
    for each in log.unclear:
        reader = _names(each.login, each.application, each.tags)
        yield Sighting(SightingKind.UNCLEAR, reader, "", each.count, each.first_at, each.last_at)
    for client in log.replication_clients:
        reader = _names(client.login, client.application)
        yield Sighting(SightingKind.REPLICATION, reader, client.database, 1, client.first_at, client.last_at)


def _merged(sightings: Iterable[Sighting]) -> list[Sighting]:
    found: dict[tuple[Any, ...], Sighting] = {}
    for each in sightings:
        key = (each.kind, each.reader, each.database)
        if other := found.get(key):
            first_at, last_at = min(each.first_at, other.first_at), max(each.last_at, other.last_at)
            found[key] = each._replace(count=each.count + other.count, first_at=first_at, last_at=last_at)
        else:
            found[key] = each
    return list(found.values())


def counted_once(results: Sequence[LogResult], claim: SenderClaim) -> list[DailyReads]:
    """The rows that `pack` sends."""
    return [row for logs in _by_server(results) for row in _once(logs, claim)]


def _once(logs: Sequence[LogResult], claim: SenderClaim) -> list[DailyReads]:
    alike: defaultdict[tuple[Any, ...], list[DailyReads]] = defaultdict(list)
    for log in logs:
        for row in log.rows:
            if not claim.contracts or row.contract in claim.contracts:
                alike[row[:8]].append(row)
    return [group[0] if len(group) == 1 else _together(group) for group in alike.values()]


def _together(rows: list[DailyReads]) -> DailyReads:
    tally = combined(Tally(row.count, row.first_at, row.last_at, row.times) for row in rows)
    first = rows[0]._replace(via=via.joined(row.via for row in rows))
    return first._replace(count=tally.reads, first_at=tally.first_at, last_at=tally.last_at, times=tally.times)


def _read(row: DailyReads) -> Read:
    return Read(
        contract=row.contract,
        field=row.field,
        reader=_names(row.login, row.application, row.tags),
        at=row.last_at,
        count=row.count,
        evidence=row.evidence.value,
        first_at=row.first_at,
        major=row.major,
        times=row.times,
        scanned=True,
        via=row.via,
    )
