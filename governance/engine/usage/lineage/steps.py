"""What a statement does to tables, found without resolving its queries."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

from governance.engine.usage.catalog import Location, Place
from governance.engine.usage.schema.objects import NOWHERE, TEMPORARY, Kind, written
from governance.engine.usage.sql import accesses, mentions, scripts, unclear
from governance.engine.usage.sql.ddl import bodies
from governance.engine.usage.sql.ddl.changes import Ddl, selected_into
from governance.engine.usage.sql.ddl.columns import column_name
from governance.engine.usage.sql.ddl.signatures import split_list
from governance.engine.usage.sql.flows.routines import called_in
from governance.engine.usage.sql.search_paths import widest
from governance.engine.usage.sql.sqltext import NAME, Sql, name_parts
from governance.engine.usage.sql.verbs import QUERY_VERBS, READ_NOTHING, SCRIPT_VERBS, verb_of

_FLAGS = re.IGNORECASE | re.DOTALL
_MAX_DEPTH = 4  # of SQL inside strings inside SQL
_TABLE = mentions.OBJECT_NAME
_RUN_STRINGS = ("do", "execute")
_WRITE_NOTHING = {"call", "copy", "unload", "export", "explain", "refresh", "cache", "raise", "exit", "null"}
_WRITES_IN_TEXT = re.compile(r"\b(?:INSERT|UPDATE|MERGE|CREATE)\s", _FLAGS)
_OTHER_LANGUAGE = re.compile(r"\bLANGUAGE\s+(?:javascript|js|java|scala|python|pl(?!pgsql)\w+)\b", _FLAGS)
_WRITE_IN_CODE = re.compile(r"\b(?:(?:INSERT|MERGE)\s+INTO|CREATE\s[\w\s]{0,30}\b(?:TABLE|VIEW))\s[^;`]*", _FLAGS)
_COLUMN_CHANGE = re.compile(
    rf"(?P<add>ADD)\s+(?:COLUMNS?\b\s*)?(?:IF\s+NOT\s+EXISTS\s+)?"
    rf"|RENAME\s+(?:COLUMN\s+)?(?P<old>{NAME})\s+TO\s+(?P<new>{NAME})"
    rf"|CHANGE\s+(?:COLUMN\s+)?(?P<was>{NAME})\s+(?P<now>{NAME})"
    rf"|DROP\s+(?!(?:CONSTRAINT|INDEX|KEY|PRIMARY|FOREIGN|PARTITION)\s)(?:COLUMN\s+)?(?:IF\s+EXISTS\s+)?(?P<gone>{NAME})",
    _FLAGS,
)


class Act(Enum):
    BUILD = auto()  # a view, or a table that is made from a query
    DECLARE = auto()  # an empty table
    QUERY = auto()  # SELECT, INSERT, UPDATE, DELETE or MERGE
    EMPTY = auto()
    DROP = auto()
    RENAME = auto()
    SWAP = auto()
    RESHAPE = auto()  # one of its columns is added, renamed or dropped
    ROUTINE = auto()  # one of the queries that a routine runs, which has the routine's name as its table
    CALL = auto()  # of a routine that writes, which has the routine's name as its table
    ATTACH = auto()  # in a file: a trigger, its function, a rule or a generated column is made or dropped
    UNCLEAR = auto()


@dataclass(frozen=True, slots=True)
class Step:
    act: Act
    sql: Sql  # the query that it runs, or else the statement
    place: Place
    table: Location = NOWHERE
    columns: tuple[str, ...] = ()  # those listed. For RESHAPE the old and the new name; none if their order changes
    other: Location = NOWHERE  # the new name, the table to swap with, or the one whose columns it copies
    is_view: bool = False
    is_sure: bool = True  # False where it may never have run
    replaces: bool = False  # it says OR REPLACE
    cascades: bool = False
    routine: str = ""  # what stands for the variables that it may use, in a routine's body

    @property
    def routines(self) -> set[str]:
        """The names of those whose reads may reach it."""
        return called_in(self.sql.code).union(filter(None, [self.routine]))


def steps_in(sql: Sql, place: Place, depth: int = 0) -> Iterator[Step]:
    """For one statement."""
    if place.dialect == "redshift":
        sql = _with_temporary_schema(sql)
    verb = verb_of(sql)
    if unclear.has_open_quote(sql):
        yield Step(Act.UNCLEAR, sql, place)
    elif verb in QUERY_VERBS:
        yield _query(sql, place)
    elif verb in ("create", "alter", "drop"):
        yield from _ddl(verb, sql, place, depth)
    elif verb == "truncate":
        yield from (
            Step(Act.EMPTY, sql, place, _on_path(name, place), is_sure=_is_whole(sql))
            for name in accesses.truncated(sql)
        )
    elif verb == "rename":
        for old, new in re.findall(rf"({_TABLE})\s+TO\s+({_TABLE})", sql.code, _FLAGS):
            yield Step(Act.RENAME, sql, place, mentions.location_in(old), other=mentions.location_in(new))
    elif verb in _RUN_STRINGS:
        block = Location("", "", f"block {hash(sql.text)}")
        yield from _with_variables(block, sql, place, _in_strings(sql, place, depth))
    elif verb == "prepare" and (start := sql.outside_brackets(r"\bAS\b")):
        yield from _in_script(sql[start.end() :], place, depth)
    elif verb in SCRIPT_VERBS or verb == "declare":
        if _WRITES_IN_TEXT.search(sql.mask):
            yield from _in_script(sql, place, depth)
    elif sql.mask and verb not in _WRITE_NOTHING and not READ_NOTHING.fullmatch(verb):
        yield Step(Act.UNCLEAR, sql, place)


def _with_temporary_schema(sql: Sql) -> Sql:
    """Redshift's `#name` is a temporary table."""
    for sign in reversed(list(re.finditer(r"(?<=[\s(,])#(?=[a-zA-Z_])", sql.mask))):
        sql = sql.replace(*sign.span(), f"{TEMPORARY}.")
    return sql


