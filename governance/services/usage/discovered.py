"""Writing the rows of Discovery from a source's catalog and traffic. The caller holds the readers' lock."""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from governance.engine.usage.discovery.covering import contract_of
from governance.engine.usage.discovery.tables import Login, Table, discover
from governance.engine.usage.schema.remembered import KEPT, RememberedCatalog
from governance.engine.usage.schema.reports import Relation
from governance.models import Connection, DiscoveredTable, Source, User, bulk
from governance.notices import outbox
from governance.notices.kinds import Kind
from governance.notices.texts import discovery as texts
from governance.services.text_search import fold
from governance.services.usage import scan_catalog, table_traffic
from governance.services.usage.table_traffic import storable_name

RELATION = ("database", "schema", "name", "kind")
_VALUES = ("was_shared", "is_shared", "is_listed", "label", "readers", "writers", "reader_count", "reads", "words")
_MOST_READS = 10**18


def refresh(source: Source, catalog: RememberedCatalog, relations: Sequence[Relation] | None = None) -> None:
    """`relations` is a connection's new list. Without one, its last list holds for as long as it is connected."""
    if catalog.logs_until:
        table_traffic.forget_before(source, catalog.logs_until - KEPT)
    rows = source.discovered.order_by().values_list("pk", *RELATION, *_VALUES)
    stored = {Relation(*row[1:5]): (row[0], row[5:]) for row in rows}
    listed = _listed(source, relations)
    new, changed, newly_shared = [], [], []
    for table in discover(catalog, listed, table_traffic.totals(source)):
        relation = _storable(table.relation)
        pk, before = stored.pop(relation, (None, (False,)))
        was_shared = before[0]
        values = (was_shared or table.is_shared, table.is_shared, listed is not None, *_described(table))
        if pk is None:
            new.append((source.pk, *relation[:4], *values))
        elif values != before:
            changed.append((*values, pk))
        if table.is_shared and not was_shared:
            newly_shared.append(table)
    for pks in bulk.chunks((pk for pk, _ in stored.values()), 500):
        DiscoveredTable.objects.filter(pk__in=pks).delete()
    bulk.update(DiscoveredTable, _VALUES, changed)
    bulk.insert(DiscoveredTable, ("source", *RELATION, *_VALUES), new)
    _tell_administrators(source, newly_shared)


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


def _tell_administrators(source: Source, newly_shared: Sequence[Table]) -> None:
    if not newly_shared:
        return
    contracts, platform = scan_catalog.current(), platform_of(source)
    if news := [table for table in newly_shared if not contract_of(table.relation, platform, contracts)]:
        administrators = User.objects.filter(is_active=True, is_admin=True).values_list("email", flat=True)
        message = texts.shared_without_contract(source, news)
        outbox.notify(f"shared:{source.pk}:{uuid4()}", Kind.SHARED_TABLES, message, people=administrators)


def merge(gone: Source, kept: Source) -> None:
    """Call `refresh` afterwards. What was news under one name is none under the other."""
    table_traffic.merge(gone, kept)
    if not kept.discovered.exists():
        gone.discovered.update(source=kept)
