"""Weighs DDL that the database runs by itself: from a trigger, an event, a default, or an expression in other DDL.

It is a doubt where it is set up, since any later write may set it off, and again where a migration does so.
"""

from governance.engine.formats.sql import doubts, running
from governance.engine.formats.sql.catalog import Catalog
from governance.engine.formats.sql.cursor import Cursor, NotUnderstood
from governance.engine.formats.sql.lexer import Kind, Token, names_in, spelled

_WRITES = ("INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE", "TRUNCATE", "COPY", "LOAD", "WITH")
_ONLY_NAMES_A_ROUTINE = ("ALTER FUNCTION", "ALTER PROCEDURE", "ALTER ROUTINE", "ALTER AGGREGATE", "ALTER EXTENSION")


def define(cursor: Cursor, catalog: Catalog) -> None:
    """A routine, a trigger or an event."""
    kind, name = running.remember(cursor, catalog)
    if kind == "EVENT" and not cursor.at("TRIGGER"):
        code = cursor.rest()
        _refuse_ddl([code, *running.bodies_called(code, catalog, set())], catalog)
        if (reach := running.reach(code, catalog)) not in (None, doubts.NO_REACH):
            raise NotUnderstood("what it runs is not replayed", reach)
    elif kind in ("TRIGGER", "EVENT"):
        _define_trigger(cursor, catalog)
    else:
        _weigh_new_body(name, catalog)


def _define_trigger(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("TRIGGER", "IF NOT EXISTS")
    name = cursor.qualified()[-1].lower()
    while cursor and not cursor.accept("ON"):
        cursor.skip()
    table = cursor.qualified()[-1].lower() if cursor else ""
    if cursor.accept("RENAME TO"):
        catalog.triggers[cursor.name().lower(), table] = catalog.triggers.pop((name, table), [])
        return
    code = catalog.triggers[name, table] = cursor.rest()
    _refuse_ddl([code, *running.bodies_called(code, catalog, set())], catalog)


def drop_trigger(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("IF EXISTS")
    name = cursor.qualified()[-1].lower()
    table = cursor.qualified()[-1].lower() if cursor.accept("ON") else ""
    catalog.spend(len(catalog.triggers))
    for key in [key for key in catalog.triggers if key[0] == name and table in ("", key[1])]:
        del catalog.triggers[key]


def _weigh_new_body(name: str, catalog: Catalog) -> None:
    """A trigger or a default may call the routine already."""
    bodies = list(running.bodies_called(_calls({f"{name}("}), catalog, set()))
    if not any(running.holds_ddl(body, catalog.dialect) for body in bodies):
        return
    catalog.spend(len(catalog.expressions))
    defaults = _calls({each for expression in catalog.expressions.values() for each in expression.names})
    in_use: set[str] = set()
    for code in (defaults, *catalog.triggers.values()):
        list(running.bodies_called(code, catalog, in_use))
    if name in in_use:
        _refuse_ddl(bodies, catalog)


def weigh(tokens: list[Token], catalog: Catalog) -> None:
    """A statement that was replayed, and defines no routine."""
    cursor = Cursor(tokens, catalog.dialect)
    if not (catalog.routines or catalog.triggers) or cursor.at(*_ONLY_NAMES_A_ROUTINE):
        return
    if cursor.at("CREATE", "ALTER", "SELECT"):
        _refuse_ddl(list(running.bodies_called(tokens, catalog, set())), catalog)
    elif cursor.at(*_WRITES):
        code = _set_off_by(tokens, catalog)
        seen: set[str] = set()
        _refuse_ddl(code + [body for each in code for body in running.bodies_called(each, catalog, seen)], catalog)


def _set_off_by(tokens: list[Token], catalog: Catalog) -> list[list[Token]]:
    """The triggers and the defaults of the tables that a statement names."""
    names = {name.rstrip("(.") for name in names_in(tokens)}
    catalog.spend(len(catalog.triggers) + len(catalog.tables))
    code = [each for (_, table), each in catalog.triggers.items() if table in names]
    for table in (each.node for each in catalog.tables.values() if each.node.name.lower() in names):
        code += [_calls(catalog.expressions[each].names) for each in table.fields if each in catalog.expressions]
    return code


def _calls(names: set[str]) -> list[Token]:
    """Code that calls each routine among these names, which are as `names_in` gives them."""
    tokens = []
    for name in sorted(each.removesuffix("(") for each in names if each.endswith("(")):
        tokens += [Token(Kind.WORD, name, name.upper(), 0, True), Token(Kind.SYMBOL, "(", "(", 0, False)]
    return tokens


def _refuse_ddl(code: list[list[Token]], catalog: Catalog) -> None:
    """DDL that only adds, as a trigger that makes partitions does, is passed over."""
    with_ddl = [each for each in code if running.holds_ddl(each, catalog.dialect)]
    reach = doubts.of_running("\n".join(map(spelled, with_ddl)))
    if reach != doubts.NO_REACH:
        raise NotUnderstood("it sets off code that holds DDL, which is not replayed", reach)
