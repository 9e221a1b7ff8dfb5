"""Taking an import back, with its reads and its coverage, on the record."""

from django.db import transaction
from django.utils import timezone

from governance.models import Batch, DailyRead, FieldUse, Source, Upload, User, bulk
from governance.services import audit, heartbeat
from governance.services.errors import Forbidden, Refused
from governance.services.ingest import daily_reads, receiving, scans, spool
from governance.services.lineage import builds
from governance.services.locks import bulk_transaction, lock_contracts, lock_named
from governance.services.usage import coverage, readers, source_catalogs, sources

ROWS_AT_ONCE = 5_000


def take_back_batch(batch: Batch, *, actor: User, reason: str = "") -> None:
    """The coverage goes first, so that no moment is ever covered without its reads. If this dies, do it again."""
    sources.require_sender(actor, batch.source)
    _withdraw(batch, actor, reason.strip())
    _delete(batch)
    if batch.upload_id:
        emptied = Upload.objects.filter(pk=batch.upload_id, state=Upload.State.DONE, batches=None)
        emptied.update(state=Upload.State.TAKEN_BACK)


def may_take_back(actor: User, upload: Upload) -> bool:
    if source := sources.find(upload.source):
        return sources.may_send(actor, source)
    return actor.is_admin or upload.sent_by_id == actor.pk


def take_back_upload(upload: Upload, *, actor: User, reason: str = "") -> None:
    """One that is still waiting, or being read, stops."""
    if not may_take_back(actor, upload):
        raise Forbidden(f'Only those who may send to "{upload.source}" can take this upload back.')
    _stop(upload, actor, reason.strip())
    spool.delete(upload.spool)
    for batch in upload.batches.select_related("source"):
        take_back_batch(batch, actor=actor, reason=reason)
    Upload.objects.filter(pk=upload.pk).update(state=Upload.State.TAKEN_BACK)


@transaction.atomic
def _stop(upload: Upload, actor: User, reason: str) -> None:
    """The worker holds this row while it stores a part, and looks at its state before each."""
    state = Upload.objects.select_for_update().get(pk=upload.pk).state
    if state == Upload.State.DONE and "views" in upload.options and len(upload.files) == 1:
        source_catalogs.take_back_dump(upload)
        summary = f'took back the schema dump {str(upload)[:200]} from "{upload.source}"'
        audit.record(actor, "usage.taken_back", summary, reason=reason, data={"source": upload.source})
    elif state == Upload.State.DONE and not upload.batches.exists():
        raise Refused("Its batch was pruned, or later logs were added to it. See the batches on its source's page.")
    if state in Upload.UNFINISHED:
        Upload.objects.filter(pk=upload.pk).update(state=Upload.State.TAKEN_BACK, finished_at=timezone.now())
        summary = f'stopped the upload of {str(upload)[:200]} for "{upload.source}"'
        data = {"source": upload.source, "upload": upload.pk}
        audit.record(actor, "usage.taken_back", summary, reason=reason, data=data)


def _withdraw(given: Batch, actor: User, reason: str) -> None:
    with bulk_transaction():
        lock_named(readers.LOCK)
        batch = Batch.objects.select_related("source").filter(pk=given.pk).first()
        if batch is None:
            return
        source, covered = batch.source, coverage.contracts_of(batch)
        lock_contracts(receiving.bound_to(source))
        summary = f'took back "{batch.label or batch.key}" from the source "{source}", with its reads and coverage'
        data = {"source": source.name, "batch": batch.key, "upload": batch.upload_id, "rows": batch.rows}
        audit.record(actor, "usage.taken_back", summary, reason=reason, team=source.team, data=data)
        source_catalogs.take_back(batch)
        batch.key = f"taken-back-{batch.pk}"  # or the same logs, sent now, would join it and lose their reads
        batch.scanned, batch.marks, batch.first_at, batch.last_at = False, "", None, None
        batch.sightings.all().delete()
        builds.take_back(batch)
        coverage.cover(batch, [], merge=False)
        _unbind_uncovered(source, covered if source.batches.exclude(pk=batch.pk).exists() else None)
        scans.describe(source)


def _unbind_uncovered(source: Source, among: set[int] | None) -> None:
    """A mistaken import must not leave contracts waiting for its source. With no batch left, none waits."""
    bindings = source.bindings.filter(unbound_at=None, spans=[])
    if among is not None:
        bindings = bindings.filter(contract__in=among)
    empty = [each.pk for each in bindings if not any(part.spans for part in coverage.parts_of(each.parts))]
    source.bindings.filter(pk__in=empty).delete()


def _delete(batch: Batch) -> None:
    """A few rows at a time, since an upload may have millions."""
    rows = DailyRead.objects.filter(batch=batch.pk)
    for ids in bulk.chunks(list(rows.order_by("use").values_list("pk", flat=True)), ROWS_AT_ONCE):
        with bulk_transaction():
            lock_named(readers.LOCK)
            some = DailyRead.objects.filter(pk__in=ids)
            uses = FieldUse.objects.filter(pk__in=some.values("use"))
            lock_contracts(uses.values_list("track__contract", flat=True).distinct())
            daily_reads.delete_rows(some, batch.source_id)
    with transaction.atomic():
        Batch.objects.filter(pk=batch.pk).delete()
        heartbeat.soon()
