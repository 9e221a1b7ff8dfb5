"""Other servers of a cluster. They answer queries of the same data, and do not show as readers of the binary log."""

from governance.connectors.mysql.requirements import Setup
from governance.connectors.mysql.session import Session

_GALERA = "SHOW GLOBAL STATUS LIKE 'wsrep_cluster_size'"
_GROUP = (
    "SELECT MEMBER_HOST FROM performance_schema.replication_group_members WHERE MEMBER_ID NOT IN ('', @@server_uuid)"
)
_IS_AURORA = "SHOW GLOBAL VARIABLES LIKE 'aurora_server_id'"
_AURORA = "SELECT SERVER_ID FROM information_schema.replica_host_status WHERE SERVER_ID <> @@aurora_server_id"


def peers(session: Session, setup: Setup) -> list[str]:
    found = [f"Galera node {number}" for _, size in session.run(_GALERA) for number in range(2, int(size) + 1)]
    if setup.can_be_read and not setup.is_mariadb:
        found += [host for (host,) in session.rows(_GROUP)]
    if session.run(_IS_AURORA):
        found += [name for (name,) in session.rows(_AURORA)]
    return found
