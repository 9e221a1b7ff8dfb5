"""A fault as a condition on a row, in a dialect's SQL. NULL counts as false."""

from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

from governance.engine.quality import checks, patterns
from governance.engine.quality.nodes import BoundField, declared_names
from governance.engine.quality.numbers import plain
from governance.engine.quality.rules import as_number
from governance.engine.quality.shapes import NESTED, NUMERIC, TEXTUAL, Kind, Shape
from governance.engine.quality.sql import FALSE, TRUE, all_of, any_of, when
from governance.engine.quality.tables.cells import FALSE_WORDS, REAL_DAY, TRUE_WORDS, Cell, Cells
from governance.engine.quality.tables.columns import BYTES, ROW
from governance.engine.quality.tables.dialects import Dialect, Inexpressible
from governance.engine.quality.times import DAY

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
FOREVER = 10**19  # microseconds. Only infinity is further from 1970


def microseconds(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1)


def format_pattern(name: str) -> str:
    """For the whole text. A date must be one that the calendar has."""
    return f"^(?:{patterns.FORMATS[name][0].replace(DAY, REAL_DAY)})$"


class Conditions:
    def __init__(self, cells: Cells, dialect: Dialect) -> None:
        self.cells, self._sql = cells, dialect

    def of(self, fault: checks.OfValue) -> str:
        cell = self.cells.of(fault.node)
        if cell.is_missing and not isinstance(fault, checks.Null | checks.Absent):
            return FALSE
        condition = self._of_one(fault, cell)
        for loop in reversed(cell.loops) if condition != FALSE else ():
            condition = self._sql(loop.purpose, loop.over, loop.variable, condition)
        return condition

    def key(self, node: BoundField) -> str:
        """Equal only for values that `validate` takes for one key."""
        cell = self.cells.of(node)
        if cell.is_missing:
            return self._sql("text", "NULL")
        if node.shape.kind in NESTED:
            return self._sql("json_key", cell.typed)
        if node.column and node.column.type == BYTES and self._sql.has("bytes_key"):
            return self._sql("bytes_key", self._sql("column", ROW, node.column.sql))
        if node.shape.kind in TEXTUAL:
            return self._sql("exact", f"LOWER({cell.typed})" if node.is_uuid else cell.typed)
        if node.shape.kind is Kind.NUMBER and self._sql.name == "bigquery":  # which cannot partition by a float
            return self._sql("text", cell.typed)
        if node.shape.kind is Kind.TIMESTAMP and self._sql.has("finer"):
            return f"({cell.typed} + {self._sql('finer', cell.text)})"
        return cell.typed

    def key_against(self, node: BoundField, other: BoundField) -> str:
        """For a foreign key, whose two ends may differ in type."""
        kinds, cell = {node.shape.kind, other.shape.kind}, self.cells.of(node)
        if cell.is_missing:
            return "NULL"
        if kinds <= set(NUMERIC):
            return cell.typed
        return self.key(node) if len(kinds) == 1 else self._sql("exact", self._text(node, cell))

    def _of_one(self, fault: checks.OfValue, cell: Cell) -> str:
        node = fault.node
        match fault:
            case checks.Null():
                return all_of([cell.held, cell.null, f"NOT ({cell.absent})" if fault.unless_absent else TRUE])
            case checks.Absent():
                return all_of([cell.held, cell.absent])
            case checks.Mistyped():
                is_sure = cell.typed == cell.text or cell.null == f"{cell.typed} IS NULL"
                return FALSE if is_sure else f"NOT ({cell.null}) AND {cell.typed} IS NULL"
            case checks.Outside():
                return self._outside(node, cell, fault.allowed)
            case checks.SpelledAs():
                return self._among(self._as_written(cell), fault.texts)
            case checks.Beyond():
                return f"{cell.typed} {fault.operator} {self._bound(fault.bound, node.shape)}"
            case checks.WrongSize():
                return f"{self._size(node, cell, fault.unit)} {fault.operator} {fault.limit}"
            case checks.TooManyPlaces():
                return self._has_more_places(node, cell, fault.scale)
            case checks.NotMultiple():
                return self._is_no_multiple(node, cell, fault.step)
            case checks.Unmatched():
                text = self._as_written(cell) if fault.even_if_mistyped else self._text(node, cell)
                return f"NOT ({self.cells.matches(text, fault.pattern)})"
            case checks.Misformatted():
                return f"NOT ({self.cells.matches(cell.typed, format_pattern(fault.format))})"
            case checks.WrongZone() if fault.needs_zone:
                is_there = f"{cell.typed} IS NOT NULL" if node.shape.kind is Kind.TIME else is_finite(cell.typed)
                return f"{is_there} AND NOT ({cell.zoned})"
            case checks.WrongZone():
                return f"{cell.typed} IS NOT NULL AND ({cell.zoned})"
            case checks.RepeatedItem():
                return self._sql("repeats", cell.typed)
            case checks.UndeclaredMember() if not self._sql.has("struct_member"):
                declared = self._among(self._sql("text", "member"), tuple(declared_names(node.field)))
                return self._sql("any_key", cell.typed, "member", f"NOT ({declared})")
            case checks.Unreplaced():
                return all_of([f"NOT ({cell.null})", *(self.cells.of(each).null for each in fault.replacements)])
        raise Inexpressible(f"Forewarn cannot write it in {self._sql.title}.")

    def _as_written(self, cell: Cell) -> str:
        return cell.text or cell.typed  # which says why there is no text

    def _text(self, node: BoundField, cell: Cell) -> str:
        """Of a value that has the right type, so that a wrong type is one reason and not several."""
        return cell.typed if node.shape.kind in TEXTUAL else when(f"{cell.typed} IS NOT NULL", cell.text)

    def _among(self, text: str, choices: tuple[str, ...]) -> str:
        listed = ", ".join(self._sql("exact", self._sql.literal(each)) for each in choices)
        return f"{self._sql('exact', text)} IN ({listed})" if choices else FALSE

    def _outside(self, node: BoundField, cell: Cell, allowed: tuple[str, ...]) -> str:
        if node.shape.kind in TEXTUAL and allowed:
            return f"NOT ({self._among(cell.typed, allowed)})"
        constants = [constant for text in allowed if (constant := self._constant(text, node.shape))]
        return f"{cell.typed} NOT IN ({', '.join(constants)})" if constants else f"{cell.typed} IS NOT NULL"

    def _constant(self, text: str, shape: Shape) -> str | None:
        """None for text that is no value of this type."""
        if shape.kind in NUMERIC:
            number = as_number(text)
            return None if number is None else self._number(number)
        if shape.kind is Kind.BOOLEAN:
            return {**dict.fromkeys(TRUE_WORDS, "1"), **dict.fromkeys(FALSE_WORDS, "0")}.get(text.strip().lower())
        if shape.layout:
            raise Inexpressible("Its allowed values are dates that are not written the ISO way.")
        try:
            return _moment(text, shape)
        except ValueError:
            return None

    def _bound(self, bound: Decimal | str, shape: Shape) -> str:
        return self._number(bound) if isinstance(bound, Decimal) else _moment(bound, shape)

    def _number(self, number: Decimal) -> str:
        if abs(number.adjusted()) > 308:
            raise Inexpressible(f"The number {number} is beyond what a database holds.")
        is_long = abs(number) >= 2**63 and "E" not in plain(number)
        return self._sql("long_constant", plain(number)) if is_long else plain(number)

    def _size(self, node: BoundField, cell: Cell, unit: str) -> str:
        if unit == "keys" and node.shape.kind is Kind.OBJECT and self._sql.has("struct_member"):
            raise Inexpressible("A struct has the same keys in every row.")
        return self._sql(unit, cell.typed if node.shape.kind in NESTED else self._text(node, cell))

    def _has_more_places(self, node: BoundField, cell: Cell, scale: int) -> str:
        if node.shape.kind is Kind.INTEGER and scale >= 0:
            return FALSE
        return f"{cell.typed} <> ROUND({cell.typed}, {scale})"

    def _is_no_multiple(self, node: BoundField, cell: Cell, step: Decimal) -> str:
        places = len(plain(step).partition(".")[2])
        size = f"ABS({self._sql('decimal', cell.typed, places)})"  # MariaDB would leave a -0, which is not its 0
        remainder = f"MOD({size}, {self._sql('decimal', plain(step), places)})"
        uneven = any_of([self._has_more_places(node, cell, places), f"COALESCE({remainder}, 1) <> 0"])
        return f"{cell.typed} IS NOT NULL AND {uneven}"


def is_finite(moment: str) -> str:
    return f"ABS({moment}) < {FOREVER:.0e}"


def _moment(text: str, shape: Shape) -> str:
    if shape.kind is Kind.TIME:
        return f"'{time.fromisoformat(text):%H%M%S%f}000'"
    moment = datetime.fromisoformat(text)
    zone = ZoneInfo(shape.zone) if shape.zone and shape.kind is Kind.TIMESTAMP else UTC
    # Where the clocks change, databases take the later of a local time's two readings.
    return str(max(microseconds(moment.replace(tzinfo=moment.tzinfo or zone, fold=fold)) for fold in (0, 1)))
