"""Whether a run is unlike the recent ones.

The usual range of a figure is that of the recent runs, less the highest and the lowest. A run drifts when it lies
outside that range by more than chance explains, and by enough to matter.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from math import log, sqrt
from statistics import median

HISTORY = 30  # runs
LEAST_HISTORY = 10
LEAST_ROWS = 20  # fewer say nothing about a field
SPREADS = 6
LEAST_NULL_RISE = 0.02
LEAST_SHIFT = 0.25  # of the field's own standard deviation
VOLUME_FACTOR = 2
WEEK = timedelta(days=7)


class Kind(StrEnum):
    NULL_SPIKE = "null_spike"
    NUMERIC_SHIFT = "numeric_shift"
    UNUSUAL_VOLUME = "unusual_volume"


@dataclass(frozen=True, slots=True, kw_only=True)
class Sample:
    at: datetime  # in local time, which decides what a weekend is
    rows: int | None
    fields: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # by path, as a run keeps them
    drifted: frozenset[tuple[str, str]] = frozenset()  # the kind and field of its own findings


@dataclass(frozen=True, slots=True)
class Comparison:
    kind: Kind
    field: str  # empty for volume
    drifted: bool
    words: str


def compare_fields(run: Sample, recent: Sequence[Sample]) -> Iterator[Comparison]:
    """A comparison for each figure that has enough history. The others are left out: they are not known to be fine."""
    if _is_small(run):
        return
    recent = [each for each in recent if not _is_small(each)]
    for path in run.fields:
        for kind, figure, compare in ((Kind.NULL_SPIKE, "null_rate", _nulls), (Kind.NUMERIC_SHIFT, "mean", _shift)):
            peers = [each for each in recent if figure in each.fields.get(path, ())]
            if figure in run.fields[path] and len(peers) >= LEAST_HISTORY:
                yield compare(path, run, [each.fields[path] for each in _ordinary(peers, kind, path)])


def compare_volume(run: Sample, recent: Sequence[Sample], week_ago: Sequence[Sample]) -> Comparison | None:
    """Volume has a weekly rhythm, so it waits for runs from this time last week, and may be like them."""
    recent = [each for each in recent if each.rows is not None]
    rhythm = [each.rows for each in week_ago if each.rows is not None]
    if run.rows is None or len(recent) < LEAST_HISTORY or not rhythm:
        return None
    peers = _ordinary(recent, Kind.UNUSUAL_VOLUME, "")
    alike = [each for each in peers if _is_weekend(each) == _is_weekend(run)]
    counts = [each.rows or 0 for each in (alike if len(alike) >= LEAST_HISTORY - 2 else peers)]
    low, high = min(*_usual(counts), *rhythm), max(*_usual(counts), *rhythm)
    nearest = min(max(run.rows, low), high)
    margin = max(log(VOLUME_FACTOR), SPREADS / 2 * _spread([log(count + 1) for count in counts]))
    far = abs(log((run.rows + 1) / (nearest + 1))) > margin
    drifted = far and abs(run.rows - nearest) > SPREADS * sqrt((run.rows + nearest) / 2)
    return Comparison(Kind.UNUSUAL_VOLUME, "", drifted, f"The run has {run.rows:,} rows; {low:,} to {high:,} is usual.")


def _nulls(path: str, run: Sample, peers: Sequence[Mapping[str, float]]) -> Comparison:
    """A measured table is compared as a whole, and then by its latest load."""
    figures = run.fields[path]
    whole = _rise(path, figures["null_rate"], [each["null_rate"] for each in peers], run.rows, "rows")
    loads = [each["load_null_rate"] for each in peers if "load_null_rate" in each]
    if whole.drifted or "load_null_rate" not in figures or len(loads) < LEAST_HISTORY:
        return whole
    return _rise(path, figures["load_null_rate"], loads, figures["load_rows"], "the latest load's rows")


def _rise(path: str, rate: float, rates: Sequence[float], rows: float | None, among: str) -> Comparison:
    low, high = _usual(rates)
    between = (rate + high) / 2
    chance = sqrt(between * (1 - between) / rows) if rows else 0
    drifted = rate - high > max(SPREADS * max(_spread(rates), chance), LEAST_NULL_RISE)
    words = f"{path} is null in {rate:.1%} of {among}; {low:.1%} to {high:.1%} is usual."
    return Comparison(Kind.NULL_SPIKE, path, drifted, words)


def _shift(path: str, run: Sample, peers: Sequence[Mapping[str, float]]) -> Comparison:
    figures, means = run.fields[path], [each["mean"] for each in peers]
    mean, (low, high) = figures["mean"], _usual(means)
    deviation = median(each.get("stddev", 0) for each in peers)
    values = max((run.rows or 0) * (1 - figures.get("null_rate", 0)), 1)
    # The run's own deviation counts, so that one huge value in a skewed field is not taken for a shift.
    chance = max(deviation, figures.get("stddev", 0)) / sqrt(values) if run.rows else 0
    matters = LEAST_SHIFT * deviation or abs(median(means)) / 10
    drifted = max(low - mean, mean - high) > max(SPREADS * max(_spread(means), chance), matters)
    words = f"{path} averages {_figure(mean)}; {_figure(low)} to {_figure(high)} is usual."
    return Comparison(Kind.NUMERIC_SHIFT, path, drifted, words)


def _ordinary(peers: Sequence[Sample], kind: Kind, path: str) -> Sequence[Sample]:
    """Runs that drifted do not define what is usual, until they have lasted so long that too few others are left."""
    calm = [each for each in peers if (kind, path) not in each.drifted]
    return calm if len(calm) >= LEAST_HISTORY else peers


def _usual(values: Sequence[float]) -> tuple[float, float]:
    ordered = sorted(values)
    return ordered[1], ordered[-2]


def _spread(values: Sequence[float]) -> float:
    """The median absolute deviation, scaled to match a standard deviation."""
    middle = median(values)
    return 1.4826 * median(abs(value - middle) for value in values)


def _is_small(run: Sample) -> bool:
    return run.rows is not None and run.rows < LEAST_ROWS


def _is_weekend(run: Sample) -> bool:
    return run.at.weekday() >= 5


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
