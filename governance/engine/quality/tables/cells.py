"""Each field's value in a dialect's SQL. It is `nodes.py` and `values.py` for a table in another database."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from governance.engine.contract import Contract
from governance.engine.paths import FieldPath
from governance.engine.quality import arrays
from governance.engine.quality.nodes import BoundField
from governance.engine.quality.shapes import NESTED, NUMERIC, TEMPORAL, TEXTUAL, Kind, Shape
from governance.engine.quality.sql import FALSE, TRUE, when
from governance.engine.quality.tables import columns, regexes
from governance.engine.quality.tables.columns import JSON, MONEY, NUMBER, ROW, WHOLE, ZONED
from governance.engine.quality.tables.dialects import Dialect, Inexpressible
from governance.engine.quality.tables.laterals import Laterals
from governance.engine.quality.times import CLOCK, OFFSET
from governance.engine.quality.values import may_hold

# Only days that the calendar has, since PostgreSQL's casts fail the whole query on any other.
_MONTHS = r"(?:0[13578]|1[02])-(?:0[1-9]|[12]\d|3[01])|(?:0[469]|11)-(?:0[1-9]|[12]\d|30)|02-(?:0[1-9]|1\d|2[0-8])"
_YEAR = r"(?:[1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9])"
_FOURTH = r"(?:0[48]|[2468][048]|[13579][26])"
REAL_DAY = rf"(?:{_YEAR}-(?:{_MONTHS})|(?:\d\d{_FOURTH}|{_FOURTH}00)-02-29)"
_REAL_OFFSET = r"(?: ?[Zz]| ?UTC| ?[+-](?:0\d|1[0-5])(?::[0-5]\d:[0-5]\d|:?[0-5]\d)?)"
_WHOLE_NUMBER = r" *[+-]?\d+(?:\.0+)? *"
_NOT_FINITE = "('nan', 'inf', '-inf', 'infinity', '-infinity')"
TRUE_WORDS, FALSE_WORDS = ("true", "t", "1", "y", "yes"), ("false", "f", "0", "n", "no")
_JSON_TYPES = {
    **dict.fromkeys(NUMERIC, "number"),
    **dict.fromkeys((Kind.OBJECT, Kind.MAP), "object"),
    Kind.BOOLEAN: "boolean",
    Kind.ARRAY: "array",
}
# PostgreSQL takes these names for fixed offsets, with no summer time.
_ZONES = {"CET": "Europe/Brussels", "MET": "Europe/Brussels", "EET": "Europe/Athens", "WET": "Europe/Lisbon"}
_CHEAP = 160  # characters of SQL for a value that is not parsed from text
_LONGEST = 200_000  # characters of SQL for one value, which grow by a factor with each level of nesting


@dataclass(frozen=True, slots=True)
class Loop:
    purpose: str  # any_item, any_key or any_value
    over: str
    variable: str


@dataclass(frozen=True, slots=True)
class Cell:
    null: str
    text: str = ""
    value: str = ""  # see `typed`
    obstacle: str = ""  # why there is no `value`
    absent: str = FALSE  # the key or the column is not there at all
    zoned: str = FALSE
    held: str = TRUE  # whatever holds the value is there
    loops: tuple[Loop, ...] = ()
    is_missing: bool = False  # the table has no column for it, or for what holds it

    @property
    def typed(self) -> str:
        """NULL where it has the wrong type. A boolean is 1 or 0, a date or a timestamp microseconds since 1970 in UTC,
        and a time of day its fifteen digits."""
        if self.obstacle:
            raise Inexpressible(self.obstacle)
        return self.value


class Cells:
    def __init__(
        self, contract: Contract, nodes: Sequence[BoundField], dialect: Dialect, laterals: Laterals | None = None
    ) -> None:
        self._contract, self._sql, self._laterals = contract, dialect, laterals
        self._nodes = {node.field.path: node for node in nodes}
        self._cells: dict[FieldPath, Cell] = {}

    def of(self, node: BoundField) -> Cell:
        path = node.field.path
        if path not in self._cells:
            cell = self._column(node) if len(path) == 2 else self._nested(node, self._nodes[path[:-1]])
            self._cells[path] = self._once_a_row(node, cell)
        return self._cells[path]

    def _once_a_row(self, node: BoundField, cell: Cell) -> Cell:
        is_costly = cell.value != cell.text and (node.shape.kind in NESTED or len(cell.value) > _CHEAP)
        if self._laterals is None or cell.loops or not cell.value or not is_costly:
            return cell
        return replace(cell, value=self._laterals.let(cell.value, label=node.label, depth=len(node.field.path) - 1))

    def matches(self, text: str, pattern: str) -> str:
        """Anywhere in the text."""
        translated = regexes.translate(pattern, regexes.ENGINES[self._sql.name])
        return self._sql("matches", text, self._sql.literal(translated))

    def is_all(self, text: str, pattern: str) -> str:
        return self.matches(text, f"^(?:{pattern})$")

    def _column(self, node: BoundField) -> Cell:
        if node.column is None:
            return Cell(TRUE, absent=TRUE, is_missing=True)
        return self.read(self._sql("column", ROW, node.column.sql), node.column.type, node.shape)

    def read(self, column: str, stored: str, shape: Shape) -> Cell:
        """A value that has one of the database's own types."""
        null = f"{column} IS NULL"
        try:
            if stored == JSON and self._sql.has("struct_member") and shape.kind in NESTED:
                return Cell(null, self._sql("json_key", column), column)
            if stored == JSON:
                return replace(self._from_json(self._sql("json", column), shape), absent=FALSE)
            text = self._text(column, stored, shape)
            if native := self._native(column, stored, shape):
                return Cell(null, text, native, zoned=TRUE if stored == ZONED else FALSE)
        except Inexpressible as error:
            return Cell(null, obstacle=str(error))
        is_boolean = self._sql.name == "mysql" and (stored, shape.kind) == (WHOLE, Kind.BOOLEAN)
        readable = text if may_hold(stored, shape) or is_boolean else self._sql("text", "NULL")
        return replace(self._from_text(readable, shape), null=null, text=text)

    def _text(self, column: str, stored: str, shape: Shape) -> str:
        if stored == "BOOLEAN" and self._sql.name == "redshift":  # which cannot cast one
            return f"CASE WHEN {column} THEN 'true' WHEN NOT {column} THEN 'false' END"
        if stored == MONEY and self._sql.has("money_text"):
            return self._sql("money_text", column)
        return self._sql("time_text" if shape.kind in TEMPORAL and self._sql.has("time_text") else "text", column)

    def _native(self, column: str, stored: str, shape: Shape) -> str | None:
        """A column that already has the right type needs no pattern."""
        if shape.kind in NUMERIC and stored == WHOLE:
            return column
        if shape.kind in NUMERIC and stored == NUMBER:
            text = self._sql("text", column)
            # A float counts as the decimal that it prints as, and PostgreSQL can hold each of those exactly.
            number = self._sql("number", text) if self._sql.name == "postgres" else column
            number = when(f"LOWER({text}) NOT IN {_NOT_FINITE}", number)
            return number if shape.kind is Kind.NUMBER else when(f"{number} = ROUND({number}, 0)", number)
        if (shape.kind, stored) == (Kind.DATE, "DATE"):
            moment = self._sql("from_naive", column)
        elif shape.kind is Kind.TIMESTAMP and stored in ("DATE", "TIMESTAMP", ZONED):
            moment = self._sql("from_zoned", column) if stored == ZONED else self._local(column, shape)
        else:
            return None
        return (
            when(f"isfinite({column})", moment) if self._sql.has("infinity") and not shape.may_be_infinite else moment
        )

    def _local(self, moment: str, shape: Shape) -> str:
        if shape.zone:
            return self._sql("in_zone", moment, self._sql.literal(_ZONES.get(shape.zone, shape.zone)))
        return self._sql("from_naive", moment)

    def _from_text(self, text: str, shape: Shape) -> Cell:
        cell = Cell(f"{text} IS NULL", text)
        try:
            zoned = self.is_all(text, rf".*:\d\d(?:\.\d+)?{OFFSET} *") if shape.kind in TEMPORAL else FALSE
            return replace(cell, value=self.parse(text, shape), zoned=zoned)
        except Inexpressible as error:
            return replace(cell, obstacle=str(error))

    def parse(self, text: str, shape: Shape) -> str:
        if shape.kind in TEXTUAL:
            return text
        if shape.kind is Kind.INTEGER:
            is_unbounded = shape.is_huge and self._sql.name == "postgres"
            return when(self.is_all(text, _WHOLE_NUMBER), self._sql("number" if is_unbounded else "whole", text))
        if shape.kind is Kind.NUMBER:
            return when(self.is_all(text, arrays.NUMBER), self._sql("number", text))
        if shape.kind is Kind.BOOLEAN:
            word = f"LOWER(TRIM({text}))"
            return f"CASE WHEN {word} IN {TRUE_WORDS} THEN 1 WHEN {word} IN {FALSE_WORDS} THEN 0 END"
        if shape.kind in NESTED:
            raise Inexpressible(f"Forewarn cannot read JSON from a column of text in {self._sql.title}.")
        if shape.layout or shape.ticks:
            raise Inexpressible(f"Forewarn reads dates and times from text in {self._sql.title} only in ISO 8601.")
        if shape.kind is Kind.TIME:
            clock = self._sql("extract", text, "'[0-9:.]+'")
            digits = f"RPAD(REPLACE(REPLACE({clock}, ':', ''), '.', ''), 15, '0')"
            return when(self.is_all(text, rf" *{CLOCK}{OFFSET}? *"), digits)
        return f"CASE {' '.join(f'WHEN {form} THEN {moment}' for form, moment in self._moments(text, shape))} END"

    def _moments(self, text: str, shape: Shape) -> Iterator[tuple[str, str]]:
        sql, trimmed = self._sql, f"TRIM({text})"
        if shape.kind is Kind.DATE:
            midnight = rf" *{REAL_DAY}(?:[T ]00:00(?::00(?:\.0+)?)?(?:Z|\+00(?::?00)?)?)? *"
            yield self.is_all(text, midnight), sql("from_naive", sql("parse_naive", f"LEFT({trimmed}, 10)"))
        else:
            if sql.has("to_microseconds"):
                trimmed = sql("to_microseconds", trimmed)
            yield self.is_all(text, rf" *{REAL_DAY}(?:[T ]{CLOCK} *)?"), self._local(sql("parse_naive", trimmed), shape)
            zoned = self.is_all(text, rf" *{REAL_DAY}[Tt ]{CLOCK}{_REAL_OFFSET} *")
            yield zoned, sql("from_zoned", sql("parse_zoned", trimmed))
        if shape.may_be_infinite and sql.has("infinity"):
            yield f"{text} IN ('infinity', '-infinity')", sql("infinity", text)

    def _from_json(self, json: str, shape: Shape) -> Cell:
        if len(json) > _LONGEST:
            raise Inexpressible("It is nested too deeply.")
        found, text = self._sql("json_type", json), self._sql("json_text", json)
        fits = f"{found} = '{_JSON_TYPES.get(shape.kind, 'string')}'"
        if shape.kind in NESTED:
            cell = Cell("", value=when(fits, json))
        else:
            cell = self._from_text(when(f"{found} <> 'null'" if shape.kind is Kind.ANY else fits, text), shape)
        return replace(cell, text=text, null=f"COALESCE({found}, 'null') = 'null'", absent=f"{found} IS NULL")

    def _nested(self, node: BoundField, parent: BoundField) -> Cell:
        outer = self.of(parent)
        if outer.is_missing:
            return Cell(TRUE, absent=TRUE, held=FALSE, is_missing=True)
        if parent.shape.kind is Kind.OBJECT:
            held = f"{outer.typed} IS NOT NULL"
            return replace(self._member(node, outer.typed), held=held, loops=outer.loops)
        purpose = "any_item"
        if parent.shape.kind is Kind.MAP:
            purpose = "any_key" if node.field.name == "key" else "any_value"
        loop = Loop(purpose, outer.typed, f"item{len(outer.loops)}")
        if self._sql.has("struct_member"):
            cell = self._of_own_type(loop.variable, node)
        elif purpose == "any_key":
            cell = self._from_text(self._sql("text", loop.variable), node.shape)
        else:
            cell = self._from_json(loop.variable, node.shape)
        return replace(cell, loops=(*outer.loops, loop))

    def _member(self, node: BoundField, parent: str) -> Cell:
        if self._sql.has("struct_member"):
            name = self._sql.identifier(node.field.stored_name)
            return self._of_own_type(self._sql("struct_member", parent, name), node)
        siblings = {field.stored_name for field in self._nodes[node.field.path[:-1]].field.fields}
        names = [node.field.stored_name] + [node.field.name] * (node.field.name not in siblings)
        found = [self._sql("member", parent, self._sql.literal(name)) for name in names]
        return self._from_json(found[0] if len(found) == 1 else f"COALESCE({', '.join(found)})", node.shape)

    def _of_own_type(self, value: str, node: BoundField) -> Cell:
        stored = columns.assumed_type(node.field, self._contract, self._sql)
        return self.read(value, stored, node.shape)
