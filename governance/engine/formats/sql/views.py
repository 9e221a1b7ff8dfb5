"""Replays views: which there are, the columns that they show, and what they rest on."""

from itertools import pairwise

from governance.engine.formats.draft import Node
from governance.engine.formats.sql.catalog import Catalog, Relation, View
from governance.engine.formats.sql.cursor import Cursor, NotUnderstood
from governance.engine.formats.sql.dialects import FOLDS_DOWN
from governance.engine.formats.sql.lexer import NAMES, Token, canonical, names_in, unquoted
from governance.engine.formats.sql.selection import renamed, selected


def create(cursor: Cursor, catalog: Catalog) -> None:
    optional = cursor.accept("IF NOT EXISTS")
    parts, query = cursor.qualified(), cursor.rest()
    earlier = catalog.views.get(catalog.key(parts))
    if earlier and optional:
        return
    table = earlier.table if earlier else Relation(catalog.schema_of(parts), Node(parts[-1], physical="view"))
    _set_columns(table.node, _columns(Cursor(query, catalog.dialect), catalog))
    view = View(table, canonical(query), names_in(query))
    view.relations = [each for each in _relations_read(query, catalog) if each is not table]
    catalog.spend(len(query) * sum(token.key in ("*", "TABLE") for token in query))
    view.rests_on = _columns_read(query, view.relations)
    catalog.views[catalog.key(parts)] = view
    catalog.altered(table.node)


def _columns(query: Cursor, catalog: Catalog) -> list[Node]:
    try:
        names = [item.name() for item in query.group().items()] if query.at("(") else []
        while not query.accept("AS"):
            query.skip()
        return renamed(selected(Cursor(query.rest(), catalog.dialect), catalog), names)
    except NotUnderstood:
        return []


def _set_columns(view: Node, columns: list[Node]) -> None:
    """A column that a new definition keeps is the same column to the views that rest on it."""
    earlier = {column.name: column for column in view.fields}
    view.fields = []
    for column in columns:
        kept = earlier.get(column.name, column)
        kept.logical, kept.physical, kept.origin = column.logical, column.physical, column.origin
        kept.values, kept.fields = column.values, column.fields
        view.fields.append(kept)


def _relations_read(query: list[Token], catalog: Catalog) -> list[Relation]:
    """Those named after FROM or JOIN, or in the lists and brackets that follow."""
    found: dict[Relation, None] = {}
    cursor = Cursor(query, catalog.dialect)
    in_from = [False]  # for each bracket that is open
    while cursor:
        key = cursor.take().key
        if key == "(":
            in_from.append(in_from[-1])
        elif key == ")" and len(in_from) > 1:
            in_from.pop()
        elif key in ("FROM", "JOIN", "TABLE", "SELECT", "WHERE", "GROUP", "ORDER"):
            in_from[-1] = key in ("FROM", "JOIN", "TABLE")
        is_name_next = cursor.peek().kind in NAMES and not cursor.at("SELECT", "ONLY")
        if in_from[-1] and is_name_next and key in ("FROM", "JOIN", "TABLE", "ONLY", ",", "("):
            parts = _name_ahead(cursor)
            view = catalog.find_view(parts)
            if relation := view.table if view else catalog.find(parts):
                found[relation] = None
    return list(found)


def _name_ahead(cursor: Cursor) -> list[str]:
    try:
        return Cursor(cursor.tokens[cursor.position : cursor.position + 12], cursor.dialect).qualified()
    except NotUnderstood:
        return [""]


