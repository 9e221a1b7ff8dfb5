"""No value changes on its way through, and nothing is left more exposed than it was."""

import os
import stat
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from governance.engine.files.scratch import scratch_folder
from governance.engine.formats import load
from governance.engine.quality.files import validate_file
from tests.engine.quality.support import contract, csv_rows, custom, field, json_rows, write_parquet
from tests.support.server import ROOT

CASES = [each for each in yaml.safe_load((ROOT / "tests/cases/faults.yaml").read_text()) if each["kind"] == "validate"]
NUMBERS = st.from_regex(r"[+-]?(0*[0-9]{1,22}(\.[0-9]{0,22})?|\.[0-9]{1,20})([eE][+-]?[0-9]{1,2})?", fullmatch=True)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_rows_split_as_the_case_says(case, tmp_path):
    (data := tmp_path / case["file_name"]).write_text(case["data"])
    result = validate_file(data, load(case["contract"]))
    assert (result.valid, result.quarantined) == (case["valid"], case["quarantined"])


def through(folder, promise, texts, out):
    """The texts of one column after validation has written them."""
    (data := folder / "data.csv").write_text("x\n" + "\n".join(texts))
    assert validate_file(data, contract([promise]), valid=folder / f"valid.{out}").valid == len(texts)
    if out == "jsonl":
        return [line[len('{"x": ') : -1] for line in (folder / "valid.jsonl").read_text().splitlines()]
    with duckdb.connect() as db:
        rows = db.execute(f"SET TimeZone = 'UTC'; SELECT x::VARCHAR FROM '{folder}/valid.parquet'").fetchall()
    return [text for (text,) in rows]


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(NUMBERS, min_size=1, max_size=3), st.sampled_from(["parquet", "jsonl"]))
def test_any_number_keeps_its_value(tmp_path, texts, out):
    assert [*map(Decimal, through(tmp_path, field("number"), texts, out))] == [*map(Decimal, texts)]


@pytest.mark.parametrize(
    ("promise", "texts"),
    [
        (field("number"), ["12345678901234567.89", "0.10"]),
        (field("number"), ["0.1", "0.30000000000000004"]),
        (field("integer"), ["18446744073709551616", "1"]),
        (field("integer", physicalType="numeric(78,0)"), ["9" * 78]),
        (field("timestamp"), ["2027-01-01 10:00:00.123456789+00", "1969-01-01 10:00:00.000000001+00"]),
        (field("time"), ["10:00:00+02"]),
    ],
)
def test_a_value_that_its_usual_type_would_change_goes_to_parquet_whole(tmp_path, promise, texts):
    assert through(tmp_path, promise, texts, "parquet") == texts


@pytest.mark.parametrize(
    ("mode", "earlier", "expected"), [(0o600, None, 0o600), (0o644, 0o600, 0o600), (0o444, None, 0o644)]
)
def test_an_output_is_no_more_readable_than_its_input_or_its_former_self(tmp_path, mode, earlier, expected):
    (data := tmp_path / "data.csv").write_text("x\n1\n")
    data.chmod(mode)
    if earlier:
        (tmp_path / "valid.csv").touch(mode=earlier)
    umask = os.umask(0o022)
    try:
        validate_file(data, contract([field("integer")]), valid=tmp_path / "valid.csv")
    finally:
        os.umask(umask)
    assert stat.S_IMODE((tmp_path / "valid.csv").stat().st_mode) == expected


def test_what_a_killed_run_left_is_removed_by_the_next_and_a_live_runs_work_is_not(tmp_path):
    killed = (
        "import os, pathlib, sys; from governance.engine.files.scratch import scratch_folder\n"
        "with scratch_folder(pathlib.Path(sys.argv[1])) as folder: (folder / 'part').touch(); os._exit(9)"
    )
    (data := tmp_path / "data.csv").write_text("x\n1\n")
    with scratch_folder(tmp_path) as live:
        subprocess.run([sys.executable, "-c", killed, tmp_path], cwd=ROOT)
        assert list(tmp_path.glob("*/part"))
        validate_file(data, contract([field("integer")]), valid=tmp_path / "valid.csv")
        assert (live.exists(), list(tmp_path.glob("*/part"))) == (True, [])
    assert sorted(each.name for each in tmp_path.iterdir()) == ["data.csv", "valid.csv"]


def test_a_row_from_the_future_is_not_the_newest(tmp_path):
    (data := tmp_path / "data.csv").write_text("x\n2027-01-01T10:00:00Z\n2062-01-01T10:00:00Z\n")
    promise = contract(
        [field("timestamp")], slaProperties=[{"property": "latency", "value": 1, "unit": "d", "element": "x"}]
    )
    result = validate_file(data, promise, now=datetime(2027, 1, 2, tzinfo=UTC))
    assert (result.newest.year, "up to 2062" in result.warnings[0]) == (2027, True)


