"""Dates and numbers as a spreadsheet saves them in CSV, rewritten the standard way before they are judged.

A spelling is taken only from an option, or where the file can mean nothing else.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from governance.engine.contract import Contract, Table
from governance.engine.errors import InputError
from governance.engine.files.dates import DATE, formats_like
from governance.engine.quality.database import Connection
from governance.engine.quality.shapes import NUMERIC, Kind, shape_of
from governance.engine.quality.source import Column, Format, Source
from governance.engine.quality.sql import TRUE, all_of, literal, literals, matches, when
from governance.engine.quality.times import DAY, strptime_format

_SAMPLE = 2000  # rows, which only say whether the whole file is worth a look
_CLOCKS = ("", " %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p", "T%H:%M:%S", ", %H:%M:%S")
_MOST_FORMATS = 4  # that are tried on one column
_ISO_DATE = rf" *{DAY}(?:[Tt ].*)?"
_IS_STANDARD = matches("x", _ISO_DATE)
_THOUSANDS = ". \xa0\u202f"
_COMMA_NUMBER = rf" *[+-]?(?:\d+|[1-9]\d{{0,2}}(?:[{_THOUSANDS}]\d{{3}})+)(?:,\d+(?:[eE][+-]?\d+)?)? *"
_HAS_COMMA = "contains(x, ',')"
_COMMA_THOUSANDS = r" *[+-]?[1-9]\d{0,2},\d{3} *"


@dataclass(frozen=True, slots=True)
class Spelling:
    date_format: str | None = None
    decimal_comma: bool = False


@dataclass(frozen=True, slots=True)
class _Cells:
    """Some columns of a file. Questions are asked of all of them at once."""

    db: Connection
    source: Source
    columns: list[Column]

    def _cells(self) -> str:
        return ", ".join(when(self._is_evidence(column), column.read) for column in self.columns)

    def _is_evidence(self, column: Column) -> str:
        """A value quarantined for its spelling must not pass next time, merely for being alone in the file."""
        refused = f"coalesce(contains({self.source.reasons}, {literal(f'{column.field} is not a ')}), false)"
        return all_of([self.source.readable, f"NOT {refused}" if self.source.reasons else TRUE])

    def samples(self) -> dict[Column, list[str]]:
        if not self.columns:
            return {}
        rows = self.db.execute(f"SELECT {self._cells()} FROM {self.source.relation} LIMIT {_SAMPLE}").fetchall()
        return {column: [row[at] for row in rows if row[at]] for at, column in enumerate(self.columns)}

    def count_each(self, conditions: Iterable[str]) -> dict[Column, Counter[str]]:
        """For each column, how many of its values `x` meet each condition. One pass serves any number of columns."""
        asked = list(dict.fromkeys(conditions))
        counts = ", ".join(f"count(*) FILTER ({each})" for each in asked)
        places = f"unnest(range({len(self.columns)})) AS place"
        values = f"SELECT unnest([{self._cells()}]) AS x, {places} FROM {self.source.relation}"
        rows = self.db.execute(f"SELECT place, {counts} FROM ({values}) WHERE x <> '' GROUP BY place").fetchall()
        found = {column: Counter[str]() for column in self.columns}
        for place, *numbers in rows:
            found[self.columns[place]].update(dict(zip(asked, numbers, strict=True)))
        return found


def respell(db: Connection, source: Source, contract: Contract, table: Table, given: Spelling) -> Source:
    if source.format is not Format.CSV:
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
    odd = {column: dates for column, texts in cells.samples().items() if (dates := _odd_dates(texts))}
    if not odd:
        return {}
    candidates = {column: _candidates(dates) for column, dates in odd.items()}
    questions = [sql for groups in candidates.values() for group in groups for sql in _questions(group)]
    counts = replace(cells, columns=list(odd)).count_each([TRUE, _IS_STANDARD, *questions])
    fits = {column: _fitting(candidates[column], counts[column]) for column in odd}
    settled = {formats[0] for formats in fits.values() if len(formats) == 1}
    found = {}
    for column, formats in fits.items():
        if formats:
            found[column] = _settled(formats, settled, column, odd[column][0].string)
            notes.append(f"Dates in {column.name} were read as {found[column]}. If that is wrong, give --date-format.")
        else:
            notes.append(f"{column.name} has dates that are not written like 2027-01-31. --date-format reads those.")
    return found


def _odd_dates(texts: list[str]) -> list[re.Match[str]]:
    others = (DATE.match(text.strip()) for text in texts if not re.fullmatch(_ISO_DATE, text))
    return [date for date in others if date]


def _candidates(dates: list[re.Match[str]]) -> list[tuple[str, ...]]:
    """Each is one format, or the two orders of one."""
    seen = Counter(filter(None, map(formats_like, dates)))
    return [group for group, _ in seen.most_common(_MOST_FORMATS)]


def _reads(written: str) -> str:
    return f"{_moment('x', written)} IS NOT NULL"


def _questions(group: tuple[str, ...]) -> list[str]:
    """Whether each format reads a value; and of two orders, whether both do, and whether they disagree."""
    if len(group) == 1:
        return [_reads(group[0])]
    first, second = group
    both = f"{_reads(first)} AND {_reads(second)}"
    return [_reads(first), _reads(second), both, f"{_moment('x', first)} <> {_moment('x', second)}"]


def _fitting(candidates: list[tuple[str, ...]], counts: Counter[str]) -> list[str]:
    """The format of most of a column's dates, or two where they could be day or month first.

    None, where standard dates show that the others are mistakes.
    """
    if counts[_IS_STANDARD] or not candidates:
        return []
    read = {group: max(counts[_reads(each)] for each in group) for group in candidates}
    best = max(candidates, key=lambda group: read[group])
    if read[best] * 2 <= counts[TRUE]:
        return []
    return list(best) if len(best) == 1 else _by_order(best, counts)


def _by_order(pair: tuple[str, ...], counts: Counter[str]) -> list[str]:
    *read, both, differing = (counts[sql] for sql in _questions(pair))
    proven = [each for each, count in zip(pair, read, strict=True) if count > both]
    if len(proven) == 2:
        return []
    return proven or list(pair if differing else pair[:1])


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
    sample = [text for texts in cells.samples().values() for text in texts]
    if not any("," in text and re.fullmatch(_COMMA_NUMBER, text) for text in sample):
        return False
    fits = matches("x", _COMMA_NUMBER)
    comma, point = (
        f"{fits} AND contains(x, ',')",
        f"NOT {fits} AND contains(x, '.') AND regexp_matches(x, '^[-+0-9., ]+$')",
    )
    certain = f"{comma} AND NOT {matches('x', _COMMA_THOUSANDS)}"
    counts = cells.count_each([TRUE, _HAS_COMMA, comma, certain, point]).values()
    commas, sure, points = (sum(each[condition] for each in counts) for condition in (comma, certain, point))
    # Where commas also part the columns, a few such values are likelier to be mistakes than the file's way.
    usual = cells.source.delimiter != "," or bool(cells.source.reasons) or any(map(_is_mostly_commas, counts))
    found = bool(sure and not points and usual)
    notes.append(
        "Numbers were read with a decimal comma."
        if found
        else f"Some numbers have a comma ({commas:,}). If it is a decimal comma, give --decimal-comma."
    )
    return found


def _is_mostly_commas(counts: Counter[str]) -> bool:
    return counts[_HAS_COMMA] > 1 and counts[_HAS_COMMA] * 2 > counts[TRUE]


def _standard_number(text: str) -> str:
    standard = f"replace(regexp_replace({text}, '[{_THOUSANDS}]', '', 'g'), ',', '.')"
    return f"CASE WHEN {matches(text, _COMMA_NUMBER)} THEN {standard} ELSE {text} END"
