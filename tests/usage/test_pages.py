from governance.models import IgnoredLogin, Source
from governance.services import sweep
from tests.support.api import api_client
from tests.support.browser import assert_accessible, assert_fits_a_phone
from tests.support.orders import ago, cover
from tests.usage.logs import log, upload

TAGGED = '/* {"app": "dbt", "node_id": "model.shop.revenue"} */ SELECT total FROM orders'


def look_at(page):
    assert_accessible(page)
    assert_fits_a_phone(page)


def test_an_upload_shows_its_progress_and_then_its_summary(orders, owner, sign_in):
    page = sign_in(owner)
    page.goto("/sources/")
    look_at(page)
    page.get_by_role("link", name="Upload a log").last.click()
    page.get_by_label("Logs optional").set_input_files(
        {"name": "monday.csv", "mimeType": "text/csv", "buffer": log([ago(hours=9), ago(hours=1)])}
    )
    page.get_by_label("Source", exact=True).fill("warehouse")
    page.get_by_text("More options").click()
    look_at(page)
    page.get_by_role("button", name="Upload").click()
    page.get_by_text("Waiting for a worker").wait_for()
    sweep.read_uploads()
    page.get_by_text("They cover orders").wait_for()
    look_at(page)


def test_an_owner_sees_the_gap_of_a_silent_source_and_unbinds_it(orders, owner, sign_in):
    cover(orders)
    cover(orders, days=80, until=ago(days=40), source="replica")
    cover(orders, days=36, until=ago(days=9), source="replica")
    page = sign_in(owner)
    page.goto("/sources/")
    assert page.locator("tr", has_text="Silent").locator("svg .gap").count() == 3
    look_at(page)
    page.get_by_role("link", name="replica").click()
    assert "with 1 gap" in page.inner_text("main")
    look_at(page)
    page.locator("summary", has_text="Unbind").click()
    page.get_by_label("Reason").fill("Shut down")
    page.get_by_role("button", name="Unbind this source").click()
    page.get_by_role("button", name="Bind again").click()
    page.get_by_text("This source is silent").wait_for()


def test_a_shared_login_is_split_by_its_tag_and_the_rest_ignored(orders, dashboard, owner, analyst, sign_in):
    upload(owner, log([ago(hours=2)], "bi", TAGGED), log([ago(hours=1)], "bi"))
    page = sign_in(analyst)
    page.goto("/readers/")
    page.get_by_text("dbt:model.shop.revenue").click()
    page.get_by_label("Consumer", exact=True).select_option("finance-dashboard")
    look_at(page)
    page.get_by_role("button", name="Claim").click()
    page.get_by_text("now count for finance-dashboard").wait_for()
    upload(owner, log([ago(hours=3)], "bi", TAGGED.replace("revenue", "churn")))
    sign_in(owner).goto("/readers/")
    page.locator("summary", has_text="Ignore").click()
    page.get_by_label("Reason").fill("Ad hoc queries")
    look_at(page)
    page.get_by_role("button", name="Ignore this login").click()
    page.get_by_role("link", name="Ignored").click()
    assert (IgnoredLogin.objects.get().login, dashboard.known_as("tag")) == ("bi", ["dbt:model.shop.revenue"])
    page.get_by_role("button", name="Stop ignoring").click()
    page.get_by_text("count again").wait_for()


def test_only_an_administrator_sets_a_sources_team_and_trust(orders, owner, admin, finance, client):
    source = cover(orders).source
    address, change = f"{source.get_absolute_url()}settings/", {"name": "shop", "team": "finance", "trusted": "on"}
    client.force_login(owner)
    client.post(address, change)
    assert api_client(owner).patch(f"/api/v1/sources/{source.pk}/", {"trusted": True}).status_code == 403
    assert Source.objects.values_list("name", "team", "trusted").get() == ("shop", source.team_id, False)
    client.force_login(admin)
    assert client.get(address).status_code == 200
    client.post(address, change)
    assert Source.objects.values_list("team", "trusted").get() == (finance.pk, True)
