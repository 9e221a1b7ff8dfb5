"""Holding a track to its service levels: when a run arrives, when a deadline passes and when a version changes them."""

import logging
from collections.abc import Iterable
from dataclasses import asdict, fields
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from governance.engine.changes.result import Diff
from governance.engine.quality.service_levels.attainment import Attainment, attain, window_start
from governance.engine.quality.service_levels.objectives import Kind, Load, Terms, promised
from governance.models import Incident, MeasuredTable, Objective, Run, Track
from governance.notices.texts.incidents import moment
from governance.services.locks import lock_contracts
from governance.services.quality import incidents
from governance.services.quality.incidents import Breach

LOOK_BACK = 100  # runs, for the last one that measured a promise
_LOAD = [each.name for each in fields(Load)]

log = logging.getLogger(__name__)


def sweep(now: datetime | None = None) -> None:
    """Open an incident for each deadline that has passed. With none, this is one query on an index."""
    now, failures = now or timezone.now(), []
    for pk, contract_id in Objective.objects.filter(due_at__lt=now).order_by().values_list("pk", "track__contract"):
        try:
            _expire(pk, contract_id, now)
        except Exception as error:  # one bad contract must not keep the others' alerts back
            log.exception("Could not judge objective %s", pk)
            failures.append(error)
    if failures:
        raise ExceptionGroup("Some objectives could not be judged", failures)


@transaction.atomic
def _expire(pk: int, contract_id: int, now: datetime) -> None:
    lock_contracts([contract_id])
    for objective in Objective.objects.filter(pk=pk, due_at__lt=now).select_related("track__contract__team"):
        _judge_clock(objective, now)


def of_table(track: Track, table: str) -> list[Objective]:
    return [each for each in track.objectives.all() if each.terms.table == table]


def note_lapses(objectives: Iterable[Objective], now: datetime) -> None:
    """Call before storing a run: a lapse that it ends goes on the record even if no sweep saw it."""
    for objective in objectives:
        if objective.due_at and objective.due_at < now and (load := anchor(objective)):
            incidents.note(objective.track, _lapse(objective, load, objective.due_at))


def judge(objectives: Iterable[Objective], run: Run) -> None:
    for objective in objectives:
        if objective.terms.kind.is_timed:
            _judge_clock(objective, run.at)
        else:
            _judge_run(objective, run)


def _judge_clock(objective: Objective, now: datetime, *, changed: bool = False) -> None:
    if (load := anchor(objective)) is None:
        return
    due = objective.terms.deadline(load, timezone.get_default_timezone())
    objective.due_at = None if due < now else due
    objective.save(update_fields=["due_at"])
    if due < now:
        _breach(objective, _lapse(objective, load, due), now)
    elif load.data_time:
        _keep(objective, f"Data up to {moment(load.data_time)} has arrived.", changed)


def reset_clocks(track: Track, ending: str) -> None:
    """After some runs have ceased to count for time. Where none is left, no deadline runs."""
    for objective in track.objectives.all():
        if objective.terms.kind.is_timed and anchor(objective):
            _judge_clock(objective, timezone.now())
        elif objective.terms.kind.is_timed:
            objective.due_at = None
            objective.save(update_fields=["due_at"])
            for incident in incidents.running(track).filter(key=objective.key):
                incidents.end(incident, ending, recovered=False)


def _lapse(objective: Objective, load: Load, due: datetime) -> Breach:
    terms = objective.terms
    if terms.kind is Kind.DELIVERY:
        summary = f"The delivery due on {moment(due)} did not arrive in time."
    else:
        newest = f"The newest data is from {moment(load.data_time)}" if load.data_time else "No run has brought data"
        summary = f"{newest}, and data is promised {terms.promise}."
    if objective.track.measured_tables.filter(MeasuredTable.IS_STALLED, table=terms.table).exists():
        summary += " Forewarn cannot measure the table now, so it may hold newer data."
    since = max(due, load.at, objective.since)
    return Breach(key=objective.key, kind=terms.kind, table=terms.table, summary=summary, since=since)


