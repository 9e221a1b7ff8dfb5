import gzip
import json
from decimal import Decimal
from itertools import product

import pytest

from governance.engine.errors import InputError
from governance.engine.quality.files import validate_file
from governance.engine.quality.source import LONGEST_ROW
from tests.engine.quality.support import (
    ORDERS,
    contract,
    csv_rows,
    custom,
    field,
    json_rows,
    parquet_rows,
    write_csv,
    write_parquet,
)

HEADER = "id,name,total_cents\n"
CLEAN = HEADER + "1,Zoë,10\n2,Bo,-5\n3,,0\n"
FORMATS = ["csv", "jsonl", "parquet"]


@pytest.fixture
def split(tmp_path):
    def run(content, name="data.csv", promise=None, out="csv", **options):
        data = tmp_path / name
        if content is not None:
            data.write_bytes(content.encode() if isinstance(content, str) else content)
        outputs = {"valid": tmp_path / f"valid.{out}", "quarantine": tmp_path / f"bad.{out}"}
        return validate_file(data, promise or contract(), **outputs, **options)

    return run


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace(",", ";"),
        "sep=;\r\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n", 2),
        CLEAN.replace("\n", "\r"),
        "\n" + CLEAN.replace("\n", "\n\n") + "  \n",
        CLEAN.replace(HEADER, '"ID", Name ,Total Cents\n'),
        "Orders of January\n\n" + CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n2", "\n,,\n2") + ",,\n",
        CLEAN.replace("\n", ",\n"),
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
)
def test_csv_as_people_save_it_reads_as_a_clean_file(split, tmp_path, content):
    split(content)
    assert (tmp_path / "valid.csv").read_text(encoding="utf-8") == HEADER + "1,Zoë,10\n3,,0\n"
    assert [list(row.values()) for row in csv_rows(tmp_path / "bad.csv")] == [
        ["2", "Bo", "-5", "2", "total_cents is below 0", ""]
    ]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("9,Al", "the row has 2 values, but the header has 3"),
        ("9,Al,1,2", "the row has 4 values"),
        ("9,Al,1,", "the row has 4 values"),
        ('9,"Al,1', "a quote that is not closed"),
        ('9,"Al"x,1', "text after a closing quote"),
    ],
)
def test_a_ragged_row_is_quarantined_with_its_text_and_costs_no_other(split, tmp_path, row, reason):
    result = split(f'{HEADER}1,a,1\n{row}\n2,b,1\n3,"c\nd",1\n')
    [bad] = csv_rows(tmp_path / "bad.csv")
    assert (result.valid, bad["_forewarn_row"], bad["_forewarn_raw"]) == (3, "2", row)
    assert reason in bad["_forewarn_reasons"]


def test_bytes_of_another_encoding_are_refused_with_their_line(split):
    with pytest.raises(InputError, match=r"data\.csv:3: This is not UTF-8 text"):
        split(f"{HEADER}1,Zoë,1\n".encode() + b"2,B\xffo,1\n")


def test_one_bad_value_among_many_rows_is_found_at_its_position_and_order_is_kept(split, tmp_path):
    rows = [f"{at},a,{'N/A' if at == 140_000 else 1}\n" for at in range(1, 150_001)]
    split(HEADER + "".join(rows) + "7,again,1\n")
    assert [row["_forewarn_row"] for row in csv_rows(tmp_path / "bad.csv")] == ["140000", "150001"]
    assert (tmp_path / "valid.csv").read_text() == HEADER + "".join(rows[:139_999] + rows[140_000:])


def test_empty_text_and_null_stay_apart_in_valid_csv(split, tmp_path):
    split(content := HEADER + '1,"",1\n2,,1\n')
    assert (tmp_path / "valid.csv").read_text() == content