TABLE = """CREATE TABLE orders (
    id int NOT NULL, note text NOT NULL, memo text, paid boolean, ends date, at timestamptz NOT NULL,
    sizes int[], tags text[], grid numeric[][], flags boolean[]
);"""
VALUES = r"""INSERT INTO orders VALUES
    (1, '', NULL, true, 'infinity', '-infinity', '{1,NULL}', '{"a b","c\"d",NULL,"NULL",x}', '{{1.5},{-2}}', '{t,f}'),
    (2, E'"tab\there\nand\\', 'x', NULL, NULL, '2027-01-01 10:00+05:30', '{}', NULL, NULL, '[0:0]={t}');"""


@pytest.mark.slow
@pytest.mark.parametrize("options", ["FORMAT csv", r"FORMAT csv, NULL '\N'", "FORMAT text"])
def test_postgresqls_own_exports_pass_and_hold_what_postgresql_holds(postgres, tmp_path, options):
    import psycopg

    with psycopg.connect(postgres.url(postgres.create_database())) as db:
        db.execute(TABLE + VALUES)
        with db.cursor().copy(f"COPY orders TO STDOUT ({options}, HEADER)") as copy:
            (data := tmp_path / "orders.txt").write_bytes(b"".join(copy))
        columns = "note, memo, paid, sizes, tags, grid, flags"
        expected = [row for (row,) in db.execute(f"SELECT to_json(t) FROM (SELECT {columns} FROM orders) t")]
    result = validate_file(data, load(TABLE, dialect="postgres"), valid=tmp_path / "valid.jsonl")
    assert (result.valid, result.violations) == (2, ())
    written = map(yaml.safe_load, Path(tmp_path / "valid.jsonl").read_text().splitlines())
    assert [{name: row[name] for name in expected[0]} for row in written] == expected


def test_a_null_marker_and_an_array_are_judged_and_stay_as_written(tmp_path):
    sizes = field("array", "sizes", items=field("integer"))
    promise = contract([field("string", required=True), sizes], customProperties=custom(dialect="postgres"))
    (data := tmp_path / "data.csv").write_text('x,sizes\na,"{1,2}"\nb,\\N\n\\N,{1}\nc,{x}\n')
    result = validate_file(data, promise, valid=tmp_path / "valid.csv")
    assert [each.rule for each in result.violations] == ["required", "type"]
    assert [row["sizes"] for row in csv_rows(tmp_path / "valid.csv")] == ["{1,2}", "\\N"]


@pytest.mark.parametrize("title", ["", "An export\n"])
def test_a_quoted_null_marker_is_text(tmp_path, title):
    promise, rows = contract([field("integer", "id"), field("string")]), 'id,x\n1,"\\N"\n2,\\N\n3,\n'
    (data := tmp_path / "data.csv").write_text(title + rows)
    validate_file(data, promise, valid=tmp_path / "valid.csv")
    validate_file(tmp_path / "valid.csv", promise, valid=tmp_path / "valid.jsonl")
    assert [row["x"] for row in json_rows(tmp_path / "valid.jsonl")] == ["\\N", None, ""]


@pytest.mark.parametrize("name", ["valid.csv", "valid.jsonl"])
def test_json_and_text_stored_as_bytes_come_out_of_parquet_unchanged(tmp_path, name):
    query = """SELECT '{"a": 12345678901234567.89}'::JSON AS x, encode('café') AS note"""
    data = write_parquet(tmp_path / "data.parquet", query)
    validate_file(data, contract([field("object"), field("string", "note")]), valid=tmp_path / name)
    written = (tmp_path / name).read_text(encoding="utf-8")
    assert "12345678901234567.89" in written
    assert "café" in written


def test_an_old_moment_may_have_seconds_in_its_offset(tmp_path):
    (data := tmp_path / "data.csv").write_text("x\n1900-01-01 00:19:32+00:19:32\n")
    earliest = field("timestamp", options={"minimum": "1900-01-01T00:00:00Z", "maximum": "1900-01-01T00:00:00Z"})
    assert validate_file(data, contract([earliest])).valid == 1


@pytest.mark.parametrize(("dialect", "valid"), [({}, 1), ({"dialect": "snowflake"}, 0)])
def test_infinity_in_csv_is_a_date_unless_the_dialect_has_none(tmp_path, dialect, valid):
    (data := tmp_path / "data.csv").write_text("x\ninfinity\n")
    assert validate_file(data, contract([field("date")], customProperties=custom(**dialect))).valid == valid
