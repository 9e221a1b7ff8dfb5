"""Readers that pg_stat_statements cannot see: clients of logical replication, and queries on other servers."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from governance.connectors.base import Trouble
from governance.connectors.postgres.session import Session
from governance.connectors.standbys import standbys
from governance.engine.usage.results import ReplicationClient
from governance.engine.usage.rollup import storable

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
# Aurora's replicas share its storage, and so stream nothing.
_IS_AURORA = (
    "SELECT has_function_privilege(oid, 'EXECUTE') FROM pg_proc WHERE oid = to_regproc('aurora_replica_status')"
)
_OF_AURORA = "SELECT server_id FROM aurora_replica_status() WHERE session_id <> 'MASTER_SESSION_ID'"


class Replication(NamedTuple):
    clients: tuple[ReplicationClient, ...]
    troubles: list[Trouble]
    remembered: dict[str, Any]  # for the cursor


def read_replication(session: Session, before: Mapping[str, Any], at: datetime, *, is_standby: bool) -> Replication:
    """A client that comes and goes keeps its name. One that has not been seen yet goes by its slot's."""
    slots = {}
    for slot, login, application in session.rows(_SLOTS):
        if login:
            slots[slot] = [storable(login), storable(application or "")]
        else:
            slots[slot] = before.get("slots", {}).get(slot) or [f"slot {slot}", ""]
    database = session.database.lower()
    clients = {ReplicationClient(login, application, database, at, at) for login, application in slots.values()}
    names = [name for (name,) in session.rows(_STANDBYS)]
    if not is_standby:
        names += _aurora_replicas(session)
    others = standbys(names, before.get("standbys", {}), at, is_standby=is_standby)
    return Replication(tuple(sorted(clients)), others.troubles, {"slots": slots, "standbys": others.remembered})


def _aurora_replicas(session: Session) -> list[str]:
    for (may_ask,) in session.rows(_IS_AURORA):
        return [name for (name,) in session.rows(_OF_AURORA)] if may_ask else ["any Aurora replica"]
    return []
