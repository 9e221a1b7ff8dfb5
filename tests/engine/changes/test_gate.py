from datetime import date

import pytest

from governance.engine.changes import compare
from governance.engine.changes.verdict import Announcement, Dependent
from governance.engine.formats import load
from governance.engine.gate import Major, held_against, judge, written_announcements
from tests.engine.changes.builders import custom, orders

TODAY = date(2027, 1, 1)
USER, ACCOUNT = ("orders", "user_id"), ("orders", "account_id")
BASE, REMOVED = orders("name: user_id"), orders(version="2.0.0")


def codes(base, new, *announcements, **options):
    return [reason.code for reason in judge(base, new, today=TODAY, announcements=announcements, **options).reasons]


def ready(path=USER, **rest):
    return Announcement(path=path, sunset=date(2026, 12, 1), **rest)


def deprecated(sunset, version="1.1.0", **rest):
    return orders(f"name: user_id, deprecated: true, {custom(sunset=sunset)}", version=version, **rest)


def test_an_unannounced_removal_is_blocked_and_names_whom_it_hurts():
    dependents = [Dependent("finance", (USER,)), Dependent("fraud", (("orders", "id"),))]
    verdict = judge(BASE, REMOVED, today=TODAY, dependents=dependents)
    (reason,) = verdict.reasons
    assert "hurts finance." in reason.message and "deprecate it first" in reason.message
    assert [change.path for change in verdict.unannounced] == [USER]


def test_a_removal_waits_for_its_announcement_to_be_ready():
    assert codes(BASE, REMOVED, ready(blockers=("finance still reads it",))) == ["not-ready"]
    assert codes(BASE, REMOVED, ready()) == []


@pytest.mark.parametrize("version", ["1.1.0", "0.9.0", "soon"])
def test_a_break_needs_the_next_major_version(version):
    (reason,) = judge(BASE, orders(version=version), today=TODAY, announcements=[ready()]).reasons
    assert reason.code == "version" and "2.0.0" in reason.message


def test_an_announcement_excuses_only_what_it_announced():
    required = orders("name: user_id, required: true", version="2.0.0")
    keyed = ready(change_key=compare(BASE, required).changes[0].key)
    assert codes(BASE, required, keyed) == []
    assert codes(BASE, required, ready()) == codes(BASE, REMOVED, keyed) == ["unannounced"]
    assert codes(BASE, REMOVED, ready(())) == codes(BASE, None, ready()) == ["unannounced"]
    assert codes(BASE, None, ready(())) == []


def test_a_new_required_field_needs_no_notice():
    assert codes(orders(), orders("name: n, required: true", version="2.0.0")) == []


def test_a_draft_is_graded_but_not_blocked():
    verdict = judge(orders("name: n", top="status: draft"), orders(top="status: draft"), today=TODAY)
    assert verdict.passed and verdict.diff.grade == "breaking"


def test_a_contract_that_contradicts_itself_is_blocked():
    assert codes(None, orders("name: id")) == ["lint"]


def test_strict_blocks_a_risky_change():
    old, new = orders("name: n, enum: [a]"), orders("name: n, enum: [a, b]", version="1.1.0")
    assert (codes(old, new), codes(old, new, strict=True)) == ([], ["strict"])


def test_a_verdict_says_when_consumers_were_not_checked():
    assert "Consumers were not checked" in judge(BASE, BASE, today=TODAY).diff.warnings[-1]
    assert judge(BASE, BASE, today=TODAY, dependents=[]).diff.warnings == ()


def keyed(name, length):
    limit = f"logicalTypeOptions: {{maxLength: {length}}}"
    return f"name: {name}, logicalType: string, required: true, unique: true, primaryKey: true, {limit}"


def fresh(name):
    return f"slaProperties: [{{property: latency, value: 1, unit: h, element: orders.{name}}}]"


@pytest.mark.parametrize(("length", "expected"), [(8, []), (9, []), (7, ["unannounced"])])
def test_a_replacement_may_inherit_constraints_but_no_stricter_ones(length, expected):
    base = orders(keyed("user_id", 8), "name: account_id, logicalType: string", top=fresh("user_id"))
    new = orders(keyed("account_id", length), top=fresh("account_id"), version="2.0.0")
    assert codes(base, new, ready(replacements=(ACCOUNT,))) == expected


def test_a_field_that_was_not_announced_as_the_replacement_inherits_nothing():
    base = orders("name: user_id, required: true", "name: account_id")
    new = orders(f"name: account_id, required: true, {custom(renamedFrom='user_id')}", version="2.0.0")
    assert codes(base, new, ready()) == ["unannounced"]


