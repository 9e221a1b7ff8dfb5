import json
from urllib.parse import quote, quote_plus

import jwt
import pytest
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption

from governance.connectors import connector_for
from governance.engine.errors import InputError
from governance.engine.usage.results import Evidence
from tests.connectors.helpers import assert_covered, evidence, reads
from tests.connectors.warehouses.helpers import AMOUNT, USER_ID, ago, syncs_of
from tests.connectors.warehouses.stand_ins.bigquery import pem, private_key


def accessed(name, domain, *columns):
    columns = [{"columnName": each} for each in columns]
    return json.dumps([{"objectName": name, "objectDomain": domain, "columns": columns}])


def test_the_access_history_sees_through_a_share_and_is_waited_for(snowflake):
    at = ago(days=1)
    query_id = snowflake.ran("bi", "SELECT who FROM shared.public.people", at)
    snowflake.insert(
        "usage_access_history",
        query_id=query_id,
        query_start_time=at.replace(tzinfo=None),
        direct_objects_accessed=accessed("SHARED.PUBLIC.PEOPLE", "View", "WHO"),
        base_objects_accessed=accessed("SHOP.SALES.ORDERS", "Table", "USER_ID"),
    )
    snowflake.ran("typo", AMOUNT, at, execution_status="FAIL")  # which the access history leaves out
    snowflake.ran("late", AMOUNT, ago(hours=2))

    fetched = syncs_of(snowflake)()

    assert evidence(fetched) == {("bi", "orders.user_id"): Evidence.NAMED, ("typo", "orders.amount"): Evidence.POSSIBLE}
    assert fetched.result.span.end < ago(hours=3)


def test_only_a_text_at_the_limit_counts_as_cut(snowflake):
    snowflake.ran("whole", f"{USER_ID} WHERE 1 = ".ljust(4_000, "1"), ago(days=2))
    snowflake.ran("cut", f"{USER_ID} WHERE '".ljust(100_000, "x"), ago(days=1))

    found = evidence(syncs_of(snowflake)())

    assert [key for key in found if key[0] == "whole"] == [("whole", "orders.user_id")]
    assert found["cut", "orders.amount"] is Evidence.POSSIBLE


def test_a_query_with_no_text_is_a_doubt_about_its_user_unless_it_is_housekeeping(snowflake):
    snowflake.ran("SYSTEM", "", ago(days=1))
    snowflake.ran("app", "<redacted>", ago(days=1))

    fetched = syncs_of(snowflake)()

    assert [each.login for each in fetched.result.unclear] == ["app"]
    assert_covered(fetched)


def test_columns_that_are_too_many_for_one_answer_are_asked_for_by_table(snowflake, monkeypatch):
    with connector_for(snowflake.url) as connector:
        whole = connector.read_schema()
        snowflake.most_rows = 3
        monkeypatch.setattr("governance.connectors.warehouses.snowflake._TABLES_AT_ONCE", 1)
        assert connector.read_schema().document == whole.document


def test_views_and_dynamic_tables_in_other_databases_are_followed_but_not_listed(snowflake):
    marts = {"table_catalog": "MARTS", "table_schema": "FINANCE"}
    snowflake.add_view("TOTALS", "create secure view TOTALS as select amount from shop.sales.orders", **marts)
    snowflake.insert("usage_tables", table_name="FRESH", table_type="BASE TABLE", is_dynamic="YES", **marts)
    text = "create dynamic table FRESH lag = '1 hour' warehouse = SMALL as select id from shop.sales.orders"
    snowflake.insert("shown_dynamic_tables", database_name="MARTS", schema_name="FINANCE", name="FRESH", text=text)
    snowflake.ran("bi", "SELECT * FROM marts.finance.totals, marts.finance.fresh", ago(days=1))

    fetched = syncs_of(snowflake)()

    assert reads(fetched) == {("bi", "orders.amount"): 1, ("bi", "orders.id"): 1}
    assert {each.database for each in fetched.relations} == {"SHOP"}
    assert_covered(fetched)


def test_whoever_reads_a_stream_reads_its_table(snowflake):
    stream = "'SHOP', 'SALES', 'CHANGES', 'STREAM', 'SHOP', 'SALES', 'ORDERS'"
    snowflake.db.execute(f"INSERT INTO usage_object_dependencies VALUES ({stream})")
    snowflake.ran("etl", "SELECT amount FROM sales.changes", ago(days=1))

    assert evidence(syncs_of(snowflake)())["etl", "orders.amount"] is Evidence.NAMED


def test_what_it_cannot_see_of_the_catalog_is_a_doubt(snowflake):
    snowflake.add_view("SECRET", None)
    snowflake.refused = {"usage_tables"}
    snowflake.ran("bi", "SELECT * FROM sales.secret", ago(days=1))

    fetched = syncs_of(snowflake)()

    assert [(each.kind, each.is_doubt, each.names) for each in fetched.troubles] == [
        ("partial-catalog", True, ()),
        ("hidden-views", True, ("SHOP.SALES.SECRET",)),
    ]
    assert [each.login for each in fetched.result.unclear] == ["bi"]


@pytest.mark.parametrize(
    "written",
    [
        lambda: f"private_key={quote(pem())}",
        lambda: f"private_key={''.join(pem().splitlines()[1:-1])}",
        lambda: f"private_key={quote_plus(pem(BestAvailableEncryption(b'pass')))}&private_key_passphrase=pass",
    ],
)
def test_a_key_pair_signs_the_login(snowflake, written):
    with connector_for(snowflake.url_with(more=f"&{written()}")):
        [login] = snowflake.logins

    claims = jwt.decode(login["TOKEN"], private_key(2048).public_key(), algorithms=["RS256"])
    assert claims["sub"] == "ACME-MAIN.FOREWARN"


def test_an_access_token_logs_in(snowflake):
    with connector_for(snowflake.url_with(more="&token=abc")):
        [login] = snowflake.logins
    assert (login["AUTHENTICATOR"], login["TOKEN"]) == ("PROGRAMMATIC_ACCESS_TOKEN", "abc")


def test_only_a_command_reads_a_key_file(snowflake, tmp_path):
    (tmp_path / "key.p8").write_text(pem())
    url = snowflake.url_with(more=f"&private_key_file={tmp_path}/key.p8")

    with pytest.raises(InputError, match="reads no key file"):
        connector_for(url).connect()
    with connector_for(url, use_own_settings=True):
        assert [login["AUTHENTICATOR"] for login in snowflake.logins] == ["SNOWFLAKE_JWT"]
