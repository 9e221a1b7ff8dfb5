"""Coverage that release 0.1.0 stored counts for the fields that its contract had when it arrived."""

from importlib import import_module
from types import SimpleNamespace

from django.apps import apps
from django.db import connection

from governance.engine import editing
from governance.models import Batch, Binding, CatalogEntry, Source, Track
from governance.services.usage import scan_catalog
from tests.support.orders import ago, cover, register
from tests.usage.test_coverage import DRAFT, covered, publish, with_coupon


def released_batch(contract, key):
    source = Source.objects.get_or_create(name="warehouse", created_by=contract.owner)[0]
    start, end = ago(days=60), ago(days=0)
    spans = [[start.timestamp(), end.timestamp()]]
    covers = {"covers_from": start, "covers_to": end, "vouches": [[[contract.pk], spans]]}
    Batch.objects.create(source=source, key=key, sent_by=contract.owner, received_at=end, **covers)
    Binding.objects.update_or_create(source=source, contract=contract, defaults={"spans": spans})


def upgrade():
    Track.objects.update(revision=0, looked_for={})
    CatalogEntry.objects.update(homes="[]")
    migration = import_module("governance.migrations.0010_coverage_by_field")
    migration.upgrade(apps, SimpleNamespace(connection=connection))


def test_stored_coverage_counts_for_the_fields_that_there_were_under_any_later_name(clock, owner):
    orders, text = register(owner, DRAFT, managed_in="git"), with_coupon(DRAFT)
    publish(orders, text, "1.1.0")
    clock.advance(hours=1)
    released_batch(orders, f"log-{'a' * 24}")
    clock.advance(hours=1)
    text = editing.add_field(text, ("orders",), name="late", logical_type="string")
    publish(orders, text, "1.2.0")
    for old, new in [("late", "later"), ("total", "amount")]:
        text = editing.rename_field(text, ("orders", old), new)
    publish(orders, text, "2.0.0")
    upgrade()
    assert [name for name in ("user_id", "coupon", "amount", "later") if not covered(orders, name)] == ["later"]
    assert Source.objects.get().scanned and scan_catalog.current().states["orders"].homes == {("postgres", "shop")}
    cover(orders)
    assert covered(orders, "later")


def test_a_source_whose_batches_were_posted_directly_is_not_taken_for_a_scanned_one(clock, orders):
    released_batch(orders, "monday")
    upgrade()
    assert covered(orders) and not Source.objects.get().scanned
