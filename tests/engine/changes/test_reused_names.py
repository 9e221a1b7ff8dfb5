import json

import pytest

from governance.engine.changes import compare
from governance.engine.formats import load


def contract(*fields):
    properties = [{"logicalType": "number", **each} for each in fields]
    head = {"apiVersion": "v3.2.0", "kind": "DataContract", "id": "calls", "version": "1.0.0"}
    return load(json.dumps(head | {"schema": [{"name": "calls", "properties": properties}]}))


def field(name, *earlier, **keys):
    if earlier:
        keys["customProperties"] = [{"property": "renamedFrom", "value": list(earlier)}]
    return {"name": name, **keys}


def renames(old, new):
    changes = compare(contract(*old), contract(*new)).changes
    return sorted((each.path[-1], each.new_path[-1]) for each in changes if each.rule == "field-renamed")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([field("fee")], [field("gross", "fee"), field("fee")], [("fee", "gross")]),
        ([field("fee", id="1")], [field("gross", id="1"), field("fee", id="2")], [("fee", "gross")]),
        ([field("a"), field("b")], [field("b", "a", "spare"), field("a", "b")], [("a", "b"), ("b", "a")]),
        ([field("a", id="1"), field("b", id="2")], [field("b", id="1"), field("a", id="2")], [("a", "b"), ("b", "a")]),
        ([field("a"), field("b")], [field("x", "a"), field("a", "b")], [("a", "x"), ("b", "a")]),
        ([field("gross", "fee"), field("fee")], [field("sum", "fee", "gross"), field("fee")], [("gross", "sum")]),
    ],
)
def test_a_stated_rename_stays_one_when_its_old_name_is_used_again(old, new, expected):
    assert renames(old, new) == expected


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([field("gross", "fee"), field("fee")], [field("gross", "fee"), field("fee")]),
        ([field("gross", "fee")], [field("gross", "fee"), field("fee")]),
        ([field("fee")], [field("fee", deprecated=True), field("gross", "fee")]),
        ([field("fee", id="1")], [field("fee", id="1"), field("gross", "fee")]),
        ([field("fee", deprecated=True), field("gross")], [field("gross", "fee")]),
    ],
)
def test_an_earlier_rename_or_a_replacement_beside_the_old_field_renames_nothing(old, new):
    assert renames(old, new) == []


def test_a_field_whose_replacement_shipped_earlier_is_removed_though_its_name_is_used_again():
    old = contract(field("fee"), field("gross"))
    changes = compare(old, contract(field("fee"), field("gross", "fee"))).changes
    assert {each.rule for each in changes if each.path == ("calls", "fee")} == {"field-removed", "field-added"}
