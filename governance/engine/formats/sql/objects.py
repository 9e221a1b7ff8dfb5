"""Replays renames, moves and comments, and the objects besides tables that a column may depend on."""

from governance.engine.formats.sql import alter, constraints, doubts, views
from governance.engine.formats.sql.catalog import Catalog, Routine
from governance.engine.formats.sql.cursor import Cursor, NotUnderstood
from governance.engine.formats.sql.lexer import Kind, names_in, tokens_of, unquoted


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
    catalog.routines[parts[-1].lower()] = Routine(code, names_in(code), {})
    catalog.place_in_schema("ROUTINE", parts)


def alter_sequence(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("IF EXISTS")
    name = cursor.qualified()[-1]
    if cursor.accept("RENAME TO"):
        catalog.follow_rename(f"'{name.lower()}", f"'{cursor.name().lower()}")
    elif cursor.accept("SET SCHEMA"):
        catalog.place_in_schema("SEQUENCE", [cursor.name(), name])


def alter_routine(cursor: Cursor, catalog: Catalog) -> None:
    cursor.position += 2
    name = cursor.qualified()[-1].lower()
    if cursor.at("("):
        cursor.skip()
    if cursor.accept("RENAME TO"):
        new = cursor.name().lower()
        catalog.follow_rename(f"{name}(", f"{new}(")
        if name in catalog.routines:
            catalog.routines[new] = catalog.routines.pop(name)
            catalog.homes["ROUTINE", new] = catalog.homes.pop(("ROUTINE", name), "")
    elif cursor.accept("SET SCHEMA"):
        catalog.place_in_schema("ROUTINE", [cursor.name(), name])


def rename_other(name: str, cursor: Cursor, catalog: Catalog) -> bool:
    """PostgreSQL lets ALTER TABLE rename an index or a sequence. Say whether the name was one."""
    new, use = unquoted(cursor.tokens[-1]), f"'{name.lower()}"
    if found := constraints.everywhere(name, catalog):
        found[0][1].name, found[0][1].implied_names = new, ()
    elif ("SEQUENCE", name.lower()) in catalog.homes or any(use in each.names for each in catalog.expressions.values()):
        catalog.follow_rename(use, f"'{new.lower()}")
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
    catalog.follow_rename(f"{old.lower()}.", f"{new.lower()}.")


def _move(old: list[str], new: list[str], catalog: Catalog) -> None:
    if view := catalog.find_view(old):
        views.move(view, new, catalog)
    else:
        catalog.move(catalog.table(old), new)


def alter_index(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("IF EXISTS")
    old = cursor.qualified()[-1]
    if cursor.accept("RENAME TO"):
        new = cursor.name()
        for _, index in constraints.everywhere(old, catalog):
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
    elif kind != "COLUMN" and (found := constraints.everywhere(parts[-1], catalog)):
        found[0][1].name = new
    elif len(parts) > 1:
        alter.rename_column(catalog.table(parts[:-1]).node, parts[-1], new, catalog)
    else:
        raise NotUnderstood(f"{parts[-1]} was not created before it")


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


def use_schema(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("TO", "=")
    names = [
        unquoted(item.peek()) if item.peek().kind is Kind.TEXT else item.qualified()[-1] for item in cursor.items()
    ]
    catalog.schema = next((name.split(",")[0].strip() for name in names if name != "$user"), "")
    if cursor.tokens[1].key != "LOCAL":
        catalog.session_schema = catalog.schema
