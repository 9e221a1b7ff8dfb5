from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from governance.models import Consumer, Deprecation, Identity, Subscription
from governance.services import deprecations, usage
from governance.services.readers import Names
from tests.support.orders import ORDERS, register, with_policy

WIDE = ORDERS + "".join(f"      - {{name: f{number}, logicalType: string}}\n" for number in range(100))


def grow(contract, first, numbers):
    """For each number, a copy of the first deprecation and a consumer that reads both."""
    for number in numbers:
        field = f"orders.f{number}"
        consumer = Consumer.objects.create(slug=f"job-{number}", team=contract.team)
        Identity.objects.create(consumer=consumer, kind="login", value=f"login_{number}")
        Subscription.objects.create(consumer=consumer, track=first.track, fields=[field, first.field])
        copy = Deprecation.objects.get(pk=first.pk)
        copy.pk, copy.field = None, field
        copy.save()
    reads = [
        usage.Read("orders", field, Names(f"login_{number}"), timezone.now())
        for number in numbers
        for field in (f"f{number}", "user_id")
    ]
    usage.record(actor=contract.owner, source="warehouse", batch=str(numbers), reads=reads)


def test_lists_make_as_many_queries_for_a_hundred_rows_as_for_ten(client, clock, owner):
    contract = register(owner, with_policy(WIDE, noticeDays=20, removeWhen="either"))
    first = deprecations.deprecate(contract, field="user_id", actor=owner)
    lists = ["/", "/deprecations/", "/deprecations/?at_risk=1&mine=1", "/usage/", "/usage/export.csv", "/consumers/"]
    client.force_login(owner)

    def count(address):
        with CaptureQueriesContext(connection) as queries:
            assert client.get(address).status_code == 200
        return len(queries)

    addresses = [*lists, first.get_absolute_url(), "/contracts/orders/usage/"]
    grow(contract, first, range(10))
    few = {address: count(address) for address in addresses}
    grow(contract, first, range(10, 100))
    assert {address: count(address) for address in addresses} == few
