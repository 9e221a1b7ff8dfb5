"""Finds values that are lost while the shape stays: a name that is used again, and rewritten or deleted rows."""

import re
from collections.abc import Iterator
from dataclasses import replace

from governance.engine.errors import VALUES_LOST, Doubt
from governance.engine.formats.draft import Node
from governance.engine.formats.sql import selection
from governance.engine.formats.sql.catalog import Catalog, Loss, Place, Relation
from governance.engine.formats.sql.cursor import Cursor, NotUnderstood
from governance.engine.formats.sql.lexer import NAMES, Kind, Token, canonical, unquoted
from governance.engine.types import fits, parse_type

_ANY_TEXT = ("text", "varchar", "charactervarying")
_HOLDS_TEXT = re.compile("char|text|string", re.IGNORECASE)
_ALWAYS = ("", "where true", "where 1", "where 1 = 1")
_OVERWRITTEN = "overwritten in every row"
_PICKS_ROWS = ("WHERE", "FROM", "USING", "JOIN", "LIMIT", "PARTITION")


def follow_data(cursor: Cursor, catalog: Catalog) -> None:
    """Note a statement that copies, rewrites or deletes a value in every row. One that picks its rows is routine."""
    try:
        if cursor.accept("TRUNCATE TABLE", "TRUNCATE"):
            _truncate(cursor, catalog)
        elif cursor.accept("DELETE FROM ONLY", "DELETE FROM", "DELETE"):
            table = catalog.table(cursor.qualified())
            if _condition(cursor.rest()) in _ALWAYS:
                catalog.lose(table.node, "emptied")
        elif cursor.accept("UPDATE ONLY", "UPDATE"):
            _update(cursor, catalog)
        elif cursor.accept("INSERT INTO"):
            _insert(cursor, catalog)
        elif cursor.accept("WITH"):
            _common_tables(cursor, catalog)
    except NotUnderstood:
        return


def _common_tables(cursor: Cursor, catalog: Catalog) -> None:
    """One of them may delete or update, and so may the statement that follows them."""
    while cursor and not cursor.at("SELECT", "INSERT", "MERGE", "DELETE", "UPDATE"):
        if cursor.at("( DELETE", "( UPDATE"):
            follow_data(cursor.group(), catalog)
        else:
            cursor.skip()
    if cursor.at("DELETE", "UPDATE"):
        follow_data(Cursor(cursor.rest(), cursor.dialect), catalog)


def _condition(clauses: list[Token]) -> str:
    """The part of an UPDATE or a DELETE that picks its rows."""
    keys = [token.key for token in clauses]
    end = keys.index("RETURNING") if "RETURNING" in keys else len(keys)
    start = next((at for at, key in enumerate(keys) if key in _PICKS_ROWS), end)
    return canonical(clauses[start:end])


def _truncate(cursor: Cursor, catalog: Catalog) -> None:
    keys = [token.key for token in cursor.tokens]
    if "PARTITION" in keys or "PARTITIONS" in keys:
        return
    tables = []
    for item in cursor.items():
        item.accept("ONLY")
        if table := catalog.find(item.qualified()):
            tables.append(table)
    for table in tables:  # the list grows
        catalog.lose(table.node, "emptied")
        if keys[-1] == "CASCADE":
            catalog.spend(len(catalog.tables))
            tables += [each for each in catalog.tables.values() if _refers(each, table) and each not in tables]


def _refers(table: Relation, target: Relation) -> bool:
    return any(each.target is target for each in table.constraints)


