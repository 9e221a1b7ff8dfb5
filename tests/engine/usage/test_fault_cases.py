"""The `log` cases in tests/cases/faults.yaml."""

import pytest
import yaml

from governance.engine.usage.catalog import Catalog
from tests.engine.usage.helpers import CASES, contract, scan_one

LOGS = [case for case in yaml.safe_load((CASES.parent / "faults.yaml").read_text()) if case["kind"] == "log"]


def catalog_of(tables):
    schema = [
        {"name": name.partition(".")[2], "properties": [{"name": column} for column in columns]}
        for name, columns in tables.items()
    ]
    return Catalog.build([("port", 1, contract("port", schema, schema="port"))])


@pytest.mark.parametrize("case", LOGS, ids=[case["id"] for case in LOGS])
def test_every_read_is_found_and_an_incomplete_log_proves_no_silence(case):
    result = scan_one(case["log"], catalog_of(case["tables"]))
    assert {tuple(read) for read in case["reads"]} <= {(row.login, row.field) for row in result.rows}
    assert not (case.get("no_silence") and result.proves_silence)
    assert sum(result.counts.kinds.values()) == result.counts.records