def _is_whole(truncate: Sql) -> bool:
    return not re.search(r"\bPARTITION\b", truncate.mask, _FLAGS)


def _on_path(name: Location, place: Place) -> Location:
    path = widest(place).search_path or ()
    return name._replace(schema=path[0]) if len(path) == 1 and not name.schema else name


def _query(sql: Sql, place: Place) -> Step:
    if verb_of(sql) in ("select", "with") and (made := selected_into(sql, place.dialect)):
        return Step(Act.BUILD, sql, place, _on_path(made[0].key.location, place))
    return Step(Act.QUERY, sql, place)


def _ddl(verb: str, sql: Sql, place: Place, depth: int) -> Iterator[Step]:
    ddl = Ddl(sql, place)
    if ddl.kind in (Kind.FUNCTION, Kind.TRIGGER, Kind.RULE) and verb == "create":
        yield from _with_variables(ddl.new_location, ddl.rest, place, _in_routine(ddl.rest, place, depth))
    elif not ddl.word or (ddl.word == "schema" and re.search(r"\bSELECT\b", sql.mask, _FLAGS)):
        yield Step(Act.UNCLEAR, sql, place)
    elif not ddl.kind or ddl.kind.namespace is not Kind.TABLE:
        return
    elif verb == "drop":
        yield from (Step(Act.DROP, sql, place, each.key.location, cascades=each.cascade) for each in ddl.dropped())
    elif verb == "create" or (ddl.kind is not Kind.TABLE and ddl.query()):
        yield _created(ddl, sql, place)
    else:
        yield from _altered(ddl, sql, place)


def _created(ddl: Ddl, sql: Sql, place: Place) -> Step:
    step = Step(Act.DECLARE, sql, place, ddl.new_location, ddl.columns, replaces=ddl.replaces)
    step = replace(step, is_view=ddl.kind is not Kind.TABLE, is_sure=not ddl.is_conditional)
    if not step.table.name:
        return Step(Act.UNCLEAR, sql, place)
    if query := ddl.view_query() if step.is_view else ddl.query():
        if place.dialect == "mysql" and not step.is_view:  # whose listed columns go by name
            step = replace(step, columns=())
        return replace(step, act=Act.BUILD, sql=ddl.with_itself(query))
    if model := re.match(rf"\s*\(?\s*(?:LIKE|PARTITION\s+OF)\s+({_TABLE})(?![^,]*,)", ddl.rest.code, _FLAGS):
        return replace(step, other=mentions.location_in(model[1]))
    if ddl.rest.outside_brackets(r"(?<!STORED\s)(?<!DEFINED\s)\bAS\b|\bFROM\b(?!\s*\()"):
        return replace(step, act=Act.BUILD, sql=ddl.rest, columns=())  # It will not be understood.
    return step


