"""One sync of a PostgreSQL database."""

from dataclasses import replace
from datetime import datetime

from governance.connectors.base import Fetched, Request
from governance.connectors.catalogs import CatalogReader
from governance.connectors.postgres import catalog, intervals, statistics
from governance.connectors.postgres.intervals import Counters
from governance.connectors.postgres.old_names import OldNames, known_renames
from governance.connectors.postgres.replication import read_replication
from governance.connectors.postgres.requirements import Setup
from governance.connectors.postgres.session import Session
from governance.engine.usage.live.counting import Interval, count_reads
from governance.engine.usage.live.snapshots import Snapshot, interval
from governance.engine.usage.live.sought import Sought

_FORMAT = "pg_stat_statements"


def fetch(session: Session, request: Request, place: str) -> Fetched:
    """The catalog is read after the statements, so that it holds whatever they read that is still there."""
    cursor = request.cursor if request.cursor and request.cursor.get("format") == _FORMAT else {}
    before = Counters(**cursor["counters"]) if cursor else None
    setup = Setup.read(session)
    reading = statistics.read_statistics(session, setup)
    span = interval(datetime.fromisoformat(cursor["at"]) if cursor else None, reading.at)
    replication = read_replication(session, cursor.get("replication", {}), span.end, is_standby=reading.is_standby)
    held = CatalogReader(
        "postgres",
        catalog.fingerprint(session),
        lambda: catalog.definitions(session),
        lambda: catalog.relations(session),
    ).read(request, cursor.get("catalog", {}), span.end)

    goes_on = before is not None and before.continues_in(reading)
    snapshot = Snapshot.from_json(cursor["totals"]) if goes_on else Snapshot()
    difference = snapshot.difference({key: row.calls for key, row in reading.rows.items()})
    totals = dict(Snapshot.after(difference.movements.items(), span.end).totals)
    if not (setup.can_be_read and setup.sees_others):  # What is only hidden must not count again when it shows.
        totals = {**snapshot.totals, **totals}
    moved = statistics.moved(reading.rows, difference.movements)
    counters = intervals.counters_of(session, setup, reading, before, moved)
    losses = list(intervals.losses(setup, before, reading, moved, has_lost_rows=difference.has_lost_rows))
    renames = known_renames(cursor["renames"] if goes_on else (), moved)
    old_names = OldNames(session, request.catalog, renames)
    sought = Sought(request.catalog)
    counted = Interval(
        name=place,
        format=_FORMAT,
        dialect="postgres",
        database=session.database,
        span=span,
        statements=list(statistics.counted(reading.rows, difference.movements)),
        doubts=[each.message for each in losses],
        renames=renames,
        new_fields=sought.new_since(cursor["sought"]) if cursor else frozenset(),
        was_hidden=before is not None and not before.is_complete,
        is_outdated=old_names.is_outdated,
    )
    result = count_reads(counted, request.catalog, request.options, held.dump)
    troubles = [*losses, *intervals.lasting_troubles(setup, counters), *replication.troubles]
    if held.relations is None:  # Otherwise the column may just have been dropped.
        troubles += old_names.troubles()
    return Fetched(
        cursor={
            "format": _FORMAT,
            "at": span.end.isoformat(),
            "counters": counters.to_json(),
            "totals": Snapshot(totals).to_json(),
            "sought": str(sought),
            "renames": [list(each) for each in renames],
            "catalog": held.remembered,
            "replication": replication.remembered,
        },
        result=replace(result, replication_clients=replication.clients),
        relations=held.relations,
        troubles=list(dict.fromkeys(troubles)),
        cluster=reading.cluster,
        is_standby=reading.is_standby,
    )
