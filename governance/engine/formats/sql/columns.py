"""Reads a column's definition."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from governance.engine.formats.draft import Node, scalar
from governance.engine.formats.sql import constraints
from governance.engine.formats.sql.catalog import Catalog, Constraint, Expression, Relation, Rule
from governance.engine.formats.sql.column_types import GENERATED, options, read_type
from governance.engine.formats.sql.cursor import Cursor, NotUnderstood
from governance.engine.formats.sql.dialects import FOLDS_UP, MYSQL
from governance.engine.formats.sql.lexer import Kind, Token, canonical, names_in, unquoted

# How a column is stored or checked, which neither its readers nor its writers can tell.
_SILENT = (
    "NOT FOR REPLICATION", "NOT DEFERRABLE", "DEFERRABLE", "INITIALLY DEFERRED", "INITIALLY IMMEDIATE", "CLUSTERED",
    "NONCLUSTERED", "ASC", "DESC", "ENABLE", "STORED", "VIRTUAL", "PERSISTED", "ROWGUIDCOL", "SPARSE", "DISTKEY",
    "SORTKEY", "NOT ENFORCED", "ENFORCED", "RELY", "NORELY", "WITH VALUES", "VISIBLE", "NOORDER", "ORDER", "CASCADE",
    "FOREIGN KEY",
)  # fmt: skip
_SILENT_WITH_VALUE = ("ENCODE", "COMPRESSION", "STORAGE", "CODEC", "START WITH", "START", "INCREMENT BY", "INCREMENT")
_COMMON_TYPES = ("INT", "INTEGER", "BIGINT", "TEXT", "STRING", "VARCHAR", "BOOLEAN", "DATE", "TIMESTAMP", "NUMERIC")
_NOW = {"now()", "current_timestamp()", "getdate()", "transaction_timestamp()"}


@dataclass
class _Definition:
    cursor: Cursor
    column: Node
    table: Relation
    catalog: Catalog
    constraint_name: str = ""

    def add(self, constraint: Constraint) -> None:
        constraint.name, self.constraint_name = self.constraint_name, ""
        constraints.add(constraint, self.table, self.catalog)


def add_column(cursor: Cursor, table: Relation, catalog: Catalog, parent: Node | None = None) -> Node:
    parent = parent or table.node
    first, name = cursor.peek(), cursor.name()
    column = read_type(cursor, catalog) if has_type(cursor) else Node()
    column.name, column.line = name, first.line
    if catalog.dialect in FOLDS_UP and first.kind is Kind.NAME and unquoted(first).islower():
        column.custom["caseSensitive"] = True  # "id" is not the column that id names
    parent.fields.append(column)
    if column.custom.get("default") == GENERATED:  # a serial
        catalog.expressions[column] = Expression({f"'{table.node.name}_{name}_seq".lower()})
    read_clauses(cursor, column, table, catalog, parent)
    return column


def has_type(cursor: Cursor) -> bool:
    return bool(cursor) and not cursor.at(*_CLAUSES)


def retype(column: Node, typed: Node) -> None:
    column.logical, column.physical, column.origin = typed.logical, typed.physical, typed.origin
    column.fields, column.values, column.options = typed.fields, typed.values, typed.options


def read_clauses(cursor: Cursor, column: Node, table: Relation, catalog: Catalog, parent: Node) -> None:
    """What follows the type."""
    definition, unknown = _Definition(cursor, column, table, catalog), []
    while cursor:
        start = cursor.position
        if clause := cursor.accept(*_CLAUSES):
            _CLAUSES[clause](definition)
        elif cursor.accept(*_SILENT_WITH_VALUE):
            cursor.skip()
        elif cursor.at("FIRST", "AFTER"):
            _place(cursor, column, parent, catalog)
        elif not cursor.accept(*_SILENT, "WITH ( ONLINE = ON )", "WITH ( ONLINE = OFF )"):
            cursor.skip()
            unknown += cursor.since(start)
    if unknown and unknown[0].kind is not Kind.SYMBOL and _looks_like_a_column(unknown):
        raise NotUnderstood(f"a comma seems to be missing before {unknown[0].text}")
    if unknown:
        catalog.keep(column, canonical(unknown), f"{table.node.name}.{column.name}")


def _looks_like_a_column(tokens: list[Token]) -> bool:
    is_clause = tokens[0].key in ("COLLATE", "FORMAT", "CHARSET", "ON", "WITH", "FOR", "USING", "TTL")
    return len(tokens) > 1 and not is_clause and tokens[1].key in _COMMON_TYPES


def _place(cursor: Cursor, column: Node, parent: Node, catalog: Catalog) -> None:
    after = catalog.column(parent, cursor.name()) if cursor.take().key == "AFTER" else None
    if after is not column:
        parent.fields.remove(column)
        parent.fields.insert(parent.fields.index(after) + 1 if after else 0, column)


def set_default(column: Node, tokens: list[Token], catalog: Catalog) -> None:
    value = _default_value(Cursor(tokens, catalog.dialect))
    is_text = column.values is not None or "char" in column.physical.lower()
    if catalog.dialect in MYSQL and isinstance(value, str) and not is_text:
        value = scalar(value)  # mysqldump quotes numbers
    catalog.drop_default(column)
    if value is not None:
        column.custom["default"] = value
        catalog.expressions[column] = Expression(names_in(tokens))


def _default_value(cursor: Cursor) -> Any:
    tokens = _bare(cursor)
    text = canonical(tokens)
    if len(tokens) == 1 and (tokens[0].kind is Kind.TEXT or tokens[0].text.startswith('"')):
        return unquoted(tokens[0], cursor.dialect)
    if text in ("null", "true", "false"):
        return {"true": True, "false": False}.get(text)
    if not isinstance(number := scalar(text.replace(" ", "")), str):
        return number
    return GENERATED if "nextval" in text else {"sql": "current_timestamp" if text in _NOW else text}


def _bare(cursor: Cursor) -> list[Token]:
    """An expression without the brackets and the cast that a dump puts round it."""
    tokens = cursor.rest()
    for _ in range(4):
        whole = Cursor(tokens, cursor.dialect)
        inner = whole.group().tokens if whole.at("(") else [whole.take()]
        if whole and not (
            whole.accept("::") and all(t.kind is not Kind.SYMBOL or t.key in "().,[]" for t in whole.rest())
        ):
            break
        tokens = inner
    return tokens


def _expression(cursor: Cursor) -> list[Token]:
    start = cursor.position
    is_case = cursor.at("CASE")
    while is_case and not cursor.at("END"):
        cursor.skip()
    cursor.skip()
    while cursor and not cursor.at(*_CLAUSES, *_SILENT, *_SILENT_WITH_VALUE, "FIRST", "AFTER", "ON", "COLLATE"):
        cursor.skip()
    return cursor.since(start)


def _default(it: _Definition) -> None:
    it.cursor.accept("ON NULL")
    set_default(it.column, _expression(it.cursor), it.catalog)
    if it.constraint_name:
        it.add(Constraint(Rule.DEFAULT, columns=[it.column]))


def _identity(it: _Definition) -> None:
    it.column.custom["default"] = GENERATED
    it.column.required = it.column.required or it.catalog.dialect in ("postgres", "tsql", "oracle", "mysql")
    if it.cursor.at("("):
        it.cursor.group()


def _computed(it: _Definition) -> None:
    it.column.custom["default"] = GENERATED
    formula = _bare(Cursor(_expression(it.cursor), it.catalog.dialect))
    names = names_in(formula)
    sources = tuple(each for each in it.table.node.fields if each.name.lower() in names and each is not it.column)
    it.catalog.expressions[it.column] = Expression(names, is_formula=True, computed_from=sources)
    it.catalog.keep(it.column, f"as {canonical(formula)}", f"{it.table.node.name}.{it.column.name}")


def _references(it: _Definition) -> None:
    constraint = Constraint(Rule.FOREIGN, columns=[it.column])
    constraints.read_reference(it.cursor, constraint, it.table, it.catalog)
    it.add(constraint)


def _not_null(it: _Definition) -> None:
    it.column.required = True
    if it.constraint_name:
        it.add(Constraint(Rule.NOT_NULL, columns=[it.column]))


def _comment(it: _Definition) -> None:
    it.cursor.accept("=")
    it.column.description = it.cursor.text()


def _options(it: _Definition) -> None:
    it.column.description = options(it.cursor.group()).get("description", it.column.description)


_IDENTITIES = (
    "GENERATED ALWAYS AS IDENTITY", "GENERATED BY DEFAULT AS IDENTITY", "GENERATED BY DEFAULT ON NULL AS IDENTITY",
    "IDENTITY", "AUTO_INCREMENT", "AUTOINCREMENT",
)  # fmt: skip
_CLAUSES: dict[str, Callable[[_Definition], None]] = {
    "NOT NULL": _not_null,
    "NULL": lambda it: setattr(it.column, "required", False),
    "CONSTRAINT": lambda it: setattr(it, "constraint_name", it.cursor.name()),
    "PRIMARY KEY": lambda it: it.add(Constraint(Rule.PRIMARY, columns=[it.column])),
    **dict.fromkeys(("UNIQUE KEY", "UNIQUE"), lambda it: it.add(Constraint(Rule.UNIQUE, columns=[it.column]))),
    "CHECK": lambda it: it.add(constraints.check(it.cursor.group().rest(), it.table)),
    "REFERENCES": _references,
    "DEFAULT": _default,
    "COMMENT": _comment,
    "OPTIONS": _options,
    **dict.fromkeys(_IDENTITIES, _identity),
    **dict.fromkeys(("GENERATED ALWAYS AS", "AS", "MATERIALIZED", "ALIAS"), _computed),
}
