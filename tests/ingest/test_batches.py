from datetime import timedelta

import pytest

from governance.models import Batch, DailyRead, FieldUse, Source
from governance.services.errors import Forbidden, Invalid
from governance.services.ingest import batches
from governance.services.ingest.batches import Covers, Read
from governance.services.usage.coverage import coverage_of
from governance.services.usage.dependents import audience
from governance.services.usage.readers import Names
from tests.support.orders import add_consumer, ago

pytestmark = pytest.mark.usefixtures("clock")


def seen(field="user_id", login="finance_ro", days=1, count=1, **names):
    return Read("orders", field, Names(login, **names), ago(days=days), count)


def send(actor, *reads, batch="monday", source="warehouse", **options):
    return batches.record(actor=actor, source=source, batch=batch, reads=reads, **options)


def total():
    return sum(DailyRead.objects.values_list("count", flat=True))


def spans(contract):
    return coverage_of([contract.pk])[contract.pk].spans


def test_sending_a_batch_again_replaces_it_and_no_other(orders, owner):
    send(owner, seen(count=5, days=1), seen("total"))
    send(owner, seen(count=2, days=9), batch="earlier")
    send(owner, seen(count=3, days=4), replace=True)
    [use] = FieldUse.objects.all()
    assert (total(), use.last_read_at) == (5, ago(days=4))
    assert audience(orders.tracks.get())[0].uses[0].reading.days.longest_gap == 5


def test_a_shorter_copy_of_a_log_takes_nothing_back(orders, owner):
    send(owner, seen(count=9), seen("total"), covers=Covers(ago(days=3), ago(days=0), ["orders"]), merge=True)
    send(owner, seen(count=4), covers=Covers(ago(days=3), ago(days=1), ["orders"]), merge=True)
    assert (total(), spans(orders)) == (10, ((ago(days=3), ago(days=0)),))


def test_a_replaced_batch_takes_its_coverage_with_it(orders, owner):
    send(owner, covers=Covers(ago(days=30), ago(days=0), ["orders"]))
    send(owner)
    assert spans(orders) == ()


def test_nobody_can_vouch_for_the_future(orders, owner, clock):
    send(owner, covers=Covers(ago(days=1), clock.now + timedelta(days=90), ["orders"]))
    assert spans(orders)[0].end == clock.now


def test_reads_without_coverage_bind_nothing(orders, owner):
    send(owner, seen())
    assert not orders.bindings.exists()


def test_a_log_vouches_for_a_searched_contract_only_once_it_has_shown_a_read(orders, owner):
    send(owner, batch="1", covers=Covers(ago(days=3), ago(days=2), searched=["orders"]))
    assert not orders.bindings.exists()
    send(owner, seen(days=2), batch="2", covers=Covers(ago(days=2), ago(days=1), searched=["orders"]))
    send(owner, batch="3", covers=Covers(ago(days=1), ago(days=0), searched=["orders"]))
    assert spans(orders) == ((ago(days=2), ago(days=0)),)


def test_a_batch_with_one_bad_read_stores_nothing(orders, owner):
    with pytest.raises(Invalid, match=r"reads\[1\].*Did you mean orders.user_id"):
        send(owner, seen(), seen("orders.userid"), covers=Covers(ago(days=3), ago(days=0), ["orders"]))
    assert not (Source.objects.exists() or Batch.objects.exists() or FieldUse.objects.exists())


def test_a_shared_login_splits_by_tag_then_application(orders, owner, analyst):
    add_consumer(analyst, "by-login", logins=["bi"])
    add_consumer(analyst, "by-application", applications=["Metabase"])
    add_consumer(analyst, "by-tag", tags=["dbt:model.finance.*"])
    tagged = seen("id", "bi", application="metabase", tags=("dbt:model.finance.revenue",))
    send(owner, tagged, seen("total", "bi", application="metabase"), seen("note", "bi", application="psql"))
    found = {member.name: [use.path[-1] for use in member.uses] for member in audience(orders.tracks.get())}
    assert found == {"by-tag": ["id"], "by-application": ["total"], "by-login": ["note"]}


def test_a_team_reports_its_own_reads_but_cannot_vouch_for_anothers_contract(orders, dashboard, analyst):
    send(analyst, seen())
    with pytest.raises(Forbidden):
        send(analyst, seen(login="someone_else"))
    with pytest.raises(Forbidden):
        send(analyst, covers=Covers(ago(days=3), ago(days=0), ["orders"]))
    assert total() == 1


def test_an_outsider_cannot_replace_anothers_batch(orders, owner, outsider):
    send(owner, seen())
    with pytest.raises(Forbidden):
        send(outsider)
    assert total() == 1
