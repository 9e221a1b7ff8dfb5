"""Turning reported reads into the rows that they are stored as."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from governance.engine.errors import InputError
from governance.engine.usage.batch import Read
from governance.engine.usage.names import Names
from governance.engine.usage.times import Tally
from governance.models import Contract, DailyRead, bulk
from governance.models.compiled import compiled
from governance.services.errors import Invalid
from governance.services.ingest.daily_reads import Slots
from governance.services.ingest.read_targets import Place, Targets
from governance.services.ingest.summaries import NAMED, Daily, UseKey
from governance.services.usage import readers

CLOCK_SKEW = timedelta(days=1)
EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)
MAX_ROWS = 200_000
STAR = DailyRead.Evidence.STAR.value
TOO_MANY = (
    f"These reads come to more than {MAX_ROWS:,} rows, which is the most for one batch. A row is one field, reader "
    "and day, so * counts once for each field. Send them as several batches."
)


def require_sensible_times(reads: Sequence[Read]) -> None:
    latest = timezone.now() + CLOCK_SKEW
    for number, read in enumerate(reads):
        if not EARLIEST <= (read.first_at or read.at) <= read.at <= latest:
            message = f"reads[{number}]: {read.at.isoformat()} is in the future, or too long ago to be true."
            raise Invalid(message, field="reads")


def contracts_called(slugs: set[str]) -> dict[str, Contract]:
    found = {contract.slug: contract for contract in _called(slugs)}
    if missing := sorted(slugs - found.keys()):
        raise Invalid(f"No contract is registered as {missing[0][:100]!r}.", field="reads")
    return found


@compiled
def _called(slugs: Collection[str]) -> QuerySet[Contract]:
    return Contract.objects.filter(slug__in=slugs).only("slug", "team").order_by()


def reader_ids(wanted: set[Names]) -> dict[Names, int]:
    found: dict[Names, int] = {}
    for chunk in bulk.chunks(wanted):
        found |= readers.reader_ids(chunk)
    return found


def tally(reads: Iterable[Read], targets: Targets, ids: Mapping[Names, int]) -> Slots:
    """Reads of several fields are added up and counted before they are spread, so that too many cost nothing."""
    slots: defaultdict[UseKey, Daily] = defaultdict(dict)
    wide: defaultdict[tuple[str, str, int | None, int], Daily] = defaultdict(dict)
    rows = 0
    for number, read in enumerate(reads):
        contract, field, names, at, count, evidence, first_at, major, times, _, via = read
        places = _places(read, number, targets)
        if not (count and places):
            continue
        if evidence == NAMED and field.endswith("*"):
            evidence = STAR
        daily = slots[(*places[0], ids[names])] if len(places) == 1 else wide[contract, field, major, ids[names]]
        when = (at.astimezone(UTC).date(), evidence)
        if when not in daily:
            rows += len(places)
        if rows > MAX_ROWS:
            raise Invalid(TOO_MANY, field="reads")
        _add(daily, when, Tally(count, first_at or at, at, times, via))
    for (contract, field, major, reader_id), daily in wide.items():
        for track_id, path in targets.as_scanned(contract, field, major):
            for when, counted in daily.items():
                _add(slots[track_id, path, reader_id], when, counted)
    return slots


def with_readers(rows: Slots, ids: Sequence[int]) -> Slots:
    """With ids, for rows whose readers went by their places in a list. Names that are cut alike share one."""
    found: dict[UseKey, Daily] = {}
    for (track_id, path, place), daily in rows.items():
        first = found.setdefault((track_id, path, ids[place]), daily)
        if first is not daily:
            for when, counted in daily.items():
                _add(first, when, counted)
    return found


def _places(read: Read, number: int, targets: Targets) -> list[Place]:
    try:
        if read.scanned:
            return targets.as_scanned(read.contract, read.field, read.major)
        return targets.find(read.contract, read.field, read.major)
    except (Invalid, InputError) as error:
        raise Invalid(f"reads[{number}]: {error.message}", field="reads") from error


def _add(daily: Daily, when: tuple[date, str], counted: Tally) -> None:
    had = daily.get(when)
    daily[when] = had.plus(counted) if had else counted