def test_a_removal_needs_its_announced_replacement():
    assert codes(BASE, REMOVED, ready(replacements=(ACCOUNT,))) == ["replacement"]


def test_dual_writing_needs_a_replacement_before_the_deprecation():
    policy = "dualWrite: true"
    assert codes(orders("name: user_id", policy=policy), deprecated("2028-01-01", policy=policy)) == ["replacement"]


def test_a_sunset_inside_the_notice_period_is_backdated_unless_already_announced():
    assert codes(BASE, deprecated("2027-03-01")) == ["backdated"]
    assert codes(BASE, deprecated("2027-03-02")) == codes(BASE, deprecated("2027-03-01"), ready()) == []


@pytest.mark.parametrize(
    ("sunset", "expected"), [("2026-12-31", []), ("2027-01-01", ["not-ready"]), ("null", ["not-ready"])]
)
def test_a_written_deprecation_opens_the_day_after_its_sunset(sunset, expected):
    base = deprecated(sunset)
    assert codes(base, REMOVED, *written_announcements(base, today=TODAY)) == expected


def test_side_by_side_needs_its_own_location_and_then_no_notice():
    assert codes(BASE, REMOVED, side_by_side=True) == ["side-by-side"]
    assert codes(BASE, orders(table="physicalName: orders_v2", version="2.0.0"), side_by_side=True) == []


def test_leaving_the_schema_out_is_no_new_location():
    base = orders(top="servers: [{server: prod, type: postgres, schema: sales}]")
    assert codes(base, REMOVED, side_by_side=True) == ["side-by-side"]


@pytest.mark.parametrize(
    ("ddl", "expected"),
    [
        ("ORDERS (ID uuid, Total int4 NOT NULL, extra int); CREATE TABLE other (n int)", []),
        ("sales.orders (id varchar(9), total int NOT NULL)", []),
        ("orders (id text)", ["field-removed"]),
        ("orders (id text, total bigint NOT NULL)", ["type-changed"]),
        ("orders (id int, total int NOT NULL)", ["type-changed"]),
        ("orders (id text, total int)", ["field-now-optional"]),
        ("other (id text)", ["table-removed"]),
    ],
)
def test_a_real_schema_is_faulted_only_where_it_falls_short(ddl, expected):
    contract = orders("name: total, physicalType: integer, required: true, description: Gross, enum: [1, 2]")
    actual = load(f"CREATE TABLE {ddl};", format="sql", dialect="postgres")
    assert [change.rule for change in held_against(contract, actual).changes] == expected


def test_a_new_sunset_over_ten_years_away_is_blocked():
    assert codes(BASE, deprecated("2040-01-01")) == ["sunset"]
    assert codes(BASE, deprecated("2036-01-01")) == []
    assert codes(deprecated("2040-01-01"), deprecated("2040-01-01")) == []


def test_under_dual_writing_a_deprecated_table_needs_its_replacement():
    base = orders(policy="dualWrite: true")
    for heir in ("sales", "id"):
        table = f"deprecated: true, {custom(replacedBy=heir)}"
        assert codes(base, orders(policy="dualWrite: true", table=table, version="1.1.0")) == ["replacement"]


def test_a_replacement_may_not_go_while_consumers_are_moving_to_it():
    base, new = orders("name: user_id", "name: account_id"), orders("name: user_id", version="2.0.0")
    assert codes(base, new, ready(ACCOUNT)) == []
    assert codes(base, new, ready(ACCOUNT), ready(replacements=(ACCOUNT,))) == ["replacement"]


def test_a_major_takes_neither_the_number_nor_the_table_of_another():
    second = orders(version="2.0.0", table="physicalName: orders_v2")
    assert codes(BASE, REMOVED, ready(), other_majors=[Major(2, second)]) == ["version"]
    assert codes(None, REMOVED, other_majors=[Major(2, None)]) == ["version"]
    assert codes(None, REMOVED, other_majors=[Major(1, None)]) == []
    third = orders(version="3.0.0")
    assert codes(second, third, other_majors=[Major(1, BASE)], side_by_side=True) == ["side-by-side"]


def test_a_removal_carries_its_rename_hint_apart_from_its_message():
    removal = compare(BASE, orders("name: account_id")).changes[0]
    assert (removal.message, removal.likely_new_path) == ("Field orders.user_id was removed.", ACCOUNT)
    assert "If it became account_id" in removal.as_json()["hint"]
