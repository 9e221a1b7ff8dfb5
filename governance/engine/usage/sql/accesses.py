"""Which tables a statement reads and which it writes, for Discovery. They are found without parsing it."""

import re
from collections.abc import Callable, Iterable

from governance.engine.usage.catalog import Location, Place
from governance.engine.usage.results import FieldRead
from governance.engine.usage.schema.objects import TEMPORARY, Change
from governance.engine.usage.schema.reports import Access
from governance.engine.usage.sql import mentions, notes, unclear
from governance.engine.usage.sql.built_ins import is_system, is_system_schema
from governance.engine.usage.sql.search_paths import widest
from governance.engine.usage.sql.sqltext import Sql

_FLAGS = re.IGNORECASE | re.DOTALL
_TABLE = mentions.OBJECT_NAME
_MODIFIERS = r"(?:(?:LOW_PRIORITY|HIGH_PRIORITY|DELAYED|QUICK|IGNORE|OVERWRITE|INTO|TABLE|FROM|ONLY)\s+)*+"
_ALIASES_BEFORE_FROM = r"(?:\w+(?:\s*,\s*\w+)*\s+(?=FROM\b))?"  # MySQL's `DELETE o FROM orders o JOIN ...`
# A write begins a statement, or follows a bracket of a WITH. So `FOR UPDATE` and `DO UPDATE` begin none.
_WRITE = re.compile(
    rf"(?:^|(?<=[()]))\s*(?P<verb>INSERT|REPLACE|UPDATE|MERGE|DELETE)\s+{_ALIASES_BEFORE_FROM}{_MODIFIERS}"
    rf"(?!(?:ALL|FIRST|DIRECTORY|LOCAL)\s)(?P<name>{_TABLE})",
    _FLAGS,
)
_USING_TABLE = re.compile(r"\s*(?:(?:AS\s+)?\w+\s+)?(USING)\s+[\w\"`]", _FLAGS)
_LOADS = re.compile(
    rf"COPY\s+INTO\s+({_TABLE})|COPY\s+(?:BINARY\s+)?({_TABLE})\s*(?:\([^()]*\)\s*)?\bFROM\b"
    rf"|LOAD\s+(?:DATA|XML)\b.*?\b(?:INTO|OVERWRITE)\s+(?:TABLE\s+)?({_TABLE})",
    _FLAGS,
)
_TRUNCATES = re.compile(r"(?:^TRUNCATE\s+(?:TABLE\s+)?(?:IF\s+EXISTS\s+)?|,\s*)" + rf"(?:ONLY\s+)?({_TABLE})", _FLAGS)
_REFRESHES = re.compile(rf"REFRESH\s+MATERIALIZED\s+VIEW\s+(?:CONCURRENTLY\s+)?({_TABLE})", _FLAGS)

Knows = Callable[[Location], bool]


def notes_for(access: Access, name: Location, place: Place, knows: Knows) -> frozenset[FieldRead]:
    """One note, with as much of the name as the session shows. There is none for the database's own tables."""
    if is_system_schema(name) or (is_system(name) and not knows(name)):
        return frozenset()
    if place.dialect != "mysql":  # whose databases are schemas
        name = name._replace(database=name.database or place.database)
    if not name.schema:
        name = name._replace(schema=_schema_of(name, place, knows))
    return frozenset([notes.access_note(access, name)])


def _schema_of(name: Location, place: Place, knows: Knows) -> str:
    path = place.search_path or ()
    if len(widest(place).search_path or ()) == 1:
        return path[0]
    for schema in path:
        if schema != "*" and knows(name._replace(schema=schema)):
            return schema
    if place.dialect == "mysql":
        return place.database
    return ""


class Accesses:
    """Those of one record. A table that a statement changes counts as written only, whatever its WHERE reads."""

    def __init__(self, knows: Knows) -> None:
        self._knows = knows
        self._found: set[FieldRead] = set()
        self._not_reads: set[FieldRead] = set()
        self._on_postgres: list[str] = []  # the statements' code

    @property
    def notes(self) -> frozenset[FieldRead]:
        return notes.with_capitals(frozenset(self._found - self._not_reads), " ".join(self._on_postgres))

    def in_statement(self, sql: Sql, place: Place) -> None:
        if place.dialect == "postgres":
            self._on_postgres.append(sql.code)

    def in_query(self, sql: Sql, place: Place) -> None:
        self.in_statement(sql, place)
        self._add(Access.WRITE, tables_written(sql), place)
        if unclear.only_inserts_values(sql):
            return
        tables, calls = names_read(sql)
        self._add(Access.READ, tables, place)
        self._add(Access.CALL, filter(self._knows, calls), place)

    def in_command(self, sql: Sql, place: Place) -> None:
        """For a statement that is no query."""
        self.in_statement(sql, place)
        if load := _LOADS.match(sql.mask):
            self._add(Access.WRITE, [_name_at(sql, load.span(load.lastindex or 0))], place)
        elif sql.mask[:8].lower() == "truncate":
            self._add(Access.WRITE, truncated(sql), place)
        elif refresh := _REFRESHES.match(sql.mask):
            view = _name_at(sql, refresh.span(1))
            self._add(Access.WRITE, [view], place)
            self._not_reads |= notes_for(Access.READ, view, place, self._knows)

    def filled(self, made: Iterable[Change], place: Place) -> None:
        """For tables that a query fills as they are made."""
        self._add(Access.WRITE, [change.key.location for change in made], place)

    def shadowed(self, made: Iterable[Change], place: Place) -> None:
        """A temporary table is noted as a query that names it will be."""
        names = [change.key.location for change in made]
        self._add(Access.SHADOW, [name._replace(schema="") for name in names if name.schema == TEMPORARY], place)

    def _add(self, access: Access, names: Iterable[Location], place: Place) -> None:
        for name in names:
            self._found |= notes_for(access, name, place, self._knows)


def tables_written(sql: Sql) -> list[Location]:
    return [_name_at(sql, write.span("name")) for write in _WRITE.finditer(sql.mask)]


def names_read(sql: Sql) -> mentions.Names:
    for write in reversed(list(_WRITE.finditer(sql.mask))):
        sql = _as_query(sql, write)
    tables, calls = mentions.names_in(sql)
    return mentions.Names(tables | mentions.hidden_by_with(sql), calls)


def truncated(sql: Sql) -> list[Location]:
    return [_name_at(sql, each.span(1)) for each in _TRUNCATES.finditer(sql.mask)]


def _name_at(sql: Sql, span: tuple[int, int]) -> Location:
    return mentions.location_in(sql.code[slice(*span)])


def _as_query(sql: Sql, write: re.Match[str]) -> Sql:
    """The statement without the table that it changes, so that all the tables that are left are read."""
    using = _USING_TABLE.match(sql.mask, write.end())
    if using and write["verb"].lower() in ("delete", "merge"):
        sql = sql.replace(*using.span(1), "JOIN")
    return sql.replace(write.start(), write.end(), " SELECT 1 ")
