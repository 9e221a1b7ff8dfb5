"""Storing what a scan found. A push and an upload both end here, one part of a batch at a time."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

from django.utils import timezone

from governance.engine.deprecations.coverage import CONNECTED, Part, Span, intersect, union, without
from governance.engine.usage.batch import KeptQuery, Read, Scan, UsageBatch
from governance.engine.usage.names import Names
from governance.engine.usage.servers import ServerLogs
from governance.models import Batch, Contract, Sighting, Source, Upload, User
from governance.services.ingest import daily_reads, lineage, receiving, servers, slots
from governance.services.ingest.read_targets import Targets
from governance.services.ingest.rights import Rights
from governance.services.locks import bulk_transaction, lock_contracts
from governance.services.usage import coverage, kept_queries

# How far a pull's clock may be ahead. Its next span begins where this one ends, so cutting one short leaves a gap.
SYNC_AHEAD = timedelta(minutes=5)


class Receipt(NamedTuple):
    batch: Batch
    left_out: Mapping[str, int]  # reads of other teams' contracts that the sender may not report, by contract


def record(
    sent: UsageBatch, *, actor: User, source: str, label: str = "", upload: Upload | None = None, synced_as: int = 0
) -> Receipt:
    """Add to the batch with the same key, which is another copy or part of the same logs. Nothing is withdrawn.

    `synced_as` is one of coverage.CONNECTED for a connection's batch, to which each sync of the day adds.
    """
    scan = sent.scan
    slots.require_sensible_times(sent.reads)
    with bulk_transaction():
        stored = _batch(receiving.source(source, actor), sent, actor, label, upload, synced_as)
        rights = Rights(actor, stored.source)
        about: list[Read | KeptQuery] = [*sent.reads, *scan.queries]
        named = slots.contracts_called({each.contract for each in about} | {*scan.named, *scan.shown})
        held = {contract.pk for contract in named.values()}
        if scan.covered or scan.sightings or not stored.source.scanned:
            held |= receiving.bound_to(stored.source)
        lock_contracts(held)
        if not synced_as:  # A sync names whatever the database holds, which may be other teams' too.
            rights.require_cover([named[slug].pk for slug in scan.named])
        ids = slots.reader_ids({each.reader for each in about} | {each.reader for each in scan.sightings})
        reads, left_out = _allowed(sent.reads, rights, named, ids)
        rows = slots.tally(reads, Targets(named.values(), scan.revisions), ids)
        bound = [named[slug] for slug in {*scan.named, *scan.shown}]
        receiving.bind(stored.source, [each.pk for each in bound if rights.may_cover(each.team_id)], actor)
        daily_reads.merge_rows(stored, rows)
        stored.rows = stored.reads.count()
        _store_sightings(stored, scan, ids)
        queries = [each for each in scan.queries if rights.may_report(named[each.contract], ids[each.reader])]
        kept_queries.store(stored, queries, ids)
        lineage.store(stored, sent.lineage, actor)
        _cover(stored, sent, rights)
        describe(stored.source)
        receiving.follow_up(held, rows)
    return Receipt(stored, left_out)


def describe(source: Source) -> None:
    """Note on a source whether its batches were scanned, and on which platform."""
    scanned = source.batches.filter(scanned=True)
    platform = scanned.exclude(platform="").order_by("-received_at").values_list("platform", flat=True).first()
    source.scanned, source.platform = scanned.exists(), platform or ""
    source.save(update_fields=["scanned", "platform"])


def key_of(sent: UsageBatch, upload: Upload | None) -> str:
    """Each upload has batches of its own, so that it can be taken back alone."""
    return f"upload-{upload.pk}-{sent.key}" if upload else sent.key


def _batch(source: Source, sent: UsageBatch, actor: User, label: str, upload: Upload | None, synced_as: int) -> Batch:
    """Two servers' logs can begin alike, and then have one key, which the second must not share."""
    logs = ServerLogs.of(sent.scan.server, sent.scan.marks)
    key = key_of(sent, upload)
    earlier = source.batches.filter(key=key).first()
    covers = any(each.spans for each in sent.scan.covered)
    server = synced_as or servers.number_for(source, logs, earlier, covers=covers)
    if earlier and earlier.server not in (0, server):
        key = f"{key[:190]}-{server}"
    stored = receiving.batch(source, key, actor, label)
    stored.scanned, stored.server, stored.upload = True, server, upload
    stored.platform = sent.scan.platform or stored.platform
    servers.note_logs(stored, sent.scan.marks)
    return stored