def _update(cursor: Cursor, catalog: Catalog) -> None:
    table = catalog.table(cursor.qualified()).node
    while not cursor.accept("SET"):
        cursor.skip()
    condition, start = _condition(cursor.tokens), cursor.position
    while cursor and not cursor.at("WHERE", "RETURNING"):
        cursor.skip()
    for item in Cursor(cursor.since(start), cursor.dialect).items():
        column = catalog.column(table, item.qualified()[-1])
        if condition not in (*_ALWAYS, f"where {column.name.lower()} is not null"):
            continue
        item.expect("=")
        value = item.rest()
        source = selection.plain_column(_uncast(value, column.physical, catalog.dialect), table, catalog)
        added_at = catalog.unfilled.pop(column, None)
        if source and source is not column:
            catalog.copies[column] = source
        elif _is_rescaled(value, column, table, catalog):
            catalog.lose(column, _OVERWRITTEN)
        elif _ignores_the_row(value, table) and not _is_in_this_script(added_at, catalog):
            catalog.losses.setdefault(column, []).append(Loss(_OVERWRITTEN, catalog.place, added_at))


def _ignores_the_row(value: list[Token], table: Node) -> bool:
    """Whether a value owes nothing to what is stored, as a constant, DEFAULT or now() does."""
    names = {unquoted(token).lower() for token in value if token.kind in NAMES}
    return names.isdisjoint(["select", *(column.name.lower() for column in table.fields)])


def _is_in_this_script(place: Place | None, catalog: Catalog) -> bool:
    return place is not None and (place.file, place.changeset) == (catalog.draft.file, catalog.changeset)


def _is_rescaled(value: list[Token], column: Node, table: Node, catalog: Catalog) -> bool:
    """Whether the value multiplies or divides the column by a number."""
    for left, sign, right in zip(value, value[1:], value[2:], strict=False):
        other = right if left.kind is Kind.NUMBER else left
        is_scaling = sign.key in ("*", "/") and Kind.NUMBER in (left.kind, right.kind)
        if is_scaling and selection.plain_column([other], table, catalog) is column:
            return True
    return False


def _insert(cursor: Cursor, catalog: Catalog) -> None:
    table = catalog.table(cursor.qualified()).node
    columns = table.fields
    if cursor.at("(") and not cursor.at("( SELECT"):
        columns = [catalog.column(table, item.name()) for item in cursor.group().items()]
    cursor.accept("OVERRIDING SYSTEM VALUE")
    note_copy(columns, cursor, catalog)


def note_copy(columns: list[Node], query: Cursor, catalog: Catalog) -> None:
    sources = selection.copied(query, catalog)
    if len(sources) == len(columns):
        catalog.copies.update((column, source) for column, source in zip(columns, sources, strict=True) if source)


def note_using(value: list[Token], column: Node, parent: Node, new_type: list[Token], catalog: Catalog) -> None:
    """ALTER COLUMN ... USING keeps the values only if it does no more than cast them."""
    keys = [token.key for token in value]
    if keys[-4:-1] == ["AT", "TIME", "ZONE"]:
        value = value[:-4]
    if selection.plain_column(_uncast(value, canonical(new_type), catalog.dialect), parent, catalog) is not column:
        catalog.lose(column, f"rewritten by USING {canonical(value)[:100]}")


def note_retype(column: Node, typed: Node, catalog: Catalog) -> None:
    """A narrower type shows as a change of its own. Once it is widened again, only the loss is left."""
    old, new, dialect = column.physical, typed.physical, catalog.dialect
    earlier = catalog.narrowed.pop(column, [])
    catalog.spend(10 * len(earlier))
    for former, loss in earlier:
        if _holds(new, former, dialect):
            catalog.losses.setdefault(column, []).append(loss)
        else:
            catalog.narrowed.setdefault(column, []).append((former, loss))
    is_spelled_out = _HOLDS_TEXT.search(new) and not _HOLDS_TEXT.search(old)  # as on the way to another enum
    if old and not is_spelled_out and not _holds(new, old, dialect):
        loss = Loss(f"narrowed from {old} to {new}, and widened again", catalog.place)
        catalog.narrowed.setdefault(column, []).append((old, loss))


def _holds(roomy: str, other: str, dialect: str) -> bool:
    outer, inner = parse_type(roomy, dialect), parse_type(other, dialect)
    return outer == inner or fits(inner, outer, dialect)


