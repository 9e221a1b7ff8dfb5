"""Which views a read came through, so that nobody is told to change a name that their query does not hold.

This travels through a scan as notes: reads of no contract, which are counted by reader and day like any other.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from governance.engine.usage import via
from governance.engine.usage.catalog import Place
from governance.engine.usage.results import DailyReads, Evidence, FieldRead
from governance.engine.usage.sql import mentions
from governance.engine.usage.sql.sqltext import Sql
from governance.engine.usage.sql.views import Views

_NOTE = -100  # in place of a major, to tell these notes from others
_APART = "\x1f"

Named = dict[str, set[tuple[str, int, str]]]  # by the name of a view: the fields that it reads


def named_in(query: str, place: Place, views: Views) -> Named:
    """The views and functions in a query that lead to a contract."""
    sql = Sql.read(query, place.dialect)
    if not views.lead_to_contracts(sql.words()):
        return {}
    tables, calls = mentions.names_in(sql)
    found: Named = {}
    for name in tables | calls:
        for label, view in views.lasting(name, place):
            nodes = [inner for node in view.findings.fields for inner in (node, *node.walk())]
            if nodes:
                found.setdefault(label, set()).update((node.contract, node.major, node.text) for node in nodes)
    return found


def notes(reads: Iterable[FieldRead], direct: Iterable[FieldRead], named: Named) -> Iterator[FieldRead]:
    """`direct` is what the query would read if none of its views were known."""
    own = {read[:3] for read in direct}
    for read in reads:
        if read.contract and read[:3] not in own:
            yield from notes_of(read, [label for label, fields in named.items() if read[:3] in fields])


def notes_of(read: FieldRead, views: Collection[str]) -> Iterator[FieldRead]:
    """One for each view, and one with no view, which counts the statements that did not read the field directly."""
    if views:
        for view in ("", *views):
            yield FieldRead("", _NOTE, _APART.join((read.contract, str(read.major), read.field, view)), Evidence.NAMED)


def field_of(read: FieldRead) -> tuple[str, str] | None:
    """The contract and the field that it is about, if it is one of these notes."""
    if read.contract or read.major != _NOTE:
        return None
    contract, _, field, _ = read.field.split(_APART, 3)
    return contract, field


def attach(rows: Iterable[DailyReads]) -> list[DailyReads]:
    """The rows without these notes, each with the views that they name."""
    others: list[DailyReads] = []
    views: defaultdict[tuple[Any, ...], set[str]] = defaultdict(set)
    indirect: Counter[tuple[Any, ...]] = Counter()
    for row in rows:
        if row.contract or row.major != _NOTE:
            others.append(row)
            continue
        contract, major, field, view = row.field.split(_APART, 3)
        key = _key(row._replace(contract=contract, major=int(major), field=field))
        if view:
            views[key].add(view)
        else:
            indirect[key] += row.count
    if not views:
        return others
    for row in others:
        if _key(row) in views:
            indirect[_key(row)] -= row.count
    for key, spare in indirect.items():
        if spare < 0:
            views[key].add(via.DIRECTLY)
    return [row._replace(via=via.written(views.get(_key(row), ()))) for row in others]


def _key(row: DailyReads) -> tuple[Any, ...]:
    return row.contract, row.major, row.field, row.login, row.application, row.tags, row.day
