import io
import zipfile
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from governance.engine import formats
from governance.engine.changes import RULES
from governance.models import Contract, Subscription
from governance.models.contracts import parse
from governance.services import documents
from governance.services.contracts import registry as contracts
from governance.services.deprecations import lifecycle
from governance.services.publishing import from_ci
from tests.support.forms import inputs, resubmit, words
from tests.support.orders import ORDERS, read, register, with_policy

PUBLIC = Path(__file__).parents[3] / "shared/cases/public/odcs"
DDL = "CREATE TABLE payments (id bigint PRIMARY KEY, payer text NOT NULL); -- café"
WITH_COUPON = (
    ORDERS.replace("1.0.0", "1.1.0") + "      - {name: coupon, logicalType: string, description: Promo code}\n"
)


@pytest.fixture
def browser(client, owner):
    client.force_login(owner)
    return client


def upload(name, text, encoding="utf-8"):
    return SimpleUploadedFile(name, text.encode(encoding))


def publish(contract, text, **options):
    return from_ci.publish(contract, actor=contract.owner, document=documents.read(text), **options)[0]


def test_search_finds_a_contract_by_the_meaning_of_a_field(browser, orders):
    publish(orders, WITH_COUPON)
    assert "orders.coupon" in words(browser.get("/contracts/?q=promo"))
    assert "No contract matches" in words(browser.get("/contracts/?q=promo+refund"))


def test_the_list_counts_observed_readers_once_each(browser, orders, dashboard):
    read(orders, "finance_ro")
    read(orders, "etl_legacy")
    assert browser.get("/contracts/").context["rows"][0].consumers == 2


def test_a_deactivated_owner_is_flagged_in_the_list_and_on_the_contract(browser, orders, owner, teammate, outsider):
    contracts.update(orders, actor=owner, owner=teammate)
    assert "needs a new owner" not in words(browser.get("/contracts/orders/"))
    type(teammate).objects.filter(pk=teammate.pk).update(is_active=False)
    assert "Teammate Has left" in words(browser.get("/contracts/?show=ownerless"))
    assert "Teammate was deactivated. Name an owner" in words(browser.get("/contracts/orders/"))
    browser.force_login(outsider)
    assert "Until it has one, ask Checkout" in words(browser.get("/contracts/orders/versions/"))


def test_the_list_makes_the_same_queries_for_10_rows_as_100_and_parses_nothing(browser, owner):
    counts = []
    for batch in (range(10), range(10, 100)):
        for number in batch:
            contract = register(owner, ORDERS.replace("id: orders", f"id: orders-{number}"))
            if number % 5 == 0:
                lifecycle.deprecate(contract, actor=owner, field="note")
        parse.cache_clear()
        with CaptureQueriesContext(connection) as queries:
            assert "orders.user_id" in words(browser.get("/contracts/?q=user"))
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert parse.cache_info().misses == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_upload_is_previewed_named_and_registered(browser, encoding):
    preview = resubmit(browser.get("/contracts/new/"), upload=upload("p.sql", DDL, encoding))
    assert "payer" in words(preview)
    assert not Contract.objects.exists()
    assert resubmit(preview, register="", id="pay", name="Pay", version="2.1.0").url == "/contracts/pay/"
    contract = Contract.objects.get()
    assert (contract.name, contract.latest.number, contract.managed_in) == ("Pay", "2.1.0", "browser")
    assert (contract.latest.source, contract.latest.source_format) == (DDL, "sql")


def test_several_migrations_are_replayed_in_order(browser):
    files = [upload("V2__rename.sql", "ALTER TABLE payments RENAME payer TO buyer;"), upload("V1__init.sql", DDL)]
    resubmit(resubmit(browser.get("/contracts/new/"), upload=files), register="")
    assert [field.name for field in Contract.objects.get().latest.parsed.walk()] == ["id", "buyer"]


def test_a_zip_of_migrations_is_replayed_by_the_tool_that_is_chosen(browser):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("db/10_init/up.sql", DDL)
        zipped.writestr("db/9_tidy/up.sql", "ALTER TABLE payments RENAME payer TO buyer;")
    upload = SimpleUploadedFile("db.zip", archive.getvalue())
    preview = words(resubmit(browser.get("/contracts/new/"), upload=upload, migration_tool="diesel"))
    assert "Read as Diesel migrations" in preview
    assert "buyer" in preview


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ORDERS + "  - name: [oops\n", "Line 1"),
        (ORDERS + "      - {name: id, logicalType: string}\n", "line 15"),
        ("a: " + "[" * 5000, "nested"),
        ("", "This is empty"),
        (ORDERS.replace("id: orders", "id: new"), "cannot be a contract's id"),
    ],
)
def test_a_bad_document_is_explained_and_kept(browser, owner, text, cause):
    chosen = {"team": "checkout", "owner": owner.pk, "managed_in": "git"}
    answer = browser.post("/contracts/new/", {"document": text, "register": "", **chosen})
    assert answer.status_code == 400
    assert cause in words(answer)
    assert inputs(answer)["document"] == [text.replace("\n", "\r\n")]
    assert inputs(answer)["managed_in"] == ["git"]
    assert not Contract.objects.exists()


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="The public ODCS examples are not here")
def test_every_public_odcs_file_displays_or_is_refused_for_a_fair_cause(browser, owner):
    fair = ("ODCS 2", "format, not ODCS")
    chosen = {"team": "checkout", "owner": owner.pk, "managed_in": "git", "register": ""}
    refused = {}
    for number, file in enumerate(sorted(PUBLIC.rglob("*.y*ml"))):
        answer = browser.post("/contracts/new/", {"document": file.read_text(), "id": f"case-{number}", **chosen})
        if answer.status_code == 302:
            version = Contract.objects.get(slug=f"case-{number}").latest
            for address in (answer.url, f"{answer.url}edit/", version.get_absolute_url()):
                assert browser.get(address).status_code == 200, file
        else:
            refused[file.name] = "".join(answer.context[form].errors.as_text() for form in ("form", "ownership"))
    assert {name: why for name, why in refused.items() if not any(cause in why for cause in fair)} == {}
    assert Contract.objects.exists()


