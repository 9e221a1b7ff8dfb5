import csv
import io
import json
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from governance.engine.quality.batches import BatchValidator
from governance.engine.quality.files import validate_file
from governance.engine.quality.readers.records import Splitter
from tests.engine.quality import reference
from tests.engine.quality.support import contract, csv_rows, field, json_rows, parquet_rows, write_csv, write_parquet

ROW = "_forewarn_row"
OPTIONS = {
    "integer": {"minimum": [0, -1, 0.5], "exclusiveMaximum": [3, 2**53 + 1], "multipleOf": [2]},
    "number": {"exclusiveMinimum": [0, -0.5], "maximum": [0.3, 100], "multipleOf": [0.1, 0.25]},
    "string": {"minLength": [1, 2], "maxLength": [3], "pattern": ["^a", "^[a-z]+$", r"\d", "^(?!ab).", r"(.)\1"]},
    "date": {"minimum": ["2027-01-01"], "exclusiveMaximum": ["2027-03-01"]},
    "boolean": {},
}
EXTRAS = {
    "integer": {"physicalType": ["smallint", "int", "bigint"], "enum": [[0, 1, 2]]},
    "number": {"physicalType": ["decimal(5,2)"]},
    "string": {"physicalType": ["varchar(4)"], "enum": [["a", "ab", "it's"]]},
}
VALUES = {
    "integer": st.integers(-2, 4) | st.sampled_from([2**15, -(2**31), 2**53, 2**53 + 1, 2**63 - 1]),
    "number": st.sampled_from([0.0, 0.1, 0.3, 0.1 + 0.2, -0.5, 0.125, 1e-7, 99.75, 100.0, 999.99, 1000.0]),
    "string": st.sampled_from(["a", "ab", "it's", "NULL"]) | st.text('ab1é😀,"\n\r\\ ', max_size=5),
    "date": st.sampled_from(["2026-12-31", "2027-01-01", "2027-02-28", "2027-03-01"]),
    "boolean": st.booleans(),
}
WRONG = st.sampled_from(["N/A", "12", "1_000", "0x10", "2027-02-30", 1.5, 2.0, 7, True, float("nan"), [], {}])


def some_of(choices):
    return st.fixed_dictionaries({}, optional={name: st.sampled_from(among) for name, among in choices.items()})


@st.composite
def fields(draw, name, depth):
    kind = draw(st.sampled_from([*OPTIONS, *["object", "array"] * bool(depth)]))
    made = field(kind, name, required=draw(st.booleans()))
    if kind == "object":
        return made | {"properties": [draw(fields(child, depth - 1)) for child in "pq"]}
    if kind == "array":
        options = draw(some_of({"minItems": [1], "maxItems": [2]}))
        return made | {"items": draw(fields("item", depth - 1)), "logicalTypeOptions": options}
    return made | {"logicalTypeOptions": draw(some_of(OPTIONS[kind]))} | draw(some_of(EXTRAS.get(kind, {})))


def values(described, wrong):
    if "properties" in described:
        right = records(described["properties"], wrong)
    elif "items" in described:
        right = st.lists(values(described["items"], wrong), max_size=3)
    else:
        right = VALUES[described["logicalType"]]
    return st.integers(0, 7).flatmap(lambda die: {6: st.none(), 7: wrong}.get(die, right))


def records(described, wrong):
    return st.fixed_dictionaries({each["name"]: values(each, wrong) for each in described})


@st.composite
def cases(draw, depth=0, wrong=WRONG):
    described = [draw(fields(name, depth)) for name in "abc"]
    for each in described:
        if each["logicalType"] in OPTIONS:
            each |= draw(st.sampled_from([{}, {}, {"unique": True}, {"primaryKey": True}]))
    return described, draw(st.lists(records(described, wrong), min_size=6, max_size=20))


def assert_split_as_expected(data, described, rows, expected, read):
    valid, quarantine = data.with_stem("valid"), data.with_stem("quarantine")
    result = validate_file(data, contract(described), valid=valid, quarantine=quarantine)

    rejected = {int(row[ROW]) - 1: {name: row[name] for name in "abc"} for row in read(quarantine)}
    kept = iter(read(valid))
    rejoined = [rejected[at] if at in rejected else next(kept) for at in range(len(rows))] + list(kept)
    assert json.dumps(rejoined, default=str, sort_keys=True) == json.dumps(rows, default=str, sort_keys=True)
    assert list(rejected) == [at for at, broken in enumerate(expected) if broken]
    assert (result.rows, result.valid, result.quarantined) == (len(rows), len(rows) - len(rejected), len(rejected))
    counts = {place: sum(place in broken for broken in expected) for place in set().union(*expected)}
    assert {(each.field, each.rule): each.rows for each in result.violations} == counts


