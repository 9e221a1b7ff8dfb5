"""Editing a consumer never shortens the wait for reads already seen: their readers keep its quiet window."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import timedelta

from django.utils import timezone

from governance.engine.deprecations.statuses import QUIET_DAYS, UNREGISTERED_QUIET_DAYS
from governance.models import Consumer, Reader


def keep_before_new_cadence(consumer: Consumer, was: str) -> None:
    if consumer.pk and QUIET_DAYS[consumer.cadence] < QUIET_DAYS[was]:
        _keep(consumer.readers.all(), QUIET_DAYS[was])


def keep_for_lost(links: Collection[tuple[int, int]]) -> None:
    """Each is the id of a reader, and that of a consumer for which its reads no longer count."""
    losers = Consumer.objects.filter(pk__in={consumer for _, consumer in links})
    cadences = dict(losers.values_list("id", "cadence"))
    by_cadence = defaultdict(set)
    for reader, consumer in links:
        by_cadence[cadences[consumer]].add(reader)
    for cadence, reader_ids in by_cadence.items():
        _keep(Reader.objects.filter(pk__in=reader_ids), QUIET_DAYS[cadence])


def keep_as_unregistered(reader_ids: Collection[int]) -> None:
    """Claiming a tag or an application name, such as psql, does not show how often a stranger's login reads."""
    if reader_ids:
        _keep(Reader.objects.filter(pk__in=reader_ids), UNREGISTERED_QUIET_DAYS)


def _keep(chosen: Iterable[Reader], days: int) -> None:
    readers, now = list(chosen), timezone.now()
    for reader in readers:
        still_kept = reader.kept_at and now < reader.kept_at + timedelta(days=reader.kept_days)
        reader.kept_days = max(days, reader.kept_days) if still_kept else days
        reader.kept_at = now
    Reader.objects.bulk_update(readers, ["kept_at", "kept_days"], batch_size=200)
