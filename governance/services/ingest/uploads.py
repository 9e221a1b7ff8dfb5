"""Logs sent through the browser or the API: spooled at once, then scanned by a job of their own."""

import logging
import time
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from governance.engine.deprecations.coverage import union
from governance.engine.errors import InputError
from governance.engine.files import text
from governance.engine.files.moments import DateOrder, find_zone
from governance.engine.limits import MAX_DUMP_BYTES
from governance.engine.paths import ROWS
from governance.engine.usage.batch import UsageBatch, spans_json
from governance.engine.usage.catalog_reports import report_of
from governance.engine.usage.options import Options
from governance.engine.usage.packing import SenderClaim, pack
from governance.engine.usage.results import LogResult
from governance.engine.usage.schema.reports import Report
from governance.models import Contract, Upload, User
from governance.services import audit
from governance.services.errors import Invalid, ServiceError
from governance.services.ingest import scans, servers, spool
from governance.services.locks import bulk_transaction
from governance.services.usage import coverage, scan_catalog, scan_options, source_catalogs, sources

ORPHANED_AFTER = timedelta(hours=1)  # until its row is committed, a new spool looks like one that nobody owns
INTERRUPTED = "The worker stopped before it had finished. Upload the logs again."
UNEXPECTED = "Forewarn failed while reading these logs. An administrator can find the cause in the worker's log."

log = logging.getLogger(__name__)


def submit(*, actor: User, source: str, files: Sequence[Any] = (), views: Any = None, **options: Any) -> Upload:
    """`views` is a schema dump.

    `options`: contracts, start, end, sampled, dialect, search_path, encoding, time_zone, date_order, log_line_prefix.
    """
    if not files and not views:
        raise Invalid("Choose at least one log, or a schema dump.", field="files")
    if views and views.size > MAX_DUMP_BYTES:
        raise Invalid(f"A schema dump may have {MAX_DUMP_BYTES // 10**6} MB. Leave the rows out.", field="views")
    if existing := sources.find(source):
        sources.require_sender(actor, existing)
        source = existing.name
    given = {name: it.isoformat() if isinstance(it, datetime) else it for name, it in options.items() if it}
    _require_sensible(given)
    if views:  # It is spooled as the last file.
        given["views"], files = views.name, [*files, views]
    name = spool.write(files)
    try:
        return _enqueue(
            Upload(source=source, files=[it.name for it in files], spool=name, options=given, sent_by=actor)
        )
    except BaseException:
        spool.delete(name)
        raise


def _require_sensible(given: dict[str, Any]) -> None:
    try:
        _options(given)
        _scope(given).check(scan_catalog.current(), timezone.now())
    except InputError as error:
        raise Invalid(error.message) from error


@transaction.atomic
def _enqueue(upload: Upload) -> Upload:
    upload.save()
    summary = f'uploaded {len(upload.files):,} log{"s" * (len(upload.files) > 1)} for "{upload.source}"'
    audit.record(upload.sent_by, "usage.uploaded", summary, data={"source": upload.source, "upload": upload.pk})
    return upload


def any_unfinished() -> bool:
    return Upload.objects.filter(state__in=Upload.UNFINISHED).exists()


def process(now: datetime) -> None:
    """The job that reads uploads. Only one runs at a time, so an upload found being read has lost its worker."""
    for upload in Upload.objects.filter(state=Upload.State.READING):
        _fail(upload, INTERRUPTED)  # not tried again: it may be what killed the worker
    waiting = Upload.objects.filter(state=Upload.State.WAITING)
    while next_up := waiting.select_related("sent_by").last():
        if waiting.filter(pk=next_up.pk).update(state=Upload.State.READING):
            _process(next_up)


def tidy(now: datetime) -> None:
    """Delete the spools that a killed process left behind."""
    names = spool.names()
    states = dict(Upload.objects.filter(spool__in=names).values_list("spool", "state"))
    for name in (name for name, state in states.items() if state not in Upload.UNFINISHED):
        spool.delete(name)
    spool.delete_older(names - states.keys(), now - ORPHANED_AFTER)


def _process(upload: Upload) -> None:
    try:
        _store(upload, *_scan(upload))
    except (InputError, ServiceError) as error:
        _fail(upload, str(error))
    except Exception as error:  # its message is left out, as it may quote a query
        place = "".join(traceback.format_tb(error.__traceback__))
        log.error("Upload %s failed with %s\n%s", upload.pk, type(error).__name__, place)
        _fail(upload, UNEXPECTED)


