"""Replays changes to enums, composite types and domains, which reach every column of that type."""

from collections.abc import Iterator

from governance.engine.formats.draft import Node
from governance.engine.formats.sql import actions, alter, doubts
from governance.engine.formats.sql.catalog import Catalog, Relation
from governance.engine.formats.sql.cursor import Cursor, NotUnderstood


def alter_type(cursor: Cursor, catalog: Catalog) -> None:
    if not (declared := _type_to_alter(cursor, catalog)):
        return
    value = declared.node.fields[0]
    try:
        if value.values is not None:
            _alter_enum(cursor, declared, value.values, catalog)
        else:  # a composite's attributes are altered as a table's columns are
            tokens = [each._replace(key="COLUMN") if each.key == "ATTRIBUTE" else each for each in cursor.rest()]
            for action in actions.of_statement(Cursor(tokens, cursor.dialect)):
                alter.apply(action, Relation("", value), catalog)
    except NotUnderstood as error:
        raise NotUnderstood(str(error), _reach_of_type(declared, catalog)) from None


def _alter_enum(cursor: Cursor, enum: Relation, values: list[str], catalog: Catalog) -> None:
    former = catalog.former_labels.setdefault(enum.node, {})
    if cursor.accept("RENAME VALUE"):
        old = cursor.text()
        cursor.expect("TO")
        label = cursor.text()
        if old not in values:
            raise NotUnderstood(f"the type has no value {old}")
        values[values.index(old)] = label
        former.update({each: label for each, became in former.items() if became == old} | {old: label})
    else:
        cursor.expect("ADD VALUE IF NOT EXISTS", "ADD VALUE")
        label = cursor.text()
        _add_label(label, cursor, values)
    if former.pop(label, label) != label:
        for _, column in _columns_of_type(enum, catalog):
            catalog.lose(column, f"relabelled, and the label {label} is used again")


def _add_label(label: str, cursor: Cursor, values: list[str]) -> None:
    side = cursor.accept("BEFORE", "AFTER")
    neighbour = cursor.text() if side else None
    if label in values:
        return
    if neighbour in values:
        values.insert(values.index(neighbour) + (side == "AFTER"), label)
    else:
        values.append(label)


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
        catalog.follow_rename(f"::{name}", f"::{new}")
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