@settings(max_examples=25)
@given(cases(depth=2))
def test_a_batch_gets_the_verdicts_of_a_row_by_row_reference(case):
    described, rows = case
    expected = reference.verdicts(described, rows)

    batch = BatchValidator(contract(described)).validate(rows)

    found = {reject.index: {(reason.field, reason.rule) for reason in reject.reasons} for reject in batch.rejects}
    assert [found.get(at, set()) for at in range(len(rows))] == expected
    assert [id(row) for row in batch.valid] == [id(row) for row, bad in zip(rows, expected, strict=True) if not bad]


@settings(max_examples=12)
@given(cases(depth=2))
def test_json_lines_split_as_the_reference_says_and_lose_nothing(case):
    described, rows = case
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data.jsonl")
        data.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")
        assert_split_as_expected(data, described, rows, reference.verdicts(described, rows), json_rows)


@settings(max_examples=20)
@given(cases(), st.sampled_from(",;\t"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_csv_splits_as_the_reference_says_and_loses_nothing(case, delimiter, quoting):
    described, rows = case
    rows = [{name: "" if value is None else str(value) for name, value in row.items()} for row in rows]
    rows = [row for row in rows if any(row.values())] or [dict.fromkeys("abc", "1")]  # bare separators are blank
    with tempfile.TemporaryDirectory() as folder:
        data = write_csv(Path(folder, "data.csv"), rows, delimiter=delimiter, quoting=quoting)
        assert_split_as_expected(data, described, rows, reference.verdicts(described, rows, text=True), csv_rows)


@settings(max_examples=12)
@given(cases(wrong=st.none()))
def test_parquet_splits_as_the_reference_says_and_loses_nothing(case):
    described, rows = case
    types = {"integer": "BIGINT", "number": "DOUBLE", "string": "VARCHAR", "date": "DATE", "boolean": "BOOLEAN"}
    columns = ", ".join(f"unnest(?::{types[each['logicalType']]}[]) AS {each['name']}" for each in described)
    with tempfile.TemporaryDirectory() as folder:
        cells = [[row[name] for row in rows] for name in "abc"]
        data = write_parquet(Path(folder, "data.parquet"), f"SELECT {columns}", *cells)
        assert_split_as_expected(data, described, rows, reference.verdicts(described, rows), parquet_rows)


@given(st.lists(st.lists(st.text('a,"\n\r ', max_size=4), min_size=2, max_size=3), max_size=5))
def test_the_splitter_reads_back_whatever_the_csv_module_writes(rows):
    text, splitter = io.StringIO(newline=""), Splitter(",")
    csv.writer(text).writerows(rows)
    text.seek(0)
    assert [splitter.values(record) for record in splitter.records(text)] == rows


@settings(max_examples=30)
@given(st.lists(st.sampled_from([*'a,,,"\n\n\r \0', '""', "a,a\n", "a,a\n"]), max_size=14).map("".join))
def test_no_row_of_garbled_csv_is_lost_and_a_ragged_one_changes_no_other(body):
    promise = contract([field("string", "a"), field("string", "b")])
    with tempfile.TemporaryDirectory() as folder:
        outcomes = []
        for name, title in (("tidy", ""), ("untidy", "Title\n")):  # a title line forces the careful reader
            data, valid, bad = (Path(folder, f"{name}{part}.csv") for part in ("", "-valid", "-bad"))
            data.write_bytes(f"{title}a,b\n{body}".encode())
            validate_file(data, promise, valid=valid, quarantine=bad)
            outcomes.append((csv_rows(valid), [row["_forewarn_raw"] for row in csv_rows(bad)]))
    kept, raw = outcomes[0]
    assert outcomes[0] == outcomes[1]
    assert "".join([*(row["a"] + row["b"] for row in kept), *raw]).count("a") == body.count("a")