def _altered(ddl: Ddl, sql: Sql, place: Place) -> Iterator[Step]:
    table = ddl.location
    if to := ddl.moved_to():
        yield Step(Act.RENAME, sql, place, table, other=to)
    elif other := re.search(rf"\b(?:SWAP\s+WITH|(APPEND\s+FROM|WITH\s+TABLE))\s+({_TABLE})", ddl.rest.code, _FLAGS):
        if other[1]:
            moves_rows = f"INSERT INTO {written(table)} SELECT * FROM {other[2]}"
            yield Step(Act.QUERY, Sql.read(moves_rows, place.dialect), place)
        else:
            yield Step(Act.SWAP, sql, place, table, other=_on_path(mentions.location_in(other[2]), place))
    else:
        for item in split_list(ddl.rest):
            if (names := _reshaped(item)) is not None:
                yield Step(Act.RESHAPE, sql, place, table, names)


def _reshaped(item: Sql) -> tuple[str, ...] | None:
    change = _COLUMN_CHANGE.match(item.code)
    if re.search(r"\b(?:FIRST$|AFTER\s)|^(?:ADD|DROP)\s+(?:COLUMNS?\s*)?\(", item.mask, _FLAGS):
        return ()
    if not change:
        return None
    if change["add"]:
        added = column_name(item[change.end() :])
        return ("", added) if added else None
    old, new = change["old"] or change["was"] or change["gone"], change["new"] or change["now"] or ""
    return "".join(name_parts(old)), "".join(name_parts(new))


def _in_routine(rest: Sql, place: Place, depth: int) -> Iterator[Step]:
    """What a routine writes counts from when it is made, since a log may not show who calls it."""
    start = rest.outside_brackets(r"\b(?=BEGIN\b)|\b(?:AS|ROW|ALSO|INSTEAD|DO)\s+(?=(?:INSERT|MERGE|UPDATE|CREATE)\b)")
    if start:
        yield from _in_script(rest[start.end() :], place, depth)
    elif _OTHER_LANGUAGE.search(rest.mask):
        code = " ".join(rest.strings(place.dialect))
        for write in _WRITE_IN_CODE.finditer(code):
            yield Step(Act.UNCLEAR, Sql.read(write[0], place.dialect), place, is_sure=False)
    else:
        yield from _in_strings(rest, place, depth)


def _with_variables(routine: Location, code: Sql, place: Place, writes: Iterator[Step]) -> Iterator[Step]:
    """What a routine's queries read may reach all that it writes, and what it returns."""
    variables = routine._replace(name=f"variables of {routine.name}")  # A catalog's routine has its writes' reads too.
    for query in _queries_of_routine(code, place.dialect):
        yield from (Step(Act.ROUTINE, query, place, each) for each in (routine, variables))
    yield from (replace(step, routine=variables.name) for step in writes)


def _queries_of_routine(rest: Sql, dialect: str) -> Iterator[Sql]:
    for piece in (piece for body in bodies.of_routine(rest, dialect) for piece in body.statements()):
        for query in scripts.queries(piece):
            if verb_of(query) in ("select", "with") and not accesses.tables_written(query):
                yield query


def _in_strings(sql: Sql, place: Place, depth: int) -> Iterator[Step]:
    strings = [string for string in sql.strings(place.dialect) if _WRITES_IN_TEXT.search(string)]
    if strings and (depth >= _MAX_DEPTH or re.search(r"(?i)\|\||\b(?:format|concat)\s*\(", sql.mask)):
        yield Step(Act.UNCLEAR, Sql.read(" ".join(sql.strings(place.dialect)), place.dialect), place, is_sure=False)
        return
    for string in strings:
        yield from _in_script(Sql.read(string, place.dialect), place, depth + 1)


def _in_script(code: Sql, place: Place, depth: int) -> Iterator[Step]:
    """Of procedural code, only the statements that write."""
    for piece in code.statements():
        for query in scripts.queries(piece):
            verb = verb_of(query)
            is_write = verb in QUERY_VERBS and accesses.tables_written(query)
            if is_write or verb in ("create", "alter", *_RUN_STRINGS):
                yield from (
                    replace(step, is_sure=False) for step in steps_in(query, place, depth + 1) if depth < _MAX_DEPTH
                )
