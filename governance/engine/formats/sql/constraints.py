"""Reads keys, checks and indexes, whether they stand beside a column or on their own."""

from governance.engine.formats.draft import Node
from governance.engine.formats.sql.catalog import Catalog, Constraint, Relation, Rule
from governance.engine.formats.sql.cursor import Cursor, NotUnderstood
from governance.engine.formats.sql.dialects import MYSQL
from governance.engine.formats.sql.lexer import Kind, Token, canonical, unquoted

_ACTIONS = ("CASCADE", "RESTRICT", "NO ACTION", "SET NULL", "SET DEFAULT")
_LONGEST_NAME = 63
_INDEXES = ("KEY", "INDEX", "FULLTEXT", "SPATIAL", "PROJECTION")


def starts_constraint(cursor: Cursor) -> bool:
    if cursor.at("CONSTRAINT", "PRIMARY KEY", "FOREIGN KEY", "UNIQUE", "CHECK (", "EXCLUDE USING", "EXCLUDE ("):
        return True
    if cursor.at("PERIOD FOR", "SUPPLEMENTAL LOG"):
        return True
    if not cursor.at(*_INDEXES):
        return False
    # `key varchar(20)` is a column and `KEY by_name (name)` is an index.
    keys = [token.key for token in cursor.tokens[cursor.position + 1 : cursor.position + 5]]
    names_columns = "(" in keys and cursor.peek(keys.index("(") + 2).kind in (Kind.WORD, Kind.NAME)
    if cursor.dialect in MYSQL:
        return names_columns or keys[:1] in (["KEY"], ["INDEX"])
    return cursor.dialect in ("tsql", "clickhouse") and bool(cursor.at("INDEX", "PROJECTION"))


def read_constraint(cursor: Cursor, table: Relation, catalog: Catalog) -> None:
    """A constraint that stands on its own, in CREATE TABLE or after ADD."""
    name = cursor.name() if cursor.accept("CONSTRAINT") and not starts_constraint(cursor) else ""
    if kind := cursor.accept("PRIMARY KEY", "UNIQUE", "FOREIGN KEY"):
        constraint = _key(kind, cursor, table, catalog)
    elif cursor.accept("CHECK"):
        cursor.accept("NOT FOR REPLICATION")
        constraint = check(cursor.group().rest() if cursor.at("(") else cursor.rest(), table)
    elif cursor.accept("NOT NULL"):
        constraint = Constraint(Rule.NOT_NULL, columns=[catalog.column(table.node, cursor.name())])
        constraint.columns[0].required = True
    elif cursor.accept(*_INDEXES):
        cursor.accept("KEY", "INDEX")
        constraint = Constraint(Rule.INDEX, "" if cursor.at("(") else cursor.name())
        constraint.name = constraint.name or unquoted(cursor.peek(1))  # MySQL names it after its first column
    else:
        constraint = check(cursor.rest(), table, Rule.OTHER)
    constraint.name = name or constraint.name
    add(constraint, table, catalog)
    if {"DISABLE", "NOVALIDATE"} & {token.key for token in cursor.rest()}:
        catalog.keep(table.node, f"constraint {constraint.name} is not enforced", table.node.name)


def _key(kind: str, cursor: Cursor, table: Relation, catalog: Catalog) -> Constraint:
    rule = {"PRIMARY KEY": Rule.PRIMARY, "UNIQUE": Rule.UNIQUE, "FOREIGN KEY": Rule.FOREIGN}[kind]
    if cursor.accept("USING INDEX"):
        index = named(table, cursor.name())
        table.constraints.remove(index)
        return Constraint(rule, index.name, index.columns)
    name = ""
    while not cursor.at("("):
        if not cursor.accept("KEY", "INDEX", "CLUSTERED", "NONCLUSTERED", "NULLS NOT DISTINCT", "USING BTREE"):
            name = cursor.name()
    constraint = index_on(cursor.group(), table, catalog, rule)
    constraint.name = name
    note_options(constraint, cursor.tokens)
    if rule is Rule.FOREIGN:
        cursor.expect("REFERENCES")
        read_reference(cursor, constraint, table, catalog)
    return constraint


def note_options(key: Constraint, tokens: list[Token]) -> None:
    """Note the options that change which rows a key refuses."""
    words = " ".join(token.key for token in tokens)
    for option in ("NULLS NOT DISTINCT", "IGNORE_DUP_KEY = ON"):
        if option in words:
            key.proviso = f"unique ({', '.join(column.name for column in key.columns)}) with {option.lower()}"


def index_on(group: Cursor, table: Relation, catalog: Catalog, rule: Rule) -> Constraint:
    """A key over plain columns. One over expressions is kept as text."""
    items = group.items()
    if not all(item.peek().kind in (Kind.WORD, Kind.NAME) and _is_plain(item) for item in items):
        return check(group.tokens, table, Rule.OTHER)
    key = Constraint(rule, columns=[catalog.column(table.node, item.name()) for item in items])
    cut = [
        f"{column.name}({canonical(item.group().tokens)})"
        for column, item in zip(key.columns, items, strict=True)
        if item.at("(")
    ]
    if cut:
        key.proviso = f"unique by the start of {', '.join(cut)}"
    return key


