import json
from base64 import b64encode

import pytest

from governance.connectors import connector_for
from governance.engine.errors import InputError
from governance.engine.usage.results import Evidence
from tests.connectors.helpers import assert_covered, evidence, reads
from tests.connectors.warehouses.helpers import USER_ID, ago, syncs_of

FIELDS = ("orders.id", "orders.user_id", "orders.amount")


def test_labels_are_tags_a_script_counts_by_its_statements_and_a_running_job_waits(bigquery):
    bigquery.ran("bi", f"BEGIN {USER_ID}; END", ago(days=1), statement_type="SCRIPT")
    bigquery.ran("bi", USER_ID, ago(days=1), labels=[{"key": "team", "value": "finance"}])
    bigquery.ran("slow", USER_ID, ago(hours=1), end_time=None)
    bigquery.ran("etl", None, ago(days=1), job_type="LOAD", statement_type=None)

    fetched = syncs_of(bigquery)()

    assert reads(fetched) == {("bi", "orders.user_id"): 1}
    assert fetched.result.rows[0].tags == ("label:team=finance",)
    assert_covered(fetched)


def test_a_copy_or_an_extract_may_read_every_field_and_one_that_cannot_be_looked_up_is_a_doubt(bigquery):
    table = {"projectId": "shop", "datasetId": "sales", "tableId": "orders"}
    jobs = {
        "COPY": {"copy": {"sourceTables": [table], "destinationTable": {**table, "tableId": "backup"}}},
        "EXTRACT": {"extract": {"sourceTable": table, "destinationUris": ["gs://bucket/orders"]}},
    }
    for kind, configuration in jobs.items():
        bigquery.jobs[bigquery.ran(kind, None, ago(days=1), job_type=kind, statement_type=None)] = configuration
    bigquery.ran("unseen", None, ago(days=1), job_type="EXTRACT", statement_type=None)

    fetched = syncs_of(bigquery)()

    assert evidence(fetched) == {(kind, field): Evidence.POSSIBLE for kind in jobs for field in FIELDS}
    assert [each.login for each in fetched.result.unclear] == ["unseen"]
    assert_covered(fetched)


def test_a_view_in_another_project_may_read_every_field_of_the_tables_behind_it(bigquery):
    tables = [{"project_id": "shop", "dataset_id": "sales", "table_id": "orders"}]
    bigquery.ran("bi", "SELECT who FROM `marts.finance.people`", ago(days=1), referenced_tables=tables)

    assert evidence(syncs_of(bigquery)()) == {("bi", field): Evidence.POSSIBLE for field in FIELDS}


def test_a_revoked_key_is_named_on_connecting(bigquery):
    bigquery.is_revoked = True
    with pytest.raises(InputError, match=r"Cannot connect to BigQuery.*Invalid JWT Signature"):
        connector_for(bigquery.url).connect()


def test_only_a_command_reads_a_key_file(bigquery, tmp_path):
    (tmp_path / "key.json").write_text(json.dumps(bigquery.key))
    url = bigquery.url_with(f"credentials_path={tmp_path}/key.json")

    with pytest.raises(InputError, match="reads no key file"):
        connector_for(url).connect()
    with connector_for(url, use_own_settings=True) as connector:
        assert list(connector.rows("SELECT 1")) == [(1,)]


def test_only_a_command_uses_the_machines_own_credentials(bigquery, tmp_path, monkeypatch):
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "google.json"))
    (tmp_path / "google.json").write_text(json.dumps(bigquery.key))
    url = f"bigquery://shop?endpoint=https://127.0.0.1:{bigquery.port}"

    with pytest.raises(InputError, match="needs a service account's key"):
        connector_for(url).connect()
    bigquery.is_revoked = True
    with pytest.raises(InputError, match="Invalid JWT Signature"):
        connector_for(url, use_own_settings=True).connect()


@pytest.mark.parametrize("key", [b"not json", b"[]", b'{"type": "external_account", "credential_source": {}}'])
def test_only_a_service_accounts_key_is_taken(bigquery, key):
    with pytest.raises(InputError, match="Give a service account's JSON key"):
        connector_for(bigquery.url_with(f"credentials_base64={b64encode(key).decode()}")).connect()
