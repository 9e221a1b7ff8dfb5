import json
from functools import cache

import fastavro
import pytest
import sqlglot
from jsonschema import Draft202012Validator

from governance.engine.changes import compare
from governance.engine.formats import export, load, load_path
from tests.engine.importers.helpers import PUBLIC, assert_valid_odcs, at, diff, needs_public, read, verdict
from tests.engine.importers.samples import SAMPLES

DIALECTS = "postgres mysql tsql oracle snowflake bigquery databricks redshift duckdb sqlite clickhouse trino"
DEPRECATED = """apiVersion: v3.2.0
kind: DataContract
id: t
version: 1.0.0
schema:
  - name: t
    properties:
      - name: old
        logicalType: string
        description: "{{ run_query('x') }}"
        deprecated: true
        customProperties: [{property: sunset, value: 2027-03-01}, {property: replacedBy, value: new}]
      - {name: new, logicalType: string}
"""


@cache
def sample(format):
    return load(SAMPLES[format])


def assert_exports_are_sound(contract):
    assert_valid_odcs(contract)
    if any(table.fields for table in contract.tables):
        fastavro.parse_schema(json.loads(export(contract, "avro")))
        Draft202012Validator.check_schema(json.loads(export(contract, "jsonschema")))
        assert len(load(export(contract, "dbt")).tables) == len(contract.tables)


@pytest.mark.parametrize("format", SAMPLES)
def test_every_format_is_detected_and_exports_what_other_tools_accept(format):
    assert sample(format).format == format
    assert_exports_are_sound(sample(format))


@pytest.mark.parametrize("format", SAMPLES)
def test_a_field_knows_its_line_in_the_source(format):
    text = json.dumps(json.loads(SAMPLES[format]), indent=1) if SAMPLES[format][0] == "{" else SAMPLES[format]
    lines = text.lower().split("\n")
    for field in load(text).tables[0].fields:
        assert field.name.lower() in " ".join(lines[field.line - 1 : field.line + 1])


@pytest.mark.parametrize("format", ["avro", "jsonschema"])
def test_a_schema_exported_to_its_own_format_is_unchanged(format):
    assert compare(sample(format), load(export(sample(format), format))).changes == ()


@pytest.mark.parametrize("dialect", DIALECTS.split())
@pytest.mark.parametrize("format", ["sql", "avro", "dcs"])
def test_exported_sql_parses_in_its_dialect_and_keeps_every_column(format, dialect):
    text = export(sample(format), "sql", dialect=dialect)
    assert not any(isinstance(each, sqlglot.exp.Command) for each in sqlglot.parse(text, read=dialect))
    counts = [[len(table.fields) for table in each.tables] for each in (sample(format), read(text, "sql", dialect))]
    assert counts[0] == counts[1]


@pytest.mark.parametrize("to", ["sql", "avro", "jsonschema", "dbt"])
def test_an_export_keeps_a_deprecation(to):
    field = at(load(export(load(DEPRECATED), to)), "t.old")
    assert (field.deprecated, str(field.sunset), field.replaced_by) == (True, "2027-03-01", ("new",))


def test_a_description_is_never_jinja_to_dbt():
    assert "{{" not in export(load(DEPRECATED), "dbt")


@needs_public
@pytest.mark.parametrize("folder", ["dcs", "dbt"])
def test_every_public_file_is_read_and_exported(folder):
    contracts = [load_path(path) for path in sorted((PUBLIC / folder).iterdir())]
    assert {contract.format for contract in contracts} == {folder}
    for contract in contracts:
        assert_exports_are_sound(contract)


def avro_pairs():
    for pair in json.loads((PUBLIC / "compatibility" / "avro.json").read_text()):
        old, new = (
            {"type": "record", "name": "Wrap", "fields": [{"name": "a", "type": pair[side]}]}
            for side in ("writer", "reader")
        )
        yield old, new, pair["compatible"]


def jsonschema_pairs():
    for pair in json.loads((PUBLIC / "compatibility" / "jsonschema.json").read_text()):
        old, new = ({"properties": {"a": pair[side]}} for side in ("original", "updated"))
        yield old, new, pair["compatibility"] != "none"
        if pair["compatibility"] == "backward" and not only_declares_a_property(pair):
            yield new, old, False


def only_declares_a_property(pair):
    """The documented reading: producers send no property that they have not declared."""
    fewer, more = pair["updated"], pair["original"]
    return "additionalProperties" not in more and set() < set(fewer.get("properties", ())) < set(
        more.get("properties", ())
    )


@needs_public
@pytest.mark.parametrize(("format", "pairs"), [("avro", avro_pairs), ("jsonschema", jsonschema_pairs)])
def test_writers_are_hurt_wherever_old_data_no_longer_fits_and_seldom_otherwise(format, pairs):
    alarms = [(fits, "writers" in verdict(diff(old, new, format)), old, new) for old, new, fits in pairs()]
    assert [(old, new) for fits, alarm, old, new in alarms if not fits and not alarm] == []
    needless = [alarm for fits, alarm, *_ in alarms if fits]
    assert sum(needless) <= len(needless) / 4
