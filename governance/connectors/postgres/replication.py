"""Readers that pg_stat_statements cannot see: clients of logical replication, and queries on other servers."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from governance.connectors.base import Trouble
from governance.connectors.postgres.session import Session
from governance.engine.usage.results import ReplicationClient
from governance.engine.usage.rollup import storable
from governance.engine.usage.schema.remembered import WINDOW

_SLOTS = """
    SELECT slot_name, usename, application_name FROM pg_replication_slots LEFT JOIN pg_stat_activity ON pid = active_pid
    WHERE slot_type = 'logical' AND database = current_database() AND slot_name !~ '^pg_[0-9]+_sync_'
"""
# A logical client is connected to a database. The programs that are named here only copy files.
_STANDBYS = """
    SELECT coalesce(s.slot_name, concat_ws(' at ', r.application_name, host(r.client_addr)))
    FROM pg_stat_replication r JOIN pg_stat_activity a USING (pid) LEFT JOIN pg_replication_slots s ON active_pid = pid
    WHERE a.datname IS NULL AND r.state IS DISTINCT FROM 'backup'
      AND r.application_name !~ '^(pg_basebackup|pg_receivewal|barman_receive_wal|barman_streaming_backup)$'
"""


class Replication(NamedTuple):
    clients: tuple[ReplicationClient, ...]
    troubles: list[Trouble]
    remembered: dict[str, Any]  # for the cursor


def read_replication(session: Session, before: Mapping[str, Any], at: datetime, *, is_standby: bool) -> Replication:
    """A client that comes and goes keeps its name. A standby is remembered for as long as its reads would count."""
    slots = {}
    for slot, login, application in session.rows(_SLOTS):
        unnamed = before.get("slots", {}).get(slot) or [f"slot {slot}", ""]
        slots[slot] = [storable(login), storable(application or "")] if login else unnamed
    clients = {ReplicationClient(*names, session.database.lower(), at, at) for names in map(_pair, slots.values())}
    standbys = {
        name: seen for name, seen in before.get("standbys", {}).items() if at - datetime.fromisoformat(seen) < WINDOW
    }
    standbys.update((storable(name), at.isoformat()) for (name,) in session.rows(_STANDBYS))
    troubles = [_on_standbys(sorted(standbys))] if standbys else []
    if is_standby:
        message = "This server is a standby, so queries that run on its primary are not seen."
        troubles.append(Trouble("primary", message, "Add a connection for the primary.", is_doubt=True))
    return Replication(tuple(sorted(clients)), troubles, {"slots": slots, "standbys": standbys})


def _pair(names: list[str]) -> tuple[str, str]:
    return names[0], names[1]


def _on_standbys(names: list[str]) -> Trouble:
    message = f"Queries that run on this server's standbys are not seen: {', '.join(names)}."
    remedy = "Add a connection for each standby, or accept this if nobody queries them."
    return Trouble("standby", message, remedy, is_doubt=True, names=tuple(names))
