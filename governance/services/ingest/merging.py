"""Making one source of two that are the same database under two names."""

from django.db.models import F

from governance.engine.deprecations.coverage import CONNECTED, EVERY_SERVER, Part, folded
from governance.engine.usage.servers import ServerLogs
from governance.models import Batch, Connection, DailyRead, Source, Upload, User, bulk
from governance.services import audit, heartbeat
from governance.services.errors import Invalid
from governance.services.ingest import daily_reads, receiving, scans, servers
from governance.services.ingest.rights import Rights
from governance.services.lineage import builds
from governance.services.locks import bulk_transaction, lock_contracts, lock_named
from governance.services.usage import coverage, kept_queries, readers, source_catalogs, sources


def merge(source: Source, *, into: Source, actor: User) -> None:
    """Its batches and contracts move, and its name becomes another name of `into`.

    Logs that show two servers stay apart, so merging a replica into its primary hides nothing.
    """
    if source == into:
        raise Invalid("Choose another source than this one.", field="into")
    with bulk_transaction():
        lock_named(readers.LOCK)
        bound = _require_rights(source, into, actor)
        lock_contracts(bound)
        _move_connection(source, into)
        moved = list(source.batches.order_by(F("first_at").asc(nulls_first=True), "id"))
        for batch in moved:
            _move_batch(batch, source, into)
        _move_bindings(source, into)
        coverage.rebuild(into, bound)
        scans.describe(into)
        source_catalogs.merge(source, into)
        builds.merge(source, into)
        kept_queries.drop_unless_wanted(into)
        _pass_on_name(source, into, actor)
        source.delete()
        heartbeat.soon()
    for batch in moved:
        _count_once(batch)


def _require_rights(source: Source, into: Source, actor: User) -> set[int]:
    """Gives the contracts whose coverage may change."""
    bound: set[int] = set()
    for each in (source, into):
        if not Source.objects.filter(pk=each.pk).exists():
            raise Invalid(f'"{each}" has just been merged into another source.', field="into")
        each.refresh_from_db()
        sources.require_sender(actor, each)
        Rights(actor, each).require_cover(receiving.bound_to(each))
        bound |= receiving.bound_to(each)
    return bound


def _move_batch(batch: Batch, source: Source, into: Source) -> None:
    if batch.server not in (EVERY_SERVER, *CONNECTED):
        name = source.servers.get(str(batch.server), [""])[0]
        logs = ServerLogs.of(name, batch.marks.splitlines())
        batch.server = servers.number_for(into, logs, None, covers=batch.covers_from is not None)
    if into.batches.filter(key=batch.key).exists():
        batch.key = f"{batch.pk}-{batch.key}"[:200]
    batch.source = into
    batch.save(update_fields=["server", "key", "source"])


def _move_bindings(source: Source, into: Source) -> None:
    """A contract that waited for either source waits for the one that is left."""
    kept = {binding.contract_id: binding for binding in into.bindings.all()}
    for binding in source.bindings.all():
        settled = [_unnumbered(part) for part in coverage.parts_of(binding.settled)]
        other = kept.get(binding.contract_id)
        if other is None:
            binding.source, binding.settled = into, coverage.written_parts(folded(settled))
            binding.save()
            continue
        other.settled = coverage.written_parts(folded([*coverage.parts_of(other.settled), *settled]))
        if not binding.unbound_at:
            other.unbound_at, other.unbound_reason = None, ""
        other.save()
        binding.delete()


def _unnumbered(part: Part) -> Part:
    return part if part.server in CONNECTED else part._replace(server=EVERY_SERVER)


def _move_connection(source: Source, into: Source) -> None:
    if Connection.objects.filter(source__in=(source, into)).count() > 1:
        raise Invalid("Both sources have a connection. Remove one of the two first.", field="into")
    Connection.objects.filter(source=source).update(source=into)


def _pass_on_name(source: Source, into: Source, actor: User) -> None:
    into.former_names = [*into.former_names, source.name, *source.former_names]
    into.last_received_at = max(filter(None, (into.last_received_at, source.last_received_at)), default=None)
    into.save(update_fields=["former_names", "last_received_at"])
    Upload.objects.filter(source=source.name).update(source=into.name)
    summary = f'merged the source "{source}" into "{into}"'
    audit.record(actor, "source.merged", summary, team=into.team, data={"source": into.name, "from": source.name})


def _count_once(batch: Batch) -> None:
    """A log that was sent under both names. No status depends on a count, so this can follow a little at a time."""
    timed = DailyRead.objects.filter(batch=batch).exclude(times="").order_by("use")
    for keys in bulk.chunks(list(timed.values_list("use", "day", "evidence"))):
        with bulk_transaction():
            lock_named(readers.LOCK)
            daily_reads.recount(keys, batch.source_id)
