"""An owner who has never seen ODCS brings a table, and renames a column safely."""

from playwright.sync_api import expect

from governance.models import Contract
from tests.support.browser import assert_accessible, assert_fits_a_phone
from tests.support.orders import ORDERS, add_consumer, told

DDL = """CREATE TABLE orders (
  id uuid PRIMARY KEY,
  user_id bigint NOT NULL,
  total_cents integer NOT NULL CHECK (total_cents >= 0)
);"""


def check(page):
    assert_accessible(page)
    assert_fits_a_phone(page)


def test_an_owner_brings_a_table_and_renames_a_column_without_yaml(page, sign_in, owner, teammate, analyst):
    sign_in(owner).goto("/contracts/")
    page.get_by_role("link", name="Bring your first schema").click()
    page.get_by_label("Paste a schema").fill(DDL)
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("1 table, 3 fields")).to_be_visible()
    check(page)
    page.get_by_role("button", name="Register contract").click()
    expect(page.get_by_text("Registered orders 1.0.0")).to_be_visible()
    check(page)
    add_consumer(analyst, "finance-dashboard", Contract.objects.get(), ["user_id"])

    page.get_by_role("link", name="Propose a change").click()
    page.get_by_role("button", name="Rename orders.user_id").click()
    expect(page.get_by_label("New name")).to_be_focused()
    page.keyboard.type("account_id")
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_contain_text("hurts 1 of 1 consumer")
    page.get_by_label("90 days").check()
    expect(page.locator("#verdict")).to_contain_text("90 days of notice")
    check(page)
    page.get_by_role("button", name="Send for review").click()
    expect(page.get_by_role("button", name="Publish 2.0.0")).to_be_disabled()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Rename orders.user_id to account_id")

    sign_in(teammate).reload()
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("The replacement shipped in 1.1.0")).to_be_visible()
    expect(page.locator("#checklist li li").first).to_contain_text("It must wait for its sunset")
    check(page)
    assert told("announcement") == ["finance-dashboard"]


def test_the_verdict_follows_the_yaml_as_it_is_typed(page, sign_in, owner, orders):
    sign_in(owner).goto("/contracts/orders/edit/?mode=yaml")
    page.get_by_label("The contract").fill(ORDERS + "  - [oops")
    expect(page.locator("#verdict")).to_contain_text("cannot be graded")
    page.get_by_label("The contract").fill(ORDERS.replace("note", "remark"))
    page.get_by_role("button", name="Yes, it was renamed").click()
    expect(page.locator("#verdict")).to_contain_text("field-renamed")
    check(page)


def test_leaving_the_editor_asks_first_only_while_there_is_unsaved_work(page, sign_in, owner, orders):
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    sign_in(owner).goto("/contracts/orders/edit/")
    page.get_by_role("button", name="YAML").click()
    expect(page.get_by_label("The contract")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Remove orders.note").click()
    expect(page.locator("#verdict")).to_contain_text("Breaking")
    page.get_by_role("link", name="Contracts").first.click(no_wait_after=True)
    page.get_by_role("button", name="Save draft").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert asked == ["beforeunload"]
