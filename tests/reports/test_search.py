import pytest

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


def everywhere(client, person, noun, text, name):
    """Whether the top bar, the list, the list's route and the search route each find it."""
    client.force_login(person)
    api, asked = api_client(person, ["read"]), {"q": text}
    bar = client.get("/search/", asked, headers={"HX-Request": "true", "HX-Target": "suggestions"})
    answers = [
        bar,
        client.get(f"/{noun}s/", asked),
        api.get(f"/api/v1/{noun}s/", asked),
        api.get("/api/v1/search/", asked | {"kind": noun}),
    ]
    return {f"/{noun}s/{name}/" in each.text or f'"slug":"{name}"' in each.text for each in answers}


@pytest.mark.parametrize(
    ("text", "is_found"),
    [("dashboard finance", True), ("CAFÉ", True), ("cAfÉ finance_ro", True), ("finance tea", False), ("é(", False)],
)
def test_every_search_for_a_consumer_agrees(client, analyst, dashboard, text, is_found):
    dashboard.description = "Takings of the Café"
    dashboard.save()
    assert everywhere(client, analyst, "consumer", text, "finance-dashboard") == {is_found}


@pytest.mark.parametrize(
    ("text", "is_found"),
    [
        ("page-views user_id", True),
        ("hits.user_id", True),
        ("hits", True),
        ("user_id note", True),
        ("ÉCHÉANCE", True),
        ("page-views session", False),
    ],
)
def test_every_search_for_a_contract_agrees(client, owner, text, is_found):
    document = ORDERS.replace("id: orders", "id: page-views").replace("name: orders", "name: hits")
    register(owner, document.replace("name: note,", "name: note, description: Échéance,"))
    assert everywhere(client, owner, "contract", text, "page-views") == {is_found}
