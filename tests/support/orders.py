"""The `orders` contract, a consumer of it, and short ways to move its story along through the real services."""

import itertools
from datetime import timedelta

import pytest
from django.utils import timezone

from governance.models import Notice
from governance.services import documents
from governance.services.consumers import registry as consumers
from governance.services.consumers import subscriptions
from governance.services.contracts import registry as contracts
from governance.services.deprecations import accepting, assessments
from governance.services.ingest import batches
from governance.services.usage.readers import Names

ORDERS = """\
apiVersion: v3.2.0
kind: DataContract
id: orders
name: Orders
version: 1.0.0
status: active
schema:
  - name: orders
    properties:
      - {name: id, logicalType: string, required: true, primaryKey: true}
      # The buyer.
      - {name: user_id, logicalType: string, required: true}
      - {name: total, logicalType: integer, physicalType: int}
      - {name: note, logicalType: string}
"""

_batches = itertools.count(1)


def with_policy(text=ORDERS, **policy):
    value = ", ".join(f"{name}: {setting}" for name, setting in policy.items())
    return f"{text}customProperties:\n  - {{property: changePolicy, value: {{{value}}}}}\n"


def register(owner, text=ORDERS, managed_in="browser"):
    document = documents.read(text)
    return contracts.register(actor=owner, team=owner.teams.get(), document=document, managed_in=managed_in).contract


def add_consumer(member, slug, contract=None, fields=(), **details):
    consumer = consumers.create(actor=member, slug=slug, team=member.teams.get(), **details)
    if contract:
        subscriptions.subscribe(consumer, contract, actor=member, fields=fields)
    return consumer


def ago(**delta):
    return timezone.now() - timedelta(**delta)


def read(contract, reader, field="user_id", *, at=None, count=1, evidence="named", source="warehouse", **more):
    """Report one read, now by default, with no coverage."""
    seen = batches.Read(contract.slug, field, Names(reader), at or timezone.now(), count, evidence, **more)
    return batches.record(actor=contract.owner, source=source, batch=f"batch-{next(_batches)}", reads=[seen])


def cover(contract, *, days=200, until=None, source="warehouse"):
    """Vouch that the logs of the last `days` days are complete."""
    covers = batches.Covers(ago(days=days), until or timezone.now(), [contract.slug])
    return batches.record(actor=contract.owner, source=source, batch=f"batch-{next(_batches)}", reads=[], covers=covers)


def seen_once(contract, reader, field="id"):
    """Report a read of another field, long ago, so that logs can identify this reader and it can be quiet."""
    return read(contract, reader, field, at=ago(days=400))


def accept_doubts():
    """Let each owner accept every doubt that is open, as one with no logs does."""
    for assessment in assessments.assess_all(assessments.deprecations()):
        deprecation = assessment.deprecation
        for doubt in assessment.open_doubts:
            accepting.accept(deprecation, actor=deprecation.contract.owner, doubt_id=doubt.id, reason="We asked.")


def told(kind):
    """The slug of the consumer for each notice of a kind, oldest first; None for one to the owner."""
    return list(Notice.objects.filter(kind=kind).order_by("id").values_list("consumer__slug", flat=True))


def arrive():
    """Let every notice written so far count as delivered, in tests that are not about transports."""
    Notice.objects.filter(sent_at=None).update(sent_at=timezone.now())


@pytest.fixture
def orders(owner):
    return register(owner)


@pytest.fixture
def dashboard(analyst, orders):
    """Finance's daily dashboard. It subscribes to orders.user_id, and logs in as finance_ro."""
    return add_consumer(analyst, "finance-dashboard", orders, ["user_id"], logins=["finance_ro"], contact=analyst.email)
