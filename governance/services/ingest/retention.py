"""Pruning old daily reads and batches. Statuses rest on summaries and spans, which are kept for good."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef

from governance.models import Batch, DailyRead, Deprecation, EdgeSet, Upload
from governance.services.lineage import builds
from governance.services.locks import bulk_transaction, lock_contracts, lock_named
from governance.services.usage import coverage, readers

SHORTEST_DAYS = 100  # the longest quiet window, and more than any chart shows
BITE = 2_000
BITES = 25  # in one sweep; the next takes up the rest


def prune(now: datetime) -> None:
    days = settings.FOREWARN_USAGE_RETENTION_DAYS
    if not 0 < days < 36_500:
        return
    cutoff = now - timedelta(days=max(days, SHORTEST_DAYS))
    for step in (_prune_reads, _prune_batches):
        for _ in range(BITES):
            if not step(cutoff):
                break
    _prune_builds(cutoff)
    Upload.objects.filter(finished_at__lt=cutoff).delete()


def _prune_reads(cutoff: datetime) -> bool:
    """A major with an open deprecation keeps its whole history."""
    running = Deprecation.objects.filter(state=Deprecation.State.OPEN).values("track")
    old = DailyRead.objects.filter(day__lt=cutoff.date()).exclude(use__track__in=running)
    found = dict(old.values_list("id", "use__track__contract")[:BITE])
    if found:
        with bulk_transaction():
            lock_named(readers.LOCK)
            lock_contracts(set(found.values()))
            old.filter(pk__in=list(found)).delete()  # asks again, as a deprecation may have just started
    return len(found) == BITE


def _prune_batches(cutoff: datetime) -> bool:
    old = Batch.objects.filter(~Exists(DailyRead.objects.filter(batch=OuterRef("pk"))), received_at__lt=cutoff)
    if not old.exists():
        return False
    with bulk_transaction():
        lock_named(readers.LOCK)
        batches = list(old.order_by("received_at")[: BITE // 10])
        coverage.settle(batches)
        Batch.objects.filter(pk__in=[batch.pk for batch in batches]).delete()
    return True


def _prune_builds(cutoff: datetime) -> None:
    if EdgeSet.objects.exists():
        with bulk_transaction():
            lock_named(readers.LOCK)
            builds.prune(cutoff)
