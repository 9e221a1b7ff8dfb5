"""Turns the catalog that a script leaves behind into a contract's tables."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from governance.engine.errors import MUST_BE_SENT, NOW_REQUIRED, Doubt
from governance.engine.formats import Imported
from governance.engine.formats.deprecation_note import read_note
from governance.engine.formats.draft import Node
from governance.engine.formats.sql import doubts, losses, views
from governance.engine.formats.sql.catalog import COLUMN_STEPS, Catalog, Constraint, Relation, Rule
from governance.engine.formats.sql.lexer import canonical, spelled
from governance.engine.formats.sql.logical import classify


def finish(catalog: Catalog, texts: Mapping[str, str]) -> Imported:
    """`texts` holds each file that was read, since any may carry a review mark."""
    draft, standing = catalog.draft, views.standing(catalog)
    catalog.line = None
    tables = [table for table in catalog.tables.values() if not table.hidden]
    _report(tables, catalog)
    if draft.with_past:
        tables += [view.table for view in standing if view.table.node.fields]
        for table in tables:
            _note_past(table, catalog)
    _name_apart(tables)
    domains = {domain.node: domain for domain in catalog.types.values()}
    for table in (each for each in tables if draft.wants(each.node)):
        _settle(table.node, catalog, domains)
        for constraint in table.constraints:
            _apply(constraint, table, catalog)
    draft.root.custom["dialect"] = catalog.dialect
    if standing:
        definitions = dict(sorted((view.table.node.name.lower(), view.definition) for view in standing))
        draft.root.custom["views"] = definitions
        shown = {view.table.node.name.lower(): [each.name for each in view.table.node.fields] for view in standing}
        draft.root.custom["viewColumns"] = {name: shown[name] for name in definitions}
        names = ", ".join(definitions)[:200]
        draft.warn(f"Views are not read as tables ({names}). Dropping one is breaking, and changing one is risky.")
    draft.warnings = doubts.with_reviews(draft.warnings, texts, catalog.reviewed)
    missing = f"No table is left once this is read as {catalog.dialect} SQL. A CREATE TABLE statement was expected."
    imported = draft.finish([table.node for table in tables], missing=missing)
    return replace(imported, alterations=tuple(catalog.alterations))


def _report(tables: list[Relation], catalog: Catalog) -> None:
    """What the migrations did to each table that its shape does not show."""
    namesakes = Counter(table.node.name.lower() for table in tables)
    for table in tables:
        name = table.node.name.lower()
        which = table.full_name if namesakes[name] > 1 else ""
        for doubt in (*losses.doubts_of(table, catalog), *_demands(table.node, catalog)):
            catalog.draft.report(replace(doubt, names=frozenset([name]), table=which))


def _demands(table: Node, catalog: Catalog) -> Iterator[Doubt]:
    """What later migrations ask of a table's writers. Only the gate knows whether the contract asks the same."""
    for column in table.fields if catalog.draft.with_past else ():
        demand = catalog.made_required.get(column)
        has_default = "default" in column.custom
        if demand is None or not column.required or (demand.is_added and has_default):
            continue
        what = "is added as NOT NULL with no default" if demand.is_added else "is made NOT NULL"
        code = NOW_REQUIRED if has_default else MUST_BE_SENT
        yield Doubt(code, f"{table.name}.{column.name} {what}.", column=column.name.lower(), **demand.place._asdict())


def _note_past(table: Relation, catalog: Catalog) -> None:
    """A key that was never declared may be kept some other way. One that a migration dropped was given up."""
    catalog.spend(len(catalog.dropped))
    namesakes = [each for each in catalog.dropped if each.node.name == table.node.name and not each.hidden]
    keys = [key for key in table.past_keys if key not in table.constraints]
    if table.node.physical != "view":
        keys += [key for each in namesakes for key in each.past_keys]
    columns = {column.name: column for column in table.node.fields}
    for key in keys:
        for column in [columns[each.name] for each in key.columns if each.name in columns]:
            column.custom["lostReference" if key.rule is Rule.FOREIGN else "lostKey"] = True
    if schemas := table.past_schemas + [each.schema for each in namesakes]:
        table.node.custom["pastSchemas"] = schemas


def _name_apart(tables: list[Relation]) -> None:
    """A table goes by its own name. Only namesakes take their schema's name as well."""
    namesakes = Counter(table.node.name for table in tables)
    taken = set(namesakes)
    for table in tables:
        if table.schema or table.database:
            table.node.keys["physicalName"] = table.full_name
        if table.schema and namesakes[table.node.name] > 1:
            name = f"{table.schema}_{table.node.name}"
            while name in taken:  # as by a table that is really called sales_orders
                name += "_"
            table.node.name = name
            taken.add(name)


def _settle(node: Node, catalog: Catalog, domains: dict[Node, Relation]) -> None:
    read_note(node)
    for column in node.fields:
        catalog.spend(COLUMN_STEPS)
        classify(column, catalog.dialect)
        declared = column.origin
        while declared is not None and (domain := domains.get(declared)):
            for constraint in domain.constraints:
                _check(constraint, {"value": column}, column, catalog)
            declared = declared.fields[0].origin
        with catalog.draft.deeper():
            _settle(column, catalog, domains)


def _apply(constraint: Constraint, table: Relation, catalog: Catalog) -> None:
    if constraint.proviso:
        catalog.keep(table.node, constraint.proviso, table.node.name)
    if constraint.rule is Rule.PRIMARY:
        table.node.set_primary_key(constraint.columns)
    elif constraint.rule is Rule.UNIQUE:
        table.node.add_unique_key(constraint.columns)
    elif constraint.rule is Rule.FOREIGN and constraint.target:
        target = _name_in_keys(constraint.target, table, catalog)
        table.node.add_foreign_key(constraint.columns, _targets(constraint, constraint.target, target))
    elif constraint.rule is Rule.OTHER:
        catalog.keep(table.node, canonical(constraint.body), table.node.name)
    else:
        _check(constraint, constraint.written_as, table.node, catalog)


def _name_in_keys(target: Relation, table: Relation, catalog: Catalog) -> str:
    """A live table that is not read goes by its place, unless it is beside the one that refers to it."""
    only = catalog.draft.only
    if not (catalog.is_live and only) or only.has(target.node.name, target.node.keys.get("physicalName", "")):
        return target.node.name
    place = target.node.keys.get("physicalName") or target.full_name
    if target.schema == table.schema:
        return place.removeprefix(f"{target.schema}.")
    return place if target.schema else f"public.{place}"


def _targets(constraint: Constraint, target: Relation, name: str) -> list[str]:
    key = next((each.columns for each in target.constraints if each.rule is Rule.PRIMARY), [])
    return [f"{name}.{column.name}" for column in constraint.target_columns or key] or [name]


def _check(constraint: Constraint, columns: dict[str, Node], holder: Node, catalog: Catalog) -> None:
    if constraint.rule is not Rule.CHECK:
        return
    from governance.engine.formats.sql.checks import apply_check  # sqlglot is slow to load

    for condition in apply_check(spelled(constraint.body), columns, catalog.dialect):
        catalog.keep(holder, f"check ({condition})", holder.name)
