"""A promise that is broken in the database itself opens an incident at the next sync."""

import pytest

from governance.models import Incident
from governance.services.connections import registry
from governance.services.deprecations import lifecycle
from governance.services.usage import sources
from tests.support.orders import add_consumer, told


def incidents():
    return [(each.fields, each.state) for each in Incident.objects.order_by("id")]


def alter(shop, change):
    shop.database.run(f"ALTER TABLE sales.orders {change}")
    shop.sync()


def test_a_dropped_column_is_told_to_the_owner_and_those_who_depend_on_it(shop, analyst):
    add_consumer(analyst, "needs-it", shop.contract, ["note"])
    add_consumer(analyst, "reads-it", logins=["bi"])
    add_consumer(analyst, "does-not", shop.contract, ["total"])
    shop.read("note", user="bi")
    shop.connect()
    alter(shop, "DROP COLUMN note")
    shop.sync()
    assert incidents() == [(["orders.note"], "open")]
    assert told("incident_opened") == [None, "needs-it", "reads-it"]

    alter(shop, "ADD COLUMN note text")
    assert incidents() == [(["orders.note"], "recovered")]


@pytest.mark.parametrize(
    ("change", "fields"),
    [
        ("ALTER total TYPE text", ["orders.total"]),
        ("ALTER user_id DROP NOT NULL", ["orders.user_id"]),
        ("RENAME note TO remark", ["orders.note"]),
        ("DROP CONSTRAINT orders_pkey", []),
        ("RENAME TO old_orders", []),
        ("SET SCHEMA public", []),
    ],
)
def test_each_kind_of_break_is_noticed(shop, change, fields):
    shop.connect()
    alter(shop, change)
    assert incidents() == [(fields, "open")]


def test_a_second_break_is_told_too(shop):
    shop.connect()
    alter(shop, "DROP COLUMN note")
    alter(shop, "DROP COLUMN total")
    assert told("incident_opened") == [None, None]


def test_a_harmless_change_or_a_served_notice_opens_none(shop):
    shop.connect()
    lifecycle.deprecate(shop.contract, field="note", actor=shop.owner)
    alter(shop, "ADD COLUMN extra int")
    shop.sync(days=62)
    alter(shop, "DROP COLUMN note")
    assert incidents() == []


def test_a_deprecated_column_that_goes_early_opens_one(shop):
    shop.connect()
    lifecycle.deprecate(shop.contract, field="note", actor=shop.owner)
    alter(shop, "DROP COLUMN note")
    assert incidents() == [(["orders.note"], "open")]


def test_removing_the_connection_closes_its_incidents(shop):
    shop.connect()
    alter(shop, "DROP COLUMN note")
    registry.remove(shop.connection, actor=shop.admin)
    assert incidents() == [(["orders.note"], "closed")]


def test_unbinding_closes_an_incident_and_binding_again_opens_it_within_a_day(shop):
    source = shop.connect().source
    alter(shop, "DROP COLUMN note")
    sources.unbind(source, shop.contract, actor=shop.owner, reason="It is a copy.")
    shop.sync()
    assert incidents() == [(["orders.note"], "closed")]

    sources.bind_again(source, shop.contract, actor=shop.owner)
    shop.sync(days=1)
    shop.sync(days=1)
    assert incidents() == [(["orders.note"], "closed"), (["orders.note"], "open")]