def _judge_run(objective: Objective, run: Run, *, changed: bool = False) -> None:
    terms = objective.terms
    if (reading := terms.read(run.load)) is None:
        return
    objective.measured_until = run.at + timedelta(days=terms.window_days)
    objective.save(update_fields=["measured_until"])
    if not reading.met:
        summary, since = f"A run had {reading.words}; the promise is {terms.promise}.", max(run.at, objective.since)
        breach = Breach(key=objective.key, kind=terms.kind, table=terms.table, summary=summary, since=since, run=run)
        _breach(objective, breach, since)
    else:
        _keep(objective, f"A run had {reading.words}.", changed, run)


def _breach(objective: Objective, breach: Breach, now: datetime) -> None:
    incident = incidents.note(objective.track, breach)
    if not incident.alerted_at:
        incidents.alert(incident, budget=attainment(objective, now).budget_words)


def _keep(objective: Objective, ending: str, changed: bool, run: Run | None = None) -> None:
    for incident in incidents.running(objective.track).filter(key=objective.key):
        if changed:
            incidents.end(incident, f"The promise was changed to: {objective.terms.promise}.", recovered=False)
        elif run is None or supersedes(run, incident):
            incidents.end(incident, ending)


def supersedes(run: Run, incident: Incident) -> bool:
    """A good backfill repairs only data as old as its own."""
    bad = incident.run.data_time if incident.run else None
    return not run.backfill or bool(bad and run.data_time and run.data_time >= bad)


def _runs(objective: Objective) -> QuerySet[Run]:
    runs = Run.objects.filter(track=objective.track_id, table=objective.terms.table)
    return runs.filter(is_timed=True) if objective.terms.kind.is_timed else runs


def anchor(objective: Objective, before: datetime | None = None) -> Load | None:
    """The run that sets the deadline: the one with the newest data or, if none brought any, the first."""
    runs = _runs(objective).filter(at__lt=before) if before else _runs(objective)
    loads = runs.values(*_LOAD)
    found = loads.filter(backfill=False, data_time__isnull=False).first() or loads.last()
    return Load(**found) if found else None


def last_measured(objective: Objective) -> Run | None:
    recent, terms = _runs(objective).defer("measurements", "violations", "drift")[:LOOK_BACK], objective.terms
    return next((run for run in recent if terms.read(run.load)), None)


def attainment(objective: Objective, now: datetime) -> Attainment:
    terms, zone = objective.terms, timezone.get_default_timezone()
    start = window_start(terms, now, zone)
    needed = [name for name in _LOAD if name != "latency" or terms.kind is Kind.LATENCY]
    loads = [Load(**row) for row in _runs(objective).filter(at__range=(start, now)).reverse().values(*needed)]
    earlier = anchor(objective, start) if terms.kind.is_timed else None
    return attain(terms, [earlier, *loads] if earlier else loads, since=objective.since, now=now, zone=zone)


def follow(track: Track, diff: Diff) -> None:
    """Bring objectives and incidents in line with a track's new head. The caller holds the contract's lock."""
    parsed = track.current.parsed
    for change in diff.changes:
        if change.new_path and len(change.path) == len(change.new_path) == 1 and change.path != change.new_path:
            track.runs.filter(table=change.path[0]).update(table=change.new_path[0])
    wanted = {} if parsed.is_draft else promised(parsed)
    known = {each.key: each for each in track.objectives.all()}
    gone = known.keys() - wanted.keys()
    track.objectives.filter(key__in=gone).delete()
    for incident in incidents.running(track):
        if parsed.is_draft or incident.key in gone or (incident.table and not any(map(parsed.find, incident.paths))):
            incidents.end(incident, f"Version {track.current} no longer makes this promise.", recovered=False)
    for key, terms in wanted.items():
        _promise(known.get(key) or Objective(track=track, key=key), terms)


def _promise(objective: Objective, terms: Terms) -> None:
    same, now = bool(objective.pk) and objective.terms.measures_as(terms), timezone.now()
    objective.spec, objective.since = asdict(terms), objective.since if same else now
    objective.save()
    if same:
        return
    if terms.kind.is_timed:
        _judge_clock(objective, now, changed=True)
    elif run := last_measured(objective):
        _judge_run(objective, run, changed=True)


def retire(track: Track) -> None:
    track.objectives.all().delete()
    for incident in incidents.running(track):
        incidents.end(incident, f"{track} was retired.", recovered=False)
