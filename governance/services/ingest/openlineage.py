"""OpenLineage events as reads. A run is one batch, and each field that it read counts once."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from hashlib import sha256
from typing import Any

from django.db import transaction

from governance.engine.errors import InputError
from governance.engine.usage.batch import Read
from governance.engine.usage.names import Names
from governance.engine.usage.openlineage import LineageRun, read_event
from governance.engine.usage.results import Evidence
from governance.models import DailyRead, User
from governance.services.errors import Invalid
from governance.services.ingest import batches, lineage
from governance.services.lineage import builds
from governance.services.locks import lock_named
from governance.services.usage import readers, scan_catalog, sources

SOURCE = "openlineage"


def receive(event: Any, *, actor: User) -> int:
    """Store an event's lineage and its reads of contracted fields, and say how many of those it had."""
    try:
        run = read_event(event, scan_catalog.current())
    except InputError as error:
        raise Invalid(error.message) from error
    if run.reads or run.lineage.builds or run.lineage.reads:
        _store(run, actor)
    return len(run.reads)


@transaction.atomic
def _store(run: LineageRun, actor: User) -> None:
    lock_named(readers.LOCK)  # two events of one run must not each replace the other's reads
    source, batch = _source_of(actor), _batch_of(run)
    names = Names(run.job, tags=(f"{SOURCE}:{run.namespace}/{run.job}",))
    now = (Read(it.contract, it.field, names, run.at, 1, it.evidence.value, run.at, it.major) for it in run.reads)
    reads = _once([*_earlier(source, batch), *now])
    stored = batches.record(
        actor=actor, source=source, batch=batch, reads=reads, label=run.job, replace=True, quietly=True
    )
    found = run.lineage
    if run.event_type != "COMPLETE":
        found = replace(found, builds=builds.news_in(stored.source, found.builds))
    lineage.store(stored, found, actor)


def _source_of(actor: User) -> str:
    """A source belongs to one team, and events name none, so each team has its own."""
    if actor.is_admin:
        return SOURCE
    teams = list(actor.teams.values_list("slug", flat=True))
    return f"{SOURCE}:{teams[0] if len(teams) == 1 else actor.email}"[:100]


def _batch_of(run: LineageRun) -> str:
    return run.run_id.lower() if len(run.run_id) <= 100 else sha256(run.run_id.encode()).hexdigest()


def _earlier(source: str, batch: str) -> Iterator[Read]:
    rows = DailyRead.objects.filter(batch__source=sources.find(source), batch__key=batch)
    for row in rows.select_related("use__track__contract", "use__reader").defer("use__days"):
        track, reader = row.use.track, row.use.reader
        names = Names(reader.login, reader.application, tuple(reader.tags))
        yield Read(track.contract.slug, row.use.field, names, row.last_at, 1, row.evidence, row.first_at, track.major)


def _once(reads: Iterable[Read]) -> list[Read]:
    """For each field, the run's strongest evidence and its latest time."""
    found: dict[tuple[str, int | None, str], Read] = {}
    for read in reads:
        key = (read.contract, read.major, read.field)
        other = found.get(key, read)
        stronger = read if Evidence(read.evidence).outweighs(Evidence(other.evidence)) else other
        first_at = min(read.first_at or read.at, other.first_at or other.at)
        found[key] = stronger._replace(at=max(read.at, other.at), first_at=first_at)
    return list(found.values())
