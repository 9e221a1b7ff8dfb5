"""Counting a read once where a source's logs show it, and so does a connection that only counts by login.

The log knows the application and the tags, so it keeps the read. The connection's row keeps the rest of its count.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import date, datetime
from typing import NamedTuple

from governance.engine.deprecations.coverage import SYNCED_BY_LOGIN
from governance.engine.usage.times import Times, millisecond, total_of
from governance.models import Batch, DailyRead, bulk

_KEY = ("use__track", "use__field", "use__reader__login", "day")


class _Row(NamedTuple):
    pk: int
    reads: int
    first_at: datetime
    last_at: datetime
    times: str


def share(source_id: int, days: Collection[date]) -> None:
    """Call it whenever the source's rows of these days have changed. The caller holds the locks."""
    batches = Batch.objects.filter(source=source_id)
    if not (days and batches.filter(server=SYNCED_BY_LOGIN).exists()):
        return
    if not batches.exclude(server=SYNCED_BY_LOGIN).exists():
        return
    rows = DailyRead.objects.filter(batch__source=source_id, day__gte=min(days), day__lte=max(days))
    logged, counted = defaultdict(list), []
    columns = (*_KEY, "batch__server", "id", "count", "first_at", "last_at", "times")
    for track, field, login, day, server, *values in rows.values_list(*columns).iterator():
        key = (track, field, login.lower(), day)
        row = _Row(*values)
        if server != SYNCED_BY_LOGIN:
            logged[key].append(row)
        elif row.times:
            counted.append((key, row))
    changes = []
    for key, row in counted:
        left = max(total_of(row.times) - sum(_during(row, other) for other in logged.get(key, ())), 0)
        if left != row.reads:
            changes.append((left, row.pk))
    bulk.update(DailyRead, ("count",), changes)


def _during(synced: _Row, logged: _Row) -> int:
    """How many of a log's reads lie in the time that the connection counted."""
    if logged.last_at < synced.first_at or logged.first_at > synced.last_at:
        return 0
    if not logged.times:
        return logged.reads
    times = Times.parse(logged.times)
    first = millisecond(max(synced.first_at, logged.first_at)) >> times.shift
    last = millisecond(min(synced.last_at, logged.last_at)) >> times.shift
    return min(sum(count for start, count in times.counts.items() if first <= start <= last), logged.reads)
