import pytest

from governance.models import Batch, DailyRead, FieldUse
from governance.services import sweep
from governance.services.deprecations import assessments, lifecycle
from governance.services.ingest import batches, retention
from governance.services.usage.readers import Names
from tests.support.orders import ago, cover, read
from tests.usage.logs import spans


@pytest.fixture
def history(clock, orders, dashboard, settings):
    """A reader with a long gap between reads, and logs that were sent long ago."""
    settings.FOREWARN_USAGE_RETENTION_DAYS = 100
    for _ in range(3):
        read(orders, "finance_ro")
        cover(orders, days=130)
        clock.advance(days=120)
    cover(orders, days=120)


def test_pruning_changes_no_status(history, orders, owner, clock):
    covered = spans(orders)
    assert sweep.run() == []
    assert (DailyRead.objects.count(), Batch.objects.count(), spans(orders)) == (0, 1, covered)
    [party] = assessments.assess(lifecycle.deprecate(orders, field="user_id", actor=owner)).parties
    assert (party.status, party.window.days, party.last_read_at) == ("active", 127, ago(days=120))


def test_an_open_deprecation_keeps_its_history(history, orders, owner, clock):
    lifecycle.deprecate(orders, field="user_id", actor=owner)
    retention.prune(clock.now)
    assert DailyRead.objects.count() == 3


def test_replacing_a_batch_keeps_the_coverage_of_pruned_ones(history, orders, owner, clock):
    retention.prune(clock.now)
    batches.record(actor=owner, source="warehouse", batch=Batch.objects.get().key, reads=[])
    assert spans(orders) == ((ago(days=490), ago(days=120)),)


def test_taking_reads_back_keeps_the_days_that_were_pruned(history, orders, owner, clock):
    retention.prune(clock.now)
    read(orders, "newcomer", at=ago(days=3))
    reads = [batches.Read(orders.slug, "user_id", Names(login), clock.now) for login in ("finance_ro", "newcomer")]
    for sent in (reads, []):
        batches.record(actor=owner, source="warehouse", batch="mistaken", reads=sent, replace=True)
    last_days = {use.reader.login: use.last_read_at.date() for use in FieldUse.objects.all()}
    assert last_days == {"finance_ro": ago(days=120).date(), "newcomer": ago(days=3).date()}


def test_a_sweep_prunes_only_so_much(history, clock, monkeypatch):
    monkeypatch.setattr(retention, "BITE", 2)
    monkeypatch.setattr(retention, "BITES", 1)
    retention.prune(clock.now)
    assert DailyRead.objects.count() == 1


def test_zero_days_keeps_everything(history, clock, settings):
    settings.FOREWARN_USAGE_RETENTION_DAYS = 0
    retention.prune(clock.now)
    assert DailyRead.objects.count() == 3
