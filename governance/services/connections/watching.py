"""Holding a connection's live schema against its contracts, and opening an incident where a promise is broken."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from hashlib import sha256

from django.utils import timezone

from governance.connectors.holdings import GONE, UNLISTED, table_key
from governance.connectors.syncing import LiveSchema
from governance.engine.changes import Change, Grade
from governance.engine.changes.shortfall import held_against
from governance.engine.contract import Contract, Table
from governance.engine.formats import registries
from governance.engine.gate import subjects
from governance.engine.gate.real_schema import RealSchema, related_names
from governance.engine.paths import FieldPath, format_path
from governance.models import Connection, Deprecation, Incident, Track, User
from governance.services.deprecations import assessments
from governance.services.ingest.rights import Rights
from governance.services.locks import lock_contracts
from governance.services.quality import incidents
from governance.services.quality.incidents import Breach
from governance.services.usage import connection_hosts

NOTHING = RealSchema(Contract(slug="database"), is_live=True)
_UNLISTED = "table-unlisted"
MOST_APART = 5  # Each broken field of a table is an incident of its own, so that each is told. More make one.


def hold(connection: Connection, live: LiveSchema, *, actor: User) -> None:
    """Call it in the transaction that stores the sync."""
    source = connection.source
    unbound = source.bindings.exclude(unbound_at=None).values("contract")
    tracks = Track.objects.filter(contract__slug__in=list(live.tables), retired_at=None, head__isnull=False)
    tracks = tracks.exclude(contract__in=unbound)
    lock_contracts(tracks.values_list("contract", flat=True))
    rights, schema = Rights(actor, source), RealSchema(live.schema, is_live=True)
    running = defaultdict(list)
    for incident in _running(connection):
        running[incident.track_id].append(incident)
    for track in tracks.select_related("head", "contract__team", "contract__owner"):
        if rights.may_cover(track.contract.team_id):
            if connection_hosts.is_for_testing(connection, track.current.parsed):
                _close(running[track.pk], f'The contract says that "{connection}" is not its production server.')
                continue
            breaks = _breaks(track, schema, live.tables[track.contract.slug])
            _judge(track, _breaches(connection, breaks), running[track.pk], connection)


def release(connection: Connection, held: Collection[str]) -> None:
    """Nothing else would end the incidents of a contract that was unbound, or has moved to another database."""
    if running := _running(connection):
        unbound = connection.source.bindings.exclude(unbound_at=None).values_list("contract__slug", flat=True)
        watched = set(held).difference(unbound)
        left = [each for each in running if each.track.contract.slug not in watched]
        _close(left, f'"{connection}" no longer stands for this contract.')


def stop(connection: Connection) -> None:
    _close(_running(connection), f'The connection "{connection}" was removed.')


def _close(running: list[Incident], why: str) -> None:
    lock_contracts(each.track.contract_id for each in running)
    for incident in running:
        incidents.end(incident, why, recovered=False)


def _running(connection: Connection) -> list[Incident]:
    return list(incidents.listed().filter(state=Incident.State.OPEN, key__startswith=_prefix(connection)))


def _prefix(connection: Connection) -> str:
    return f"schema:{connection.pk}:"


def _breaks(track: Track, schema: RealSchema, shapes: Mapping[str, str]) -> list[Change]:
    promised = track.current.parsed
    if promised.is_draft:
        return []
    here, gone, unlisted = list[Table](), list[Table](), list[Table]()
    for table in promised.tables:
        if (shape := shapes.get(table_key(track.major, table.name))) is not None:
            {GONE: gone, UNLISTED: unlisted}.get(shape, here).append(table)
    # One that has left its place is missing, even if another schema has a table of its name.
    found = _shortfalls(promised, here, schema) + _shortfalls(promised, gone, NOTHING)
    found += tuple(map(_as_unlisted, _shortfalls(promised, unlisted, NOTHING)))
    breaks = [each for each in found if each.grade is Grade.BREAKING and each.path]
    return _unannounced(track, breaks) if breaks else []


def _as_unlisted(removal: Change) -> Change:
    message = f"{format_path(removal.path)} was dropped, or the connection has lost its grant on it."
    return replace(removal, rule=_UNLISTED, message=message)


def _shortfalls(promised: Contract, tables: list[Table], schema: RealSchema) -> tuple[Change, ...]:
    if schema.contract.format == registries.FORMAT:
        return tuple(subjects.shortfalls_in(schema.contract, promised, tables))
    part = replace(promised, tables=tuple(tables))
    return held_against(part, schema.part(related_names(part))).changes if tables else ()


def _unannounced(track: Track, breaks: list[Change]) -> list[Change]:
    """A change that is ready to go ahead may reach the database before its version is published."""
    chosen = assessments.deprecations().filter(track=track, state=Deprecation.State.OPEN)
    ready = [each.deprecation for each in assessments.assess_all(chosen) if each.ready]
    return [change for change in breaks if not any(_allows(each, change) for each in ready)]


def _allows(deprecation: Deprecation, change: Change) -> bool:
    if deprecation.field_stays:
        return deprecation.path == change.path and deprecation.change_key.startswith(f"{change.rule}|")
    return change.path[: len(deprecation.path)] == deprecation.path


def _breaches(connection: Connection, breaks: list[Change]) -> list[Breach]:
    by_table: defaultdict[str, defaultdict[FieldPath, list[Change]]] = defaultdict(lambda: defaultdict(list))
    for change in breaks:
        by_table[change.path[0]][change.path].append(change)
    found = []
    for table, by_path in by_table.items():
        if len(by_path) > MOST_APART:
            found.append(_breach(connection, (table,), [each for alike in by_path.values() for each in alike]))
        else:
            found += [_breach(connection, path, changes) for path, changes in by_path.items()]
    return found


def _breach(connection: Connection, path: FieldPath, changes: list[Change]) -> Breach:
    paths = list(dict.fromkeys(each.path for each in changes))
    more = f" And {len(changes) - 1:,} more." if len(changes) > 1 else ""
    verdict = "no longer shows a contracted table" if changes[0].rule == _UNLISTED else "no longer keeps the contract"
    return Breach(
        key=_prefix(connection) + sha256(format_path(path).encode()).hexdigest(),
        kind=Incident.Kind.SCHEMA,
        table=path[0],
        summary=f'"{connection}" {verdict}. {changes[0].message}{more}',
        since=timezone.now(),
        fields=[] if path[:1] in paths else list(map(format_path, paths)),
        findings=[each.message for each in changes] if more else (),
    )


def _judge(track: Track, breaches: list[Breach], running: list[Incident], connection: Connection) -> None:
    for breach in breaches:
        incidents.alert(incidents.note(track, breach))
    keys = {each.key for each in breaches}
    for incident in running:
        if incident.key in keys:
            continue
        if _is_part_of(incident, breaches):
            incidents.end(incident, "Another incident about this table now tells of it.", recovered=False)
        else:
            incidents.end(incident, f'"{connection}" keeps this part of the contract again.')


def _is_part_of(incident: Incident, breaches: list[Breach]) -> bool:
    """Whether what it is about is still broken."""
    for breach in breaches:
        if breach.table == incident.table and (not breach.fields or not set(breach.fields).isdisjoint(incident.fields)):
            return True
    return False
