import dataclasses
import json
from datetime import date, time
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from governance.engine.changes import RULES, compare
from governance.engine.contract import Bound, ForeignKey, Limits, QualityRule, Server, ServiceLevel
from governance.engine.formats import load, to_odcs
from governance.engine.policy import Compatibility, Policy, RemoveWhen
from tests.engine.changes.builders import custom, orders


def n(*parts, **rest):
    return orders(", ".join(filter(None, ("name: n", *parts))), **rest)


def typed(physical, dialect="postgres"):
    return n(f"physicalType: '{physical}'", top=custom(dialect=dialect))


def options(text, kind="integer"):
    return n(f"logicalType: {kind}, logicalTypeOptions: {{{text}}}")


def top(text):
    return orders(top=text)


def sla(name, value):
    return top(f"slaProperties: [{{property: {name}, value: {value}}}]")


def nulls(terms):
    return n(f"quality: [{{metric: nullValues, {terms}}}]")


def server(text):
    return top(f"servers: [{{server: prod, type: postgres, {text}}}]")


def ending(day):
    return n("deprecated: true", custom(sunset=day))


def json_field(schema):
    return load(json.dumps({"title": "o", "type": "object", "properties": {"n": schema}}), format="jsonschema")


def proto(package, more=""):
    return load(f'syntax = "proto3"; package {package}; message O {{ string id = 1; {more} }}', format="protobuf")


def dbt(enforced="true", access="public"):
    model = f"name: o, access: {access}, config: {{contract: {{enforced: {enforced}}}}}"
    return load(f"version: 2\nmodels: [{{{model}, columns: [{{name: id, data_type: int}}]}}]", format="dbt")


def table_a(script):
    return load(f"CREATE TABLE a (id int); {script}", format="sql")


BARE, PLAIN = orders(), n()
TWO_TABLES = load("CREATE TABLE a (id int); CREATE TABLE b (id int);", format="sql")
ONE_TABLE = load("CREATE TABLE a (id int);", format="sql")
REFERS = n("relationships: [{to: accounts.id}]")
TUPLES = [json_field({"type": "array", "prefixItems": [{"type": kind}]}) for kind in ("integer", "number")]

