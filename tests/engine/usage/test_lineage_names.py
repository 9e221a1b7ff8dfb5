"""How OpenLineage names a table that lives in files."""

import pytest

from governance.engine.usage.openlineage import read_event
from tests.engine.usage.helpers import shop

FILES = {"namespace": "s3://lake", "name": "data/7f3a"}


def fields_read(dataset):
    lineage = {
        "columnLineage": {"fields": {"x": {"inputFields": [{**FILES, "name": dataset["name"], "field": "amount"}]}}}
    }
    event = {"eventTime": "2027-01-05T09:30:00Z", "run": {"runId": "1"}, "job": {"name": "job"}}
    run = read_event(event | {"inputs": [dataset], "outputs": [{"name": "out", "facets": lineage}]}, shop())
    return {(read.contract, read.field, read.evidence) for read in run.reads}


def linked(name):
    return FILES | {"facets": {"symlinks": {"identifiers": [{"namespace": "glue", "name": name, "type": "TABLE"}]}}}


@pytest.mark.parametrize(
    "dataset", [linked("sales.orders"), linked("table/sales/orders"), FILES | {"name": "a/sales.db/orders"}]
)
def test_a_path_is_known_by_its_link_or_its_folders(dataset):
    assert fields_read(dataset) == {("sales", "orders.amount", "named")}


@pytest.mark.parametrize("dataset", [linked("table/hr/orders"), FILES | {"name": "table/hr/orders"}])
def test_another_schemas_table_of_the_same_name_is_not_read(dataset):
    assert fields_read(dataset) == set()
