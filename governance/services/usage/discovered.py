"""Writing the rows of Discovery from a source's catalog and traffic. The caller holds the readers' lock."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from django.db.models import QuerySet
from django.utils import timezone

from governance.engine.usage.discovery.covering import contract_of
from governance.engine.usage.discovery.tables import Login, Table, discover
from governance.engine.usage.schema.remembered import KEPT, RememberedCatalog
from governance.engine.usage.schema.reports import Relation, Report
from governance.models import Binding, Connection, DiscoveredTable, Notice, Source, User, bulk
from governance.notices import outbox
from governance.notices.kinds import Kind
from governance.notices.texts import discovery as texts
from governance.services.text_search import fold
from governance.services.usage import scan_catalog, table_traffic
from governance.services.usage.table_traffic import storable_name

RELATION = ("database", "schema", "name", "kind")
_VALUES = ("was_shared", "is_shared", "is_listed", "label", "readers", "writers", "reader_count", "reads", "words")
_MOST_READS = 10**18

Stored = dict[Relation, dict[str, Any]]


def take_in(source: Source, catalog: RememberedCatalog, report: Report, batch: str) -> None:
    """`catalog` has taken the report in already."""
    gains = table_traffic.add(source, report.table_uses, batch)
    has_forgotten = catalog.logs_until and table_traffic.forget_before(source, catalog.logs_until - KEPT)
    if has_forgotten or report.changes or report.dump or report.relations is not None:
        refresh(source, catalog, report.relations)
    elif gains and (listed := _listed(source, None)):
        _add(source, discover(catalog, listed, gains, platform_of(source)))
    elif gains:
        refresh(source, catalog)


def refresh(source: Source, catalog: RememberedCatalog, relations: Sequence[Relation] | None = None) -> None:
    """`relations` is a connection's new list. Without one, its last list holds for as long as it is connected."""
    stored, listed = _stored(source.discovered.all()), _listed(source, relations)
    tables = discover(catalog, listed, table_traffic.totals(source), platform_of(source))
    gone = stored.keys() - {_storable(table.relation) for table in tables}
    for pks in bulk.chunks((stored[relation]["pk"] for relation in gone), 500):
        DiscoveredTable.objects.filter(pk__in=pks).delete()
    _write(source, tables, stored, is_listed=listed is not None)


def _add(source: Source, gains: Sequence[Table]) -> None:
    """For the usual sync, in which the same tables were read some more. It touches only their rows."""
    tables, stored = [table for table in gains if table.readers or table.writers], {}
    for names in bulk.chunks({table.relation.name for table in tables}, 500):
        stored.update(_stored(source.discovered.filter(name__in=names)))
    for table in tables:
        row = stored[table.relation]
        table.include(logins_in(row["readers"]), logins_in(row["writers"]))
    _write(source, tables, stored, is_listed=True)


def _stored(rows: QuerySet[DiscoveredTable]) -> Stored:
    found = rows.order_by().values("pk", *RELATION, *_VALUES)
    return {Relation(row["database"], row["schema"], row["name"], row["kind"]): row for row in found}


def _write(source: Source, tables: Iterable[Table], stored: Stored, *, is_listed: bool) -> None:
    new, changed, newly_shared = [], [], []
    for table in tables:
        relation = _storable(table.relation)
        row = stored.get(relation, {})
        was_shared = row.get("was_shared", False)
        values = (was_shared or table.is_shared, table.is_shared, is_listed, *_described(table))
        if not row:
            new.append((source.pk, *relation[:4], *values))
        elif values != tuple(row[name] for name in _VALUES):
            changed.append((*values, row["pk"]))
        if table.is_shared and not was_shared:
            newly_shared.append(table)
    bulk.update(DiscoveredTable, _VALUES, changed)
    bulk.insert(DiscoveredTable, ("source", *RELATION, *_VALUES), new)
    _tell_administrators(source, sorted(newly_shared, key=lambda table: -len(table.readers)))


def _listed(source: Source, relations: Sequence[Relation] | None) -> list[Relation] | None:
    if relations is not None:
        return list(map(_storable, relations))
    if not Connection.objects.filter(source=source).exists():
        return None
    rows = source.discovered.filter(is_listed=True).order_by().values_list(*RELATION)
    return [Relation(*row) for row in rows] or None


def _storable(relation: Relation) -> Relation:
    database, schema, name, kind = map(storable_name, relation[:4])
    return Relation(database, schema, name, kind[:30])


def _described(table: Table) -> tuple[Any, ...]:
    label = storable_name(table.label)
    words = fold(" ".join([label, *sorted(table.readers.keys() | table.writers.keys())]))
    readers, writers = _written(table.readers.values()), _written(table.writers.values())
    return label, readers, writers, len(table.readers), min(table.reads, _MOST_READS), words


def _written(logins: Iterable[Login]) -> str:
    rows = [(it.login, it.statements, it.last_at.timestamp(), it.through) for it in sorted(logins)]
    return json.dumps(rows, separators=(",", ":"))


def logins_in(text: str) -> list[Login]:
    """From a row's `readers` or `writers`, in the order of their names."""
    return [
        Login(login, statements, datetime.fromtimestamp(at, UTC), tuple(through))
        for login, statements, at, through in json.loads(text)
    ]


def platform_of(source: Source) -> str:
    return Connection.objects.filter(source=source).values_list("platform", flat=True).first() or source.platform


def unbound_contracts() -> defaultdict[int, set[str]]:
    """By the id of a source: the slugs of the contracts whose owners have unbound its connection."""
    found = defaultdict(set)
    unbound = Binding.objects.filter(unbound_at__isnull=False, source__connection__isnull=False)
    for source_id, slug in unbound.values_list("source", "contract__slug"):
        found[source_id].add(slug)
    return found


def _tell_administrators(source: Source, newly_shared: Sequence[Table]) -> None:
    if not newly_shared:
        return
    contracts, platform, unbound = scan_catalog.of_contracts(), platform_of(source), unbound_contracts()[source.pk]
    if news := [table for table in newly_shared if not contract_of(table.relation, platform, contracts, unbound)]:
        administrators = User.objects.filter(is_active=True, is_admin=True).values_list("email", flat=True)
        message = texts.shared_without_contract(source, news)
        outbox.notify(f"shared:{source.pk}:{uuid4()}", Kind.SHARED_TABLES, message, people=administrators)


def withdraw_news(source: Source) -> None:
    """Its shared tables all have contracts now. The news may still be waiting, as for a mail server."""
    waiting = Notice.objects.filter(key__startswith=f"shared:{source.pk}:", sent_at=None, overtaken_at=None)
    waiting.update(overtaken_at=timezone.now())


def merge(gone: Source, kept: Source) -> None:
    """Call `refresh` afterwards. What was news under one name is none under the other."""
    table_traffic.merge(gone, kept)
    if not kept.discovered.exists():
        gone.discovered.update(source=kept)
