"""One sync, up to the moment when it is stored. The server's job and `forewarn usage pull` both run this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any

from governance.connectors import holdings
from governance.connectors.base import Connector, Fetched, Relation, Request, Requirement, Trouble
from governance.connectors.holdings import Holding
from governance.engine.contract import Contract
from governance.engine.deprecations.coverage import Span
from governance.engine.errors import InputError
from governance.engine.formats.selection import Selection
from governance.engine.usage.batch import Covered, UsageBatch
from governance.engine.usage.catalog import Catalog
from governance.engine.usage.catalog_reports import report_of
from governance.engine.usage.options import Options
from governance.engine.usage.packing import SenderClaim, pack
from governance.engine.usage.schema.reports import Report

NOT_WATCHED = "not-watched"
# Even if neither has changed, a deprecation may have been cancelled, a source bound again or a standby promoted.
COMPARE_AGAIN = timedelta(days=1)
AGAIN_AT_ONCE = 100  # contracts in one sync, since they are locked meanwhile


@dataclass(frozen=True, slots=True, kw_only=True)
class LiveSchema:
    """The contracted tables that may have changed since the last sync, as they are now."""

    schema: Contract
    tables: Mapping[str, Mapping[str, str]]  # by slug: its Holding's


@dataclass(frozen=True, slots=True, kw_only=True)
class Sync:
    """All that one sync found. It holds no query text and no secret."""

    place: str
    platform: str
    database: str
    knows_logins_only: bool
    cluster: str
    is_standby: bool
    cursor: dict[str, Any]
    batch: UsageBatch | None  # None from a system that shows no readers
    report: Report
    live: LiveSchema | None
    requirements: Sequence[Requirement]
    troubles: Sequence[Trouble]
    has_more: bool

    @property
    def held(self) -> list[str]:
        """The contracts whose tables the system holds, or once held."""
        return list(self.cursor.get("held", ()))


def sync(connector: Connector, catalog: Catalog, options: Options, cursor: Mapping[str, Any], now: datetime) -> Sync:
    """`connector` is connected, and `cursor` is what the last stored sync gave, or empty."""
    requirements = connector.requirements()
    lacks_catalog = not (options.known and options.known.is_as_dumped(cursor.get("dump", "")))
    wants_catalog = not cursor or (lacks_catalog and connector.shows_readers)
    options = replace(options, keep_times=True)
    request = Request(catalog=catalog, options=options, cursor=cursor.get("own"), wants_catalog=wants_catalog)
    fetched = connector.fetch(request)
    relations = fetched.relations
    if relations is None:
        relations = [Relation(*each) for each in cursor.get("relations", ())]
    before = {slug: Holding(*each) for slug, each in cursor.get("held", {}).items()}
    held = holdings.of(connector, catalog, relations, before)
    live, troubles = None, list(fetched.troubles)
    began, waiting = _daily_round(cursor, held, now)
    for slug in waiting[:AGAIN_AT_ONCE]:
        before.pop(slug, None)
    try:
        live = _live_schema(connector, catalog, fetched, held, before)
    except InputError as error:  # The reads are still worth storing, and the next sync looks again.
        troubles.append(Trouble(NOT_WATCHED, "The live schema could not be held against the contracts.", error.message))
        held = {slug: each._replace(revision=-1) for slug, each in held.items()}
    batch = _batch(connector, catalog, fetched, held, now)
    report = _report(fetched, batch, catalog, cursor, now)
    return Sync(
        place=connector.place,
        platform=connector.platform,
        database=connector.database,
        knows_logins_only=connector.knows_logins_only,
        cluster=fetched.cluster,
        is_standby=fetched.is_standby,
        cursor={
            "own": fetched.cursor,
            "at": now.isoformat(),
            "dump": report.dump.digest if report.dump else cursor.get("dump", ""),
            "relations": relations,
            "held": held,
            "round": [began.isoformat(), waiting[AGAIN_AT_ONCE:]],
        },
        batch=batch if connector.shows_readers else None,
        report=report,
        live=live,
        requirements=requirements,
        troubles=troubles,
        has_more=fetched.has_more,
    )


def _daily_round(cursor: Mapping[str, Any], held: Mapping[str, Holding], now: datetime) -> tuple[datetime, list[str]]:
    """When it began, and the contracts that it has still to compare."""
    written, waiting = cursor.get("round", (now.isoformat(), []))
    began = datetime.fromisoformat(written)
    if waiting or abs(now - began) < COMPARE_AGAIN:
        return began, waiting
    return now, sorted(held)


def _batch(
    connector: Connector, catalog: Catalog, fetched: Fetched, held: Mapping[str, Holding], now: datetime
) -> UsageBatch:
    """It binds the source to each contract whose table it holds, read or not, so that a failing sync is waited for."""
    [batch] = pack([fetched.result], catalog, SenderClaim())
    at_home = holdings.at_home(connector, catalog)
    on_platform = holdings.on_platform(connector, catalog)
    spans = fetched.result.covered
    scan = replace(
        batch.scan,
        platform=connector.platform,
        server="",
        marks=(),
        named=sorted(held),
        shown=sorted(at_home.intersection(batch.scan.shown)),
        covered=[Covered(sorted(at_home), spans)] if spans and at_home else [],
    )
    reads = [read for read in batch.reads if read.contract in on_platform]
    return replace(batch, key=f"sync-{now:%Y-%m-%d}", reads=reads, scan=scan, elsewhere={})


def _report(fetched: Fetched, batch: UsageBatch, catalog: Catalog, cursor: Mapping[str, Any], now: datetime) -> Report:
    """The catalog was looked at just now, so no DDL among the statements counts."""
    report = report_of([fetched.result], [batch], catalog)
    last_look = datetime.fromisoformat(cursor["at"]) if cursor else now
    relations = fetched.relations
    report = replace(report, changes=(), records=Span(min(last_look, now), now), complete=(), relations=relations)
    if report.dump:  # Unlike a file, it is new even where an earlier one held the same.
        digest = sha256(f"{report.dump.digest} {now.isoformat()}".encode()).hexdigest()
        report = replace(report, dump=replace(report.dump, digest=digest, written_at=now))
    return report


def _live_schema(
    connector: Connector, catalog: Catalog, fetched: Fetched, held: Mapping[str, Holding], before: Mapping[str, Holding]
) -> LiveSchema | None:
    if not connector.shows_schemas or fetched.is_standby:
        return None
    may_have_changed = fetched.relations is not None
    due = {}
    for slug, holding in held.items():
        if holdings.HIDDEN in holding.tables.values():  # Nothing is known of it, and the missing grant is told.
            continue
        if holding != before.get(slug) or (may_have_changed and not holding.shows_changes):
            due[slug] = holding.tables
    if not due:
        return None
    names = holdings.stored_names(catalog, due)
    return LiveSchema(schema=connector.read_schema(Selection.of(names)), tables=due)
