"""Keeping each source's catalog, and the rows through which deprecations find their dependents."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Model, QuerySet
from django.utils import timezone

from governance.engine.deprecations.coverage import Span, without
from governance.engine.usage.catalog import Location, Place
from governance.engine.usage.rollup import storable
from governance.engine.usage.schema import wire
from governance.engine.usage.schema.contract_views import views_of
from governance.engine.usage.schema.dependencies import Dependency as ColumnDependency
from governance.engine.usage.schema.dependencies import dependencies, missed_reads
from governance.engine.usage.schema.objects import TEMPORARY, Definition, Key, Kind, parts_of, written
from governance.engine.usage.schema.remembered import WINDOW, RememberedCatalog
from governance.engine.usage.schema.reports import Report, Seen
from governance.models import (
    Batch,
    Dependency,
    Deprecation,
    KnownTable,
    Source,
    SourceCatalog,
    Track,
    Upload,
    User,
    Version,
)
from governance.services import audit, heartbeat
from governance.services.lineage import documents
from governance.services.locks import lock_contracts, lock_named
from governance.services.usage import coverage, discovered, readers, scan_catalog, sources, table_traffic

_MAX_UNKNOWN = 500  # names, of which those read last are kept
_DEPENDENCY = ("database", "schema", "table", "column", "inside", "kind", "name", "need", "is_bound", "goes_with_table")
_KNOWN_TABLE = ("database", "schema", "name", "column", "queried_on", "queried_by")
_SHOWN_IN_DOUBTS = ("dumped_at", "gap_from", "gap_to", "databases", "unknown")

Row = tuple[str | bool | date | None, ...]
Document = dict[str, Any]  # a written catalog. Under "undo" are its latest import's key, and the catalog before that


class Updated(NamedTuple):
    catalog: SourceCatalog
    warnings: list[str]


def remembered(source: Source | None) -> RememberedCatalog:
    return _read(_document(source))


def _document(source: Source | None) -> Document:
    text = SourceCatalog.objects.filter(source=source).values_list("document", flat=True).first()
    return dict(json.loads(text or "{}"))


def _read(document: Document) -> RememberedCatalog:
    return wire.read_catalog(document) if document else RememberedCatalog()


def with_views(versions: QuerySet[Version]) -> QuerySet[Version]:
    """Those whose documents hold views, found without parsing any."""
    return versions.filter(document__contains="views").filter(document__regex=r"""property["']?\s*:\s*["']?views""")


def contract_views() -> tuple[tuple[str, str], ...]:
    heads = Version.objects.filter(pk__in=Track.objects.filter(retired_at=None).values("head"))
    return tuple(view for version in with_views(heads) for view in views_of(version.parsed))


@transaction.atomic
def update(*, actor: User, source: str, report: Report, batches: Sequence[str] = (), is_live: bool = False) -> Updated:
    """Call it before the scan's batches are stored, so that no coverage arrives without the DDL of its time.

    `is_live` is for a sync, which has just looked at the database: with no dump, the catalog is unchanged.
    """
    found = sources.for_sending(source, actor)
    document = _document(found)
    catalog = _read(document)
    dump = catalog.dump
    homes = _contracted_databases() if len(catalog.databases.union(report.databases)) > 1 else set()
    warnings = catalog.add(report, batch=" ".join(batches), homes=homes, now=timezone.now())
    if is_live and report.records and not report.dump:
        catalog.confirm(report.records)
    stored = _store(found, catalog, None if is_live else _undo(document, batches))
    discovered.take_in(found, catalog, report, " ".join(batches))
    if catalog.dump != dump and not is_live:
        data = {"source": found.name, "objects": stored.counts}
        audit.record(actor, "source.catalogued", f'gave the source "{found}" a schema dump', team=found.team, data=data)
    return Updated(stored, warnings)


def _undo(document: Document, batches: Sequence[str]) -> Document | None:
    """None where taking one batch back would not take the whole import back."""
    if len(batches) != 1:
        return None
    earlier: Document | None = document.get("undo")
    if earlier and earlier["key"] == batches[0]:  # another part or copy of the same batch
        return earlier
    return {"key": batches[0], "before": {name: it for name, it in document.items() if name != "undo"}}


def _contracted_databases() -> set[str]:
    return {home.database for state in scan_catalog.current().states.values() for home in state.homes}


def take_back(batch: Batch) -> None:
    """Call it in the transaction that deletes the batch."""
    if batch.scanned:
        _take_back(batch.source, batch.key, _covered_only_by(batch))


def _covered_only_by(batch: Batch) -> tuple[Span, ...]:
    if not (batch.covers_from and batch.covers_to):
        return ()
    others = batch.source.batches.filter(scanned=True, covers_from__lte=batch.covers_to).exclude(pk=batch.pk)
    kept = [span for other in others.filter(covers_to__gte=batch.covers_from) for span in coverage.covered_by(other)]
    return without((Span(batch.covers_from, batch.covers_to),), kept)


def key_of(upload: Upload) -> str:
    """Stands for a batch, in an upload of a dump alone."""
    return f"upload-{upload.pk}-dump"


def take_back_dump(upload: Upload) -> None:
    """Call it in a transaction."""
    if source := sources.find(upload.source):
        _take_back(source, key_of(upload), ())


def _take_back(source: Source, key: str, lost: Sequence[Span]) -> None:
    """The latest import is undone whole. Later ones have built on any other."""
    lock_named(readers.LOCK)
    document = _document(source)
    if not document:
        return
    undo = document.get("undo")
    is_shared = source.batches.filter(key__startswith=f"{key}-").exists()  # by another server's logs that begin alike
    if undo and undo["key"] == key and not is_shared:
        document = undo["before"]
    catalog = _read(document)
    catalog.take_back(key, lost)
    _store(source, catalog)
    table_traffic.take_back(source, key)
    discovered.refresh(source, catalog)


def merge(gone: Source, kept: Source) -> None:
    """Call it in the transaction that deletes `gone`."""
    lock_named(readers.LOCK)
    if SourceCatalog.objects.filter(source=gone).exists():
        catalog = remembered(kept)
        catalog.merge(remembered(gone))
        _store(kept, catalog)
        discovered.merge(gone, kept)
        discovered.refresh(kept, catalog)


def _store(source: Source, catalog: RememberedCatalog, undo: Document | None = None) -> SourceCatalog:
    objects = {key: each for key, each in catalog.objects().items() if key.location.schema != TEMPORARY}
    before = SourceCatalog.objects.filter(source=source).values(*_SHOWN_IN_DOUBTS).first()
    document = json.dumps(wire.write_catalog(catalog) | {"undo": undo}, separators=(",", ":"))
    values = _summary(catalog, objects) | {"document": document}
    stored = SourceCatalog.objects.update_or_create(source=source, defaults=values)[0]
    missed = missed_reads(objects, catalog.unknown_to_scans(timezone.now() - WINDOW))
    changes = [
        before != {name: values[name] for name in _SHOWN_IN_DOUBTS},
        _write_rows(Dependency, source, _DEPENDENCY, _dependency_rows([*dependencies(objects), *missed])),
        _write_rows(KnownTable, source, _KNOWN_TABLE, _table_rows(catalog, objects)),
    ]
    documents.write(source, catalog)
    if any(changes):  # A source that is not bound to a contract may hold its dependents too.
        lock_contracts(Deprecation.objects.filter(state=Deprecation.State.OPEN).values_list("contract", flat=True))
        heartbeat.soon()
    return stored


def _summary(catalog: RememberedCatalog, objects: dict[Key, Definition]) -> dict[str, Any]:
    gap = catalog.gap
    unknown = sorted(_unknown_reads(catalog).items(), key=lambda each: each[1])[-_MAX_UNKNOWN:]
    kinds = {_identity(key): definition.kind for key, definition in objects.items()}
    return {
        "dumped_at": catalog.dump.latest if catalog.dump else None,
        "logs_until": catalog.logs_until,
        "gap_from": gap.start if gap else None,
        "gap_to": gap.end if gap else None,
        "counts": dict(Counter(kind.value for kind in kinds.values())),
        "databases": sorted(map(storable, catalog.databases)),
        "unknown": {storable(written(name)): int(at.timestamp()) for name, at in unknown},
    }


def _unknown_reads(catalog: RememberedCatalog) -> dict[Location, datetime]:
    """Less those that have been given a contract since they were read."""
    unknown = catalog.unknown_reads()
    if not unknown:
        return {}
    contracts = scan_catalog.current()
    return {name: at for name, at in unknown.items() if not contracts.find(parts_of(name), Place()).tables}


def _identity(key: Key) -> object:
    """A publication has a key for each table, and a policy one for each clause."""
    if key.namespace is Kind.PUBLICATION:
        return key.name
    return key.namespace, key.location[1:], key.name, key.part if key.namespace is Kind.FUNCTION else ""


def _dependency_rows(found: Iterable[ColumnDependency]) -> Iterator[Row]:
    for each in found:
        column, *inside = each.column or ("",)
        about = (each.kind.value, storable(each.label), each.need.value, each.is_bound, each.goes_with_table)
        yield (*_place(each.table), storable(column), storable(".".join(inside)), *about)
        if not each.goes_with_table:
            yield (*_place(each.table), "", "", *about)


def unsaved_dependencies(objects: dict[Key, Definition]) -> list[Dependency]:
    rows = set(_dependency_rows(dependencies(objects)))
    return [Dependency(**dict(zip(_DEPENDENCY, row, strict=True))) for row in rows]


def _table_rows(catalog: RememberedCatalog, objects: dict[Key, Definition]) -> Iterator[Row]:
    for key in objects:
        if key.namespace is Kind.TABLE:
            yield (*_place(key.location), "", None, "")
    for (seen, location, column), last in catalog.seen.items():
        if seen is Seen.TABLE:
            yield (*_place(location), "", None, "")
        elif seen is not Seen.UNKNOWN_OBJECT:
            yield (*_place(location), storable(column), last.at.date(), storable(last.login))


def _place(location: Location) -> Iterable[str]:
    return map(storable, location)


def _write_rows(model: type[Model], source: Source, columns: Sequence[str], rows: Iterable[Row]) -> bool:
    """Make the source's rows these. Gives whether any changed."""
    table, wanted = model._default_manager, set(rows)
    stored = {tuple(row): pk for pk, *row in table.filter(source=source).values_list("pk", *columns)}
    stale = [pk for row, pk in stored.items() if row not in wanted]
    new = [model(source=source, **dict(zip(columns, row, strict=True))) for row in wanted - stored.keys()]
    for start in range(0, len(stale), 500):
        table.filter(pk__in=stale[start : start + 500]).delete()
    table.bulk_create(new, batch_size=2_000)
    return bool(stale or new)