def test_ticked_fields_are_subscribed_to_with_a_freshness(client, analyst, orders, dashboard):
    client.force_login(analyst)
    assert "Tick the fields that it reads" in words(resubmit(client.get("/contracts/orders/")))
    resubmit(client.get("/contracts/orders/"), fields=["orders.total"], freshness_minutes="60")
    subscription = Subscription.objects.get()
    assert (subscription.fields, subscription.freshness_minutes) == (["orders.user_id", "orders.total"], 60)


def test_nobody_subscribes_another_teams_consumer(browser, orders, dashboard):
    assert browser.post("/contracts/orders/", {"consumer": dashboard.slug, "everything": ""}).status_code == 400
    assert Subscription.objects.get().fields == ["orders.user_id"]


def test_terms_are_in_plain_words(browser, owner):
    register(owner, with_policy(noticeDays=90) + "slaProperties:\n  - {property: latency, value: 120, unit: min}\n")
    said = words(browser.get("/contracts/orders/"))
    assert "At most 2 hours old" in said
    assert "at least 90 days ahead" in said


def test_a_wide_contract_is_paged_and_searchable(browser, owner):
    register(owner, ORDERS + "".join(f"      - {{name: f{n}, logicalType: string}}\n" for n in range(2000)))
    assert "f1999" not in browser.get("/contracts/orders/").text
    assert "orders.f1999" in words(browser.get("/contracts/orders/?q=f1999"))
    assert inputs(browser.get("/contracts/orders/edit/?action=rename&path=orders.f1999"))["edit-name"] == ["f1999"]


def test_a_fields_page_has_its_readers_history_and_deprecation(browser, owner, orders):
    publish(orders, WITH_COUPON)
    read(orders, "etl_legacy", "coupon")
    lifecycle.deprecate(orders, actor=owner, field="coupon")
    said = words(browser.get("/contracts/orders/fields/orders.coupon/"))
    assert all(each in said for each in ("etl_legacy Unregistered", "was added", "Its sunset is"))
    assert "first version" not in said
    assert "first version" in words(browser.get("/contracts/orders/fields/orders.id/"))
    assert "etl_legacy: Reads without a subscription" in words(browser.get("/contracts/orders/consumers/"))


@pytest.mark.parametrize("tail", ["fields/nope/", 'fields/a"b/', "versions/9.9.9/", "versions/x/", "?major=7"])
def test_what_a_contract_does_not_have_is_not_found(browser, orders, tail):
    assert browser.get(f"/contracts/orders/{tail}").status_code == 404


@pytest.mark.parametrize("format", formats.EXPORTS)
def test_a_version_downloads_in_every_format(browser, orders, format):
    text = browser.get(f"/contracts/orders/versions/1.0.0/as/{format}/").text
    assert "user_id" in [field.name for field in formats.load(text, format=format).walk()]


def test_any_two_versions_are_compared_in_either_direction(browser, orders):
    publish(orders, WITH_COUPON)
    assert "From 1.0.0 to 1.1.0 Safe" in words(browser.get("/contracts/orders/compare/"))
    assert "field-removed" in words(browser.get("/contracts/orders/compare/?from=1.1.0&to=1.0.0"))


def test_the_page_switches_between_served_majors(browser, orders):
    moved = ORDERS.replace("1.0.0", "2.0.0").replace("- name: orders", "- name: orders\n    physicalName: orders_v2")
    contracts.update(orders, actor=orders.owner, managed_in="git")
    publish(orders, moved.replace("user_id", "buyer"), side_by_side=True)
    assert "user_id" not in words(browser.get("/contracts/orders/"))
    assert "v1 is deprecated" in words(browser.get("/contracts/orders/?major=1"))


def test_settings_hand_over_and_explain_why_retiring_is_blocked(browser, orders, teammate):
    settings = browser.get("/contracts/orders/settings/")
    assert "deprecate it first" in words(settings)
    assert browser.post("/contracts/orders/retire/").status_code == 409
    resubmit(settings, owner=teammate.pk, managed_in="git")
    orders.refresh_from_db()
    assert (orders.owner, orders.in_git) == (teammate, True)


@pytest.mark.parametrize("tail", ["settings/", "retire/", "edit/"])
def test_an_outsider_changes_nothing(client, outsider, orders, tail):
    client.force_login(outsider)
    assert client.post(f"/contracts/orders/{tail}").status_code == 403


def test_every_rule_has_an_anchor(browser):
    html = browser.get("/rules/").text
    assert [rule for rule in RULES if f'id="{rule}"' not in html] == []
