from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from governance.engine import editing
from governance.engine.formats import load
from tests.engine.editing.documents import BLOCK, LAYOUTS, SKU, USER_ID


def add(name, logical_type="string"):
    return partial(editing.add_field, parent=("orders",), name=name, logical_type=logical_type)


def describe(path, words):
    return partial(editing.describe_field, path=path, description=words, required=False, classification="")


def rename(path, name):
    return partial(editing.rename_field, path=path, new_name=name)


INDEPENDENT = [
    add("note"),
    describe(("orders", "id"), "The key"),
    rename(USER_ID, "account_id"),
    partial(editing.remove_field, path=("orders", "country")),
    partial(editing.retype_field, path=SKU, logical_type="integer"),
    partial(editing.set_owner, owner="ana"),
]


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.sampled_from(sorted(LAYOUTS)), st.lists(st.sets(st.sampled_from("ot")), min_size=6, max_size=6))
def test_independent_edits_all_survive_a_rebase(layout, sides):
    base = ours = theirs = both = LAYOUTS[layout]
    for edit, side in zip(INDEPENDENT, sides, strict=True):
        ours, theirs = edit(ours) if "o" in side else ours, edit(theirs) if "t" in side else theirs
        both = edit(both) if side else both
    assert load(editing.rebase(base, ours, theirs)) == load(both)


def test_our_new_field_follows_theirs():
    merged = load(editing.rebase(BLOCK, add("ours")(BLOCK), add("theirs")(BLOCK)))
    assert [field.name for field in merged.tables[0].fields[-2:]] == ["theirs", "ours"]


def test_the_version_line_is_no_conflict():
    merged = editing.rebase(BLOCK, editing.set_version(BLOCK, "2.0.0"), editing.set_version(BLOCK, "1.1.0"))
    assert load(merged).version == "1.1.0"


def test_both_sides_keep_their_comments():
    merged = editing.rebase(BLOCK, BLOCK.replace("# The end.", "# Ours"), BLOCK.replace("# legacy", "# Theirs"))
    assert "# Ours" in merged
    assert "# Theirs" in merged


@pytest.mark.parametrize(
    ("one", "other", "place"),
    [
        (describe(SKU, "a"), describe(SKU, "b"), "orders.lines[].sku.description"),
        (describe(USER_ID, "a"), partial(editing.remove_field, path=USER_ID), "orders.user_id"),
        (describe(SKU, "a"), rename(SKU, "code"), "orders.lines[].sku"),
        (rename(SKU, "a"), rename(SKU, "b"), "orders.lines[].sku"),
        (add("note"), add("note", "integer"), "orders.note"),
        (add("account_id"), rename(USER_ID, "account_id"), "orders.account_id"),
    ],
)
def test_changes_to_one_thing_conflict_either_way_round(one, other, place):
    for ours, theirs in ((one, other), (other, one)):
        with pytest.raises(editing.Conflict) as raised:
            editing.rebase(BLOCK, ours(BLOCK), theirs(BLOCK))
        assert raised.value.places == [place]


def test_two_edits_of_an_unnamed_rule_conflict():
    base = BLOCK.replace("unique: true", "quality: [{metric: nullValues, mustBe: 0}]")
    with pytest.raises(editing.Conflict, match="quality"):
        editing.rebase(base, base.replace("mustBe: 0", "mustBe: 1"), base.replace("mustBe: 0", "mustBe: 2"))
