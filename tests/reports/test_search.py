from governance.services.consumers import registry as consumers
from governance.services.reports.search import search
from tests.importing.files import contract
from tests.support.api import api_client
from tests.support.orders import ORDERS, read, register


def names(text, **options):
    return [hit.name for hit in search(text, **options)]


def test_an_exact_name_beats_a_prefix_a_part_and_a_meaning(owner):
    more = """\
      - {name: amount, logicalType: integer, description: The total with tax}
      - {name: subtotal, logicalType: integer}
      - {name: total_cents, logicalType: integer}
"""
    register(owner, ORDERS + more)
    assert names("TOTAL") == ["orders.total", "orders.total_cents", "orders.subtotal", "orders.amount"]


def test_words_find_a_name_and_a_table_narrows_it(owner, orders):
    register(owner, contract("refunds"))
    assert names("user id") == ["orders.user_id", "refunds.user_id"]
    assert names("refunds.user_id") == names("refunds user") == ["refunds.user_id"]
    assert names("refunds") == ["refunds"]


def test_a_meaning_is_found_whatever_the_case_of_its_accents(owner):
    register(owner, ORDERS.replace("name: note,", "name: note, description: Échéance,"))
    assert names("échéance") == ["orders.note"]


def test_a_login_finds_its_consumer_or_else_itself_and_every_hit_opens(client, analyst, orders, dashboard):
    read(orders, "finance_ro")
    read(orders, "legacy_ro")
    assert names("_ro") == ["legacy_ro", "finance-dashboard"]
    client.force_login(analyst)
    hits = search("r")
    assert {hit.kind for hit in hits} == {"contract", "field", "consumer", "login"}
    assert {client.get(hit.url).status_code for hit in hits} == {200}


def test_what_is_archived_and_wildcards_find_nothing(analyst, dashboard):
    consumers.archive(dashboard, actor=analyst)
    assert [names(text) for text in ("finance", "%", "", " . ", "'; --")] == [[]] * 5


def test_the_top_bar_gets_a_fragment_in_which_text_stays_text(client, owner, orders):
    client.force_login(owner)
    fragment = client.get("/search/?q=user", headers={"HX-Request": "true", "HX-Target": "suggestions"}).text
    assert "orders.user_id" in fragment and "<html" not in fragment
    assert "<b>x" not in client.get("/search/", {"q": "<b>x"}).text


def test_the_api_pages_its_hits(owner, orders):
    api = api_client(owner, ["read"])
    found = api.get("/api/v1/search/?q=id&kind=field&page_size=1").json()
    assert (found["count"], [hit["name"] for hit in found["results"]]) == (2, ["orders.id"])
    assert api.get("/api/v1/search/").status_code == 400
