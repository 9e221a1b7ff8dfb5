"""Turns the catalog that a script leaves behind into a contract's tables."""

from collections import Counter

from governance.engine.formats import Imported
from governance.engine.formats.deprecation_note import read_note
from governance.engine.formats.draft import Node
from governance.engine.formats.sql import past
from governance.engine.formats.sql.catalog import Catalog, Constraint, Relation, Rule
from governance.engine.formats.sql.lexer import canonical, spelled
from governance.engine.formats.sql.logical import classify


def finish(catalog: Catalog) -> Imported:
    tables = [table for table in catalog.tables.values() if not table.hidden]
    if catalog.draft.with_past:
        tables += past.standing_views(catalog)
        for table in tables:
            past.note_losses(table, catalog)
    _name_apart(tables)
    domains = {domain.node: domain for domain in catalog.types.values()}
    for table in tables:
        _settle(table.node, catalog, domains)
        for constraint in table.constraints:
            _apply(constraint, table, catalog)
    catalog.draft.root.custom["dialect"] = catalog.dialect
    if catalog.views:
        catalog.draft.root.custom["views"] = dict(sorted(catalog.views.items()))
        names = ", ".join(sorted(catalog.views))[:200]
        catalog.draft.warn(f"Views are not read as tables ({names}). Changing or dropping one is graded as risky.")
    missing = f"No table is left once this is read as {catalog.dialect} SQL. A CREATE TABLE statement was expected."
    return catalog.draft.finish([table.node for table in tables], missing=missing)


def _name_apart(tables: list[Relation]) -> None:
    """A table goes by its own name. Only namesakes take their schema's name as well."""
    namesakes = Counter(table.node.name for table in tables)
    for table in tables:
        if table.schema or table.database:
            table.node.keys["physicalName"] = table.full_name
        if table.schema and namesakes[table.node.name] > 1:
            table.node.name = f"{table.schema}_{table.node.name}"


def _settle(node: Node, catalog: Catalog, domains: dict[Node, Relation]) -> None:
    read_note(node)
    for column in node.fields:
        catalog.draft.count()
        classify(column, catalog.dialect)
        declared = column.origin
        while declared is not None and (domain := domains.get(declared)):
            for constraint in domain.constraints:
                _check(constraint, {"value": column}, column, catalog)
            declared = declared.fields[0].origin
        with catalog.draft.deeper():
            _settle(column, catalog, domains)


def _apply(constraint: Constraint, table: Relation, catalog: Catalog) -> None:
    if constraint.rule is Rule.PRIMARY:
        table.node.set_primary_key(constraint.columns)
    elif constraint.rule is Rule.UNIQUE:
        table.node.add_unique_key(constraint.columns)
    elif constraint.rule is Rule.FOREIGN and constraint.target:
        table.node.add_foreign_key(constraint.columns, _targets(constraint, constraint.target))
    elif constraint.rule is Rule.OTHER:
        catalog.keep(table.node, canonical(constraint.body), table.node.name)
    else:
        _check(constraint, constraint.written_as, table.node, catalog)


def _targets(constraint: Constraint, target: Relation) -> list[str]:
    key = next((each.columns for each in target.constraints if each.rule is Rule.PRIMARY), [])
    return [f"{target.node.name}.{column.name}" for column in constraint.target_columns or key] or [target.node.name]


def _check(constraint: Constraint, columns: dict[str, Node], holder: Node, catalog: Catalog) -> None:
    if constraint.rule is not Rule.CHECK:
        return
    from governance.engine.formats.sql.checks import apply_check  # sqlglot is slow to load

    for condition in apply_check(spelled(constraint.body), columns, catalog.dialect):
        catalog.keep(holder, f"check ({condition})", holder.name)
