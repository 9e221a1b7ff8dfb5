"""What a scan notes for lineage: the statements that may write, and the reads of tables that may be derived.

The reads travel as notes, which are dated by reader and day. Any table with no contract may turn out to be derived,
later in this log or in one that is sent another day, so the reads of all of them are kept. A query on a table that is
not known to be derived is noted as its text, without literals, and is resolved at the end, when most is known.
"""

import json
import re
from collections.abc import Iterable, Iterator, Set
from functools import cache, lru_cache, partial

from governance.engine.usage.catalog import Catalog, Location, Place
from governance.engine.usage.edges import TableRead
from governance.engine.usage.names import Names
from governance.engine.usage.results import DailyReads, Evidence, FieldRead
from governance.engine.usage.schema.objects import EVERY, TEMPORARY, TRIGGER_ROW, Definition, Key, Kind, parts_of
from governance.engine.usage.sql import accesses
from governance.engine.usage.sql.built_ins import is_system
from governance.engine.usage.sql.flows.results import Parse, flows_of
from governance.engine.usage.sql.flows.routines import called_in
from governance.engine.usage.sql.flows.tables import Tables
from governance.engine.usage.sql.objects import Accessed
from governance.engine.usage.sql.sqltext import Sql

_COLUMN, _TEXT = -102, -103  # in place of a major, to tell these notes from others
MAX_TEXTS = 2_000
_MAX_TEXT = 10_000  # characters
_FLAGS = re.IGNORECASE | re.DOTALL
_ALWAYS_WRITE = {"create", "alter", "drop", "truncate", "rename", "merge"}
_MAY_HOLD_WRITES = {
    "do",
    "execute",
    "prepare",
    "begin",
    "declare",
    "if",
    "else",
    "elseif",
    "for",
    "while",
    "loop",
    "from",
}
_MAY_CALL = {"call", "select", "with", "do", "begin"}
_OF_TABLES = re.compile(r"\b(?:TABLE|VIEW|STREAM|FUNCTION|INSERT|MERGE|UPDATE)\b", _FLAGS)
_JOINS = re.compile(r"\b(?:FROM|JOIN)\b|^UPDATE\s[^=]*,[^=]*\sSET\s", _FLAGS)
_READS_ANOTHER = re.compile(r"\b(?:SELECT|USING|JOIN|TABLE)\b", _FLAGS)
_WRITES_INSIDE = re.compile(r"\b(?:INTO|INSERT|DELETE|MERGE|CREATE|(?<!FOR\s)(?<!KEY\s)UPDATE)\b", _FLAGS)


