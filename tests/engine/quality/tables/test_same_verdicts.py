"""`validate` on a file is the oracle for the exported views, and for `validate DATABASE`."""

from collections import defaultdict
from itertools import zip_longest

import pytest

from governance.cli.validate_tables import check_tables
from governance.engine.quality.exports import export
from governance.engine.quality.files import validate_file
from tests.engine.quality.support import csv_rows, field, write_csv
from tests.engine.quality.tables.cases import NOT_IN_RE2, PATTERNS, SEEDS, Case, case

pytestmark = pytest.mark.slow
ALL_TEXT = defaultdict(lambda: "text")
EDGES = [
    ("number", {"maximum": 5}, ["1e308", "1e400", "-1e9999", ".5", "5."]),
    ("integer", {}, [str(2**127 - 1), str(2**127), str(-(2**127)), "+007"]),
    ("timestamp", {"minimum": "2027-01-01"}, ["2026-12-31T23:59:59.9999999Z", "2027-01-01 ", " 2027-01-02 10:00 "]),
    ("timestamp", {}, ["2027-01-01T00:00:00Z", "2027-01-01T00:00:00.0000001Z", "2027-01-01T01:00:00.00000010+01"]),
    ("timestamp", {"defaultTimezone": "CET", "maximum": "2027-07-01T10:00Z"}, ["2027-07-01 12:00", "2027-07-01 12:01"]),
    ("timestamp", {"defaultTimezone": "Europe/Paris", "maximum": "2027-10-31 02:30"}, ["2027-10-31 02:30"]),
    ("string", {"pattern": r"^[\w-\.]+@[\w-.]+$"}, ["a.b-c@d.e", "a/b@c"]),
    ("string", {"pattern": "^a{,2}$"}, ["aa", "a{,2}"]),
    (
        "string",
        {"pattern": "^a{300,600}b{256,}$"},
        ["a" * a + "b" * b for a in (299, 300, 600, 601) for b in (255, 256)],
    ),
]


def assert_views_split_as(told, made, connection, dialect):
    exported = export(made.contract, "quarantine-sql", dialect=dialect)
    connection.execute(exported.text)
    rejected = connection.execute("SELECT n, violation_reason FROM orders_quarantine").fetchall()
    valid = connection.execute("SELECT n FROM orders_valid").fetchall()

    assert not exported.left_out
    assert {int(n): set(reasons.split("; ")) for n, reasons in rejected} == told
    assert sorted(int(row[0]) for row in rejected + valid) == list(range(len(made.rows)))


def assert_validated_as(expected, made, address):
    [result] = check_tables(address, made.contract, {"tolerate": "0"})

    assert not result.not_run
    assert (result.rows, result.quarantined, result.verdict) == (expected.rows, expected.quarantined, expected.verdict)
    assert set(result.violations) == set(expected.violations)
    ours = {each.field: each for each in result.measurements}
    for theirs in (each for each in expected.measurements if "[]" not in each.field):
        if not theirs.summary or theirs.summary.max < 1e30:  # a file's mean is of doubles
            assert ours[theirs.field].as_dict() == pytest.approx(theirs.as_dict()), theirs.field


def test_postgres_judges_typed_and_nested_columns_as_validate_does(pg):
    for seed in SEEDS:
        made = case(seed, patterns=PATTERNS + NOT_IN_RE2)
        told, result = made.verdicts()
        made.create(pg.execute)
        assert_views_split_as(told, made, pg, "postgres")
        assert_validated_as(result, made, pg.address)


def test_duckdb_judges_typed_and_nested_columns_as_validate_does(duck):
    for seed in SEEDS[::2]:
        made = case(seed)
        made.create(duck.execute, marker="?")
        assert_views_split_as(made.verdicts()[0], made, duck, "duckdb")


def on_the_edges():
    columns = {f"x{at}": values for at, (_, _, values) in enumerate(EDGES)}
    fields = [field(kind, name, options, unique=True) for name, (kind, options, _) in zip(columns, EDGES, strict=True)]
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip_longest(*columns.values())]
    return Case([field("integer", "n"), *fields], [{"n": n} | row for n, row in enumerate(rows)])


def test_a_staging_table_of_text_is_judged_as_its_csv_is(pg, duck, tmp_path):
    for made in [on_the_edges(), *(case(seed, depth=0, as_text=True) for seed in SEEDS[::2])]:
        result = validate_file(
            write_csv(tmp_path / "in.csv", made.rows), made.contract, quarantine=tmp_path / "bad.csv"
        )
        told = {int(row["n"]): set(row["_forewarn_reasons"].split("; ")) for row in csv_rows(tmp_path / "bad.csv")}
        made.create(pg.execute, types=ALL_TEXT)
        made.create(duck.execute, marker="?", types=ALL_TEXT)
        assert_views_split_as(told, made, pg, "postgres")
        assert_views_split_as(told, made, duck, "duckdb")
        assert_validated_as(result, made, pg.address)