def _cover(batch: Batch, sent: UsageBatch, rights: Rights) -> None:
    entries = _entries(batch, sent.scan, rights)
    if batch.server in CONNECTED and entries:
        for entry in entries:
            coverage.extend(batch, entry)
    else:
        coverage.cover(batch, entries, merge=True)
        _mend_earlier_copies(batch, sent)


def _mend_earlier_copies(batch: Batch, sent: UsageBatch) -> None:
    """Only a whole copy of the same logs closes a hole, and only between its own statements."""
    statements = ServerLogs.of("", sent.scan.marks).span
    if not (statements and sent.scan.covered):
        return
    spans = union(span for covered in sent.scan.covered for span in covered.spans)
    holes = [hole for covered in sent.scan.covered for hole in covered.holes]
    whole = without(intersect(spans, (statements,)), holes)
    coverage.mend(batch, whole)
    for copy in batch.source.batches.filter(key__endswith=sent.key, server=batch.server).exclude(pk=batch.pk):
        coverage.mend(copy, whole)


def _allowed(
    reads: Sequence[Read], rights: Rights, named: Mapping[str, Contract], ids: Mapping[Names, int]
) -> tuple[list[Read], Counter[str]]:
    allowed, left_out = [], Counter[str]()
    for read in reads:
        if rights.may_report(named[read.contract], ids[read.reader]):
            allowed.append(read)
        else:
            left_out[read.contract] += read.count
    return allowed, left_out


def _store_sightings(batch: Batch, scan: Scan, ids: Mapping[Names, int]) -> None:
    rows = {(each.reader_id, each.kind, each.database): each for each in batch.sightings.all()}
    for seen in scan.sightings:
        key = (ids[seen.reader], seen.kind.value, seen.database)
        new = Sighting(batch=batch, reader_id=key[0], kind=key[1], database=key[2], count=seen.count)
        new.first_at, new.last_at = seen.first_at, seen.last_at
        if had := rows.get(key):
            new.count = max(had.count, new.count)
            new.first_at, new.last_at = min(had.first_at, new.first_at), max(had.last_at, new.last_at)
        rows[key] = new
    if scan.sightings:
        batch.sightings.all().delete()
        Sighting.objects.bulk_create(rows.values())


def _entries(batch: Batch, scan: Scan, rights: Rights) -> list[coverage.Entry]:
    """A scan covers the contracts as it fetched them, whatever was published while it ran."""
    if not scan.covered:
        return []
    bindings = batch.source.bindings.values_list("contract__slug", "contract", "contract__team")
    bound = {slug: pk for slug, pk, team_id in bindings if slug in scan.revisions and rights.may_cover(team_id)}
    latest = coverage.revisions_of(list(bound.values()))
    revisions = {slug: min(scan.revisions[slug], latest[pk]) for slug, pk in bound.items()}
    entries = []
    for covered in scan.covered:
        if batch.server in CONNECTED:
            times = Part(0, 0, _until_now(covered.spans, SYNC_AHEAD))
        else:
            times = Part.of(0, 0, _until_now(covered.spans), covered.gaps)._replace(holes=union(covered.holes))
        own = {bound[slug]: revisions[slug] for slug in covered.contracts if slug in bound}
        entries.append(coverage.Entry(own, times))
    return entries


def _until_now(spans: Iterable[Span], ahead: timedelta = timedelta()) -> tuple[Span, ...]:
    """Nobody can speak for the future."""
    return intersect(union(spans), (Span(slots.EARLIEST, timezone.now() + ahead),))