@pytest.mark.parametrize("line", ['{"id": 2', "[1]", "null", '{"id": 2,}', '{"id": 2, "id": 3}', '{"id": 2} {"id": 3}'])
def test_a_broken_json_line_is_quarantined_and_good_ones_go_on_unchanged(split, tmp_path, line):
    good = '{"total_cents":1.00,  "id": 1, "name": ",}"}\n'
    split(f"\ufeff{good}\r\n{line}\r\n", "data.jsonl", out="jsonl")
    assert (tmp_path / "valid.jsonl").read_text() == good
    assert [(row["_forewarn_row"], row["_forewarn_raw"]) for row in json_rows(tmp_path / "bad.jsonl")] == [(2, line)]


def sample(folder, format_):
    rows = [{"id": 1, "name": "a", "total_cents": 1}, {"id": 2, "name": 'b"\n', "total_cents": -5}]
    data = folder / f"data.{format_}"
    if format_ == "parquet":
        return write_parquet(data, "SELECT unnest(?, recursive := true)", rows)
    data.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return write_csv(data, rows) if format_ == "csv" else data


@pytest.mark.parametrize(("source", "out"), [*product(FORMATS, FORMATS), ("csv", "csv.gz"), ("csv", "tsv")])
def test_outputs_in_any_format_get_the_same_verdicts_again(split, tmp_path, source, out):
    split(None, sample(tmp_path, source).name, out=out)
    valid, bad = (
        validate_file(tmp_path / f"{name}.{out}", contract(), strict=name == "valid") for name in ("valid", "bad")
    )
    assert (valid.passed, valid.rows) == (True, 1)
    assert (bad.rows, [each.rule for each in bad.violations]) == (1, ["minimum"])


@pytest.mark.parametrize("out", FORMATS)
def test_a_ragged_row_does_not_pass_by_going_through_quarantine(split, tmp_path, out):
    split(HEADER + "1,a,1,2\n", out=out)
    assert [each.rule for each in validate_file(tmp_path / f"bad.{out}", contract()).violations] == ["malformed"]


def test_a_repaired_csv_quarantine_validates_and_sheds_its_bookkeeping(split, tmp_path):
    split(CLEAN + "4,Al\n")
    write_csv(tmp_path / "repaired.csv", [row | {"total_cents": 5} for row in csv_rows(tmp_path / "bad.csv")])
    assert split(None, "repaired.csv", strict=True).passed
    assert (tmp_path / "valid.csv").read_text() == HEADER + "2,Bo,5\n4,Al,5\n"


@pytest.mark.parametrize("reordered", [False, True])
def test_a_repaired_json_quarantine_validates_and_sheds_its_bookkeeping(split, tmp_path, reordered):
    split('{"id": 1, "name": null, "total_cents": -1}', "data.jsonl", out="jsonl")
    [row] = json_rows(tmp_path / "bad.jsonl")
    repaired = json.dumps(dict(reversed(row.items())) | {"total_cents": 1} if reordered else row | {"total_cents": 1})
    assert split(repaired, "repaired.jsonl", out="jsonl", strict=True).passed
    assert json_rows(tmp_path / "valid.jsonl") == [{"id": 1, "name": None, "total_cents": 1}]


def test_valid_csv_becomes_parquet_with_the_contracts_types(split, tmp_path):
    promise = contract([field("integer", "a"), field("number", "b", physicalType="decimal(4,2)"), field("string", "c")])
    split("a,b,c\n007,1.10,007\nN/A,1,x\n", promise=promise, out="parquet")
    assert parquet_rows(tmp_path / "valid.parquet") == [{"a": 7, "b": Decimal("1.10"), "c": "007"}]


def test_a_missing_required_column_quarantines_every_row(split):
    result = split("id,name\n1,a\n2,b\n")
    assert [(each.field, each.rule, each.rows) for each in result.violations] == [
        ("orders.total_cents", "missingColumn", 2)
    ]


