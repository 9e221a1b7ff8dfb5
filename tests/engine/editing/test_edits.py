import json
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from governance.engine import editing
from governance.engine.errors import InputError
from governance.engine.formats import load
from tests.engine.editing.documents import ACCOUNT_ID, ANCHORED, BLOCK, LAYOUTS, SKU, USER_ID

layouts = pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)


def test_a_new_version_changes_nothing_else():
    assert editing.set_version(BLOCK, "1.1.0") == BLOCK.replace("1.0.0", "1.1.0")


def test_a_rename_follows_the_physical_name_and_the_service_level():
    text = editing.rename_field(BLOCK, USER_ID, "account_id")
    field = load(text).find(ACCOUNT_ID)
    assert (field.renamed_from, field.physical_name) == (("user_id",), "ACCOUNT_ID")
    assert "-   name: account_id  # legacy" in text
    assert "unit: h, element: orders.account_id}" in text


def test_renaming_twice_keeps_the_original_name():
    text = editing.rename_field(editing.rename_field(BLOCK, USER_ID, "account_id"), ACCOUNT_ID, "buyer_id")
    assert load(text).find(("orders", "buyer_id")).renamed_from == ("user_id", "account_id")


def test_renaming_back_restores_the_text():
    assert editing.rename_field(editing.rename_field(BLOCK, USER_ID, "account_id"), ACCOUNT_ID, "user_id") == BLOCK


def test_a_rename_follows_keys_and_relationships():
    text = """
    apiVersion: v3.2.0
    id: shop
    schema:
      - name: users
        properties: [{name: id}, {name: region}]
        customProperties: [{property: uniqueKeys, value: [[id, region]]}]
      - name: orders
        properties: [{name: id, relationships: [{to: users.id}]}]
    """
    contract = load(editing.rename_field(text, ("users", "id"), "key"))
    assert contract.tables[0].unique_keys == (("key", "region"),)
    assert contract.find(("orders", "id")).references == ("users.key",)


@layouts
def test_a_field_is_added_inside_an_array(text):
    result = load(editing.add_field(text, SKU[:2], name="NO", logical_type="integer", description="a: b\n# c"))
    assert [(each.name, each.description) for each in result.find(SKU[:3]).fields] == [("sku", ""), ("NO", "a: b\n# c")]


@layouts
def test_deprecating_can_be_undone(text):
    marked = editing.deprecate_field(text, SKU, sunset=date(2027, 3, 1), replaced_by=["orders.id"])
    field = load(marked).find(SKU)
    assert (field.deprecated, field.sunset, field.replaced_by) == (True, date(2027, 3, 1), ("orders.id",))
    assert load(editing.undeprecate_field(marked, SKU)) == load(text)


@layouts
def test_retyping_describing_owning_and_relocating_take_effect(text):
    text = editing.retype_field(text, USER_ID, logical_type="integer", physical_type="bigint")
    text = editing.describe_field(text, USER_ID, description="Buyer", required=False, classification="pii")
    contract = load(editing.relocate_table(editing.set_owner(text, "ana"), "orders", "orders_v2"))
    field = contract.find(USER_ID)
    assert (field.logical_type, field.physical_type, field.required) == ("integer", "bigint", False)
    assert (field.description, field.classification) == ("Buyer", "pii")
    assert (contract.owners, contract.tables[0].stored_name) == (("ana",), "orders_v2")


def test_a_removal_takes_the_fields_comments_and_service_level_with_it():
    text = editing.remove_field(BLOCK, USER_ID)
    assert "Who bought it" not in text
    assert "# The end." in text
    assert load(text).service_levels == ()


def test_removing_an_anchored_field_leaves_its_aliases_their_meaning():
    text = editing.remove_field(ANCHORED, ("orders", "id"))
    assert load(text).tables[1] == load(ANCHORED).tables[1]
    assert load(text).tables[0].fields == load(ANCHORED).tables[0].fields[1:]
    assert "# Who bought it." in text


def test_json_stays_json():
    text = editing.add_field(LAYOUTS["json"], ("orders",), name="note", logical_type="string")
    assert text == json.dumps(json.loads(text), indent=2)


def test_a_declared_rename_is_recorded():
    assert load(editing.declare_rename(BLOCK, SKU, "code")).find(SKU).renamed_from == ("code",)


@pytest.mark.parametrize("name", ["id", "", "[]", "a\nb", "x" * 300])
def test_a_taken_or_unusable_name_is_refused(name):
    with pytest.raises(InputError, match="name"):
        editing.rename_field(BLOCK, USER_ID, name)


@layouts
def test_a_replacement_ships_optional_last_and_beside_the_old_field(text):
    proposed = editing.rename_field(text, USER_ID, "account_id")
    *old, new = load(editing.with_replacements(text, proposed, [ACCOUNT_ID])).tables[0].fields
    assert tuple(old) == load(text).tables[0].fields
    assert (new.name, new.required, new.unique, new.id, new.renamed_from) == ("account_id", False, False, "", ())


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.sampled_from(sorted(LAYOUTS)), st.text(st.characters(codec="utf-8", min_codepoint=32) | st.just("\n")))
def test_any_description_is_kept_and_disturbs_no_other_field(layout, description):
    before = load(LAYOUTS[layout])
    text = editing.describe_field(LAYOUTS[layout], SKU, description=description, required=False, classification="")
    assert load(text).find(SKU).description == description.strip()
    assert load(text).tables[0].fields[:3] == before.tables[0].fields[:3]
    assert "json" in layout or "# Who bought it." in text