# rule: the old contract, a new one that fires it, and a near miss that does not
EXAMPLES = {
    "table-removed": (TWO_TABLES, ONE_TABLE, load("CREATE TABLE b (id int); CREATE TABLE a (id int);", format="sql")),
    "values-lost": (ONE_TABLE, table_a("ALTER TABLE a DROP id, ADD id int"), table_a("ALTER TABLE a ADD n int")),
    "view-removed": (table_a("CREATE VIEW v AS TABLE a"), ONE_TABLE, table_a("CREATE TABLE v (id int)")),
    "enum-reordered": tuple(
        table_a(f"ALTER TABLE a ADD e enum({values})") for values in ("'x', 'y'", "'y', 'x'", "'x', 'z', 'y'")
    ),
    "table-renamed": (BARE, orders(table="physicalName: o2"), orders(table="physicalName: orders")),
    "table-added": (ONE_TABLE, TWO_TABLES, load("CREATE TABLE a (id int, n int);", format="sql")),
    "field-removed": (PLAIN, BARE, orders(f"name: m, {custom(renamedFrom='n')}")),
    "field-renamed": (n("id: x"), orders("name: m, id: x"), n("id: y")),
    "field-added": (BARE, n("required: true", custom(default=0)), n("required: true")),
    "required-field-added": (BARE, n("required: true"), PLAIN),
    "fields-reordered": (
        orders("name: a", "name: b"),
        orders("name: b", "name: a"),
        orders("name: a", "name: c", "name: b"),
    ),
    "wire-number-changed": (
        n(custom(wireNumber=2)),
        n(custom(wireNumber=3)),
        orders(f"name: m, {custom(wireNumber=2)}"),
    ),
    "wire-number-reused": (
        orders(table=custom(reserved="['9-11']")),
        n(custom(wireNumber=10)),
        n(custom(wireNumber=12)),
    ),
    "reservation-dropped": (orders(table=custom(reserved="['9']")), BARE, orders(table=custom(reserved="['8-10']"))),
    "type-changed": (typed("int"), typed("bigint"), typed("INT4")),
    "type-restated": (
        n("logicalType: integer"),
        n("logicalType: integer, physicalType: int"),
        n("logicalType: string"),
    ),
    "scale-changed": (typed("numeric(9,2)"), typed("numeric(9,3)"), typed("numeric(12,2)")),
    "time-zone-changed": (typed("timestamp"), typed("timestamptz"), typed("timestamp without time zone")),
    "format-changed": (
        options("format: uuid", "string"),
        options("format: email", "string"),
        options("format: uuid, maxLength: 36", "string"),
    ),
    "dimensions-changed": (
        options("dimensions: 3", "vector"),
        options("dimensions: 4", "vector"),
        options("dimensions: 3.0", "vector"),
    ),
    "dialect-changed": (typed("int"), typed("int", "mysql"), n("physicalType: int")),
    "field-now-required": (PLAIN, n("required: true"), n("required: false")),
    "field-now-optional": (n("required: true"), PLAIN, n("required: yes")),
    "allowed-value-removed": (n("enum: [a, b]"), n("enum: [a]"), n("enum: [b, a, c]")),
    "allowed-value-added": (n("enum: [a, b]"), PLAIN, n("enum: [a]")),
    "limit-tightened": (options("minimum: 1"), options("minimum: 2"), options("exclusiveMinimum: 0")),
    "limit-widened": (typed("varchar(8)"), typed("text"), n("physicalType: text, logicalTypeOptions: {maxLength: 8}")),
    "default-changed": (n(custom(default=1)), n(custom(default=2)), n(custom(default=1.0))),
    "default-dropped": (n("required: true", custom(default=1)), n("required: true"), PLAIN),
    "object-closed": (BARE, orders(table=custom(closed="true")), orders(table=custom(closed="false"))),
    "object-opened": (orders(table=custom(closed="true")), BARE, n(table=custom(closed="true"))),
    "primary-key-changed": (n("id: x, primaryKey: true"), PLAIN, orders("name: m, id: x, primaryKey: true")),
    "unique-added": (PLAIN, n("unique: true"), n("unique: false")),
    "unique-dropped": (n("unique: true"), PLAIN, n("primaryKey: true")),
    "foreign-key-added": (PLAIN, REFERS, n("relationships: []")),
    "foreign-key-dropped": (REFERS, PLAIN, n("required: true, relationships: [{to: accounts.id}]")),
    "quality-weakened": (nulls("mustBe: 0"), nulls("mustBeLessThan: 5"), nulls("mustBeLessThan: 1")),
    "quality-strengthened": (nulls("mustBeLessThan: 5"), nulls("mustBe: 0"), nulls("mustBeLessOrEqualTo: 4")),
    "service-level-weakened": (
        sla("timeOfAvailability", "'02:00'"),
        sla("timeOfAvailability", "'03:00'"),
        sla("timeOfAvailability", "'01:00'"),
    ),
    "service-level-improved": (sla("latency", "1h"), sla("latency", "30 min"), sla("latency", "60 min")),
    "end-of-life-set": (BARE, sla("endOfLife", "2030-01-01"), sla("retention", "3y")),
    "location-changed": (server("schema: a"), server("schema: b"), server("schema: a, description: Main")),
    "server-added": (BARE, server("schema: a"), top("servers: []")),
    "server-changed": (server("schema: a"), server("schema: a, environment: dev"), server("schema: b")),
    "table-kind-changed": (
        orders(table="physicalType: table"),
        orders(table="physicalType: topic"),
        orders(table="physicalType: view"),
    ),
    "location-stated": (BARE, orders(table="physicalName: mart.orders"), orders(table="physicalName: mart.sales")),
    "view-field-now-required": (
        n(table="physicalType: view"),
        n("required: true", table="physicalType: view"),
        n("required: true", table="physicalType: table"),
    ),
    "model-moved": (BARE, orders(table=custom(customSchema="private")), orders(table="physicalName: mart.orders")),
    "table-rebuilt": (BARE, orders(table="physicalType: view"), orders(table="physicalType: TABLE")),
    "contract-removed": (BARE, dataclasses.replace(BARE, slug="sales"), top("name: Sales")),
    "contract-retired": (BARE, top("status: retired"), top("status: deprecated")),
    "back-to-draft": (BARE, top("status: draft"), top("status: active")),
    "status-changed": (BARE, top("status: deprecated"), top("status: retired")),
    "change-planned": (
        PLAIN,
        top(custom(plannedChanges="[{change: 'field-now-optional|orders.n|', sunset: 2027-03-05}]")),
        top(custom(plannedChanges="[]")),
    ),
    "marked-deprecated": (PLAIN, n("deprecated: true"), n("deprecated: false")),
    "deprecation-changed": (ending("2030-01-01"), ending("2031-01-01"), ending("2029-01-01")),
    "sunset-brought-forward": (ending("2030-01-01"), ending("2029-01-01"), ending("2031-01-01")),
    "policy-weakened": (BARE, orders(policy="rules: {field-removed: safe}"), orders(policy="noticeDays: 90")),
    "policy-strengthened": (BARE, orders(policy="dualWrite: true"), orders(policy="noticeDays: 60")),
    "meaning-changed": (n("description: Gross"), n("description: Net"), n("description: ' Gross '")),
    "classification-lowered": (n("classification: confidential"), PLAIN, n("classification: restricted")),
    "owner-changed": (
        top("team: [{username: a, role: owner}]"),
        BARE,
        top("team: [{username: a, role: owner}, {username: b, role: owner}]"),
    ),
    "documentation-changed": (n("tags: [a, b]"), n("tags: [a]"), n("tags: [b, a]")),
    "json-schema-narrowed": (TUPLES[1], TUPLES[0], json_field({"type": "array"})),
    "json-schema-widened": (
        TUPLES[0],
        TUPLES[1],
        json_field({"type": "array", "prefixItems": [{"type": "integer", "minimum": 1}]}),
    ),
    "encoding-changed": (
        n(custom(enumNumbers="{A: 1}")),
        n(custom(enumNumbers="{A: 2}")),
        n(custom(enumNumbers="{A: 1, B: 2}")),
    ),
    "package-changed": (proto("shop"), proto("store"), proto("shop", "int32 n = 2;")),
    "model-withdrawn": (dbt(), dbt(enforced="false"), dbt(enforced="yes")),
    "not-understood": (n("odd: {a: 1, b: 2}"), n("odd: {a: 2, b: 2}"), n("odd: {b: 2, a: 1}")),
}


