"""From a connection's tables to contracts and consumers, on a real PostgreSQL."""

import re
from html import unescape

import pytest

from governance.models import Connection, Consumer, Contract, DiscoveredTable, Notice, Team
from governance.notices import overtaken
from governance.services.accounts import teams
from governance.services.connections import registry, syncs
from governance.services.usage import sources
from tests.support.api import api_client
from tests.support.orders import ORDERS, add_consumer, register

pytestmark = pytest.mark.slow


def discovered(user, **filters):
    return {row["table"]: row for row in api_client(user).get("/api/v1/discovered/", filters).json()["results"]}


def make(user, *labels, **body):
    ids = [DiscoveredTable.objects.get(label=label).pk for label in labels]
    return api_client(user).post("/api/v1/discovered/contracts/", {"tables": ids, **body})


def form_for(client, *labels):
    """The page's address, and what its form would send as it stands."""
    ids = DiscoveredTable.objects.filter(label__in=labels).values_list("pk", flat=True)
    url = "/discovery/contracts/?" + "&".join(f"table={pk}" for pk in ids)
    form = client.get(url).context["form"]
    return url, {field.name: field.value() for field in form if field.value()}


def test_a_sync_lists_every_table_with_its_readers_and_writers(connected, admin, shop):
    rows = discovered(admin)
    assert [(name, row["kind"], row["readers"], row["writers"], row["contract"]) for name, row in rows.items()] == [
        ("sales.customers", "table", ["bi", "finance_ro"], [], None),
        ("sales.orders", "table", ["bi", "finance_ro"], ["shop"], None),
        ("public.jobs", "table", ["shop"], ["shop"], None),
        ("sales.buyers", "view", [], [], None),
    ]
    assert Notice.objects.get(kind="shared_tables").subject == 'In "shop-db", 2 tables are shared, and have no contract'

    shop.run("DROP TABLE jobs")
    shop.run("SELECT * FROM sales.buyers", user="bi")
    Connection.objects.update(is_wanted=True)
    syncs.run_due()
    later = discovered(admin)
    assert list(later) == ["sales.orders", "sales.customers", "sales.buyers"]
    assert (later["sales.orders"]["id"], later["sales.orders"]["reads"]) == (rows["sales.orders"]["id"], 3)


def test_the_pages_count_follows_new_contracts_and_new_readers(connected, admin, shop, client):
    client.force_login(admin)
    assert "2 shared tables have no contract" in client.get("/discovery/").text
    teams.create(actor=admin, slug="sales", name="Sales")
    assert make(admin, "sales.orders", team="sales").status_code == 201
    assert "1 shared table has no contract" in client.get("/discovery/").text
    shop.run("SELECT * FROM jobs", user="bi")
    syncs.run_due()
    assert "2 shared tables have no contract" in client.get("/discovery/").text


def test_a_list_that_may_lack_readers_says_so(shop, admin, client):
    shop.add_logins("latecomer")
    registry.add(actor=admin, url=shop.server.url(shop.name, "latecomer"))
    client.force_login(admin)
    assert "Its first sync has not finished" in client.get("/discovery/").text
    syncs.run_due()
    assert "readers may be missing" in client.get("/discovery/").text
    assert "lacks a grant" in discovered(admin)["sales.orders"]["caveat"]

    shop.run("GRANT pg_read_all_stats TO latecomer")
    registry.sync_soon(Connection.objects.all())
    syncs.run_due()
    assert "may be missing" not in client.get("/discovery/").text
    row = discovered(admin)["sales.orders"]
    assert (row["caveat"], row["readers"]) == ("", ["bi", "finance_ro"])


def test_news_that_still_waits_is_dropped_once_every_shared_table_has_a_contract(connected, owner):
    news = Notice.objects.filter(kind="shared_tables")
    make(owner, "sales.orders", team="checkout")
    assert overtaken.reason(news.get()) == ""
    make(owner, "sales.customers", team="checkout")
    assert overtaken.reason(news.get()) == "They have contracts now."


def test_a_namesake_can_get_its_own_contract_once_its_connection_is_unbound(connected, owner):
    contract = register(owner, ORDERS)
    registry.sync_soon(Connection.objects.all())
    syncs.run_due()
    assert discovered(owner)["sales.orders"]["contract"] == "orders"
    sources.unbind(connected.source, contract, actor=owner, reason="Ours is on another server.")
    assert make(owner, "sales.orders", team="checkout").status_code == 201
    assert discovered(owner)["sales.orders"]["contract"] == "sales-orders"


