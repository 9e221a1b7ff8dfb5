import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from governance.engine.errors import InputError
from tests.engine.importers.helpers import at, diff, names, read, verdict

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}


def holding(schema, **keys):
    return {"title": "t", "type": "object", "properties": {"a": schema}, **keys}


def event(kind, **properties):
    return {"type": "object", "properties": {"kind": {"const": kind}, **properties}, "required": ["kind"]}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"type": ["string", "null"]}, {"anyOf": [{"type": "null"}, TEXT]}, "none"),
        ({"type": ["string", "null"]}, {**TEXT, "nullable": True}, "none"),
        ({**WHOLE, "minimum": 1, "exclusiveMinimum": True}, {**WHOLE, "exclusiveMinimum": 1}, "none"),
        ({"allOf": [TEXT, {"maxLength": 5}]}, {**TEXT, "maxLength": 5}, "none"),
        ({"oneOf": [{"const": "x"}, {"const": "y"}]}, {"enum": ["y", "x"]}, "none"),
        ({"type": "array", "items": [TEXT]}, {"type": "array", "prefixItems": [TEXT]}, "none"),
        (TEXT, {"type": ["string", "null"]}, "breaking readers"),
        ({"type": ["string", "null"]}, TEXT, "breaking writers"),
        ({}, TEXT, "breaking writers"),
        (TEXT, False, "breaking writers"),
        (
            {"type": "array", "contains": {"minimum": 1}},
            {"type": "array", "contains": {"minimum": 2}},
            "breaking writers",
        ),
        ({"oneOf": [event("x"), event("y")]}, {"oneOf": [event("x"), event("y"), event("z")]}, "risky readers"),
        ({"oneOf": [event("x"), event("y"), event("z")]}, {"oneOf": [event("x"), event("y")]}, "breaking writers"),
        ({"oneOf": [event("x", n=WHOLE), event("y")]}, {"oneOf": [event("x"), event("y")]}, "breaking readers"),
        ({**TEXT, "x-unit": "cm"}, {**TEXT, "x-unit": "mm"}, "risky readers writers"),
        ({"$ref": "other.json#/a"}, {"$ref": "other.json#/b"}, "risky readers writers"),
    ],
)
def test_a_change_to_a_property_is_graded(old, new, expected):
    assert verdict(diff(holding(old), holding(new), "jsonschema")) == expected


def test_presence_and_nulls_are_kept_apart():
    field = at(read(holding({"type": ["string", "null"]}, required=["a"]), "jsonschema"), "t.a")
    assert (field.must_be_present, field.required) == (True, False)


def test_a_reference_to_another_file_is_not_followed():
    [warning, *_] = read(holding({"$ref": "other.json"}), "jsonschema").warnings
    assert "not followed" in warning.message


def test_a_schema_that_contains_itself_is_read_once():
    assert names(at(read(holding({"$ref": "#"}), "jsonschema"), "t.a")) == []


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        (TEXT, "no table"),
        (holding({"$ref": "#/$defs/x"}), "points at nothing"),
        (holding({"type": "int"}), "not a JSON"),
    ],
)
def test_a_bad_schema_is_refused_with_its_cause(schema, cause):
    with pytest.raises(InputError, match=cause):
        read(schema, "jsonschema")


LEAVES = st.sampled_from(
    [
        {},
        TEXT,
        WHOLE,
        {"type": "null"},
        {"type": "number"},
        {"type": ["string", "null"]},
        {"enum": [1, "x"]},
        {**WHOLE, "minimum": 1},
        {**TEXT, "maxLength": 1},
        {"type": "array"},
    ]
)
SCHEMAS = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        st.builds(
            lambda key, each: {key: each},
            st.sampled_from(["anyOf", "oneOf", "allOf"]),
            st.lists(inner, min_size=1, max_size=2),
        ),
        st.builds(lambda key, each: {"type": "array", key: each}, st.sampled_from(["items", "contains"]), inner),
        st.builds(lambda each: {"type": "array", "prefixItems": [each]}, inner),
        st.builds(lambda each: {"not": each}, inner),
    ),
    max_leaves=3,
)
VALUES = [None, 0, 1, 1.5, "x", "xy", True, [], [0], [1], ["x"], ["xy", 1], [None], [[]], {}]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(SCHEMAS, SCHEMAS)
def test_writers_are_hurt_whenever_a_validator_finds_a_value_that_no_longer_fits(old, new):
    before, after = Draft202012Validator(old), Draft202012Validator(new)
    if any(before.is_valid(value) and not after.is_valid(value) for value in VALUES):
        assert "writers" in verdict(diff(holding(old), holding(new), "jsonschema"))