def _is_plain(item: Cursor) -> bool:
    has_prefix_length = item.peek(1).key == "(" and item.peek(2).kind is Kind.NUMBER
    return has_prefix_length or all(token.kind is not Kind.SYMBOL for token in item.tokens)


def read_reference(cursor: Cursor, constraint: Constraint, table: Relation, catalog: Catalog) -> None:
    parts = cursor.qualified()
    is_own = catalog.key(parts) == catalog.key([table.schema, table.node.name])
    target = table if is_own else catalog.find(parts) or Relation(catalog.schema_of(parts), Node(parts[-1]))
    names = [item.name() for item in cursor.group().items()] if cursor.at("(") else []
    constraint.target = target
    constraint.target_columns = [catalog.find_column(target.node, name) or Node(name) for name in names]
    catalog.constrained.update(constraint.target_columns)
    while cursor.accept("MATCH FULL", "MATCH SIMPLE", "MATCH PARTIAL") or _accept_action(cursor):
        pass


def _accept_action(cursor: Cursor) -> bool:
    return bool(cursor.accept(*(f"ON {event} {action}" for event in ("DELETE", "UPDATE") for action in _ACTIONS)))


def check(body: list[Token], table: Relation, rule: Rule = Rule.CHECK) -> Constraint:
    words = {unquoted(token).lower() for token in body if token.kind in (Kind.WORD, Kind.NAME)}
    used = {column.name.lower(): column for column in table.node.fields if column.name.lower() in words}
    return Constraint(rule, columns=list(used.values()), body=body, written_as=used)


def add(constraint: Constraint, table: Relation, catalog: Catalog) -> None:
    catalog.spend(len(table.constraints) + len(table.node.fields))
    if constraint.rule is Rule.PRIMARY:
        for column in constraint.columns:
            column.required = True
    if not constraint.name:
        constraint.implied_names = _implied_names(constraint, table)
    if constraint.rule in (Rule.PRIMARY, Rule.UNIQUE, Rule.FOREIGN):
        table.past_keys.append(constraint)
    table.constraints.append(constraint)
    catalog.constrained.update(constraint.columns)
    if constraint.columns:
        catalog.altered(table.node, *constraint.columns)


def _implied_names(constraint: Constraint, table: Relation) -> tuple[str, ...]:
    """What PostgreSQL and MySQL would call it, since a later migration drops it by that name."""
    rule, owner, columns = constraint.rule, table.node.name, [column.name for column in constraint.columns]
    shown = [] if rule is Rule.PRIMARY or (rule is Rule.CHECK and len(columns) > 1) else columns
    taken = {name for each in table.constraints for name in each.implied_names}
    candidates = (postgres_name(owner, shown, f"{rule.value}{n or ''}") for n in range(len(taken) + 1))
    postgres = next(name for name in candidates if name not in taken)
    number = 1 + sum(each.rule is rule and not each.name for each in table.constraints)
    mysql = {Rule.PRIMARY: "primary", Rule.FOREIGN: f"{owner}_ibfk_{number}", Rule.CHECK: f"{owner}_chk_{number}"}
    return postgres, mysql.get(rule, "".join(columns[:1])).lower()


def postgres_name(table: str, columns: list[str], ending: str) -> str:
    """PostgreSQL shortens the longer of the two parts until the whole fits."""
    middle = "_".join(columns)[:_LONGEST_NAME]
    room = _LONGEST_NAME - len(ending) - 1 - bool(middle)
    while len(table) + len(middle) > room:
        if len(table) > len(middle):
            table = table[:-1]
        else:
            middle = middle[:-1]
    return "_".join(filter(None, (table, middle, ending))).lower()


def find(table: Relation, name: str) -> Constraint | None:
    wanted = name.lower()
    for each in table.constraints:
        if wanted == each.name.lower() or wanted in each.implied_names:
            return each
    if len(wanted) < _LONGEST_NAME:
        return None
    cut = wanted[:_LONGEST_NAME]  # as PostgreSQL does to both
    return next((each for each in table.constraints if each.name.lower()[:_LONGEST_NAME] == cut), None)


def named(table: Relation, name: str) -> Constraint:
    if found := find(table, name):
        return found
    raise NotUnderstood(f"{table.node.name} has no constraint named {name}")


def everywhere(name: str, catalog: Catalog, on: list[str] | None = None) -> list[tuple[Relation, Constraint]]:
    """The indexes and keys of this name, in one table or in any."""
    tables = [catalog.table(on)] if on else list(catalog.tables.values())
    catalog.spend(sum(1 + len(table.constraints) for table in tables))
    return [(table, index) for table in tables if (index := find(table, name))]
