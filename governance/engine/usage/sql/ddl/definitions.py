"""What a view, function or other definition depends on, in terms of tables and columns and not of contracts.

So it still holds when a contract or a field is added later. The resolver does the work, against a stand-in for the
contracts in which every name is a table.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

from governance.engine.usage.catalog import WORD, Catalog, Contracted, Location, Match, Place
from governance.engine.usage.results import Evidence
from governance.engine.usage.schema.objects import (
    EVERY,
    EVERY_COLUMN,
    TRIGGER_ROW,
    Column,
    Definition,
    Fill,
    Kind,
    Need,
    Output,
    Use,
    location_of,
    parts_of,
)
from governance.engine.usage.sql import mentions
from governance.engine.usage.sql.ddl import bodies
from governance.engine.usage.sql.findings import Findings, Trace
from governance.engine.usage.sql.flows.results import Parse, flows_of
from governance.engine.usage.sql.flows.tables import Tables
from governance.engine.usage.sql.parsing import keywords
from governance.engine.usage.sql.scopes import Relation
from governance.engine.usage.sql.search_paths import widest
from governance.engine.usage.sql.sqltext import DOTTED_NAME, NAME, Sql, name_parts

_FLAGS = re.IGNORECASE | re.DOTALL
_ROW_FIELD = re.compile(rf"(?<![\w$.])(?:NEW|OLD)\s*\.\s*({NAME}|\*)", _FLAGS)
_WHOLE_ROW = re.compile(r"(?<![\w$.])(?<!RETURN\s)(?:NEW|OLD)\b(?!\s*\.\s*[\w\"])", _FLAGS)
_FIELD = re.compile(rf"((?<![\w$]){NAME}|\))\s*\.\s*(?=({NAME}))")
_JSON_KEY = re.compile(r"(?:->>?|\?)\s*'+(\w{1,63})'")
_BY_POSITION = re.compile(
    r"\bRETURNS\s+(?:TABLE|(?:SETOF\s+)?RECORD)\b|\b(?:OUT|INSERT|UNION)\b|\*\s*INTO\s+\w+\s*,", _FLAGS
)
_COLUMN_TYPE = re.compile(rf"(?<![\w$.])({DOTTED_NAME})\s*%\s*TYPE\b", _FLAGS)
_ROW_TYPE = re.compile(rf"(?<![\w$.])({DOTTED_NAME})\s*%\s*ROWTYPE\b", _FLAGS)
_TYPE_NAME = re.compile(rf"(?:[\w\"]\s+|[(,]\s*)({DOTTED_NAME})(?=\s*(?:[,;)\[]|:=|LANGUAGE|AS\b|DEFAULT\b))", _FLAGS)
_CAST_TO_ROW = re.compile(rf"\bNULL\s*::\s*({DOTTED_NAME})|::\s*({DOTTED_NAME})\s*\)\s*\.", _FLAGS)
_LOOKS_LIKE_SQL = re.compile(r"\b(?:SELECT|WHERE|UPDATE|INSERT|DELETE|BEGIN|ORDER\s+BY|GROUP\s+BY)\b", _FLAGS)
_SQL_LANGUAGES = ("sql", "plpgsql")
_COMPILED_LANGUAGES = ("c", "internal")


class Reading(Protocol):
    """The analysis of statements, as far as it is needed here."""

    findings: Findings

    def statement(self, sql: Sql) -> Relation: ...
    def script(self, sql: Sql) -> None: ...
    def code_in_strings(self, sql: Sql) -> None: ...
    def strings(self, sql: Sql) -> None: ...


class EveryTable(Catalog):
    """Each table has a column `*`, which stands for all those that no contract lists."""

    def __init__(self, contracts: Catalog) -> None:
        super().__init__([])
        self._contracts = contracts
        self._made: dict[Location, Contracted] = {}
        self.meaning: dict[Contracted, tuple[Location, Column]] = {}

    def find(self, parts: Sequence[str], place: Place) -> Match:
        location = location_of(list(parts))
        if location not in self._made:
            tables, certain = self._contracts.find(parts, widest(place))
            known = tables[0] if tables and certain else None
            columns = [self._copy(each, location, ()) for each in known.children] if known else []
            columns.append(self._copy(Contracted("", 0, (EVERY,), EVERY, EVERY, ()), location, ()))
            table = Contracted(known.contract if known else "", 0, (location.name,), "", location.name, tuple(columns))
            self._made[location], self.meaning[table] = table, (location, ())
        return Match((self._made[location],), certain=True)

    def _copy(self, field: Contracted, table: Location, parent: Column) -> Contracted:
        column = (*parent, field.stored_name)
        copy = replace(field, children=tuple(self._copy(child, table, column) for child in field.children))
        self.meaning[copy] = (table, column)
        return copy


class Definer:
    """Reads one definition."""

    def __init__(
        self,
        contracts: Catalog,
        place: Place,
        is_known: Callable[[Location], bool],
        new_reading: Callable[[Catalog, Place, Trace], Reading],
        parse: Parse,
    ) -> None:
        self._contracts, self._parse = contracts, parse
        self.place, self._is_known, self._new_reading = place, is_known, new_reading
        self._tables, self._trace = EveryTable(contracts), Trace(takes_every_table=True)
        self._is_postgres = place.dialect in ("postgres", "redshift")

    def view(self, kind: Kind, query: Sql, columns: Sequence[str] = (), *, is_late_bound: bool = False) -> Definition:
        """Every platform but BigQuery fixes a view's columns when it is made."""
        reading = self._new_reading(self._tables, self.place, self._trace)
        relation = reading.statement(query)
        star = Need.NONE if is_late_bound or self.place.dialect == "bigquery" else Need.STAR
        definition = self._definition(kind, reading.findings, query, star)
        outputs = tuple(self._outputs(relation.renamed(columns) if columns else relation))
        return replace(definition, outputs=outputs, is_bound=self._is_postgres and not is_late_bound)

    def with_lineage(self, view: Definition, query: Sql, columns: Sequence[str]) -> Definition:
        place = widest(self.place)._replace(database="")
        flows = flows_of(query.strip(), place, Tables(self._contracts), columns, self._parse)
        return replace(view, edges=flows.edges, columns=flows.columns)

    def condition(self, kind: Kind, table: str, condition: str) -> Definition:
        """A policy, a row filter or a generated column, in which a bare name is a column of the table."""
        return self.view(kind, Sql.read(f"SELECT 1 FROM {table} WHERE {condition}", self.place.dialect))

    def routine(self, sql: Sql) -> Definition:
        """`sql` is all that follows its name. Its own names are looked up on the search path of whoever calls it."""
        name = _language(sql)
        if name in _COMPILED_LANGUAGES:
            return Definition(kind=Kind.FUNCTION)
        is_trigger = bool(re.search(r"\bRETURNS\s+\"?trigger\b", sql.code, _FLAGS))
        rows = set(self._row_uses(sql, is_sql=name in _SQL_LANGUAGES)) if is_trigger else set()
        code = bodies.of_routine(sql, self.place.dialect) if name in _SQL_LANGUAGES else []
        fills = self._fills(code, has_rows=is_trigger)
        sql = self._without_rows(sql) if is_trigger else sql
        if name not in _SQL_LANGUAGES:  # Other languages also put their queries in double quotes.
            sql = Sql.read(sql.text.replace('"', " "), self.place.dialect)
        start = sql.outside_brackets(r"\b(?:BEGIN|RETURN)\b|\bAS\b(?=\s*\()")
        is_bound = bool(start) and self._is_postgres
        place = self.place if is_bound else self.place._replace(search_path=None)
        reading = self._new_reading(self._tables, place, self._trace)
        if start:
            for piece in sql[start.end() :].after("RETURN " * (start[0].lower() != "begin")).statements():
                reading.script(piece)
        elif name not in _SQL_LANGUAGES:
            reading.strings(sql)
        elif (body := sql.outside_brackets(r"\bAS\b(?=\s*[eE]?')")) is not None:
            reading.code_in_strings(sql[body.end() : sql.mask.index("'", sql.mask.index("'", body.end()) + 1) + 1])
        elif body := sql.outside_brackets(r"\b(?:SELECT|INSERT|UPDATE|DELETE|CALL|MERGE)\b"):
            reading.script(sql[body.start() :])
        else:
            reading.code_in_strings(sql)
        star = Need.STAR if is_bound else Need.MAYBE if _BY_POSITION.search(sql.text) else Need.NONE
        definition = self._definition(Kind.FUNCTION, reading.findings, sql, star)
        uses = definition.uses | rows | set(self._typed_uses(sql, definition))
        search_path = definition.search_path if is_bound else None
        return replace(definition, uses=uses, fills=fills, search_path=search_path, is_bound=is_bound)

    def _fills(self, code: list[Sql], *, has_rows: bool) -> tuple[Fill, ...]:
        place = Place(self.place.dialect)
        return bodies.fills_in(code, place, Tables(self._contracts), self._parse, has_rows=has_rows)

    def action(self, kind: Kind, table: Location, sql: Sql, statements: Sql | None) -> Definition:
        """A trigger or a rule: `sql` is its whole text, in which NEW and OLD are rows of the table."""
        reading = self._new_reading(self._tables, self.place, self._trace)
        for piece in self._without_rows(statements).statements() if statements else ():
            reading.script(piece)
        definition = self._definition(kind, reading.findings, statements or sql[:0], Need.STAR)
        rows = {use._replace(table=table) for use in self._row_uses(sql, is_sql=True)}
        fills = self._fills([statements] if statements else [], has_rows=True)
        return replace(definition, uses=definition.uses | rows, fills=fills, is_bound=self._is_postgres)

    def _definition(self, kind: Kind, findings: Findings, sql: Sql, star: Need) -> Definition:
        code = self._code_in(sql)
        named = [mentions.names_in(each) for each in code]
        tables = {self._tables.meaning[table][0] for table in self._trace.tables}
        tables.update(table for each in named for table in each.tables)
        uses = {Use(table, (), None, Need.NAMED) for table in tables}
        for use in self._uses(findings, star):
            # Any word in text that was not understood has been taken for a table. Others may be personal data.
            if use.table in tables or self._is_known(use.table):
                uses.add(use)
        for table in {use.table for use in uses if (use.column, use.read) == (EVERY_COLUMN, Evidence.POSSIBLE)}:
            uses.update(self._guessed(table, sql, code, star))
        uses.update(use for each in code for use in self._cast_uses(each))
        return Definition(
            kind=kind,
            uses=frozenset(uses),
            calls=frozenset(call for each in named for call in each.calls),
            search_path=widest(self.place).search_path or None,
            is_understood=findings.understood,
            tables_unknown=findings.tables_unknown,
        )

    def _uses(self, findings: Findings, star: Need) -> Iterator[Use]:
        whole = {self._tables.meaning[node]: evidence for node, evidence in findings.fields.items()}
        for (table, column), evidence in whole.items():
            if column == EVERY_COLUMN:
                yield Use(table, column, evidence, Need.NONE if evidence is Evidence.POSSIBLE else star)
            elif evidence is Evidence.NAMED or (table, EVERY_COLUMN) not in whole:
                yield Use(table, column, evidence, star if evidence is Evidence.STAR else Need.NAMED)
        for (node, name), evidence in self._trace.unlisted.items():
            yield Use(self._tables.meaning[node][0], (name.lower(),), evidence, Need.NAMED)
        for node, name in self._trace.written:
            yield Use(self._tables.meaning[node][0], (name.lower(),), None, Need.MAYBE if name == EVERY else Need.NAMED)

    def _cast_uses(self, sql: Sql) -> Iterator[Use]:
        """`jsonb_populate_record(NULL::orders, x)` has the table's columns, though it reads no table."""
        for name in {"".join(names) for names in _CAST_TO_ROW.findall(sql.code)}:
            if name.lower() not in keywords(self.place.dialect):
                for word in sql.words():
                    yield Use(location_of(name_parts(name)), (word,), Evidence.POSSIBLE, Need.NAMED)

    def _guessed(self, table: Location, sql: Sql, code: list[Sql], star: Need) -> Iterator[Use]:
        """Where a table is in text that was not understood, any word of the code may be one of its columns."""
        [stand_in] = self._tables.find(parts_of(table), self.place).tables
        names = {word for each in code for word in each.words()}
        text = sql.text.lower()
        words = set(WORD.findall(text))
        for name in (column.stored_name for column in stand_in.children):
            if name in words or f'"{name}"' in text:
                names.add(name)
        yield Use(table, (), None, Need.NAMED)
        yield from (Use(table, (name,), None, Need.NAMED) for name in names if not name.isdigit())
        if star is not Need.NONE and any(re.search(r"(?<!\()\*(?!\s*[\w(]*\d)", each.mask) for each in code):
            yield Use(table, EVERY_COLUMN, None, Need.MAYBE)

    def _code_in(self, sql: Sql, depth: int = 2) -> list[Sql]:
        """The text, and the SQL in its strings, such as a function's body and what that runs."""
        found = [sql]
        for string in sql.strings(self.place.dialect) if depth else ():
            if _LOOKS_LIKE_SQL.search(string):
                found += self._code_in(Sql.read(string, self.place.dialect), depth - 1)
        return found

    def _outputs(self, relation: Relation) -> Iterator[Output]:
        outputs = [
            Output(name, tuple(dict.fromkeys(self._tables.meaning[ref.node] for ref in refs)))
            for name, refs in relation.columns
        ]
        whole = {table for name, sources in outputs if name == EVERY for table, _ in sources}
        for name, sources in outputs:
            is_implied = sources and all(table in whole and column == (name,) for table, column in sources)
            if name == EVERY or not is_implied:
                yield Output(name, sources)
        if relation.open and not whole:
            yield Output(EVERY, ())

    def _without_rows(self, sql: Sql) -> Sql:
        return Sql.read(_ROW_FIELD.sub("_row_field", sql.text), self.place.dialect)

    def _row_uses(self, sql: Sql, *, is_sql: bool) -> Iterator[Use]:
        if not is_sql:
            yield Use(TRIGGER_ROW, EVERY_COLUMN, None, Need.MAYBE)
            return
        for code in self._code_in(sql):
            names = set(_ROW_FIELD.findall(code.code))
            if _WHOLE_ROW.search(code.code):  # The row may be copied to a variable, or turned into JSON.
                names.update(name for _, name in _FIELD.findall(code.code))
                names.update(_JSON_KEY.findall(code.text))
            yield from (Use(TRIGGER_ROW, name_parts(name), None, Need.NAMED) for name in names - {EVERY})
            if EVERY in names and re.search(r"(?is)\bINSERT\b[^;]*?(?<!\w\()\b(?:NEW|OLD)\s*\.\s*\*", code.code):
                yield Use(TRIGGER_ROW, EVERY_COLUMN, None, Need.MAYBE)

    def _typed_uses(self, sql: Sql, definition: Definition) -> Iterator[Use]:
        """Columns that a routine names through a type or a record: `orders.id%TYPE`, or `r.id` of an orders row."""
        code = " ".join(each.code for each in self._code_in(sql))
        for parts in map(name_parts, _COLUMN_TYPE.findall(code)):
            if len(parts) > 1:
                yield Use(location_of(parts[:-1]), parts[-1:], None, Need.NAMED)
        rows = {use.table for use in definition.uses if (use.column, use.read) == (EVERY_COLUMN, Evidence.STAR)}
        rows.update(location_of(name_parts(name)) for name in _ROW_TYPE.findall(code))
        declared = " ".join([sql.code, *re.findall(r"(?is)\bDECLARE\b(.*?)\bBEGIN\b", code)])
        for name in _TYPE_NAME.findall(declared):
            if name.lower() not in keywords(self.place.dialect):
                rows.add(location_of(name_parts(name)))
        schemas = {table.schema for table in definition.tables | rows}
        names = {name_parts(name) for owner, name in _FIELD.findall(code) if owner.lower() not in schemas}
        yield from (Use(table, name, None, Need.NAMED) for table in rows for name in names)


def _language(routine: Sql) -> str:
    keyword = routine.outside_brackets(r"\bLANGUAGE\s+")
    name = keyword and re.match(r"['\"]?(\w+)", routine.text[keyword.end() :])
    is_in_body = keyword and re.search(r"(?i)\b(?:BEGIN|RETURN)\b", routine.mask[: keyword.start()])
    return name[1].lower() if name and not is_in_body else "sql"