def fired(old, new):
    return {change.rule for change in compare(old, new).changes}


def test_every_rule_has_an_example():
    assert sorted(EXAMPLES) == sorted(RULES)


@pytest.mark.parametrize("rule", EXAMPLES)
def test_a_rule_fires_on_its_example(rule):
    old, new, _ = EXAMPLES[rule]
    assert rule in fired(old, new)


@pytest.mark.parametrize("rule", EXAMPLES)
def test_a_rule_is_silent_on_a_near_miss(rule):
    old, _, new = EXAMPLES[rule]
    assert rule not in fired(old, new)


def test_compatibility_lowers_a_break_on_the_unprotected_side_only():
    old = n("required: true", policy="compatibility: backward")
    assert compare(old, n(policy="compatibility: backward")).grade == "risky"
    assert compare(old, orders(policy="compatibility: backward")).grade == "breaking"


def test_the_old_policy_judges_the_change():
    lax = "rules: {field-removed: safe}"
    assert compare(n(policy=lax), orders(policy=lax)).grade == "safe"
    assert {change.grade for change in compare(PLAIN, orders(policy=lax)).changes} == {"breaking"}


def test_an_author_can_raise_a_change_by_its_path_or_key():
    old, new = n("description: Gross"), n("description: Net")
    for name in ("n", "orders.n", compare(old, new).changes[0].key):
        (change,) = compare(old, new, raised=[name]).changes
        assert (change.grade, change.bump, change.needs_notice) == ("breaking", "major", True)