def test_a_contract_has_its_real_place_types_keys_and_comments(connected, owner, shop):
    answer = make(owner, "sales.orders", "sales.buyers", team="checkout", consumers=[{"login": "bi"}])
    assert answer.json()["contracts"] == [
        {"table": "sales.orders", "slug": "orders", "team": "checkout", "consumers": ["bi"]},
        {"table": "sales.buyers", "slug": "buyers", "team": "checkout", "consumers": []},
    ]
    parsed = Contract.objects.get(slug="orders").latest.parsed
    [server], total = parsed.servers, parsed.find(("orders", "total"))
    assert (server.type, server.database, server.schema) == ("postgres", shop.name, "sales")
    assert (total.physical_type, total.required, total.description) == ("numeric(10,2)", True, "With tax.")
    assert parsed.find(("orders", "id")).primary_key and parsed.description == "One row for each order."
    assert discovered(owner, show="contract").keys() == {"sales.orders", "sales.buyers"}
    assert make(owner, "sales.orders", team="checkout").status_code == 409

    syncs.run_due()
    api = api_client(owner)
    deprecation = api.post("/api/v1/deprecations/", {"contract": "orders", "field": "total"}).json()
    usage = api.get(f"/api/v1/deprecations/{deprecation['id']}/usage/").json()["results"]
    assert {(row["consumer"], row["status"]) for row in usage} == {("bi", "active"), (None, "active")}
    assert api.get("/api/v1/incidents/").json()["results"] == []


def test_the_writers_team_is_the_owner_unless_another_is_named(connected, admin, owner, analyst):
    assert "Name the team" in str(make(admin, "sales.orders").json())
    add_consumer(owner, "storefront", logins=["shop"])
    known = add_consumer(analyst, "ledger", logins=["finance_*"])
    assert make(analyst, "sales.orders").status_code == 403
    made = make(admin, "sales.orders", consumers=[{"login": "finance_ro"}]).json()["contracts"][0]
    assert (made["team"], made["consumers"]) == ("checkout", [known.slug])


def test_the_owner_of_a_writers_other_tables_is_suggested(connected, owner):
    assert discovered(owner)["public.jobs"]["suggested_team"] is None
    make(owner, "sales.orders", team="checkout")
    assert discovered(owner)["public.jobs"]["suggested_team"] == "checkout"


def test_nothing_is_made_if_one_table_has_gone(connected, owner, shop):
    shop.run("DROP TABLE jobs")
    answer = make(owner, "sales.orders", "public.jobs", team="checkout")
    assert answer.status_code == 409 and "no table public.jobs any longer" in answer.json()["detail"]
    assert not Contract.objects.exists()


def test_on_an_empty_installation_one_form_makes_teams_contracts_and_consumers(connected, admin, client):
    client.force_login(admin)
    url, form = form_for(client, "sales.orders", "sales.customers")
    finance_team = re.search(r'name="(team-\w+)"[^>]*aria-label="Team of finance_ro"', client.get(url).text)[1]
    answer = client.post(url, form | {finance_team: "Finance"}, follow=True)
    assert "Made 2 contracts, with 2 consumers. Nobody is warned for 1 of them" in answer.text
    assert set(Contract.objects.values_list("slug", "team__name")) == {("orders", "shop"), ("customers", "shop")}
    assert set(Team.objects.filter(members=admin).values_list("slug", flat=True)) == {"shop"}
    consumers = {each.slug: each for each in Consumer.objects.all()}
    assert consumers["bi"].unclaimed and consumers["bi"].known_as("login") == ["bi"]
    assert {each.cadence for each in consumers.values()} == {"monthly"}
    assert (consumers["finance_ro"].team.name, consumers["finance_ro"].subscriptions.count()) == ("Finance", 2)


def test_a_reader_gets_the_team_with_its_name_and_a_contact_needs_none(connected, admin, client):
    teams.create(name="Finance", actor=admin)
    client.force_login(admin)
    url, form = form_for(client, "sales.orders")
    contact = re.search(r'name="(contact-\w+)"[^>]*aria-label="Contact for bi"', client.get(url).text)[1]
    assert "Nobody is warned" not in client.post(url, form | {contact: "bi@example.com"}, follow=True).text
    told = {each.slug: (each.team.name, each.contact_address) for each in Consumer.objects.filter(unclaimed=False)}
    assert told == {"bi": ("bi", "bi@example.com"), "finance_ro": ("Finance", "")}


def test_a_database_that_cannot_be_reached_is_named_and_the_form_is_kept(connected, admin, client, shop):
    client.force_login(admin)
    url, form = form_for(client, "sales.orders")
    shop.run(f'REVOKE CONNECT ON DATABASE "{shop.name}" FROM PUBLIC')
    answer = client.post(url, {name: "Typed" if name.startswith("owner") else it for name, it in form.items()})
    assert 'Cannot read the tables of "shop-db"' in unescape(answer.text) and 'value="Typed"' in answer.text
    assert not Team.objects.exists()
