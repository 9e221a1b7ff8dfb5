"""Recording a run, and judging it at once."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import uuid4

from django.db import transaction
from django.utils import timezone

from governance.engine import contract as engine
from governance.engine.changes.pairing import locate
from governance.engine.paths import FieldPath, format_path
from governance.engine.quality.result import CLOCK_SKEW
from governance.models import Contract, Run, Track, User
from governance.notices.texts.incidents import moment
from governance.services.errors import Invalid
from governance.services.locks import lock_contracts
from governance.services.permissions import require_owner
from governance.services.quality import objectives, run_checks
from governance.services.tracks import served, served_track

if TYPE_CHECKING:
    from governance.engine.quality.tables.measuring import Measured

EARLIEST = datetime(1900, 1, 1, tzinfo=UTC)
UNDATED = "The newest row is dated in the future or before 1900, so this run does not count towards freshness."
RESEND = timedelta(minutes=1)
REPORTING = timedelta(days=7)
OUTCOME = ("table", "run_id", "fingerprint", "rows", "quarantined", "expected_rows")
MOST_UNKNOWN = 200  # names that are looked up loosely, which is slow


@dataclass(frozen=True, kw_only=True)
class Report:
    table: str = ""
    run_id: str = ""
    fingerprint: str = ""
    data_time: datetime | None = None  # now by default
    newest: datetime | None = None  # as found in the data, so it may be any row's mistake
    rules_not_run: int = 0
    partial: bool = False  # a stretch of a stream, and no whole load
    rows: int | None = None
    quarantined: int | None = None
    expected_rows: int | None = None
    loaded: int | None = None  # where `rows` are a whole table's, the valid ones of its latest load
    passed: bool | None = None  # by default, whether nothing was quarantined or violated
    violations: Sequence[Mapping[str, Any]] | None = None  # field, rule, rows, message, quarantined
    fields: Mapping[str, Mapping[str, float | None]] = field(default_factory=dict)
    latency: Mapping[str, float] = field(default_factory=dict)

    @property
    def verdict(self) -> bool | None:
        if self.passed is not None or (self.quarantined is None and self.violations is None):
            return self.passed
        return not (self.quarantined or self.violations)

    @property
    def valid(self) -> int | None:
        return None if self.rows is None else self.rows - (self.quarantined or 0)


class Recorded(NamedTuple):
    run: Run
    created: bool
    warnings: list[str]


@transaction.atomic
def record(contract: Contract, report: Report, *, actor: User, major: int | None = None) -> Recorded:
    """Store a run as of now, unless it is stored already, and open or end the incidents that follow from it."""
    require_owner(actor, contract)
    lock_contracts([contract.pk])
    track, now = _track(contract, major), timezone.now()
    report = _dated(report, now)
    _require_sound(report, now)
    table = _table(track.current.parsed, report.table)
    keys = _keys(report, table, now)
    if known := _sent_before(track, keys, now):
        return Recorded(known, False, [])
    names = _Names(track.current.parsed, table)
    run = _build(track, table, report, names, now)
    run.key, run.reported_by = keys[0], actor
    _store(run)
    return Recorded(run, True, [*names.warnings(), *([UNDATED] if report.newest else [])])


def record_measured(
    track: Track, table: str, newest: datetime | None, measured: "Measured | None", *, is_dated: bool
) -> None:
    """What Forewarn found in a table, or only its newest row's time. The caller holds the contract's lock.

    It brings data only if that row is newer than any before, so looking again delivers nothing.
    """
    now, own = timezone.now(), track.runs.filter(table=table)
    known = (
        own.filter(is_timed=True, backfill=False, data_time__isnull=False).values_list("data_time", flat=True).first()
    )
    is_new = newest is not None and newest >= EARLIEST and (known is None or newest > known)
    run = Run(track=track, table=table, key=uuid4().hex, at=now, is_timed=is_dated)
    run.judged, run.data_time = not track.current.parsed.is_draft, min(newest, now) if newest and is_new else None
    if measured:
        run.rows, run.passed = measured.rows, not measured.violations
        run.violations = [asdict(each) for each in measured.violations]
        run.measurements = measured.fields
        # A job that reports its loads knows their size better.
        sized = own.filter(reported_by__isnull=False, rows__isnull=False, backfill=False, partial=False)
        if not sized.filter(at__gte=now - REPORTING).exists():
            run.loaded = measured.loaded
    if measured or is_new:
        _store(run)


def _store(run: Run) -> None:
    promises, comparisons = objectives.of_table(run.track, run.table), run_checks.compare(run)
    run.drift = [
        {"kind": each.kind, "field": each.field, "message": each.words} for each in comparisons if each.drifted
    ]
    objectives.note_lapses(promises, run.at)
    run.save()
    if run.judged:
        objectives.judge(promises, run)
        run_checks.judge_validation(run)
        run_checks.judge_drift(run, comparisons)


def _track(contract: Contract, major: int | None) -> Track:
    """A job may still name the major that an in-place one replaced."""
    renumbered = served(contract).filter(versions__major=major).first() if major is not None else None
    return renumbered or served_track(contract, major)


def _dated(report: Report, now: datetime) -> Report:
    """`newest` becomes the data time. It stays only where it cannot be true, and then the run makes nothing fresh."""
    if report.data_time or not report.newest:
        return replace(report, newest=None)
    if EARLIEST <= report.newest <= now + CLOCK_SKEW:
        return replace(report, data_time=report.newest, newest=None)
    return report


def _require_sound(report: Report, now: datetime) -> None:
    if report.data_time and report.data_time > now + CLOCK_SKEW:
        when = report.data_time.isoformat(timespec="seconds")
        message = f"The data time {when} is in the future: it is now {moment(now)}. Check the clock and the time zone."
        raise Invalid(message, field="data_time")
    if report.data_time and report.data_time < EARLIEST:
        raise Invalid("The data time is before 1900.", field="data_time")
    if report.rows is None and (report.quarantined or report.expected_rows is not None):
        raise Invalid("Send rows too: the other counts are compared with it.", field="rows")
    if (report.quarantined or 0) > (report.rows or 0):
        raise Invalid("More rows were quarantined than there are rows.", field="quarantined")


def _table(parsed: engine.Contract, text: str) -> str:
    names = [table.name for table in parsed.tables]
    if not names or (not text and len(names) == 1):
        return names[0] if names else ""
    stored = {name.lower(): each.name for each in parsed.tables for name in (each.stored_name, each.name)}
    if found := text if text in names else stored.get(text.lower()):
        return found
    problem = f"has no table {text!r}" if text else "has several tables"
    raise Invalid(f"{parsed.slug} {problem}. Name one of: {', '.join(names[:20])}.", field="table")


def _keys(report: Report, table: str, now: datetime) -> list[str]:
    """This run's key; then, for a report with nothing to tell it from the next load's, the key of a minute ago."""
    said = asdict(report) | {"table": table, "data_time": report.data_time and report.data_time.timestamp()}
    for name in ("newest", "rules_not_run", "partial", "loaded"):  # counts and fingerprints tell such runs apart
        del said[name]
    if report.run_id:  # a scheduler's retry keeps the id, and another outcome must not be lost
        said = {name: said[name] for name in OUTCOME} | {"passed": report.verdict}
    # Every empty file has the same fingerprint.
    named = report.run_id or report.data_time or (report.fingerprint and report.rows)
    minutes = [None] if named else [(now - RESEND * back).timestamp() // RESEND.seconds for back in (0, 1)]
    return [sha256(json.dumps([said, minute], sort_keys=True).encode()).hexdigest() for minute in minutes]


def _sent_before(track: Track, keys: list[str], now: datetime) -> Run | None:
    found = track.runs.filter(key__in=keys)
    return next((run for run in found if run.key == keys[0] or now - run.at < RESEND), None)


class _Names:
    """Finds the fields that a report names. A job may run ahead of the published contract, so none is refused."""

    def __init__(self, parsed: engine.Contract, table: str) -> None:
        self.parsed, self.table = parsed, (table,) if table else ()
        own = [each.path for each in parsed.walk() if each.path[0] == table]
        self.known = {format_path(path[skip:]): path for skip in (1, 0) for path in own}
        self.unknown: dict[str, None] = {}

    def find(self, text: str) -> FieldPath:
        """The table itself for a name that is none of its fields."""
        if path := self.known.get(text):
            return path
        path = locate(self.parsed, text, self.table) if len(self.unknown) < MOST_UNKNOWN else ()
        if len(path) > 1 and path[:1] == self.table:
            return path
        if text and path != self.table:
            self.unknown[text] = None
        return self.table

    def warnings(self) -> list[str]:
        listed = ", ".join(list(self.unknown)[:10])
        return [f"These are not fields of the published contract, so they are not tracked: {listed}."] if listed else []


def _build(track: Track, table: str, report: Report, names: _Names, now: datetime) -> Run:
    measurements = {
        format_path(path): {name: value for name, value in figures.items() if value is not None}
        for text, figures in report.fields.items()
        if len(path := names.find(text)) > 1
    }
    data_time = _data_time(report, now, _undated(names, measurements))
    newest = track.runs.filter(table=table, is_timed=True, backfill=False, data_time__isnull=False).values_list(
        "data_time", flat=True
    )
    return Run(
        track=track,
        table=table,
        run_id=report.run_id,
        at=now,
        judged=not track.current.parsed.is_draft,
        data_time=data_time,
        backfill=bool(data_time and data_time < (newest.first() or data_time)),
        passed=report.verdict,
        rules_not_run=report.rules_not_run,
        partial=report.partial,
        rows=report.rows,
        valid=report.valid,
        expected_rows=report.expected_rows,
        loaded=report.loaded,
        violations=[_violation(each, names) for each in report.violations or ()],
        measurements=measurements,
        latency=dict(report.latency),
    )


def _undated(names: _Names, measurements: Mapping[str, Mapping[str, float]]) -> bool:
    """Whether the field that freshness is measured on is null throughout."""
    levels = [level for level in names.parsed.service_levels if level.name == "freshness"]
    paths = [locate(names.parsed, text.strip()) for level in levels for text in level.element.split(",")]
    own = [format_path(path) for path in paths if len(path) > 1 and path[:1] == names.table]
    return bool(own) and all(measurements.get(path, {}).get("null_rate") == 1 for path in own)


def _data_time(report: Report, now: datetime, undated: bool) -> datetime | None:
    """Quarantined rows reach nobody, so they make nothing fresh. Nor does an empty load, unless it gives a time."""
    if report.newest or (report.valid == 0 and report.rows):
        return None
    if report.data_time:
        return min(report.data_time, now)
    return None if report.valid == 0 or undated else now


def _violation(sent: Mapping[str, Any], names: _Names) -> dict[str, Any]:
    named = sent.get("field", "")
    return {
        "field": format_path(names.find(named)),
        "rule": sent["rule"],
        "rows": sent.get("rows", 0),
        "message": sent.get("message") or f"{named or 'The data'} breaks the rule {sent['rule']}",
        "quarantined": sent.get("quarantined", True),
    }
