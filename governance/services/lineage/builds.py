"""Storing builds, and marking those that nothing has replaced. Callers hold the readers' lock.

Which build holds depends on their times alone, so they may arrive in any order, and again.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from hashlib import sha256

from django.db.models import Exists, Max, OuterRef, Q
from django.utils import timezone

from governance.engine.usage import edges
from governance.engine.usage.catalog import Location
from governance.engine.usage.edges import Build, Edge, EdgeKind
from governance.engine.usage.lineage import jobs
from governance.engine.usage.lineage.builds import current
from governance.engine.usage.names import Names
from governance.engine.usage.rollup import storable
from governance.engine.usage.schema.objects import TEMPORARY
from governance.models import Batch, EdgeSet, Source, SourceCatalog, TableBuild, bulk
from governance.services.lineage import documents
from governance.services.lineage.scopes import ReportedReader

AT_ONCE = 500


def store(batch: Batch, builds: Sequence[Build], readers: Mapping[Names, ReportedReader], *, project: str = "") -> None:
    """Add to the batch's builds. `project` is a dbt manifest's, which stands in place of all its earlier ones."""
    if not builds:
        return
    source, new = batch.source, _rows(batch, builds, readers, project)
    names = {row.name for row in new}
    before = _holding(source, names)
    own = [row for some in bulk.chunks(names, AT_ONCE) for row in batch.builds.filter(name__in=some).order_by("pk")]
    _note_first_runs([*own, *new])
    kept = _latest([*own, *new])  # a batch is taken back whole, so it needs none that it has itself replaced
    _delete({row.pk for row in own} - {row.pk for row in kept})
    added = TableBuild.objects.bulk_create([row for row in kept if row.pk is None], batch_size=AT_ONCE)
    if project:
        _settle_manifests(source)
    else:
        _settle([*_runs(source, names, is_current=True), *added])
    # Times count for statements that may be one another's fix, and for tables that did not last.
    times_count = batch.builds.filter(Q(is_current=False) | Q(job__contains=jobs.PART)).exists()
    is_new = project or times_count or _holding(source, names) != before
    if is_new or SourceCatalog.objects.filter(source=source).exists():
        documents.write(source)


def _note_first_runs(rows: Sequence[TableBuild]) -> None:
    first: dict[tuple[str, ...], datetime] = {}
    for row in sorted(rows, key=lambda each: each.since):
        row.since = first.setdefault((row.database, row.schema, row.name, row.job), row.since)


def news_in(source: Source, started: Sequence[Build]) -> list[Build]:
    """Of a run that has not ended, the builds that say more than its job's earlier runs do.

    Most runs begin by naming only their tables. Until they ended, every column would seem to feed every other.
    """
    rows = source.builds.filter(is_current=True, name__in={build.table.name for build in started})
    rows = rows.filter(reader__fingerprint__in={build.reader.fingerprint for build in started})
    known = defaultdict(list)
    for *table, document in rows.values_list("database", "schema", "name", "edge_set__document"):
        known[Location(*table)].append(edges.read_edges(json.loads(document)["edges"]))
    return [build for build in started if not _repeats(build, known[build.table])]


def _repeats(build: Build, known: Sequence[frozenset[Edge]]) -> bool:
    tables = {edge.table for each in known for edge in each}
    is_guessed = all(edge.kind is EdgeKind.POSSIBLE and edge.table in tables for edge in build.edges)
    return is_guessed or build.edges in known


def take_back(batch: Batch) -> None:
    """What its builds had replaced holds again."""
    names = set(batch.builds.values_list("name", flat=True))
    batch.derived_reads.all().delete()
    if names:
        batch.builds.all().delete()
        _settle(_runs(batch.source, names))
        _settle_manifests(batch.source)
        documents.write(batch.source)


def merge(gone: Source, kept: Source) -> None:
    """Call it once their catalogs are merged."""
    gone.builds.update(source=kept)
    _settle(list(kept.builds.filter(project="", is_current=True)))
    _settle_manifests(kept)
    documents.write(kept)


def prune(cutoff: datetime) -> None:
    """A build that still holds is kept for good: a table may be read for years after it was last built."""
    _delete(TableBuild.objects.filter(is_current=False, at__lt=cutoff).values_list("pk", flat=True)[: 20 * AT_ONCE])
    EdgeSet.objects.filter(~Exists(TableBuild.objects.filter(edge_set=OuterRef("pk")))).delete()


def _rows(
    batch: Batch, builds: Sequence[Build], readers: Mapping[Names, ReportedReader], project: str
) -> list[TableBuild]:
    rows, edge_sets, now = [], {}, timezone.now()
    for build in builds:
        document = json.dumps({"edges": edges.write_edges(build.edges), "columns": build.columns})
        digest = sha256(document.encode()).hexdigest()
        edge_sets[digest] = EdgeSet(digest, document)
        row = TableBuild(source=batch.source, batch=batch, project=project, edge_set_id=digest, job=storable(build.job))
        row.database, row.schema, row.name = map(storable, build.table)
        row.at = min(build.at, now)  # or nothing could replace it until then
        row.since = min(build.since or row.at, row.at)
        row.replaces, row.is_view = build.replaces, build.is_view
        if build.reader in readers:
            row.reader_id, row.teams = readers[build.reader]
        rows.append(row)
    EdgeSet.objects.bulk_create(edge_sets.values(), batch_size=AT_ONCE, ignore_conflicts=True)
    return rows


def _runs(source: Source, names: Collection[str], **only: bool) -> list[TableBuild]:
    runs = source.builds.filter(project="", **only)
    return [row for some in bulk.chunks(names, AT_ONCE) for row in runs.filter(name__in=some)]


def _holding(source: Source, names: Collection[str]) -> set[tuple[object, ...]]:
    """Without their times, so that a job which runs again unchanged changes nothing. A manifest's times do count."""
    rows = source.builds.filter(is_current=True)
    told = ["database", "schema", "name", "job", "edge_set", "reader", "teams", "is_view", "replaces"]
    if rows.exclude(project="").exists():
        told.append("at")
    return {row for some in bulk.chunks(names, AT_ONCE) for row in rows.filter(name__in=some).values_list(*told)}


