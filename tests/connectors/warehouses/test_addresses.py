"""Nothing here but a stand-in is ever connected to: an address is judged by its text."""

import sys
from urllib.parse import quote

import pytest

from governance.connectors import EXAMPLES, connector_for
from governance.engine.errors import InputError, MissingExtra
from tests.connectors.warehouses.stand_ins import shop

WRITTEN = quote(shop.SECRET, safe="")


@pytest.mark.parametrize(
    ("url", "place"),
    [
        (EXAMPLES["Snowflake"], "snowflake://account/DATABASE"),
        ('snowflake://ann@example.com:hunter2@xy1.eu-west-1/"shop"/sales', "snowflake://xy1.eu-west-1/shop"),
        (EXAMPLES["BigQuery"], "bigquery://project"),
        (EXAMPLES["Databricks"], "databricks://host/name"),
        (EXAMPLES["Redshift"], "redshift://host/database"),
        ("redshift+redshift_connector://ann:hunter2@host/shop?sslmode=require", "redshift://host/shop"),
    ],
)
def test_an_address_gives_a_place_with_no_secret(url, place):
    assert connector_for(url).place == place


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("snowflake://ann:hunter2/x@acme/shop", "percent-encoded"),
        ("snowflake://ann:1234/hunter2@acme/shop", "percent-encoded"),
        ("snowflake://ann:1234?hunter2@acme/shop", "percent-encoded"),
        ("snowflake://ann:x#hunter2@acme/shop", "percent-encoded"),
        ("snowflake://ann:x@acme/shop?token=a&hunter2", "parameter that is not known"),
        ("snowflake://ann:hunter2@acme", "needs a user and a database"),
        ("snowflake://ann:hunter2@acme/shop?authenticator=externalbrowser", "authenticator"),
        ("snowflake://ann:hunter2@acme/shop?host=a.invalid&protocol=http", "only for loopback"),
        ("snowflake://ann:hunter2@acme/shop?history_days=0", "from 1 to 365"),
        ("bigquery://shop?endpoint=http://a.invalid&credentials_base64=hunter2", "only for loopback"),
        ("bigquery://shop?location=us`.x&credentials_base64=hunter2", "not a name"),
        ("databricks://token:hunter2@a.invalid?http_path=/x&catalog=shop&protocol=http", "only for loopback"),
        ("databricks://token:hunter2@a.invalid?catalog=shop", "needs an http_path"),
        ("redshift://ann:hunter2@a.invalid/shop?sslmode=disable", "sslmode"),
        ("redshift://ann:hunter2@a.invalid:port/shop", "cannot be read"),
    ],
)
def test_a_bad_address_is_refused_with_its_cause_and_without_its_secret(url, cause):
    with pytest.raises(InputError, match=cause) as refused:
        connector_for(url)
    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize(
    ("name", "cause", "variable"),
    [
        ("snowflake", "Incorrect username or password", "SNOWFLAKE_PASSWORD"),
        ("databricks", "403", "DATABRICKS_TOKEN"),
        ("redshift", "password authentication failed", "PGPASSWORD"),
    ],
)
def test_a_wrong_secret_is_named_and_only_a_command_takes_one_from_its_environment(
    name, cause, variable, request, monkeypatch
):
    url = request.getfixturevalue(name).url
    monkeypatch.setenv(variable, shop.SECRET)

    with pytest.raises(InputError, match=cause) as refused:
        connector_for(url.replace(WRITTEN, "hunter2")).connect()
    assert "hunter2" not in str(refused.value)
    with pytest.raises(InputError, match="needs a"):
        connector_for(url.replace(WRITTEN, "")).connect()
    with connector_for(url.replace(WRITTEN, ""), use_own_settings=True) as connector:
        assert list(connector.rows("SELECT 1")) == [(1,)]


@pytest.mark.parametrize(
    ("url", "driver"),
    [
        ("snowflake://ann:x@127.0.0.1:1/shop", "snowflake.connector"),
        ("bigquery://shop?endpoint=http://127.0.0.1:1", "google.cloud.bigquery"),
        ("databricks://token:x@127.0.0.1:1?http_path=/x&catalog=shop", "databricks.sql"),
        ("redshift://ann:x@127.0.0.1:1/shop", "redshift_connector"),
    ],
)
def test_a_missing_driver_names_its_extra_in_one_line(url, driver, monkeypatch):
    monkeypatch.setitem(sys.modules, driver, None)
    with pytest.raises(MissingExtra, match=rf"\A.*\[{url.partition(':')[0]}\].*\Z"):
        connector_for(url).connect()
