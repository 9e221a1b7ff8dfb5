"""The documented routes and shapes, as a script meets them: a real `forewarn up`, a real token, minimal bodies."""

from datetime import UTC, datetime, timedelta

from tests.support.orders import ORDERS
from tests.support.programs import wait_until

WITH_ACCOUNT = ORDERS.replace("1.0.0", "1.1.0") + "      - {name: account_id, logicalType: string}\n"
WITHOUT_USER = "".join(line for line in WITH_ACCOUNT.splitlines(True) if "user_id" not in line).replace(
    "1.1.0", "2.0.0"
)


def test_a_script_takes_a_field_through_its_notice(server, mail_server, slack_server):
    def post(route, status=201, **body):
        answer = server.call("POST", route, body)
        assert answer.status_code == status, answer.text
        return answer.json()

    assert [server.page(path).status_code for path in ("/healthz", "/api/v1/schema/", "/api/v1/teams/")] == [
        200,
        200,
        401,
    ]
    for team in ("checkout", "finance"):
        post("teams/", slug=team, name=team.title())
    post("channels/", team="finance", kind="email", target="finance@example.com")
    for kind in ("slack", "webhook"):
        post("channels/", team="finance", kind=kind, target=slack_server.url(kind))

    made = post("contracts/", team="checkout", document=ORDERS)
    assert (made["slug"], made["version"], made["owner"], made["managed_in"]) == (
        "orders",
        "1.0.0",
        "admin@example.com",
        "git",
    )
    post("consumers/", slug="dashboard", team="finance", logins=["finance_ro"])
    post("consumers/", slug="tax", team="finance", contact="tax@example.com", cadence="quarterly", logins=[])
    post("subscriptions/", consumer="dashboard", contract="orders", fields=["user_id"])
    post("subscriptions/", consumer="tax", contract="orders")
    post("contracts/orders/versions/", document=WITH_ACCOUNT)
    post("contracts/orders/versions/", 200, document=WITH_ACCOUNT)
    shown = server.get("contracts/orders/")
    assert (shown["version"], shown["team"], shown["document"]) == ("1.1.0", "checkout", WITH_ACCOUNT)

    checked = post("checks/", 200, document=WITHOUT_USER)
    assert (checked["verdict"], checked["grade"], checked["bump"]) == ("blocked", "breaking", "major")
    [change] = checked["changes"]
    assert (change["rule"], change["path"], change["hurts"]) == ("field-removed", "orders.user_id", ["readers"])

    notice = post("deprecations/", contract="orders", field="user_id", replacement="account_id")
    start, half, end = (datetime.fromisoformat(notice[f"{name}_at"]) for name in ("announced", "escalate", "sunset"))
    assert ((end - start).days, round((half - start) / (end - start), 2), notice["ready"]) == (60, 0.5, False)
    wait_until(lambda: all(map(slack_server.to, ("slack", "webhook"))), "the announcement in Slack and the webhook")
    wait_until(lambda: all(map(mail_server.to, ("finance@example.com", "tax@example.com"))), "the emails")

    now = datetime.now(UTC).replace(microsecond=0)
    read = {"contract": "orders", "field": "orders.user_id", "at": now.isoformat()}
    covers = {"contracts": ["orders"], "from": (now - timedelta(days=40)).isoformat(), "to": now.isoformat()}
    for count in (9, 4):  # the second replaces the first
        reads = [read | {"reader": reader, "count": count} for reader in ("finance_ro", "etl")]
        post("usage/", source="warehouse", batch="today", covers=covers, reads=reads, replace=count < 9)
    table = server.get(f"deprecations/{notice['id']}/usage/")["results"]
    assert {row["consumer"]: (row["reader"], row["status"], row["reads"]) for row in table} == {
        "dashboard": ("finance_ro", "active", 4),
        None: ("etl", "active", 4),
        "tax": (None, "unknown", 0),
    }

    run = {"eventType": "COMPLETE", "eventTime": now.isoformat(), "run": {"runId": "1"}}
    inputs = [{"namespace": "postgres://db:5432", "name": "shop.public.orders"}]
    assert post("lineage", 200, **run, job={"namespace": "airflow", "name": "nightly"}, inputs=inputs)["reads"]
    assert post("contracts/orders/versions/", 409, document=WITHOUT_USER)["reasons"]
    assert not any(secret in server.output for secret in (server.token, slack_server.url("slack"), "Traceback"))
