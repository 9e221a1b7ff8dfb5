"""The company's nightly loads, as the runs that their jobs would report."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from random import Random
from typing import Any

from django.utils import timezone

from governance.demo import clock, company
from governance.services.quality import runs

FIRST_DAY = -10
WEEKDAY_SHARE = (1.04, 1.0, 0.98, 0.97, 0.99, 1.02, 1.05)


def between(start: datetime, end: datetime) -> Iterator[tuple[datetime, Callable[[], None]]]:
    for day in range(max(clock.day_of(start), FIRST_DAY), clock.day_of(end) + 1):
        for slug, entry in company.facts()["loads"].items():
            at = clock.at(day, entry["hour"] + Random(f"{slug}{day}").uniform(0, 0.3))
            if start < at <= end and day not in entry.get("missed", ()):
                yield at, partial(_report, slug, entry, day)


def _report(slug: str, entry: dict[str, Any], day: int) -> None:
    contract, luck, now = company.contract(slug), Random(f"{day}{slug}"), timezone.now()
    if contract.archived_at or not contract.owner.is_active:
        return
    rows = round(entry["rows"] * WEEKDAY_SHARE[now.weekday()] * luck.uniform(0.98, 1.02))
    spoiled, mean = entry.get("spoiled", {}).get(day, 0), entry["mean"] * luck.uniform(0.99, 1.01)
    report = runs.Report(
        run_id=f"nightly-{timezone.localdate()}",
        data_time=now - timedelta(minutes=luck.randint(10, 25)),
        rows=rows,
        expected_rows=rows + luck.randint(0, 12),
        quarantined=spoiled,
        violations=[{**entry["breach"], "rows": spoiled}] if spoiled else [],
        fields={entry["amount"]: {"null_rate": 0, "min": 1, "max": round(mean * 24), "mean": mean, "stddev": mean / 2}},
    )
    runs.record(contract, report, actor=contract.owner)
