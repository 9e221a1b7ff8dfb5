"""The rules that need all of the data, or another table: `sql` rules and foreign keys."""

import pytest

from governance.engine.errors import InputError
from governance.engine.quality.files import validate_file
from governance.validation import Validator
from tests.engine.quality.support import ORDERS, contract, csv_rows, field, write_parquet

ROWS = "id,name,total_cents\n1,a,9\n2,b,10\n3,,250\n"
SERVER = [{"server": "prod", "type": "postgres", "schema": "sales"}]


@pytest.fixture
def data(tmp_path):
    (path := tmp_path / "orders.csv").write_text(ROWS)
    return path


def rule(query, **more):
    return {"type": "sql", "query": query, "mustBe": 0, **more}


def with_rule(query, **more):
    return contract(table={"quality": [rule(query, **more)]}, servers=SERVER)


@pytest.mark.parametrize(
    ("query", "verdict"),
    [
        ("SELECT count(*) FROM {object} WHERE total_cents > 100", "failed"),
        ("SELECT count(*) FROM ${table} WHERE total_cents > 1000;", "passed"),
        ("SELECT count(*) FROM sales.orders WHERE orders.name IS NULL", "failed"),
        ("SELECT count(*) FROM orders WHERE name ~* 'A' AND total_cents / 10 <> 0", "passed"),
        ("SELECT count(*) FROM archive.orders", "incomplete"),
        ("SELECT count(*) FROM orders JOIN customers USING (id)", "incomplete"),
        ("SELECT id FROM orders", "incomplete"),
        ("DELETE FROM orders", "incomplete"),
        ("SELECT 0; SELECT 1", "incomplete"),
        ("SELECT count(*) FROM orders WHERE name::int > 0", "undecided"),
    ],
)
def test_a_sql_rule_is_run_or_is_named_as_not_run(data, query, verdict):
    result = validate_file(data, with_rule(query))
    assert (result.verdict, result.quarantined) == (verdict, 0)
    assert bool(result.not_run) == (verdict in ("incomplete", "undecided"))


def test_a_rule_on_a_field_runs_on_records_too():
    total = field("integer", "total", quality=[rule("SELECT count(*) FROM {model} WHERE {property} < 0")])
    validator = Validator(contract([total]))
    assert validator.validate([{"total": 1}]).result.verdict == "passed"
    [violation] = validator.validate([{"total": 1}, {"total": -1}]).result.violations
    assert (violation.field, violation.rule, violation.rows) == ("orders.total", "sql", 1)


@pytest.mark.parametrize(
    "query", ["SELECT count(*) FROM read_text('{}')", "SELECT count(*) FROM '{}'", "COPY orders TO '{}'"]
)
def test_a_sql_rule_reaches_no_file(data, query):
    result = validate_file(data, with_rule(query.format(data)))
    assert (result.verdict, data.read_text()) == ("incomplete", ROWS)


def test_a_sql_rule_that_never_ends_is_stopped_and_does_not_pass(data):
    endless = "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n FROM t) SELECT count(*) FROM t"
    result = validate_file(data, with_rule(endless), sql_seconds=0.2)
    assert (result.verdict, result.passed) == ("undecided", False)


def test_a_sql_rule_with_the_severity_warning_only_warns(data):
    result = validate_file(data, with_rule("SELECT count(*) FROM orders", severity="warning"))
    assert (result.verdict, len(result.warnings)) == ("passed", 1)


@pytest.mark.parametrize(
    ("quality", "verdict"),
    [
        ([rule("SELECT count(*) FROM orders")], "failed"),
        ([{"metric": "rowCount", "mustBe": 3}], "passed"),
        ({"rules": [{"type": "row_count", "min": 3}]}, "incomplete"),
        ("Checked by hand", "incomplete"),
    ],
)
def test_a_rule_at_the_top_of_the_contract_counts(data, quality, verdict):
    assert validate_file(data, contract(quality=quality)).verdict == verdict


LINKED = [{**ORDERS[0], "relationships": [{"to": "customers.number"}]}, *ORDERS[1:]]


def test_a_foreign_key_is_checked_only_when_the_other_table_is_given(data, tmp_path):
    assert "--reference customers=FILE" in validate_file(data, contract(LINKED)).not_run[0].reason
    other = write_parquet(tmp_path / "customers.parquet", "SELECT unnest([1, 3, NULL]) AS number, 'x' AS more")
    result = validate_file(data, contract(LINKED), references={"customers": other}, quarantine=tmp_path / "bad.csv")
    assert ([each.rule for each in result.violations], result.not_run) == (["foreignKey"], ())
    assert [row["id"] for row in csv_rows(tmp_path / "bad.csv")] == ["2"]


def test_a_key_of_two_fields_with_a_null_in_it_refers_to_nothing(data, tmp_path):
    key = {"from": ["orders.id", "orders.name"], "to": ["people.id", "people.name"]}
    (other := tmp_path / "people.csv").write_text("id,name\n01,a\n2,a\n")
    result = validate_file(data, contract(table={"relationships": [key]}), references={"people": other})
    assert (result.valid, result.quarantined) == (2, 1)


def test_a_reference_that_cannot_serve_names_the_cause(data):
    with pytest.raises(InputError, match="no foreign key refers to it"):
        validate_file(data, contract(LINKED), references={"client": data})
    with pytest.raises(InputError, match="No header names the columns of customers"):
        validate_file(data, contract(LINKED), references={"customers": data})


def test_the_date_format_applies_to_a_reference_too(tmp_path):
    day = field("date", "day", relationships=[{"to": "calendar.day"}])
    (data := tmp_path / "orders.jsonl").write_text('{"day": "2027-02-01"}\n{"day": "2027-01-02"}\n')
    (other := tmp_path / "calendar.csv").write_text("day\n01/02/2027\n")
    result = validate_file(data, contract([day]), references={"calendar": other}, date_format="dd/MM/yyyy")
    assert (result.valid, result.quarantined) == (1, 1)


@pytest.mark.parametrize(
    ("condition", "verdict"),
    [
        ("net + tax <> 0.3", "passed"),
        ("big > 12345678901234567.88", "failed"),
        ("'b' = ANY(tags) AND cardinality(tags) = 2", "failed"),
        ("'c' = ANY(tags)", "passed"),
        ("sales.orders.net > 0", "failed"),
    ],
)
def test_a_sql_rule_sees_the_values_that_the_database_would(tmp_path, condition, verdict):
    fields = [*(field("number", name) for name in ("net", "tax", "big")), field("array", "tags", items=field("string"))]
    quality = [rule(f'SELECT count(*) FROM "{{object}}" WHERE {condition}')]
    (data := tmp_path / "orders.csv").write_text('net,tax,big,tags\n0.1,0.2,12345678901234567.89,"{a,b}"\n')
    assert validate_file(data, contract(fields, {"quality": quality}, servers=SERVER)).verdict == verdict


def test_a_uuid_is_one_key_in_either_case():
    key = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    validator = Validator(contract([field("string", physicalType="uuid", unique=True)]))
    assert validator.validate([{"x": key}, {"x": key.upper()}]).result.quarantined == 1
