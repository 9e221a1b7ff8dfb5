"""Dates and numbers as a spreadsheet saves them in CSV, rewritten the standard way before they are judged.

A spelling is taken only from an option, or where the file can mean nothing else.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from governance.engine.contract import Contract, Table
from governance.engine.errors import InputError
from governance.engine.quality.database import Connection
from governance.engine.quality.shapes import NUMERIC, Kind, shape_of
from governance.engine.quality.source import Column, Format, Source
from governance.engine.quality.sql import TRUE, all_of, literal, literals, matches, when
from governance.engine.quality.times import DAY, strptime_format

_SAMPLE = 2000  # rows, which only say whether the whole file is worth a look
_CLOCKS = ("", " %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p", "T%H:%M:%S", ", %H:%M:%S")
_EITHER_WAY = {"dd/MM/yyyy": "MM/dd/yyyy", "dd-MM-yyyy": "MM-dd-yyyy"}
_DATE_FORMATS = (
    *_EITHER_WAY, *_EITHER_WAY.values(), "dd.MM.yyyy", "yyyy/MM/dd", "yyyy.MM.dd",
    "d MMM yyyy", "d MMMM yyyy", "d-MMM-yyyy", "MMM d, yyyy", "MMMM d, yyyy",
)  # fmt: skip
_ISO_DATE = rf" *{DAY}(?:[Tt ].*)?"
_OTHER_DATE = r" *(?:\d{1,4}|[A-Za-z]{3,9})[-/. ]+(?:\d{1,2}|[A-Za-z]{3,9})[-/., ]+\d{2,4}(?:[T ,].*)?"
_THOUSANDS = ". \xa0\u202f"
_COMMA_NUMBER = rf" *[+-]?(?:\d+|[1-9]\d{{0,2}}(?:[{_THOUSANDS}]\d{{3}})+)(?:,\d+(?:[eE][+-]?\d+)?)? *"
_COMMA_THOUSANDS = r" *[+-]?[1-9]\d{0,2},\d{3} *"


@dataclass(frozen=True, slots=True)
class Spelling:
    date_format: str | None = None
    decimal_comma: bool = False


@dataclass(frozen=True, slots=True)
class _Cells:
    """Some columns of a file. Questions are asked of their values, all together."""

    db: Connection
    source: Source
    columns: list[Column]

    def _query(self, relation: str) -> str:
        cells = ", ".join(when(self._is_evidence(column), column.read) for column in self.columns)
        return f"(SELECT x FROM (SELECT unnest([{cells}]) AS x FROM {relation}) WHERE x <> '')"

    def _is_evidence(self, column: Column) -> str:
        """A value quarantined for its spelling must not pass next time, merely for being alone in the file."""
        refused = f"coalesce(contains({self.source.reasons}, {literal(f'{column.field} is not a ')}), false)"
        return all_of([self.source.readable, f"NOT {refused}" if self.source.reasons else TRUE])

    def sample(self) -> list[str]:
        rows = f"(FROM {self.source.relation} LIMIT {_SAMPLE})"
        return [text for (text,) in self.db.execute(f"FROM {self._query(rows)}").fetchall()] if self.columns else []

    def count(self, conditions: Sequence[str]) -> tuple[int, ...]:
        """How many values `x` meet each condition."""
        counts = ", ".join(f"count(*) FILTER ({each})" for each in conditions)
        return self.db.execute(f"SELECT {counts} FROM {self._query(self.source.relation)}").fetchall()[0]


def respell(db: Connection, source: Source, contract: Contract, table: Table, given: Spelling) -> Source:
    if source.format is not Format.CSV:
        if given != Spelling():
            raise InputError("--date-format and --decimal-comma are for CSV. Give the field a format in the contract.")
        return source
    shapes = {column: shape_of(field, contract) for field in table.fields if (column := source.column_of(field))}
    numbers = [column for column, shape in shapes.items() if shape.kind in NUMERIC]
    dates = [each for each, shape in shapes.items() if shape.kind in (Kind.DATE, Kind.TIMESTAMP) and not shape.layout]
    notes: list[str] = []
    formats = _date_formats(_Cells(db, source, dates), given.date_format, notes)
    new = {column: _standard_date(column.read, each, shapes[column].kind) for column, each in formats.items()}
    if given.decimal_comma or _has_decimal_commas(_Cells(db, source, numbers), notes):
        new |= {column: _standard_number(column.read) for column in numbers}
    columns = tuple(column.respelled_as(new[column]) if column in new else column for column in source.columns)
    return replace(source, columns=columns, warnings=(*source.warnings, *notes))


def _date_formats(cells: _Cells, given: str | None, notes: list[str]) -> dict[Column, str]:
    if given:
        return dict.fromkeys(cells.columns, given)
    odd = {column: text for column in cells.columns if (text := _odd_date(replace(cells, columns=[column])))}
    fits = {column: _fitting(replace(cells, columns=[column])) for column in odd}
    settled = {formats[0] for formats in fits.values() if len(formats) == 1}
    found = {}
    for column, formats in fits.items():
        if formats:
            found[column] = _settled(formats, settled, column, odd[column])
            notes.append(f"Dates in {column.name} were read as {found[column]}. If that is wrong, give --date-format.")
        else:
            notes.append(f"{column.name} has dates that are not written like 2027-01-31. --date-format reads those.")
    return found


def _odd_date(cells: _Cells) -> str | None:
    others = (text for text in cells.sample() if not re.fullmatch(_ISO_DATE, text))
    return next((text for text in others if re.fullmatch(_OTHER_DATE, text)), None)


def _fitting(cells: _Cells) -> list[str]:
    """The format of most of a column's dates, or two where they could be day or month first.

    None, where standard dates show that the others are mistakes.
    """
    total, standard = cells.count([TRUE, matches("x", _ISO_DATE)])
    if standard:
        return []
    read = cells.count([f"{_moment('x', each)} IS NOT NULL" for each in _DATE_FORMATS])
    best = _DATE_FORMATS[read.index(max(read))]
    if max(read) * 2 <= total:
        return []
    pair = next((list(pair) for pair in _EITHER_WAY.items() if best in pair), None)
    return [best] if pair is None else _by_order(cells, pair)


def _by_order(cells: _Cells, pair: list[str]) -> list[str]:
    first, second = (_moment("x", each) for each in pair)
    only = [f"{one} IS NOT NULL AND {other} IS NULL" for one, other in ((first, second), (second, first))]
    *proofs, differing = cells.count([*only, f"{first} <> {second}"])
    if all(proofs):
        return []
    proven = [each for each, proof in zip(pair, proofs, strict=True) if proof]
    return proven or (pair if differing else pair[:1])


def _settled(formats: list[str], settled: set[str], column: Column, example: str) -> str:
    """Another column of the same file may show the order."""
    chosen = formats if len(formats) == 1 else [each for each in formats if each in settled]
    if len(chosen) != 1:
        raise InputError(
            f"Dates in {column.name}, such as {example[:30]!r}, may be day or month first. "
            f"Give --date-format {formats[0]} or --date-format {formats[1]}."
        )
    return chosen[0]


def _layouts(written: str) -> Iterator[str]:
    layout = written if "%" in written else strptime_format(written, iso="%Y-%m-%d" if written[0] in "yY" else "")
    if not layout or not all(re.search(f"%-?[{parts}]", layout) for parts in ("Yy", "mbB", "d")):
        raise InputError(f"{written[:50]!r} is not a date format. Write it like dd/MM/yyyy or 'M/d/yy h:mm a'.")
    yield from [layout] if re.search("%-?[HI]", layout) else (layout + clock for clock in _CLOCKS)


def _moment(text: str, written: str) -> str:
    """DuckDB would read 27 as the year 27, and words such as "epoch" as dates."""
    layouts = list(_layouts(written))
    parsed = f"try_strptime({text}, {literals(layouts)})"
    return when(f"regexp_matches({text}, '[0-9]{{{4 if '%Y' in layouts[0] else 2}}}')", parsed)


def _standard_date(text: str, written: str, kind: Kind) -> str:
    moment = f"({_moment(text, written)})::VARCHAR"
    standard = f"replace({moment}, ' 00:00:00', '')" if kind is Kind.DATE else moment
    return f"coalesce({standard}, {text})"


def _has_decimal_commas(cells: _Cells, notes: list[str]) -> bool:
    sample = cells.sample()
    if not any("," in text and re.fullmatch(_COMMA_NUMBER, text) for text in sample):
        return False
    fits = matches("x", _COMMA_NUMBER)
    comma, point = (
        f"{fits} AND contains(x, ',')",
        f"NOT {fits} AND contains(x, '.') AND regexp_matches(x, '^[-+0-9., ]+$')",
    )
    commas, sure, points = cells.count([comma, f"{comma} AND NOT {matches('x', _COMMA_THOUSANDS)}", point])
    # Where commas also part the columns, a few such values are likelier to be mistakes than the file's way.
    usual = cells.source.delimiter != "," or bool(cells.source.reasons) or _mostly_commas(cells)
    found = bool(sure and not points and usual)
    notes.append(
        "Numbers were read with a decimal comma."
        if found
        else f"Some numbers have a comma ({commas:,}). If it is a decimal comma, give --decimal-comma."
    )
    return found


def _mostly_commas(cells: _Cells) -> bool:
    counts = (replace(cells, columns=[each]).count([TRUE, "contains(x, ',')"]) for each in cells.columns)
    return any(commas > 1 and commas * 2 > total for total, commas in counts)


def _standard_number(text: str) -> str:
    standard = f"replace(regexp_replace({text}, '[{_THOUSANDS}]', '', 'g'), ',', '.')"
    return f"CASE WHEN {matches(text, _COMMA_NUMBER)} THEN {standard} ELSE {text} END"
