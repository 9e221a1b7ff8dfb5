"""`forewarn usage pull`, and the sync job under `forewarn up`, against real processes."""

import json

from tests.connections.support import CONTRACT, SCHEMA
from tests.support.programs import wait_until


def prepare(server, watched):
    watched.run(SCHEMA)
    watched.add_logins("bi", can_use_tables=True)
    server.post("teams/", slug="checkout")
    server.post("contracts/", team="checkout", document=CONTRACT.format(database=watched.name))
    return server.post("deprecations/", contract="orders", field="user_id")["id"]


def test_a_pull_sends_reads_and_the_live_schema_and_the_server_can_take_over(server, watched):
    def pull():
        settings = {"FOREWARN_URL": server.url, "FOREWARN_TOKEN": server.token}
        return server.run("usage", "pull", watched.url, "--source", "shop", "--json", **settings)

    def reads():
        return {row["reader"]: row["reads"] for row in server.get(f"deprecations/{deprecation}/usage/")["results"]}

    def read():
        watched.run("SELECT user_id FROM sales.orders WHERE note = 'private words'", user="bi")

    deprecation = prepare(server, watched)
    read()
    first = pull()
    assert (first.returncode, json.loads(first.stdout)["covers"]) == (0, [])

    read()
    watched.run("ALTER TABLE sales.orders DROP COLUMN total")
    assert len(json.loads(pull().stdout)["covers"]) == 1
    assert reads() == {"bi": 2}
    assert [each["fields"] for each in server.get("incidents/")["results"]] == [["orders.total"]]

    watched.run(f"REVOKE CONNECT ON DATABASE {watched.name} FROM PUBLIC")
    assert pull().returncode == 2
    [connection] = server.get("connections/")["results"]
    assert "Grant it CONNECT" in connection["error"]

    watched.run(f"GRANT CONNECT ON DATABASE {watched.name} TO PUBLIC")
    read()
    server.post("connections/", name="shop", url=watched.url.replace("watcher@", "watcher:hunter22@"))
    wait_until(lambda: reads() == {"bi": 3}, "the server's own sync")
    stored = b"".join(path.read_bytes() for path in server.folder.rglob("*") if path.is_file())
    assert [text for text in (b"hunter22", b"private words", b"WHERE note") if text in stored] == []
