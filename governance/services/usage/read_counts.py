"""How much a reader reads, day by day."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from datetime import UTC, date, datetime, timedelta
from typing import Any

from django.db.models import QuerySet, Sum

from governance.models import DailyRead
from governance.models.compiled import compiled
from governance.services.usage.dependents import Use

RECENT_DAYS = 30


class ReadCounts:
    """The recent daily counts of some uses, fetched in one query. Days are UTC days, and end with today."""

    def __init__(self, uses: Iterable[Use], now: datetime, days: int = RECENT_DAYS) -> None:
        today = now.astimezone(UTC).date()
        self.days = [today - timedelta(days=back) for back in reversed(range(days))]
        self._counts: defaultdict[int, Counter[date]] = defaultdict(Counter)
        for use_id, day, count in _totals({use.id for use in uses}, self.days[0]):
            self._counts[use_id][min(day, today)] += count

    def daily(self, uses: Iterable[Use]) -> list[int]:
        """One query may read many fields, so a reader's day counts as its busiest field does, not as their sum."""
        by_reader: defaultdict[int, Counter[date]] = defaultdict(Counter)
        for use in uses:
            by_reader[use.reader_id] |= self._counts[use.id]
        return [sum(counts[day] for counts in by_reader.values()) for day in self.days]

    def total(self, uses: Iterable[Use]) -> int:
        return sum(self.daily(uses))


@compiled
def _totals(use_ids: Collection[int], since: date) -> QuerySet[DailyRead, Any]:
    return DailyRead.objects.filter(use__in=use_ids, day__gte=since).values_list("use", "day").annotate(Sum("count"))
