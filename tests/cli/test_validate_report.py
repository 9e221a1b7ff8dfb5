import json

from tests.engine.quality.support import ORDERS, document
from tests.support.programs import free_port
from tests.support.server import Server


def test_a_contract_is_fetched_by_slug_and_its_run_is_recorded_once_without_rows(server):
    server.post("teams/", slug="checkout", name="Checkout")
    slug = server.post("contracts/", team="checkout", document=document(ORDERS))["slug"]
    (server.folder / "data.csv").write_text("id,name,total_cents\n1,Zelda,1\n2,Zelda,-1\n")
    access = {"FOREWARN_URL": server.url, "FOREWARN_TOKEN": server.token}
    command = ("validate", "data.csv", "--contract", slug, "--report", "--json", "--expected-rows", "3")
    first, again = (server.run(*command, *more, **access) for more in ((), ("--major", "1")))
    assert (first.returncode, json.loads(first.stdout)["quarantined"]) == (1, 1), first.stderr
    assert "already recorded" in again.stderr
    [listed] = server.get("runs/")["results"]
    run = server.get(f"runs/{listed['id']}/")
    assert (run["rows"], run["valid"], run["expected_rows"], run["fields"]["orders.total_cents"]["max"]) == (2, 1, 3, 1)
    assert "Zelda" not in json.dumps(run)
    assert [each["kind"] for each in server.get("incidents/")["results"]] == ["validation"]
    future = server.run(*command, "--data-time", "2999-01-01", **access)
    assert (future.returncode, "in the future" in future.stderr) == (2, True)


def test_what_cannot_be_fetched_or_reported_exits_2_with_its_cause(tmp_path):
    (tmp_path / "data.csv").write_text("id,name,total_cents\n1,a,1\n")
    (tmp_path / "orders.yaml").write_text(document(ORDERS))
    down = ("--url", f"http://127.0.0.1:{free_port()}", "--token", "token")
    for arguments, cause in {
        ("orders",): "There is no file orders",
        ("orders.yaml", "--run-id", "a"): "Add --report",
        ("orders.yaml", "--report", *down): "the run was not recorded",
    }.items():
        done = Server(tmp_path).run("validate", "data.csv", "--contract", *arguments)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