def _columns_read(query: list[Token], relations: list[Relation]) -> list[tuple[Relation, Node, str]]:
    """Every column that the query may read. A name without its table counts for each table that has it."""
    aliases = _aliases(query, relations)
    mentions: dict[Relation, set[str]] = {each: set() for each in relations}
    for at, token in enumerate(query[1:], 1):
        before = query[at - 1].key
        is_star = token.key == "TABLE" or (token.key == "*" and before in ("SELECT", "DISTINCT", ",", "."))
        is_called = at + 1 < len(query) and query[at + 1].key == "("
        if is_star or (token.kind in NAMES and before != "AS" and not is_called):
            qualifier = unquoted(query[at - 2]).lower() if before == "." else ""
            candidates = _beside(query, at, relations) if is_star else relations
            for relation in aliases.get(qualifier, candidates):
                mentions[relation].add("*" if is_star else unquoted(token).lower())
    return [
        (relation, column, f"{relation.full_name}.{column.name}")
        for relation, names in mentions.items()
        for column in relation.node.fields
        if "*" in names or column.name.lower() in names
    ]


def _beside(query: list[Token], star: int, relations: list[Relation]) -> list[Relation]:
    """Those that are named after a star, and before the bracket round its query closes."""
    names, depth = set(), 0
    for token in query[star:]:
        depth += (token.key == "(") - (token.key == ")")
        if depth < 0:
            break
        names.add(unquoted(token).lower())
    return [each for each in relations if each.node.name.lower() in names]


def _aliases(query: list[Token], relations: list[Relation]) -> dict[str, list[Relation]]:
    words = [unquoted(token).lower() for token in query if token.key != "AS"]
    aliases: dict[str, list[Relation]] = {}
    for relation in relations:
        name = relation.node.name.lower()
        followers = {after for word, after in pairwise(words) if word == name}
        for alias in followers | {name}:
            aliases.setdefault(alias, []).append(relation)
    return aliases


def alter(cursor: Cursor, catalog: Catalog) -> None:
    optional = cursor.accept("IF EXISTS")
    start = cursor.position
    parts = cursor.qualified()
    if cursor.at("AS", "(", "WITH"):
        cursor.position = start
        create(cursor, catalog)
    elif view := catalog.find_view(parts):
        change(cursor, view, catalog)
    elif not optional and not cursor.at("OWNER TO"):
        raise NotUnderstood(f"view {parts[-1]} was not created before it")


def change(cursor: Cursor, view: View, catalog: Catalog) -> None:
    """What follows the name in ALTER VIEW. PostgreSQL also takes it after ALTER TABLE."""
    if cursor.at("OWNER TO"):
        return
    if cursor.accept("RENAME TO"):
        move(view, cursor.qualified(), catalog)
    elif cursor.accept("SET SCHEMA"):
        move(view, [cursor.name(), view.table.node.name], catalog)
    else:
        view.definition += f"; {canonical(cursor.tokens[cursor.position :])}"
        if cursor.accept("RENAME COLUMN", "RENAME"):
            column = catalog.column(view.table.node, cursor.name())
            cursor.expect("TO")
            catalog.altered(view.table.node, column)
            column.rename(cursor.name())


def move(view: View, parts: list[str], catalog: Catalog) -> None:
    table = view.table
    forget(view, catalog)
    if len(parts) > 1:
        table.past_schemas.append(table.schema)
        table.schema = catalog.schema_of(parts)
    table.node.rename(parts[-1])
    catalog.views[catalog.key_of(table)] = view


def forget(view: View, catalog: Catalog) -> None:
    if catalog.views.pop(catalog.key_of(view.table), None):
        catalog.altered(view.table.node)


def standing(catalog: Catalog) -> list[View]:
    """The views that still run. PostgreSQL guards what a view rests on; other databases let the view break."""
    views = [view for key, view in catalog.views.items() if key not in catalog.tables]
    if catalog.dialect in FOLDS_DOWN:
        return views
    while True:
        relations = [*catalog.tables.values(), *(view.table for view in views)]
        present = {f"{each.full_name}.{column.name}".lower() for each in relations for column in each.node.fields}
        catalog.spend(len(present))
        whole = [view for view in views if all(name.lower() in present for _, _, name in view.rests_on)]
        if len(whole) == len(views):
            return views
        views = whole
