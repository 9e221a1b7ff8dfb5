import pytest

from governance.engine.errors import InputError
from tests.engine.importers.helpers import at, diff, names, read, verdict
from tests.engine.importers.samples import AVRO


def record(kind, name="R", **keys):
    return {"type": "record", "name": name, "fields": [{"name": "a", "type": kind, **keys}]}


def moment(unit):
    return {"type": "long", "logicalType": f"timestamp-{unit}"}


def test_types_keep_their_avro_spelling():
    types = [field.physical_type for field in read(AVRO, "avro").tables[0].fields[:6]]
    assert types == ["uuid", "decimal(10,2)", "timestamp-millis", "fixed(16)", "enum", "union<Hash,int,string>"]


def test_a_named_type_is_written_out_where_it_is_used_but_not_inside_itself():
    contract = read(AVRO, "avro")
    assert (names(at(contract, "Order.stops[]")), names(at(contract, "Order.parent"))) == (["lat"], [])


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("int", {"type": "int"}, "none"),
        (["int", "string"], ["string", "int"], "none"),
        ("int", "long", "breaking readers"),
        (moment("millis"), moment("micros"), "breaking readers writers"),
        (["null", "int"], "int", "breaking writers"),
        (["int", "string"], ["int", "string", record("int", "In")], "breaking readers"),
        (["int", record("long", "In")], ["int", record("int", "In")], "breaking writers"),
        ({"type": "int", "unit": "cents"}, {"type": "int", "unit": "euros"}, "risky readers writers"),
    ],
)
def test_a_change_of_type_is_graded(old, new, expected):
    assert verdict(diff(record(old), record(new), "avro")) == expected


def test_an_alias_makes_a_rename():
    found = diff(record("int"), {**record("int"), "fields": [{"name": "b", "type": "int", "aliases": ["a"]}]}, "avro")
    assert [change.rule for change in found.changes] == ["field-renamed"]


def test_types_that_double_at_each_level_are_refused():
    kind = "int"
    for level in range(25):
        again = f"L{level - 1}" if level else "int"
        kind = {
            "type": "record",
            "name": f"L{level}",
            "fields": [{"name": "a", "type": kind}, {"name": "b", "type": again}],
        }
    with pytest.raises(InputError, match="too many fields"):
        read(kind, "avro")


@pytest.mark.parametrize(("schema", "cause"), [('"int"', "no record"), (record("Other"), "Other is not defined")])
def test_bad_avro_is_refused_with_its_cause(schema, cause):
    with pytest.raises(InputError, match=cause):
        read(schema, "avro")
