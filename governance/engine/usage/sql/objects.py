"""Reads that a source reports by table and column, with no SQL to resolve."""

from collections.abc import Iterable
from typing import NamedTuple

from governance.engine.usage.catalog import Catalog, Place
from governance.engine.usage.results import Evidence
from governance.engine.usage.sql.findings import Findings, Ref
from governance.engine.usage.sql.scopes import Relation, children, deepest


class Accessed(NamedTuple):
    table: tuple[str, ...]
    columns: tuple[str, ...] | None  # None where the source does not say which
    is_view: bool = False


def findings_of(objects: Iterable[Accessed], catalog: Catalog, place: Place) -> Findings:
    findings = Findings()
    for table, columns, _ in objects:
        tables, certain = catalog.find(table, place)
        relation = Relation(children(Ref(each, certain) for each in tables))
        if columns is None or "*" in columns:
            findings.read(relation.row(), Evidence.POSSIBLE if columns is None else Evidence.STAR)
        for column in columns or ():
            first, *steps = column.replace("[]", "").split(".")
            refs = relation.find(column) or deepest(relation.find(first) or (), steps)
            findings.read(refs, Evidence.NAMED)
    return findings