@pytest.mark.parametrize(
    "content", ["id,total_cents,colour\n1,1,red\n", '{"id": 1, "total_cents": 1, "colour": "red"}']
)
def test_an_undeclared_column_fails_the_run_but_its_rows_go_on(split, content):
    result = split(content, tolerate="100%")
    assert (result.passed, result.valid) == (False, 1)
    assert [(each.field, each.rule, each.rows) for each in result.violations] == [("orders.colour", "undeclared", 1)]
    assert [each.rule for each in split(content, strict=True).violations] == ["undeclared", "missingColumn"]


def test_allowed_undeclared_and_missing_optional_columns_only_warn(split):
    result = split("id,total_cents,colour\n1,1,red\n", allow_undeclared=True)
    assert result.passed
    assert result.warnings == (
        "colour is in the data, but not in the contract.",
        "name is in the contract, but not in the data.",
    )


def test_a_closed_table_refuses_an_undeclared_column(split):
    closed = contract(ORDERS, {"customProperties": custom(closed=True)})
    assert split("id,name,total_cents,colour\n1,a,1,red\n", promise=closed).quarantined == 1


@pytest.mark.parametrize("format_", FORMATS)
def test_names_values_and_paths_stay_text(tmp_path, format_):
    names, allowed = ['a"; DROP TABLE t; --', "it's/~*.$1 v0_", "n", "file_row_number", "*"], "') OR true --"
    promise = contract([field("string", name, {"pattern": "'"}, enum=[allowed], required=True) for name in names])
    (folder := tmp_path / "it's [a]=*").mkdir()
    first = write_csv(folder / "d*[1].csv", [dict.fromkeys(names, allowed), dict.fromkeys(names, "'")])
    loose = contract([field("string", name) for name in names])
    validate_file(first, loose, valid=folder / f"o'?.{format_}")
    result = validate_file(folder / f"o'?.{format_}", promise, quarantine=folder / "bad.csv")
    assert (result.valid, [each.rule for each in result.violations]) == (1, ["enum"] * 5)
    assert list(csv_rows(folder / "bad.csv")[0])[:5] == names


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("data.csv", b"", "empty"),
        ("data.csv", b"1,a,1\n2,name,1\n", "No header names the columns of orders"),
        ("data.csv", b"id,ID,total_cents\n", "Two columns are named id"),
        ("data.csv", b"PK\x03\x04", "Excel"),
        ("data.csv", (HEADER + "1,Съешь же ещё этих булок,1\n").encode("cp1251"), "not UTF-8 text"),
        ("data.csv.gz", gzip.compress(CLEAN.encode())[:-9], "cut short"),
        ("data.parquet", b"PAR1" + bytes(40), "cut short"),
        ("data.parquet", CLEAN.encode(), "not Parquet"),
        ("data.json", b'[\n{"id": 1}\n]', "one JSON document"),
        ("data.jsonl", b"x" * (LONGEST_ROW + 1), "longer than the limit"),
        ("absent.csv", None, "No such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_data_names_its_cause_and_leaves_the_outputs_alone(split, tmp_path, name, content, cause):
    (tmp_path / "valid.csv").write_text("yesterday")
    with pytest.raises(InputError, match=cause) as caught:
        split(content, name)
    assert name in str(caught.value)
    assert (tmp_path / "valid.csv").read_text() == "yesterday"
    assert {path.name for path in tmp_path.iterdir()} <= {name, "valid.csv"}


def test_a_named_encoding_is_used(split, tmp_path):
    split((HEADER + "1,булок,1\n").encode("cp1251"), encoding="cp1251")
    assert csv_rows(tmp_path / "valid.csv")[0]["name"] == "булок"


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_an_output_never_replaces_the_input_through_a_link(split, tmp_path, link):
    (tmp_path / "data.csv").write_text(HEADER)
    getattr(tmp_path / "valid.csv", link)(tmp_path / "data.csv")
    with pytest.raises(InputError, match="overwrite the input"):
        split(None)


@pytest.mark.parametrize(
    ("valid", "cause"), [("bad.csv", "a file each"), (".", "folder"), ("no/v.csv", "does not exist")]
)
def test_an_output_that_cannot_be_written_is_refused(tmp_path, valid, cause):
    with pytest.raises(InputError, match=cause):
        validate_file(sample(tmp_path, "csv"), contract(), valid=tmp_path / valid, quarantine=tmp_path / "bad.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


def test_a_clean_run_replaces_yesterdays_quarantine(split, tmp_path):
    split(CLEAN)
    assert split(HEADER).passed
    assert csv_rows(tmp_path / "bad.csv") == []


def test_the_fingerprint_follows_the_content_and_not_the_name(split):
    first, packed, other = split(CLEAN), split(gzip.compress(CLEAN.encode()), "b.gz"), split(CLEAN + "4,,1\n")
    assert first.fingerprint == packed.fingerprint != other.fingerprint


@pytest.mark.parametrize(("name", "content"), [("data.csv", HEADER), ("data.jsonl", "")])
@pytest.mark.parametrize("out", FORMATS)
def test_data_without_rows_says_so_and_gives_outputs_without_rows(split, tmp_path, name, content, out):
    assert split(content, name, out=out).warnings == ("The data has no rows.",)
    assert validate_file(tmp_path / f"valid.{out}", contract()).rows == 0


def test_a_space_after_every_separator_is_not_part_of_the_values(split, tmp_path):
    split(CLEAN.replace(",", ", "))
    assert (tmp_path / "valid.csv").read_text(encoding="utf-8") == HEADER + "1,Zoë,10\n3,,0\n"


def test_bare_separators_are_a_row_of_nulls_where_the_contract_allows_one(split):
    assert split("a,b\n1,2\n,\n", promise=contract([field("integer", "a"), field("integer", "b")])).valid == 2


def test_a_repaired_parquet_quarantine_validates_and_sheds_its_bookkeeping(split, tmp_path):
    split(None, sample(tmp_path, "parquet").name, out="parquet")
    write_parquet(tmp_path / "repaired.parquet", f"SELECT * REPLACE (5 AS total_cents) FROM '{tmp_path}/bad.parquet'")
    assert split(None, "repaired.parquet", out="parquet", strict=True).passed
    assert parquet_rows(tmp_path / "valid.parquet") == [{"id": 2, "name": 'b"\n', "total_cents": 5}]


def test_long_json_numbers_keep_every_digit(split, tmp_path):
    long, text = "12345678901234567.89", '"a\\" 12345678901234567.89"'
    amount = field("number", "a", physicalType="decimal(30,2)")
    promise = contract([amount, field("array", "b", items=amount), field("integer", "c"), field("string", "d")])
    line = f'{{"a": {long}, "b": [{long}], "c": 9007199254740993.0, "d": {text}, "e": {long}}}\n'
    result = split(line + f'{{"b": [{long}1]}}\n{{"d": {long}}}', "data.jsonl", promise)
    assert [list(row.values()) for row in csv_rows(tmp_path / "valid.csv")] == [
        [long, f"[{long}]", "9007199254740993.0", json.loads(text), long]
    ]
    assert [each.rule for each in result.violations] == ["scale", "type", "undeclared"]


def test_repeated_text_keys_are_found_far_apart_and_the_first_keeps_the_key(split, tmp_path):
    keys = [f"order-{at * 7919 % 100_003}" for at in range(100_005)]
    split("x\n" + "\n".join([*keys, keys[0]]), promise=contract([field("string", unique=True)]))
    assert [row["_forewarn_row"] for row in csv_rows(tmp_path / "bad.csv")] == ["100004", "100005", "100006"]


def test_a_pattern_that_runs_away_is_stopped_and_named(split, monkeypatch):
    monkeypatch.setattr("governance.engine.quality.prepasses.PATTERN_SECONDS", 0.05)
    with pytest.raises(InputError, match=r"The pattern of x took over .* on row 2"):
        split("x\na\n" + "a" * 80 + "!", promise=contract([field("string", options={"pattern": "^(?=a)(a|aa)+$"})]))
