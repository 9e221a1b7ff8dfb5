"""What a login is no longer shown need not have been dropped."""

import json

import pytest

from governance.connectors.mysql.requirements import Grants
from governance.engine.usage.schema.dependencies import dependencies
from governance.models import Connection, Incident
from governance.services.connections import registry, syncs
from tests.connectors.helpers import kinds
from tests.support.orders import register

pytestmark = pytest.mark.slow


def after_a_sync(shop):
    is_told = "unseen" in kinds(shop.sync())
    found = dependencies(shop.syncs.known.objects())
    return {each.kind.value for each in found if each.table.schema == shop.name and each.column}, is_told


def test_a_dependent_goes_only_while_the_login_could_see_it(shop):
    marts = shop.server.create_database()
    on_marts = f"SELECT, SHOW VIEW ON {marts}.*"
    shop.run(
        f"CREATE VIEW {marts}.v AS SELECT amount FROM orders",
        "CREATE TRIGGER t BEFORE INSERT ON orders FOR EACH ROW SET NEW.amount = 1",
        f"GRANT {on_marts} TO watcher@'%'",
    )
    assert after_a_sync(shop) == ({"view", "trigger"}, False)

    shop.run(f"REVOKE {on_marts} FROM watcher@'%'", f"REVOKE TRIGGER ON {shop.name}.* FROM watcher@'%'")
    assert after_a_sync(shop) == ({"view", "trigger"}, True)
    shop.run(f"DROP VIEW {marts}.v")
    assert after_a_sync(shop) == ({"view", "trigger"}, True)

    shop.run(f"GRANT {on_marts} TO watcher@'%'")
    assert after_a_sync(shop) == ({"trigger"}, True)
    shop.run(f"GRANT TRIGGER ON {shop.name}.* TO watcher@'%'", "DROP TRIGGER t")
    assert after_a_sync(shop) == (set(), False)


def test_a_grant_on_everything_can_be_revoked_for_one_database():
    grants = Grants(["GRANT SELECT ON *.* TO `w`@`%`", "REVOKE SELECT ON `marts`.* FROM `w`@`%`"])
    assert (grants.allow("SELECT", "shop"), grants.allow("SELECT", "marts")) == (True, False)


def test_a_table_whose_grant_is_lost_opens_no_incident_until_it_is_known_to_be_dropped(shop, admin, owner):
    def incidents_after(*statements):
        shop.run(*statements)
        registry.sync_soon(Connection.objects.all())
        syncs.run_due()
        assert Connection.objects.get().failure == ""
        return [each.summary for each in Incident.objects.all()]

    server = {"server": "production", "type": "mysql", "database": shop.name}
    head = {"apiVersion": "v3.2.0", "kind": "DataContract", "id": "orders", "version": "1.0.0", "status": "active"}
    tables = [{"name": "orders", "properties": [{"name": "id"}]}]
    register(owner, json.dumps({**head, "servers": [server], "schema": tables}))
    registry.add(actor=admin, name="shop", url=shop.url)
    assert incidents_after("CREATE TABLE other (id int)", "GRANT SELECT ON other TO watcher@'%'") == []

    assert incidents_after(f"REVOKE ALL ON {shop.name}.* FROM watcher@'%'") == []
    assert incidents_after("GRANT SELECT ON orders TO watcher@'%'", "DROP TABLE orders") == [
        '"shop" no longer keeps the contract. The schema has no table orders.'
    ]
