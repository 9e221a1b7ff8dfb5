"""The incidents that need no service level: a failed validation, and drift."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from governance.engine.paths import format_path, parse_path
from governance.engine.quality.service_levels import drift
from governance.models import Incident, Run
from governance.services.quality import incidents, objectives
from governance.services.quality.incidents import Breach

AROUND_A_WEEK = timedelta(hours=12)
CALM = timedelta(hours=1)  # for which a stream must pass, or each stray message would alert everyone twice
RHYTHM = 2  # runs on each side of this time last week


def judge_validation(run: Run) -> None:
    """A report that says nothing of validation, such as a bare row count, clears nothing."""
    key = _key(Incident.Kind.VALIDATION, run)
    if run.passed is False:
        incidents.alert(incidents.note(run.track, _failure(run, key)))
    elif run.passed and run.rows != 0:
        for incident in incidents.running(run.track).filter(key=key):
            if objectives.supersedes(run, incident) and not _is_too_soon(run, incident):
                incidents.end(
                    incident, "A later measurement was good." if run.is_measured else "A later run passed validation."
                )


def _is_too_soon(run: Run, incident: Incident) -> bool:
    return run.partial and incident.run is not None and run.at - incident.run.at < CALM


def _key(kind: str, run: Run) -> str:
    """A measurement is of a whole table and of a few rules, so it and a load's report never end each other's."""
    return f"{kind}/measured:{run.table}" if run.is_measured else f"{kind}:{run.table}"


def _failure(run: Run, key: str) -> Breach:
    fields = list(dict.fromkeys(each["field"] for each in run.violations))
    of_fields = all(len(parse_path(each)) > 1 for each in fields)
    counts = f": {run.quarantined:,} of {run.rows:,} rows were quarantined" if run.quarantined else ""
    summary = f"A run failed validation{counts}."
    if run.is_measured:
        summary = f"A measurement of the table found that {run.violations[0]['message']}."
    return Breach(
        key=key,
        kind=Incident.Kind.VALIDATION,
        table=run.table,
        summary=summary,
        since=run.at,
        fields=fields if of_fields else (),
        findings=[f"{each['message']} ({each['rows']:,} row{'s' * (each['rows'] != 1)})" for each in run.violations],
        run=run,
    )


def compare(run: Run) -> list[drift.Comparison]:
    """Against the earlier runs of its table. Call it before the run is stored."""
    if run.backfill:
        return []
    earlier = run.track.runs.filter(table=run.table, backfill=False, reported_by__isnull=run.is_measured)
    earlier = earlier.filter(partial=run.partial)
    if run.is_measured:
        earlier = earlier.filter(rows__isnull=False)
    recent = list(_samples(earlier[: drift.HISTORY]))
    sample = drift.Sample(at=timezone.localtime(run.at), rows=run.rows, fields=run.measurements)
    volume = None
    if not run.partial:
        volume = drift.compare_volume(sample, recent, _week_ago(earlier.filter(rows__isnull=False), run))
    # The average of a key or a counter means nothing.
    keys = {format_path(each.path) for each in run.track.current.parsed.walk() if each.primary_key or each.unique}
    found = drift.compare_fields(sample, recent)
    kept = [each for each in found if not (each.kind is drift.Kind.NUMERIC_SHIFT and each.field in keys)]
    return [*kept, volume] if volume else kept


def _week_ago(earlier: QuerySet[Run], run: Run) -> list[drift.Sample]:
    then = timezone.localtime(run.at) - drift.WEEK
    before = list(_samples(earlier.filter(at__range=(then - AROUND_A_WEEK, then))[:RHYTHM]))
    after = list(_samples(earlier.filter(at__gt=then, at__lt=then + AROUND_A_WEEK).reverse()[:RHYTHM]))
    if before or (after and after[0].at - then < timedelta(hours=1)):
        return before + after
    older = list(_samples(earlier.filter(at__lt=then)[:1]))  # without one, there is not yet a week of history
    return older and (after or older)


def _samples(runs: QuerySet[Run]) -> Iterator[drift.Sample]:
    for at, rows, fields, found in runs.values_list("at", "rows", "measurements", "drift"):
        drifted = frozenset((each["kind"], each["field"]) for each in found)
        yield drift.Sample(at=timezone.localtime(at), rows=rows, fields=fields, drifted=drifted)


def judge_drift(run: Run, comparisons: list[drift.Comparison]) -> None:
    """One incident for each kind and table, so that a load that empties a hundred fields alerts once."""
    running = {each.key: each for each in incidents.running(run.track)}
    for kind in drift.Kind:
        key, made = _key(kind, run), [each for each in comparisons if each.kind is kind]
        if found := [each for each in made if each.drifted]:
            incidents.alert(incidents.note(run.track, _drift(run, key, found)))
        elif made and key in running and _covers(made, running[key], run):
            incidents.end(running[key], f"It is in line with recent runs. {_about(made, running[key]).words}")


def _covers(made: list[drift.Comparison], incident: Incident, run: Run) -> bool:
    parsed = run.track.current.parsed
    return {each for each in incident.fields if parsed.find(parse_path(each))} <= {each.field for each in made}


def _about(made: list[drift.Comparison], incident: Incident) -> drift.Comparison:
    return next((each for each in made if each.field in incident.fields), made[0])


def _drift(run: Run, key: str, found: list[drift.Comparison]) -> Breach:
    more = len(found) - 1
    return Breach(
        key=key,
        kind=found[0].kind,
        table=run.table,
        summary=found[0].words + (f" {more:,} more field{'s' * (more > 1)} drifted too." if more else ""),
        since=run.at,
        fields=[each.field for each in found if each.field],
        findings=[each.words for each in found] if more else (),
        run=run,
    )
