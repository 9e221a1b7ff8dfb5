"""The exports that enforce a contract, as the contract's page and the API offer them."""

import html
import re

import pytest

from tests.support.api import api_client

EXPORT = "/api/v1/contracts/orders/versions/1.0.0/export/"
SIGNS = ("PostgreSQL", "Snowflake", "BigQuery", "Databricks", "DuckDB", "import dlt", '"expectations"')


def test_the_contracts_page_offers_each_export(client, orders, outsider):
    client.force_login(outsider)
    links = re.findall(r'href="([^"]+/as/[^"]+)"', client.get("/contracts/orders/").text)
    files = [client.get(html.unescape(link)) for link in links]

    assert [sign in file.text for sign, file in zip(SIGNS, files, strict=True)] == [True] * len(SIGNS)
    assert "orders-1.0.0.quarantine.sql" in files[0]["Content-Disposition"]


def test_the_api_gives_the_file_and_what_it_leaves_out(orders, outsider):
    suite = api_client(outsider).get(EXPORT, {"to": "great-expectations", "table": "orders"}).json()
    assert "expect_column_values_to_not_be_null" in suite["document"]
    assert "type" in {each["rule"] for each in suite["not_checked"]}


@pytest.mark.parametrize(
    ("asked", "cause"), [({"dialect": "oracle"}, "no quarantine views"), ({"table": "x"}, "no table x")]
)
def test_an_export_that_cannot_be_made_is_refused_with_its_cause(client, orders, outsider, asked, cause):
    client.force_login(outsider)
    page = client.get("/contracts/orders/versions/1.0.0/as/quarantine-sql/", asked)
    route = api_client(outsider).get(EXPORT, {"to": "quarantine-sql", **asked})
    assert [(each.status_code, cause in each.text) for each in (page, route)] == [(400, True)] * 2
