import json
from functools import cache
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest

from governance.engine.changes import compare
from governance.engine.formats import load, to_odcs
from governance.engine.formats.yaml_io import load_yaml
from governance.engine.paths import parse_path

PUBLIC = Path(__file__).parents[4] / "shared" / "cases" / "public"
needs_public = pytest.mark.skipif(not PUBLIC.is_dir(), reason="the public samples are not beside this repository")


def read(source, format="sql", dialect=None):
    return load(source if isinstance(source, str) else json.dumps(source), format=format, dialect=dialect)


def diff(old, new, format="sql", dialect=None):
    return compare(read(old, format, dialect), read(new, format, dialect))


def verdict(found):
    """The grade, and everyone who is hurt."""
    return " ".join([found.grade, *sorted({side for change in found.changes for side in change.hurts})])


def at(contract, path):
    return contract.find(parse_path(path))


def names(element):
    return [field.name for field in element.fields]


@cache
def _official():
    schema = json.loads((files("open_data_contract_standard") / "schema.json").read_text())
    return jsonschema.validators.validator_for(schema)(schema)


def assert_valid_odcs(contract):
    """Its ODCS passes the official schema, and reads back as the same contract."""
    text = to_odcs(contract)
    assert [error.message[:300] for error in _official().iter_errors(load_yaml(text))] == []
    assert compare(contract, load(text)).changes == ()
