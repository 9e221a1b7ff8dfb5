"""What a query shows beside reads of fields. A note travels through a scan as a read of no contract, so it is dated."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date

from governance.engine.paths import ROWS, format_path
from governance.engine.usage.catalog import WORD, Catalog, Location, Place
from governance.engine.usage.results import DailyReads, Evidence, FieldRead
from governance.engine.usage.schema.objects import location_of, parts_of
from governance.engine.usage.schema.reports import Access, LastSeen, Seen, Subject, TableUse
from governance.engine.usage.sql import mentions
from governance.engine.usage.sql.built_ins import is_from_extension, is_system
from governance.engine.usage.sql.findings import Findings, Trace
from governance.engine.usage.sql.parsing import keywords
from governance.engine.usage.sql.sqltext import NAME, Sql

_APART = "\x1f"
_QUOTED = re.compile(r'"([^"]*)"')
_ACCESS = 0  # in the place of a Seen
_NOT_COLUMNS = re.compile(r"ctid|xmin|xmax|cmin|cmax|tableoid|oid|current_\w+|session_user|sysdate|_\w+|metadata\$.*")


def note(seen: Seen, location: Location, column: str = "") -> FieldRead:
    return FieldRead("", seen, _APART.join((*location, column)), Evidence.NAMED)


def access_note(access: Access, location: Location) -> FieldRead:
    parts = (part.replace(_APART, "") for part in location)
    return FieldRead("", _ACCESS, _APART.join((*parts, access)), Evidence.NAMED)


def with_capitals(reads: frozenset[FieldRead], code: str) -> frozenset[FieldRead]:
    """On PostgreSQL "Orders" and orders are two tables, so an access has its table as `code` spells it."""
    quoted = _QUOTED.findall(code) if '"' in code else ()
    if all(name == name.lower() for name in quoted):
        return reads
    spellings = defaultdict(set)
    for name in (*quoted, *WORD.findall(_QUOTED.sub(" ", code).lower())):
        spellings[name.lower()].add(name)
    found = set()
    for read in reads:
        if read.contract or read.major != _ACCESS:
            found.add(read)
            continue
        database, schema, name, access = read.field.split(_APART)
        names = spellings.get(name, (name,))
        found.update(access_note(Access(access), Location(database, schema, each)) for each in names)
    return frozenset(found)


def tables_read(reads: Iterable[FieldRead]) -> list[Location]:
    """Those that the notes among one statement's reads show it to read."""
    noted = (read.field.split(_APART) for read in reads if not read.contract and read.major == _ACCESS)
    return [location_of(name) for *name, access in noted if access == Access.READ]


def unlisted_columns(reads: Iterable[FieldRead]) -> Iterator[tuple[Location, str]]:
    """Those that the notes among one statement's reads show it to name, and that their contracted table lacks."""
    for read in reads:
        if not read.contract and read.major == Seen.UNLISTED_COLUMN:
            database, schema, name, column = read.field.split(_APART, 3)
            yield Location(database, schema, name), column


def is_known(name: Location, catalog: Catalog, in_source: Callable[[Location], bool]) -> bool:
    return in_source(name) or bool(catalog.find(parts_of(name), Place()).tables)


def unknown_objects(sql: Sql, dialect: str, knows: Callable[[Location], bool]) -> Iterator[FieldRead]:
    """Only PostgreSQL's built-in functions are all listed. Elsewhere, a function counts if it has a schema."""
    tables, calls = mentions.names_in(sql)
    if dialect != "postgres":
        # `FROM orders o, o.lines` goes through an array.
        aliases = set(re.findall(r"(?<![\w.`\"])\w+(?![\w.`\"])", sql.code.lower()))
        tables = {table for table in tables if (table.database or table.schema) not in aliases}
        calls = {call for call in calls if call.schema}
    for name in tables | {call for call in calls if not is_from_extension(call)}:
        if not is_system(name) and not knows(name):
            yield note(Seen.UNKNOWN_OBJECT, name)


def about_contracts(trace: Trace, findings: Findings, sql: Sql, dialect: str) -> Iterator[FieldRead]:
    """With a read of the rows of each table that is queried for no field, which counts against removing it."""
    for table in trace.tables:
        if table not in trace.targets and findings.fields.keys().isdisjoint(table.walk()):
            evidence = Evidence.NAMED if table in trace.sure_tables else Evidence.POSSIBLE
            yield FieldRead(table.contract, table.major, format_path((*table.path, ROWS)), evidence)
    if not trace.surely_unlisted:
        return
    aliases = {name.strip('"`') for name in re.findall(rf"\bas\s+({NAME})", sql.code.lower())}
    for table, name in trace.surely_unlisted:
        column = name.lower()
        if column not in aliases and column not in keywords(dialect) and not _NOT_COLUMNS.fullmatch(column):
            yield note(Seen.UNLISTED_COLUMN, location_of(trace.tables[table]), column)


def split(rows: Iterable[DailyReads]) -> tuple[tuple[DailyReads, ...], dict[Subject, LastSeen]]:
    """The true reads, and the notes. A query that failed may have had a typing error, so its notes are dropped."""
    reads, seen = [], dict[Subject, LastSeen]()
    for row in rows:
        if row.contract:
            reads.append(row)
        elif row.evidence is Evidence.NAMED and row.major != _ACCESS:
            database, schema, name, column = row.field.split(_APART, 3)
            subject = Subject(Seen(row.major), Location(database, schema, name), column)
            last = LastSeen(row.last_at, row.login)
            seen[subject] = max(last, seen.get(subject, last))
    return tuple(reads), seen


def table_uses(rows: Iterable[DailyReads]) -> tuple[TableUse, ...]:
    """One for each table, login and day."""
    uses: dict[tuple[str, str, date], TableUse] = {}
    for row in rows:
        if row.contract or row.major != _ACCESS or row.evidence is not Evidence.NAMED:
            continue
        database, schema, name, access = row.field.split(_APART)
        table, key = Location(database, schema, name), (row.field, row.login, row.day)
        use = uses.get(key) or TableUse(table, row.login, Access(access), 0, row.first_at, row.last_at)
        uses[key] = use._replace(
            statements=use.statements + row.count,
            first_at=min(use.first_at, row.first_at),
            last_at=max(use.last_at, row.last_at),
        )
    return tuple(uses.values())