class Derived:
    def __init__(self, contracts: Catalog, parse: Parse) -> None:
        self.tables, self._parse = Tables(contracts), parse
        self.names = set(self.tables.derived_names)  # of the tables whose reads are resolved at once
        self.known_names = set(self.names)  # of those that were known to be derived before the scan
        self._texts: set[str] = set()
        self._is_uncontracted = lru_cache(maxsize=10_000)(partial(is_uncontracted, contracts))
        for table, columns in contracts.derived.items():
            self.tables.remember(table, columns)

    def learn(self, key: Key, definition: Definition) -> None:
        """Take in an object of the source's catalog."""
        table = key.location
        if definition.kind is Kind.FUNCTION:
            self.tables.routines.learn_definition(key, definition)
        filled = {fill.table.name for fill in definition.fills if fill.edges and fill.table != TRIGGER_ROW}
        if definition.kind.is_view or definition.kind is Kind.GENERATED_COLUMN:
            filled.add(table.name)
        self.names |= filled
        self.known_names |= filled
        if (
            definition.kind.namespace is Kind.TABLE
            and table.schema != TEMPORARY
            and (definition.columns or definition.kind.is_view)
        ):
            self.tables.remember(table, definition.columns)

    def may_write(self, verb: str, sql: Sql) -> bool:
        """Whether a statement may change what a table is built from. Most of an application's writes cannot."""
        if verb in _ALWAYS_WRITE:
            is_write = verb not in ("create", "alter", "drop") or bool(_OF_TABLES.search(sql.text))
        elif verb in ("insert", "replace", "update", "delete"):
            is_update = verb == "update" and (bool(_JOINS.search(sql.mask)) or not self.names.isdisjoint(sql.words()))
            is_write = is_update or bool(_READS_ANOTHER.search(sql.mask))
        elif verb in ("select", "with"):
            is_write = bool(_WRITES_INSIDE.search(sql.mask))
        else:
            is_write = verb in _MAY_HOLD_WRITES and bool(_WRITES_INSIDE.search(sql.text))
        if is_write:
            self.names.update(table.name for table in accesses.tables_written(sql))
        return is_write or bool(self.writers_called(verb, sql))

    def writers_called(self, verb: str, sql: Sql) -> set[str]:
        """The routines that fill a table, and that this statement runs."""
        if verb not in _MAY_CALL or not self.tables.routines.writers:
            return set()
        return self.tables.routines.writers & called_in(sql.text if verb == "do" else sql.code)

    def matter(self, tables: Iterable[Location]) -> bool:
        """Whether a query on these tables may get a note."""
        return any(table.name in self.names or self._is_uncontracted(table) for table in tables)

    def notes(self, sql: Sql, place: Place, tables: Iterable[Location]) -> list[FieldRead]:
        if any(table.name in self.names for table in tables):
            return self._resolved(sql, place)
        text = json.dumps([*place, sql.code])
        if len(text) > _MAX_TEXT or (len(self._texts) >= MAX_TEXTS and text not in self._texts):
            return [_note(table, EVERY, Evidence.POSSIBLE) for table in tables]
        self._texts.add(text)
        return [FieldRead("", _TEXT, text, Evidence.NAMED)]

    def _resolved(self, sql: Sql, place: Place) -> list[FieldRead]:
        reads = flows_of(sql, place, self.tables, parser=self._parse).reads
        return list({_note(table, column, evidence) for (table, column), evidence in reads.items()})

    def reported(self, objects: Iterable[Accessed], place: Place) -> Iterator[FieldRead]:
        """For a platform that reports reads by table and column."""
        for name, columns, _ in objects:
            table = self.tables.locate(name, place)
            if columns is None:
                yield _note(table, EVERY, Evidence.POSSIBLE)
            for column in columns or [""] * (columns is not None):
                yield _note(table, column.lower().partition(".")[0], Evidence.NAMED)

    def table_reads(self, rows: Iterable[DailyReads], derived: Set[str], temporary: Set[str]) -> list[TableRead]:
        """From a scan's notes. `derived` and `temporary` are the names of the tables that are known to be so."""

        @cache
        def columns_in(major: int, written: str, evidence: Evidence) -> list[tuple[Location, str, Evidence]]:
            found = []
            for note in self._in_text(written) if major == _TEXT else [FieldRead("", major, written, evidence)]:
                *parts, column = json.loads(note.field)
                table = Location(*parts)
                is_open = table.name not in temporary and self._is_uncontracted(table)
                if table.schema != TEMPORARY and (table.name in derived or is_open):
                    found.append((table, column, evidence if evidence is Evidence.POSSIBLE else note.evidence))
            return found

        reads: dict[tuple[Location, str, Names, Evidence], TableRead] = {}
        for row in sorted(rows, key=lambda each: each.first_at):
            reader = Names(row.login, row.application, row.tags)
            for table, column, evidence in columns_in(row.major, row.field, row.evidence):
                key = (table, column, reader, evidence)
                reads[key] = _added(reads.get(key) or TableRead(*key, 0, row.first_at, row.last_at), row)
        return list(reads.values())

    def _in_text(self, text: str) -> list[FieldRead]:
        dialect, database, path, code = json.loads(text)
        return self._resolved(Sql.read(code, dialect), Place(dialect, database, None if path is None else tuple(path)))


def is_uncontracted(contracts: Catalog, table: Location) -> bool:
    """The reads of a table with a contract are kept as reads of its fields."""
    return not (is_system(table) or contracts.find(parts_of(table), Place()).tables)


def _note(table: Location, column: str, evidence: Evidence) -> FieldRead:
    """A `*` is noted as such, since the table may have gained columns."""
    if evidence is Evidence.STAR or column == EVERY:
        column, evidence = EVERY, evidence if evidence is Evidence.POSSIBLE else Evidence.STAR
    return FieldRead("", _COLUMN, json.dumps([*table, column]), evidence)


def _added(read: TableRead, row: DailyReads) -> TableRead:
    """The rows come in the order of their times."""
    gap = max(read.longest_gap, (row.first_at - read.last_at).days)
    return read._replace(count=read.count + row.count, last_at=max(read.last_at, row.last_at), longest_gap=gap)


def is_note(read: FieldRead | DailyReads) -> bool:
    return not read.contract and read.major in (_COLUMN, _TEXT)


def split(rows: Iterable[DailyReads]) -> tuple[list[DailyReads], list[DailyReads]]:
    """The other rows, and these notes."""
    others, notes = [], []
    for row in rows:
        if is_note(row):
            notes.append(row._replace(times=""))
        else:
            others.append(row)
    return others, notes
