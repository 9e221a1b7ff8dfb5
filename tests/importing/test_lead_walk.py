"""A platform lead imports 200 contracts and a spreadsheet of consumers, and sees what is at risk."""

from datetime import timedelta

from playwright.sync_api import expect

from governance.models import Contract
from governance.services.messaging import channels
from tests.importing.files import contract, workbook
from tests.support.browser import assert_accessible, assert_fits_a_phone

MARKED = "name: user_id, deprecated: true, customProperties: [{property: sunset, value: %s}],"
SUNSET_DAYS = {0: 62, 1: 65, 2: 150}


def check(page):
    assert_accessible(page)
    assert_fits_a_phone(page)


def write_folder(folder, today):
    for number in range(200):
        text = contract(f"set{number:03}", "team: {name: Checkout}\n")
        if number in SUNSET_DAYS:
            text = text.replace("name: user_id,", MARKED % (today + timedelta(days=SUNSET_DAYS[number])))
        (folder / f"set{number:03}").mkdir(parents=True)
        (folder / f"set{number:03}" / "contract.yaml").write_text(text)
    (folder / "broken.yaml").write_text("kind: DataContract\nid: a: b\n")
    (folder / ".DS_Store").write_text("")


def write_sheet(file):
    rows = [
        ["Who reads what"],
        ["Name", "Team", "Contact email", "Dataset", "Columns"],
        ["Revenue board", "Finance", "finance@example.com", "set000", "user_id, total"],
        ["Revenue board", None, None, "set001", None],
        ["Fraud model", "Risk", "risk@example.com", "set001", "user_id"],
        ["Late report", "Growth", "growth@example.com", "set002", "user_id"],
        ["Misspelt", "Finance", None, "set003", "userid"],
        *([f"Job {number}", "Growth", None, f"set{number:03}", "total"] for number in range(200)),
    ]
    file.write_bytes(workbook(Consumers=rows))


def test_a_lead_imports_everything_and_sees_who_must_act(clock, page, sign_in, admin, checkout, finance, tmp_path):
    write_folder(tmp_path / "contracts", clock.today)
    write_sheet(tmp_path / "consumers.xlsx")
    page.set_default_timeout(120_000)
    sign_in(admin).goto("/contracts/")
    page.get_by_role("link", name="Import many").click()
    check(page)
    page.get_by_label("A folder").set_input_files(tmp_path / "contracts")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("200 of 201 can be imported")).to_be_visible()
    expect(page.get_by_role("row", name="contracts/broken.yaml:2")).to_contain_text("Error")
    expect(page.get_by_text("the notice period starts: user_id")).to_have_count(3)
    assert not Contract.objects.exists()
    check(page)
    page.get_by_role("button", name="Import 200 contracts").click()

    page.get_by_role("link", name="Next, import their consumers").click()
    check(page)
    page.get_by_label("CSV or Excel file").set_input_files(tmp_path / "consumers.xlsx")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("2 teams do not exist yet")).to_be_visible()
    check(page)
    page.get_by_role("button", name="Create them with the import").click()
    expect(page.get_by_role("row", name="consumers.xlsx:7")).to_contain_text("Did you mean set003.user_id")
    page.get_by_role("button", name="Import 204 rows").click()
    expect(page.get_by_text("Imported 204 rows")).to_be_visible()

    clock.advance(days=40)
    sign_in(admin).get_by_role("link", name="See what is at risk").click()
    at_risk = page.locator("section", has=page.get_by_role("heading", name="At risk"))
    expect(at_risk.locator("a.name")).to_have_text(["set000.user_id", "set001.user_id"])
    must_act = page.locator("section", has=page.get_by_role("heading", name="Who must act"))
    expect(must_act.locator("a.name")).to_have_text(["Finance", "Risk"])
    expect(must_act).to_be_in_viewport()
    check(page)

    page.get_by_label("Search everything").fill("fraud")
    expect(page.locator("#suggestions")).to_contain_text("fraud-model")
    check(page)
    page.locator("#suggestions").get_by_role("link", name="fraud-model").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("fraud-model")


def test_the_search_and_preference_pages_are_accessible(page, sign_in, analyst, dashboard):
    channel = channels.add(dashboard.team, kind="email", target="data@example.com", actor=analyst).channel
    channel_page = f"/channels/{channel.pk}/preferences/"
    for address in ("/search/?q=d", channel_page, "/account/notifications/", "/account/calendar/"):
        sign_in(analyst).goto(address)
        check(page)
    page.get_by_role("button", name="Create the address").click()
    assert page.get_by_label("Your calendar's address").input_value().endswith(".ics")
    check(page)
