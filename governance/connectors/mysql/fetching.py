"""One sync of a MySQL or MariaDB database."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from governance.connectors.base import Cursor, Fetched, Request
from governance.connectors.catalogs import CatalogReader, Held
from governance.connectors.mysql import catalog, intervals, texts
from governance.connectors.mysql.intervals import Server
from governance.connectors.mysql.peers import peers
from governance.connectors.mysql.requirements import Grants, Setup
from governance.connectors.mysql.session import Session
from governance.connectors.mysql.statements import Attribution, Found, Since
from governance.connectors.mysql.statistics import Reading, read_statistics
from governance.connectors.standbys import standbys
from governance.connectors.unseen import Unseen
from governance.engine.usage.live.counting import Counted, Interval, count_reads
from governance.engine.usage.live.sessions import Work, Works
from governance.engine.usage.live.snapshots import Snapshot, Total, interval, short_key
from governance.engine.usage.live.sought import Sought
from governance.engine.usage.results import ReplicationClient
from governance.engine.usage.rollup import storable

_FORMAT = "performance_schema"
_OF_A_REPLICA = ("slave_io", "slave_sql", "replica_io", "replica_sql")


def fetch(session: Session, request: Request, place: str) -> Fetched:
    cursor = request.cursor if request.cursor and request.cursor.get("format") == _FORMAT else {}
    before = Server(*cursor["server"]) if cursor else None
    setup = Setup.read(session)
    server = Server.read(session, setup)
    totals = cursor["totals"] if before and server.goes_on_from(before) else {}
    reading = read_statistics(session, totals.get("mark")) if setup.can_be_read else Reading()
    span = interval(datetime.fromisoformat(cursor["at"]) if cursor else None, datetime.now(UTC))
    unseen = Unseen(cursor.get("unseen", {}), request, span.end)
    held = _catalog(session, request, cursor.get("catalog", {}), setup, unseen, span.end)

    since, was_reset = _since(reading, totals, is_first=not totals)
    found = Attribution(reading, since, setup).find()
    moved = [digest.text for key, digest in reading.digests.items() if since.digests[key] > 0]
    losses = list(intervals.losses(setup, before, server, moved, found.losses, was_reset=was_reset))
    past = _Past(totals.get("readers", {}), reading)
    sought = Sought(request.catalog)
    counted = Interval(
        name=place,
        format=_FORMAT,
        dialect="mysql",
        database="",
        span=span,
        statements=[*_counted(found), *past.statements(setup)],
        doubts=[each.message for each in losses],
        new_fields=sought.new_since(cursor["sought"]) if cursor else frozenset(),
    )
    result = count_reads(counted, request.catalog, request.options, held.dump)

    senders = [each for each in reading.threads.values() if each.command.startswith("Binlog Dump")]
    is_standby = any(each.name.endswith(_OF_A_REPLICA) for each in reading.threads.values())
    names = [f"{each.login} at {each.host}" for each in senders] + peers(session, setup)
    others = standbys(names, cursor.get("standbys", {}), span.end, is_standby=is_standby, knows_cluster=False)
    clients = {ReplicationClient(storable(each.login), "", "", span.end, span.end) for each in senders}
    vague = []  # They leave the interval covered, since each login that may have read is noted.
    if found.has_cut_texts:
        vague.append(intervals.CUT)
    if found.has_outrun_history and not (since.is_first or losses):
        vague.append(intervals.OUTRUN)
    if setup.can_be_read:  # Otherwise the totals stay, so that what is only hidden does not count again when it shows.
        totals = {**_totals(reading, found), "readers": past.plus(found, span.end)}
    return Fetched(
        cursor={
            "format": _FORMAT,
            "at": span.end.isoformat(),
            "server": list(server),
            "totals": totals,
            "sought": str(sought),
            "catalog": held.remembered,
            "unseen": unseen.remembered(),
            "standbys": others.remembered,
        },
        result=replace(result, replication_clients=tuple(sorted(clients))),
        relations=held.relations,
        troubles=[*losses, *vague, *setup.troubles(), *others.troubles, *unseen.troubles(span.end)],
        is_standby=is_standby,
    )


def _catalog(session: Session, request: Request, before: Cursor, setup: Setup, unseen: Unseen, at: datetime) -> Held:
    definitions, relations = catalog.definitions(session), catalog.relations(session)
    reader = CatalogReader("mysql", short_key(definitions, relations), lambda: definitions, lambda: relations)
    grants = short_key(str(setup.grants))  # A new one may show that what was hidden has gone.
    dump, listed, remembered = reader.read(request, before if before.get("grants") == grants else {}, at)
    if dump:
        both = (setup.grants, Grants.read(session))  # One may have been revoked in between.
        dump = unseen.kept_in(dump, lambda key: not all(it.show(key, is_mariadb=setup.is_mariadb) for it in both))
    return Held(dump, listed, {**remembered, "grants": grants})


def _totals(reading: Reading, found: Found) -> dict[str, Any]:
    return {
        "mark": reading.mark,
        "users_before": {login: dict(works.by_kind) for login, works in reading.users_before.items()},
        "users_after": {login: dict(works.by_kind) for login, works in reading.users_after.items()},
        "digests": {key: digest.calls for key, digest in reading.digests.items()},
        "ahead": found.ahead,
        "prepared": {key: each.calls for key, each in reading.prepared.items() if each.calls},
        "logins": {str(number): each.login for number, each in reading.threads.items() if each.login},
    }


def _since(reading: Reading, totals: Cursor, *, is_first: bool) -> tuple[Since, bool]:
    """Also gives whether a total fell. It then started again from nothing."""
    earlier, ahead = totals.get("digests", {}), totals.get("ahead", {})
    was_reset = not earlier.keys() <= reading.digests.keys()
    digests = {}
    for key, digest in reading.digests.items():
        calls = digest.calls - earlier.get(key, 0)
        digests[key] = digest.calls if calls < 0 else calls - ahead.get(key, 0)
        was_reset |= calls < 0
    prepared = {key: each.calls - totals.get("prepared", {}).get(key, 0) for key, each in reading.prepared.items()}
    logins = {int(number): login for number, login in totals.get("logins", {}).items()}
    logins.update((number, each.login) for number, each in reading.threads.items() if each.login)
    since = Since(
        most=_risen(reading.users_after, totals.get("users_before", {})),
        least=_risen(reading.users_before, totals.get("users_after", {})),
        digests=digests,
        prepared={key: max(calls, 0) for key, calls in prepared.items()},
        logins=logins,
        is_first=is_first,
    )
    return since, was_reset or _have_fallen(reading.users_after, totals.get("users_before", {}))


def _risen(users: Mapping[str, Works], before: Mapping[str, Any]) -> dict[str, Works]:
    return {login: works - _works(before.get(login, {})) for login, works in users.items()}


def _have_fallen(users: Mapping[str, Works], before: Mapping[str, Any]) -> bool:
    """A login's SELECTs are left out, since ours are taken from them, and another Forewarn's may be among those."""
    for login, written in before.items():
        for kind, (calls, _) in written.items():
            if not kind.endswith("/select") and users.get(login, Works()).calls(kind) < calls:
                return True
    return False


def _works(written: Mapping[str, Any]) -> Works:
    return Works({kind: Work(*work) for kind, work in written.items()})


def _counted(found: Found) -> Iterator[Counted]:
    for run, calls in found.runs.items():
        about = {"is_nested": run.is_nested, "is_cut": run.text.hides_reads, "is_sure": run.is_sure}
        yield Counted(run.login, run.text.sql, calls, None, run.schema, **about)


class _Past:
    """Who has run each digest so far, so that a field which is added later shows its readers at once."""

    def __init__(self, written: Mapping[str, Any], reading: Reading) -> None:
        self._digests = reading.digests
        self._totals: dict[tuple[str, str, bool], Total] = {}
        for key, total in Snapshot.from_json(written).totals.items():
            digest, login, is_sure = json.loads(key)
            if digest in reading.digests:
                self._totals[digest, login, is_sure] = total

    def statements(self, setup: Setup) -> Iterator[Counted]:
        known = {key: texts.of_digest(self._digests[key].text, setup) for key in {each[0] for each in self._totals}}
        for (key, login, is_sure), total in self._totals.items():
            text = known[key]
            yield Counted(
                login, text.sql, 0, total, self._digests[key].schema, is_cut=text.hides_reads, is_sure=is_sure
            )

    def plus(self, found: Found, at: datetime) -> dict[str, Any]:
        calls: Counter[tuple[str, str, bool]] = Counter()
        for run, count in found.runs.items():
            if run.digest in self._digests:
                calls[run.digest, run.login, run.is_sure] += count
        totals = dict(self._totals)
        for key, count in calls.items():
            totals[key] = Total(count + (totals[key].calls if key in totals else 0), at)
        return Snapshot({json.dumps(key, separators=(",", ":")): total for key, total in totals.items()}).to_json()
