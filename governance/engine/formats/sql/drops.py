"""Replays DROP statements."""

import re
from collections.abc import Iterator

from governance.engine.formats.sql import alter, cascade, constraints, doubts, running
from governance.engine.formats.sql.catalog import TEMPORARY, Catalog, Relation
from governance.engine.formats.sql.cursor import Cursor, NotUnderstood, is_template
from governance.engine.formats.sql.dialects import MYSQL

_CORE_TYPE = re.compile(
    r"(?:(?:small|big)?int(?:eger|[248])?|numeric|decimal|real|double|float\d?|bool(?:ean)?|text|(?:var)?char(?:acter)?"
    r"|date|time(?:stamp)?(?:tz)?|interval|uuid|jsonb?|bytea|enum|array)\b",
    re.IGNORECASE,
)


def _dropped(cursor: Cursor, catalog: Catalog) -> Iterator[tuple[list[str], bool]]:
    """Each name after DROP, and whether the statement expects that it may not be there."""
    optional = bool(cursor.accept("IF EXISTS")) or catalog.guarded
    for item in cursor.items():
        parts = item.qualified()
        yield parts, (optional and not is_template(parts[-1])) or catalog.clears_the_way(parts[-1])


def _never_created(kind: str, name: str) -> NotUnderstood:
    return NotUnderstood(f"{kind} {name} was not created before it")


def drop_table(cursor: Cursor, catalog: Catalog) -> None:
    missing = []
    for parts, optional in _dropped(cursor, catalog):
        # A dump drops each table before creating it, and a namesake in another schema is not that table.
        table = catalog.tables.get(catalog.key(parts)) if optional and len(parts) > 1 else catalog.find(parts)
        if table:
            cascade.drop_table(table, catalog, cascades=cursor.ends_with("CASCADE"))
        elif not optional or _is_ambiguous(parts, catalog):
            missing.append(".".join(parts))
    if missing:
        raise _never_created("table", missing[0])


def _is_ambiguous(parts: list[str], catalog: Catalog) -> bool:
    """Whether a name without its schema fits tables in several."""
    return len(parts) == 1 and sum(name == catalog.fold(parts[0]) for _, name in catalog.tables) > 1


def drop_temporary_table(cursor: Cursor, catalog: Catalog) -> None:
    for parts, _ in _dropped(cursor, catalog):
        catalog.tables.pop((TEMPORARY, catalog.fold(parts[-1])), None)


def drop_view(cursor: Cursor, catalog: Catalog) -> None:
    named = [(parts, optional, catalog.find_view(parts)) for parts, optional in _dropped(cursor, catalog)]
    for _, _, view in named:
        if view:
            cascade.drop_view(view, catalog, cascades=cursor.ends_with("CASCADE"))
    for parts, optional, view in named:
        if not view and not optional:
            raise _never_created("view", parts[-1])


def drop_type(cursor: Cursor, catalog: Catalog) -> None:
    named = [(parts[-1].lower(), optional) for parts, optional in _dropped(cursor, catalog)]
    missing = [name for name, optional in named if name not in catalog.types and not optional]
    for name, _ in named:
        cascade.drop_type(name, catalog, cascades=cursor.ends_with("CASCADE"))
    if missing:
        raise _never_created("type", missing[0])


def drop_routine(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("IF EXISTS")
    cascades = cursor.ends_with("CASCADE")
    for item in cursor.items():
        name = item.qualified()[-1].lower()
        count = running.argument_count(item.rest())
        overloads = catalog.routines[name].overloads if name in catalog.routines else {}
        fitting = [each for each in overloads if count is None or overloads[each] in (None, count)]
        if not overloads or (len(overloads) == 1 and fitting):
            cascade.drop_routine(name, catalog, cascades=cascades)
        elif fitting and cascades:
            _doubt_overload(name, catalog)
        elif len(fitting) == 1:
            del overloads[fitting[0]]


def _doubt_overload(name: str, catalog: Catalog) -> None:
    """Only the database knows which of several namesakes a call is bound to."""
    reach = cascade.reach_of_routine(name, catalog)
    if reach != doubts.NO_REACH:
        catalog.draft.root.unmodelled.setdefault("statements", []).append(f"drop an overload of {name}")
        catalog.doubt(
            f"Several routines are called {name}, so it is not known what CASCADE takes with this one.", reach
        )


def drop_sequence(cursor: Cursor, catalog: Catalog) -> None:
    for parts, _ in _dropped(cursor, catalog):
        if cursor.ends_with("CASCADE"):
            cascade.drop_users(f"'{parts[-1].lower()}", catalog)


def drop_schema(cursor: Cursor, catalog: Catalog) -> None:
    for parts, _ in _dropped(cursor, catalog):
        schema = catalog.key([parts[-1], ""])[0]
        had_extension = any(kind == "EXTENSION" and home == schema for (kind, _), home in catalog.homes.items())
        cascade.drop_schema(parts[-1], catalog)
        if had_extension:
            drop_add_on(cursor, catalog)
        if is_template(schema) or (catalog.dialect in MYSQL and any(not key[0] for key in catalog.tables)):
            drop_everything(cursor, catalog)


def drop_add_on(cursor: Cursor, catalog: Catalog) -> None:
    """What an extension, an operator or the like takes with it is not known, but a table of plain columns is safe."""
    if cursor.ends_with("CASCADE"):
        exposed = [each.node.name for each in catalog.relations() if not _is_plain(each, catalog)]
        if exposed:
            raise NotUnderstood("what depends on it is not known", doubts.of_tables(exposed))


def _is_plain(table: Relation, catalog: Catalog) -> bool:
    if table.node.physical == "view" or any(each.body for each in table.constraints):
        return False
    for column in (*table.node.fields, *(inner for each in table.node.fields for inner in each.fields)):
        calls = [name for name in getattr(catalog.expressions.get(column), "names", ()) if name.endswith("(")]
        if column.unmodelled or set(calls) - {"now(", "nextval("} or not _CORE_TYPE.match(column.physical):
            return False
    return True


def drop_everything(cursor: Cursor, catalog: Catalog, *, only_with_cascade: bool = False) -> None:
    if catalog.tables and (cursor.ends_with("CASCADE") or not only_with_cascade):
        raise NotUnderstood("which tables go with it is not known", doubts.ANYWHERE)


def drop_index(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("CONCURRENTLY")
    optional = cursor.accept("IF EXISTS") or catalog.guarded
    for item in cursor.items():
        name = item.qualified()[-1]
        if catalog.homes.pop(("INDEX", name.lower()), None) is not None:
            continue
        found = constraints.everywhere(name, catalog, item.qualified() if item.accept("ON") else None)
        for table, index in found:
            alter.drop_constraint(index, table, catalog, cascades=cursor.ends_with("CASCADE"))
        if not found and not optional and catalog.tables:
            raise _never_created("index", name)