def _uncast(value: list[Token], new_type: str, dialect: str) -> list[Token]:
    """An expression without its brackets, and without casts to text or to the column's new type."""
    for _ in range(8):
        cursor = Cursor(value, dialect)
        separator = "AS" if cursor.accept("CAST") else "::"
        if cursor.at("("):
            inner = cursor.group().tokens
            if not cursor and separator == "::":
                value = inner
                continue
            value = value if cursor else inner
        cuts = [at for at, token in enumerate(value) if token.key == separator]
        if not cuts or not _keeps_values(canonical(value[cuts[-1] + 1 :]), new_type, dialect):
            break
        value = value[: cuts[-1]]
    return value


def _keeps_values(cast: str, new_type: str, dialect: str) -> bool:
    cast, new_type = (each.replace('"', "").replace(" ", "").lower().rpartition(".")[2] for each in (cast, new_type))
    if cast.removesuffix("[]") in _ANY_TEXT or cast == new_type:
        return True
    return "(" not in cast and parse_type(cast, dialect).name == parse_type(new_type, dialect).name


def doubts_of(table: Relation, catalog: Catalog) -> Iterator[Doubt]:
    """Put each loss on the table or column that it struck, where a comparison finds it, and give it as a doubt."""
    distinct = {(holder, id(loss)): (holder, loss) for holder, loss in _losses(table, catalog)}
    for holder, loss in distinct.values():
        holder.custom["valuesLost"] = [*holder.custom.get("valuesLost", ()), loss.cause]
        doubt = Doubt(VALUES_LOST, f"{table.node.name} loses its rows: it is {loss.cause}.", **loss.place._asdict())
        if holder is not table.node:
            message = f"{table.node.name}.{holder.name} loses its values: it is {loss.cause}."
            doubt = replace(doubt, message=message, column=holder.name.lower())
        yield replace(doubt, added_at=(loss.added_at.file, loss.added_at.line)) if loss.added_at else doubt


def _losses(table: Relation, catalog: Catalog) -> Iterator[tuple[Node, Loss]]:
    """Those of the table itself, and of every table that had its name before."""
    earlier = [each for each in catalog.vacated.get(catalog.key_of(table), ()) if each.holder is not table.node]
    for vacancy in earlier:
        shared = _namesakes(table.node, vacancy.holder, catalog)
        lost = [column for column, former in shared if former not in _ancestry(column, catalog)]
        if lost and len(lost) == len(shared):
            lost = [table.node]
        yield from ((holder, vacancy.loss) for holder in lost)
    for holder in (*(each.holder for each in earlier), table.node):
        yield from ((table.node, loss) for loss in catalog.losses.get(holder, ()))
        for column, former in _namesakes(table.node, holder, catalog):
            yield from ((column, loss) for loss in _of_column(former, holder, catalog))


def _of_column(column: Node, parent: Node, catalog: Catalog) -> Iterator[Loss]:
    ancestry = _ancestry(column, catalog)
    for vacancy in catalog.vacated_columns.get((parent, catalog.fold(column.name)), ()):
        if vacancy.holder not in ancestry:
            yield vacancy.loss
    for each in ancestry:
        yield from catalog.losses.get(each, ())


def _namesakes(table: Node, other: Node, catalog: Catalog) -> list[tuple[Node, Node]]:
    catalog.spend(len(table.fields) + len(other.fields))
    former = {catalog.fold(column.name): column for column in other.fields}
    return [(each, former[catalog.fold(each.name)]) for each in table.fields if catalog.fold(each.name) in former]


def _ancestry(column: Node, catalog: Catalog) -> list[Node]:
    """The column, and those from which its values were copied."""
    line = [column]
    while line[-1] in catalog.copies and catalog.copies[line[-1]] not in line:
        catalog.spend(len(line))
        line.append(catalog.copies[line[-1]])
    return line
