"""No cluster runs here, so these answers stand in for its makers' documented ones."""

from types import SimpleNamespace

import pytest

from governance.connectors.mysql.peers import peers


@pytest.mark.parametrize(
    ("answers", "found"),
    [
        ({"wsrep_cluster_size": [("wsrep_cluster_size", "1")]}, []),
        ({"wsrep_cluster_size": [("wsrep_cluster_size", "3")]}, ["Galera node 2", "Galera node 3"]),
        ({"replication_group_members": [("db2",)]}, ["db2"]),
        ({"VARIABLES": [("aurora_server_id", "writer")], "replica_host_status": [("reader",)]}, ["reader"]),
    ],
)
def test_the_other_servers_of_a_cluster_are_named(answers, found):
    def answer(sql):
        return [row for word, rows in answers.items() if word in sql for row in rows]

    session, setup = SimpleNamespace(run=answer, rows=answer), SimpleNamespace(can_be_read=True, is_mariadb=False)
    assert peers(session, setup) == found