def _latest(rows: Sequence[TableBuild]) -> list[TableBuild]:
    outlines = [
        Build(table=Location(row.database, row.schema, row.name), at=row.at, replaces=row.replaces, job=row.job)
        for row in rows
    ]
    holding = set(map(id, current(outlines)))
    return [row for row, outline in zip(rows, outlines, strict=True) if id(outline) in holding]


def _settle(rows: Sequence[TableBuild]) -> None:
    """A temporary table never holds. It is kept only to be passed by."""
    holding = {row.pk for row in _latest(sorted(rows, key=lambda row: row.pk)) if row.schema != TEMPORARY}
    changed = defaultdict(list)
    for row in rows:
        if row.is_current != (row.pk in holding):
            changed[row.pk in holding].append(row.pk)
    for is_current, ids in changed.items():
        for some in bulk.chunks(ids, AT_ONCE):
            TableBuild.objects.filter(pk__in=some).update(is_current=is_current)


def _settle_manifests(source: Source) -> None:
    """Only a project's latest manifest holds, so a model that it no longer has is gone."""
    for project, at in source.builds.exclude(project="").values_list("project").annotate(Max("at")):
        rows = source.builds.filter(project=project)
        latest = rows.filter(at=at).order_by("-pk").values_list("batch", flat=True).first()
        rows.filter(is_current=True).update(is_current=False)
        rows.filter(at=at, batch=latest).update(is_current=True)


def _delete(ids: Iterable[int]) -> None:
    for some in bulk.chunks(ids, AT_ONCE):
        TableBuild.objects.filter(pk__in=some).delete()
