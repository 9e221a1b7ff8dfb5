"""Replays what reaches a table from outside it: drops, renames, comments, and changes to its types."""

import re
from collections.abc import Iterator

from governance.engine.formats.draft import Node
from governance.engine.formats.sql import alter, cascade, constraints, doubts, views
from governance.engine.formats.sql.catalog import TEMPORARY, Catalog, Constraint, Relation, Routine
from governance.engine.formats.sql.cursor import Cursor, NotUnderstood, is_template
from governance.engine.formats.sql.dialects import MYSQL
from governance.engine.formats.sql.lexer import Kind, names_in, tokens_of, unquoted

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
    for parts, _ in _dropped(cursor, catalog):
        cascade.drop_routine(parts[-1].lower(), catalog, cascades=cursor.ends_with("CASCADE"))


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


def create_sequence(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("IF NOT EXISTS")
    catalog.place_in_schema("SEQUENCE", cursor.qualified())


def create_extension(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("IF NOT EXISTS")
    parts = [unquoted(cursor.take())]
    if cursor.accept("WITH SCHEMA", "SCHEMA"):
        parts.insert(0, cursor.name())
    catalog.place_in_schema("EXTENSION", parts)


def create_aggregate(cursor: Cursor, catalog: Catalog) -> None:
    parts, code = cursor.qualified(), cursor.rest()
    catalog.routines[parts[-1].lower()] = Routine(code, names_in(code))
    catalog.place_in_schema("ROUTINE", parts)


def alter_sequence(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("IF EXISTS")
    name = cursor.qualified()[-1]
    if cursor.accept("RENAME TO"):
        _follow_rename(f"'{name.lower()}", f"'{cursor.name().lower()}", catalog)
    elif cursor.accept("SET SCHEMA"):
        catalog.place_in_schema("SEQUENCE", [cursor.name(), name])


def alter_routine(cursor: Cursor, catalog: Catalog) -> None:
    cursor.position += 2
    name = cursor.qualified()[-1].lower()
    if cursor.at("("):
        cursor.skip()
    if cursor.accept("RENAME TO"):
        new = cursor.name().lower()
        _follow_rename(f"{name}(", f"{new}(", catalog)
        if name in catalog.routines:
            catalog.routines[new] = catalog.routines.pop(name)
            catalog.homes["ROUTINE", new] = catalog.homes.pop(("ROUTINE", name), "")
    elif cursor.accept("SET SCHEMA"):
        catalog.place_in_schema("ROUTINE", [cursor.name(), name])


def _follow_rename(old: str, new: str, catalog: Catalog) -> None:
    """What used an object under its old name now uses the new one."""
    catalog.spend(len(catalog.expressions) + len(catalog.views))
    for names in (
        *(each.names for each in catalog.expressions.values()),
        *(each.names for each in catalog.views.values()),
    ):
        if old in names:
            names.remove(old)
            names.add(new)


def rename_other(name: str, cursor: Cursor, catalog: Catalog) -> bool:
    """PostgreSQL lets ALTER TABLE rename an index or a sequence. Say whether the name was one."""
    new, use = unquoted(cursor.tokens[-1]), f"'{name.lower()}"
    if found := _indexes(name, catalog):
        found[0][1].name, found[0][1].implied_names = new, ()
    elif ("SEQUENCE", name.lower()) in catalog.homes or any(use in each.names for each in catalog.expressions.values()):
        _follow_rename(use, f"'{new.lower()}", catalog)
    else:
        return False
    return True


def alter_schema(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("IF EXISTS")
    name = cursor.qualified()[-1]
    if cursor.accept("RENAME TO"):
        _rename_schema(name, cursor.qualified()[-1], catalog)
    elif cursor.accept("TRANSFER"):
        cursor.accept("OBJECT ::")
        parts = cursor.qualified()
        _move(parts, [name, parts[-1]], catalog)
    elif not cursor.at("OWNER TO", "SET", "DEFAULT", "CHARACTER", "CHARSET", "COLLATE"):
        raise NotUnderstood("", doubts.ANYWHERE)


def _rename_schema(old: str, new: str, catalog: Catalog) -> None:
    schema = catalog.key([old, ""])[0]
    for table in [each for key, each in catalog.tables.items() if key[0] == schema]:
        catalog.move(table, [new, table.node.name])
    for view in [each for key, each in catalog.views.items() if key[0] == schema]:
        views.move(view, [new, view.table.node.name], catalog)
    for kind, name in [each for each, home in catalog.homes.items() if home == schema]:
        catalog.place_in_schema(kind, [new, name])
    _follow_rename(f"{old.lower()}.", f"{new.lower()}.", catalog)


def _move(old: list[str], new: list[str], catalog: Catalog) -> None:
    if view := catalog.find_view(old):
        views.move(view, new, catalog)
    else:
        catalog.move(catalog.table(old), new)


def _indexes(name: str, catalog: Catalog, on: list[str] | None = None) -> list[tuple[Relation, Constraint]]:
    tables = [catalog.table(on)] if on else list(catalog.tables.values())
    catalog.spend(sum(1 + len(table.constraints) for table in tables))
    return [(table, index) for table in tables if (index := constraints.find(table, name))]


def drop_index(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("CONCURRENTLY")
    optional = cursor.accept("IF EXISTS") or catalog.guarded
    for item in cursor.items():
        name = item.qualified()[-1]
        if catalog.homes.pop(("INDEX", name.lower()), None) is not None:
            continue
        found = _indexes(name, catalog, item.qualified() if item.accept("ON") else None)
        for table, index in found:
            alter.drop_constraint(index, table, catalog, cascades=cursor.ends_with("CASCADE"))
        if not found and not optional and catalog.tables:
            raise _never_created("index", name)


def alter_index(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("IF EXISTS")
    old = cursor.qualified()[-1]
    if cursor.accept("RENAME TO"):
        new = cursor.name()
        for _, index in _indexes(old, catalog):
            index.name, index.implied_names = new, ()
    elif cursor.ends_with("DISABLE"):
        raise NotUnderstood("a disabled index keeps nothing unique")


def rename_tables(cursor: Cursor, catalog: Catalog) -> None:
    for item in cursor.items():
        old = item.qualified()
        item.expect("TO")
        _move(old, item.qualified(), catalog)


def sp_rename(cursor: Cursor, catalog: Catalog) -> None:
    while not cursor.accept("SP_RENAME"):
        cursor.take()
    old, new, kind = _rename_arguments(cursor)
    parts = Cursor(tokens_of(old, "tsql"), "tsql").qualified()
    if kind != "COLUMN" and (catalog.find(parts) or catalog.find_view(parts)):
        _move(parts, [new], catalog)
    elif kind != "COLUMN" and (found := _indexes(parts[-1], catalog)):
        found[0][1].name = new
    elif len(parts) > 1:
        alter.rename_column(catalog.table(parts[:-1]).node, parts[-1], new, catalog)
    else:
        raise _never_created("object", parts[-1])


def _rename_arguments(cursor: Cursor) -> tuple[str, str, str]:
    given = {}
    for name, item in zip(("@OBJNAME", "@NEWNAME", "@OBJTYPE"), cursor.items(), strict=False):
        if item.peek(1).key == "=":
            name = item.take().key
            item.take()
        if item.peek().key.startswith("@"):
            raise NotUnderstood("the name is made up as it runs", doubts.ANYWHERE)
        given[name] = unquoted(item.peek())
    if not given.keys() >= {"@OBJNAME", "@NEWNAME"}:
        raise NotUnderstood
    return given["@OBJNAME"], given["@NEWNAME"], given.get("@OBJTYPE", "").upper()


def comment(cursor: Cursor, catalog: Catalog) -> None:
    kind = cursor.accept("TABLE", "COLUMN")
    if not kind:
        return
    parts = cursor.qualified()
    cursor.expect("IS")
    table = catalog.find(parts if kind == "TABLE" else parts[:-1] or parts)
    holder = table and (table.node if kind == "TABLE" else catalog.find_column(table.node, parts[-1]))
    if holder:
        holder.description = "" if cursor.accept("NULL") else cursor.text()


def alter_type(cursor: Cursor, catalog: Catalog) -> None:
    if not (declared := _type_to_alter(cursor, catalog)):
        return
    value = declared.node.fields[0]
    try:
        if value.values is not None:
            _alter_enum(cursor, value.values)
        else:  # a composite's attributes are altered as a table's columns are
            tokens = [each._replace(key="COLUMN") if each.key == "ATTRIBUTE" else each for each in cursor.rest()]
            for action in alter.actions(Cursor(tokens, cursor.dialect)):
                alter.apply(action, Relation("", value), catalog)
    except NotUnderstood as error:
        raise NotUnderstood(str(error), _reach_of_type(declared, catalog)) from None


def _alter_enum(cursor: Cursor, values: list[str]) -> None:
    is_new = cursor.expect("ADD VALUE IF NOT EXISTS", "ADD VALUE", "RENAME VALUE") != "RENAME VALUE"
    value = cursor.text()
    if is_new and value not in values:
        side = cursor.accept("BEFORE", "AFTER")
        beside = cursor.text() if side else None
        values.insert(values.index(beside) + (side == "AFTER") if beside in values else len(values), value)
    elif not is_new and value in values and cursor.accept("TO"):
        values[values.index(value)] = cursor.text()
    elif not is_new:
        raise NotUnderstood(f"the type has no value {value}")


def alter_domain(cursor: Cursor, catalog: Catalog) -> None:
    if not (domain := _type_to_alter(cursor, catalog)):
        return
    if cursor.at("ADD", "DROP CONSTRAINT"):
        alter.apply(Cursor(cursor.rest(), cursor.dialect), domain, catalog)
    elif cursor.accept("SET NOT NULL"):
        for _, column in _columns_of_type(domain, catalog):
            column.required = True
        domain.node.fields[0].required = True
    else:
        raise NotUnderstood("", _reach_of_type(domain, catalog))


def _type_to_alter(cursor: Cursor, catalog: Catalog) -> Relation | None:
    """The type that is named next, unless the statement only renames or moves it, which is done here."""
    name = cursor.qualified()[-1].lower()
    if cursor.accept("SET SCHEMA"):
        catalog.place_in_schema("TYPE", [cursor.name(), name])
        return None
    if cursor.at("OWNER TO", "VALIDATE"):
        return None
    if name not in catalog.types:
        users = [each for each in catalog.tables.values() if any(c.physical.lower() == name for c in each.node.fields)]
        raise NotUnderstood(
            f"type {name} was not created before it", doubts.of_tables(each.node.name for each in users)
        )
    if cursor.accept("RENAME TO"):
        new = cursor.name().lower()
        catalog.types[new] = catalog.types.pop(name)
        catalog.homes["TYPE", new] = catalog.homes.pop(("TYPE", name), "")
        _follow_rename(f"::{name}", f"::{new}", catalog)
        return None
    for table, column in _columns_of_type(catalog.types[name], catalog):
        catalog.altered(table, column)
    return catalog.types[name]


def _columns_of_type(declared: Relation, catalog: Catalog) -> Iterator[tuple[Node, Node]]:
    for table in catalog.tables.values():
        catalog.spend(len(table.node.fields))
        yield from ((table.node, column) for column in table.node.fields if column.origin is declared.node)


def _reach_of_type(declared: Relation, catalog: Catalog) -> doubts.Reach:
    return doubts.of_tables(table.name for table, _ in _columns_of_type(declared, catalog))


def use_schema(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("TO", "=")
    names = [
        unquoted(item.peek()) if item.peek().kind is Kind.TEXT else item.qualified()[-1] for item in cursor.items()
    ]
    catalog.schema = next((name.split(",")[0].strip() for name in names if name != "$user"), "")
