"""What a replay shows beyond the tables that it leaves. It matters when a schema is held against a contract."""

from governance.engine.formats.draft import Node
from governance.engine.formats.sql.catalog import Catalog, Relation, Rule, View
from governance.engine.formats.sql.cursor import Cursor, NotUnderstood
from governance.engine.formats.sql.lexer import Kind, Token, unquoted
from governance.engine.formats.sql.selection import selected


def read_view(parts: list[str], tokens: list[Token], catalog: Catalog) -> View | None:
    """A view with the columns that its select list names, and all that it may rest on."""
    query, table = Cursor(tokens, catalog.dialect), Relation(catalog.schema_of(parts), Node(parts[-1], physical="view"))
    try:
        names = [item.name() for item in query.group().items()] if query.at("(") else []
        while not query.accept("AS"):
            query.skip()
        columns = selected(Cursor(query.rest(), catalog.dialect), catalog)
    except NotUnderstood:
        return None
    if names:
        columns = columns if len(columns) == len(names) else [Node() for _ in names]
        for column, name in zip(columns, names, strict=True):
            column.name = name
    table.node.fields = list({column.name: column for column in columns}.values())
    return _resting(table, tokens, catalog)


def _resting(view: Relation, tokens: list[Token], catalog: Catalog) -> View:
    words = {unquoted(token).lower() for token in tokens if token.kind in (Kind.WORD, Kind.NAME)}
    takes_all = any(token.key in ("*", "TABLE") for token in tokens)
    catalog.spend(len(catalog.tables) + len(catalog.shapes))
    tables = [
        each for each in _relations(catalog) if each.node.name.lower() in words and each.full_name != view.full_name
    ]
    columns = [
        (table, column, f"{table.full_name}.{column.name}")
        for table in tables
        for column in table.node.fields
        if takes_all or column.name.lower() in words
    ]
    return View(view, columns)


def _relations(catalog: Catalog) -> list[Relation]:
    return [*catalog.tables.values(), *(view.table for view in catalog.shapes.values())]


def standing_views(catalog: Catalog) -> list[Relation]:
    """A view that lost a column under it went with it, or no longer runs. Only PostgreSQL's follow a rename."""
    alive = set(catalog.tables.values())
    views = []
    for view in catalog.shapes.values():
        if catalog.key([view.table.schema, view.table.node.name]) not in catalog.tables and all(
            table in alive
            and column in table.node.fields
            and (catalog.dialect == "postgres" or name == f"{table.full_name}.{column.name}")
            for table, column, name in view.rests_on
        ):
            alive.add(view.table)
            views.append(view.table)
    return views


def note_losses(table: Relation, catalog: Catalog) -> None:
    """A key that was never declared may be kept some other way. One that a migration dropped was given up."""
    for key in (each for each in table.past_keys if each not in table.constraints):
        for column in key.columns:
            column.custom["lostReference" if key.rule is Rule.FOREIGN else "lostKey"] = True
    catalog.spend(len(catalog.dropped))
    namesakes = [each.schema for each in catalog.dropped if each.node.name == table.node.name and not each.hidden]
    if schemas := table.past_schemas + namesakes:
        table.node.custom["pastSchemas"] = schemas