def test_a_key_names_the_change_and_not_its_spelling():
    one, same, other = (compare(typed("int"), typed(new)).changes[0].key for new in ("bigint", "INT8", "text"))
    assert one == same != other


RICH = dataclasses.replace(
    n("logicalType: string", table="quality: [{metric: rowCount, mustBeGreaterThan: 5}]"),
    servers=(Server("prod"),),
    service_levels=(ServiceLevel("freshness", "soon"),),
)
OTHER = {
    "minimum": Bound(Decimal(1)), "maximum": Bound(Decimal(1)), "sunset": date(2030, 1, 1), "day": date(2030, 1, 1),
    "time_of_day": time(2), "limits": Limits(max_length=1), "policy": Policy(notice_days=1), "has_timezone": True,
    "quality": (QualityRule("text", body="x"),), "foreign_keys": (ForeignKey(("id", "n"), ("a.b", "a.c")),),
    "unique_keys": (("id", "n"),), "allowed_values": ("a",), "rules": {"field-added": "risky"},
    "remove_when": RemoveWhen.DATE, "compatibility": Compatibility.FORWARD, "pattern": "x", "format": "x",
    "default_timezone": "Asia/Tokyo", "fields": RICH.tables[0].fields[:1], "tables": (), "servers": (),
    "service_levels": (), "multiple_of": Decimal(2), "dialect": "mysql", "planned_changes": {"x": date(2030, 1, 1)},
}  # fmt: skip
# The first three are not changes. The rest mean something only beside another attribute, and have examples above.
UNWATCHED = {"path", "version", "semver", "default", "has_default", "key_position", "dialect"}
PLACES = [(), ("policy",), ("servers", 0), ("service_levels", 0), ("tables", 0), ("tables", 0, "quality", 0)]
PLACES += [("tables", 0, "fields", 1), ("tables", 0, "fields", 1, "limits")]


def at(value, place):
    for step in place:
        value = value[step] if isinstance(step, int) else getattr(value, step)
    return value


def edited(value, place):
    step, *rest = place
    old = at(value, [step])
    if rest:
        new = edited(old, rest)
    else:
        new = OTHER.get(
            step, not old if isinstance(old, bool) else {str: "x", tuple: ("x",), dict: {"x": 1}}.get(type(old), 7)
        )
    if isinstance(step, int):
        return (*value[:step], new, *value[step + 1 :])
    return dataclasses.replace(value, **{step: new})


ATTRIBUTES = [
    (*place, each.name)
    for place in PLACES
    for each in dataclasses.fields(at(RICH, place))
    if each.compare and each.name not in UNWATCHED
]


@pytest.mark.parametrize("place", ATTRIBUTES, ids=str)
def test_no_attribute_changes_unnoticed(place):
    assert compare(RICH, edited(RICH, place)).changes


LIMITS = st.dictionaries(
    st.sampled_from(["minimum", "maximum", "minLength", "maxLength", "multipleOf", "maxItems"]), st.integers(1, 6)
)
FIELDS = st.builds(
    lambda kind, required, unique, values, limits: n(
        f"physicalType: '{kind}', required: {required}, unique: {unique}, logicalTypeOptions: {json.dumps(limits)}",
        values and f"enum: {sorted(values)}",
    ),
    st.sampled_from(["int", "bigint", "numeric(9,2)", "numeric(30)", "varchar(4)", "text"]),
    st.booleans(),
    st.booleans(),
    st.sets(st.sampled_from("abc")),
    LIMITS,
)
seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)


@seeded
@given(FIELDS)
def test_a_contract_never_differs_from_itself_or_its_round_trip(contract):
    assert compare(contract, contract).changes == compare(contract, load(to_odcs(contract))).changes == ()


@seeded
@given(FIELDS, FIELDS)
def test_swapping_old_and_new_swaps_who_is_hurt(one, other):
    forth, back = (
        {side for change in compare(*pair).changes for side in change.hurts} for pair in ((one, other), (other, one))
    )
    assert forth == {{"readers": "writers", "writers": "readers"}[side] for side in back}