def _scan(upload: Upload) -> tuple[list[LogResult], list[UsageBatch], Report]:
    from governance.engine.usage.analysing import read_views
    from governance.engine.usage.scanner import scan
    from governance.engine.usage.sql.analyser import Analyser

    try:
        catalog, scope, files = scan_catalog.current(), _scope(upload.options), spool.logs(upload.spool, upload.files)
        scope.check(catalog, timezone.now())
        options = scan_options.for_source(sources.find(upload.source), _options(upload.options))
        if "views" in upload.options:
            files.pop()
            with text.stated(options.encoding):
                options = replace(options, views=(spool.text(upload.spool, len(files), upload.files[-1]),))
        if not files:
            return [], [], Report(dump=read_views(Analyser(catalog), options))
        results = scan(files, catalog, options, progress=_reporter(upload))
        batches = pack(results, catalog, scope)
        return results, batches, report_of(results, batches, catalog)
    finally:
        spool.delete(upload.spool)


def _reporter(upload: Upload) -> Callable[[Any], None]:
    reported = time.monotonic()

    def report(progress: Any) -> None:
        nonlocal reported
        if time.monotonic() - reported > 0.5:
            reported = time.monotonic()
            Upload.objects.filter(pk=upload.pk).update(percent=99 * progress.done // max(progress.total, 1))

    return report


def _store(upload: Upload, results: list[LogResult], batches: list[UsageBatch], report: Report) -> None:
    """Each part is a transaction of its own. The last also changes the catalog, and marks the upload as done."""
    reading = Upload.objects.filter(pk=upload.pk, state=Upload.State.READING)
    parts = [part for batch in batches for part in batch.parts()]
    receipts = []
    for part in parts[:-1]:
        with bulk_transaction():
            if not reading.select_for_update().exists():  # it was taken back
                return
            receipts.append(_record(upload, part))
    with bulk_transaction():
        if not reading.select_for_update().exists():
            return
        keys = [scans.key_of(batch, upload) for batch in batches] or [source_catalogs.key_of(upload)]
        catalog, warnings = source_catalogs.update(
            actor=upload.sent_by, source=upload.source, report=report, batches=keys
        )
        summary: dict[str, Any] = {"catalog": {"counts": catalog.counts, "warnings": warnings}}
        if parts:
            summary |= _summary(results, batches, [*receipts, _record(upload, parts[-1])])
        done = {"summary": summary, "source": catalog.source.name}
        reading.update(state=Upload.State.DONE, percent=100, finished_at=timezone.now(), **done)


def _record(upload: Upload, part: UsageBatch) -> scans.Receipt:
    return scans.record(part, actor=upload.sent_by, source=upload.source, label=str(upload), upload=upload)


def _fail(upload: Upload, error: str) -> None:
    spool.delete(upload.spool)
    unfinished = Upload.objects.filter(pk=upload.pk, state__in=Upload.UNFINISHED)
    unfinished.update(state=Upload.State.FAILED, error=error, finished_at=timezone.now())


def _summary(results: list[LogResult], batches: list[UsageBatch], receipts: list[scans.Receipt]) -> dict[str, Any]:
    stored = {receipt.batch.pk: receipt.batch for receipt in receipts}.values()
    covered = Contract.objects.filter(pk__in={pk for batch in stored for pk in coverage.contracts_of(batch)})
    reads = [read for batch in batches for read in batch.reads]
    return {
        "records": sum(result.counts.records for result in results),
        "unparsed": sum(result.counts.unparsed + result.counts.damaged for result in results),
        "rows": len(reads),
        "fields": len({(read.contract, read.field) for read in reads if not read.field.endswith(ROWS)}),
        "readers": len({read.reader.login for read in reads}),
        "contracts": list(covered.values_list("slug", flat=True)),
        "spans": spans_json(union(span for batch in stored for span in coverage.covered_by(batch))),
        "servers": servers.waited_for(receipts[-1].batch.source),
        "left_out": sum((Counter(receipt.left_out) for receipt in receipts), Counter[str]()),
        "not_covered": {slug: why for batch in batches for slug, why in batch.elsewhere.items()},
        "logs": [
            {"file": it.name, "format": it.format, "copy_of": it.copy_of, "records": it.counts.records}
            | asdict(it.counts)
            | {"doubts": it.doubts, "warnings": it.warnings}
            for it in results
        ],
    }


def _scope(given: dict[str, Any]) -> SenderClaim:
    start, end = (datetime.fromisoformat(given[name]) if name in given else None for name in ("start", "end"))
    return SenderClaim(given.get("contracts", ()), start, end)


def _options(given: dict[str, Any]) -> Options:
    from governance.engine.usage.sql.sessions import split_path

    return Options(
        dialect=given.get("dialect", ""),
        search_path=split_path(given["search_path"]) if "search_path" in given else None,
        encoding=text.known_encoding(given.get("encoding", text.UTF_8)),
        time_zone=find_zone(given["time_zone"]) if "time_zone" in given else None,
        date_order=DateOrder(given["date_order"]) if "date_order" in given else None,
        log_line_prefix=given.get("log_line_prefix", ""),
        sampled=given.get("sampled", False),
        keep_times=True,
    )
