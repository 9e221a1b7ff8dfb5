"""Reads CSV. DuckDB parses a tidy file alone; any other is first rewritten, with each broken row marked."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from governance.engine.contract import Table
from governance.engine.errors import InputError
from governance.engine.files.tabular import DELIMITERS, HEADER_LINES, column_key, possible_headers
from governance.engine.quality.database import Connection, DatabaseError, one
from governance.engine.quality.nodes import declared_names
from governance.engine.quality.readers import postgres_exports
from governance.engine.quality.readers.content import Content, chunks
from governance.engine.quality.readers.parquet import as_pattern, stage
from governance.engine.quality.readers.records import Splitter, quoted
from governance.engine.quality.source import (
    BOOKKEEPING,
    LONGEST_ROW,
    RAW,
    REASONS,
    UNREPAIRED,
    Column,
    Format,
    Source,
    match_columns,
)
from governance.engine.quality.sql import NO_TEXT, literal

_SPLITTERS = [Splitter(delimiter) for delimiter in DELIMITERS]


@dataclass(frozen=True, slots=True)
class Header:
    splitter: Splitter
    names: list[str]
    above: list[str]  # titles and blank lines
    needs_values: bool = False  # a field is required, so bare separators are a spreadsheet's blank row, not data
    null_marker: str = ""

    @property
    def aliases(self) -> list[str]:
        return [f"c{at}" for at in range(len(self.names))]


def read_csv(db: Connection, content: Content, table: Table, scratch: Path) -> Source:
    header = _find_header(content, table)
    if not postgres_exports.marks_nulls(content, header.splitter.delimiter):
        return _read(db, content, header, table, scratch)
    if header.splitter.delimiter == "\t":
        content = postgres_exports.text_format_as_csv(content, scratch / "unescaped.csv")
        source = _read(db, content, _find_header(content, table), table, scratch)
    else:
        source = _read(db, content, replace(header, null_marker=postgres_exports.NULL), table, scratch)
    warnings = (*source.warnings, f"{postgres_exports.NULL} was read as a null.")
    return replace(source, keeps_empty_text=True, warnings=warnings)


def _read(db: Connection, content: Content, header: Header, table: Table, scratch: Path) -> Source:
    columns = match_columns(header.names, ["VARCHAR"] * len(header.names), table)
    source = _read_tidy(db, content, header, columns, scratch)
    source = source or replace(_read_untidy(db, content, header, scratch), columns=columns)
    reasons = f"c{header.names.index(REASONS)}" if REASONS in header.names else ""
    source = replace(source, columns=tuple(_meant(db, source, header)), delimiter=header.splitter.delimiter)
    titles = sum(1 for line in header.above if line.strip(' \t,;|"\r\n') and not line.lower().startswith("sep="))
    skipped = [f"The header is on line {len(header.above) + 1}. What is above it was skipped."] if titles else []
    return replace(source, reasons=reasons, null_marker=header.null_marker, warnings=(*skipped, *source.warnings))


def _meant(db: Connection, source: Source, header: Header) -> Iterator[Column]:
    """The columns, less one that a separator at the end of each line made, and less a space after each separator."""
    spaced = len(header.names) > 1 and all(name.startswith(" ") for name in header.names[1:])
    names = dict(zip(header.aliases, header.names, strict=True))
    for column in source.columns:
        name = names[column.sql]
        filled = f"SELECT count(*) FROM {source.relation} WHERE {source.readable} AND trim({column.sql}) <> ''"
        if name.strip() or one(db, filled):
            unspaced = f"nullif(regexp_replace({column.sql}, '^ ', ''), '')"
            yield column.respelled_as(unspaced) if spaced and name.startswith(" ") else column


def _find_header(content: Content, table: Table) -> Header:
    """The line that names most of the table's fields."""
    lines = list(islice(content.lines(), HEADER_LINES))
    if not "".join(lines).strip():
        raise InputError("The file is empty. Even with no rows, CSV needs a header.")
    wanted = {column_key(name) for name in declared_names(table)} - {""}
    scored = [(len(wanted.intersection(each.columns)), each) for each in possible_headers(lines)]
    known, best = max(scored, key=lambda pair: (pair[0], -pair[1].line, len(pair[1].columns)))
    splitter, above = Splitter(best.delimiter), lines[: best.line - 1]
    names = splitter.values(next(splitter.records(lines[best.line - 1 :])))
    known = known or len(set(names).intersection(declared_names(table)))  # names with no letter or digit
    # Below the first line, a stray match would be a value in a file that has no header.
    if not known or ("".join(above).strip() and known * 2 < min(len(table.fields), len(best.columns))):
        expected = ", ".join(field.stored_name for field in table.fields[:5])
        raise InputError(
            f"No header names the columns of {table.name} ({expected}). The file must start with a header, "
            "separated by commas, semicolons, tabs or bars."
        )
    return Header(splitter, names, above, any(field.required or field.primary_key for field in table.fields))


def _read_tidy(
    db: Connection, content: Content, header: Header, columns: tuple[Column, ...], scratch: Path
) -> Source | None:
    if header.above or len(header.names) == 1 or RAW in header.names or not content.encoding.startswith("utf-8"):
        return None
    scan = _scan(content.path, header.aliases, header, "header = true")
    lengths = [f"[min(strlen({cell})), max(strlen({cell}))]" for cell in header.aliases]
    any_value = f"count(coalesce({', '.join(header.aliases)}))"
    with suppress(DatabaseError):
        relation, rows, (filled, *found) = stage(db, f"FROM {scan}", scratch / "rows.parquet", [any_value, *lengths])
        has_blanks = header.needs_values and filled < rows
        if not has_blanks and _every_delimiter_is_accounted_for(db, content, header, relation, rows):
            by_cell = {cell: (low or 0, high or 0) for cell, (low, high) in zip(header.aliases, found, strict=True)}
            measured = tuple(replace(column, lengths=by_cell[column.sql]) for column in columns)
            marked = f"(SELECT *, {NO_TEXT} AS problem, {NO_TEXT} AS raw FROM {relation})"
            return Source(Format.CSV, marked, rows, measured)
    return None


def _every_delimiter_is_accounted_for(
    db: Connection, content: Content, header: Header, relation: str, rows: int
) -> bool:
    """DuckDB ignores surplus empty cells, and so would pass `7,Smith, John,` as three columns, shifted."""
    mark = header.splitter.delimiter
    between = (rows + 1) * (len(header.names) - 1) + "".join(header.names).count(mark)
    surplus = sum(chunk.count(mark.encode()) for chunk in chunks(content.path)) - between
    inside = " + ".join(
        f"coalesce(sum(strlen({cell}) - strlen(replace({cell}, '{mark}', ''))) FILTER (contains({cell}, '{mark}')), 0)"
        for cell in header.aliases
    )
    return surplus == 0 or surplus == one(db, f"SELECT {inside} FROM {relation}")


def _read_untidy(db: Connection, content: Content, header: Header, scratch: Path) -> Source:
    tidy, delimiter, blank, bare = scratch / "tidy.csv", header.splitter.delimiter, 0, 0
    with tidy.open("w", encoding="utf-8", newline="") as file:
        for record in islice(header.splitter.records(islice(content.lines(), len(header.above), None)), 1, None):
            if not record.strip(" \t\x1a") and delimiter not in record:
                blank += 1
            elif header.needs_values and not record.strip(delimiter):
                bare += 1
            else:
                file.write(_marked(record, header) + "\n")
    options = f"header = false, new_line = '\\n', max_line_size = {8 * LONGEST_ROW}, parallel = false"
    scan = _scan(tidy, ["problem", "raw", *header.aliases], header, options)
    relation, rows, _ = stage(db, f"FROM {scan}", scratch / "rows.parquet")
    tidy.unlink()
    return Source(Format.CSV, relation, rows, (), "problem IS NULL", tuple(_skipped(header, blank, bare)))


def _skipped(header: Header, blank: int, bare: int) -> Iterator[str]:
    if blank and len(header.names) == 1:
        yield f'Blank lines were skipped ({blank:,}). In a file of one column, write a null as "".'
    if bare:
        yield f"Lines that hold only separators were skipped as blank ({bare:,})."


def _marked(record: str, header: Header) -> str:
    """The record behind two more cells: what is wrong with it, and then its own text."""
    splitter, width = header.splitter, len(header.names)
    problem, raw = _problem(record, header), record
    if not problem and RAW in header.names and (earlier := _unrepaired(record, header)):
        problem, raw = UNREPAIRED, earlier
    if not problem:
        return (header.null_marker + splitter.delimiter) * 2 + record
    cells = [problem, raw, *(splitter.values(record) + [""] * width)[:width]]
    return splitter.delimiter.join(quoted(cell) for cell in cells)


def _problem(record: str, header: Header) -> str:
    cells = header.splitter.cells(record)
    if cells is None:
        return "the row has a quote that is not closed, or text after a closing quote"
    if len(cells) != len(header.names):
        noun = "value" if len(cells) == 1 else "values"
        return f"the row has {len(cells)} {noun}, but the header has {len(header.names)}"
    return ""


def _unrepaired(record: str, header: Header) -> str:
    """A ragged row was padded or cut to fit the quarantine file. Left that way, it must not pass as whole."""
    row = dict(zip(header.names, header.splitter.values(record), strict=True))
    if row[RAW] == header.null_marker:
        return ""
    cells, raw = [value for name, value in row.items() if name not in BOOKKEEPING], row[RAW]
    untouched = ((splitter.values(raw) + [""] * len(cells))[: len(cells)] == cells for splitter in _SPLITTERS)
    return raw if raw and (not any(cells) or any(untouched)) else ""


def _scan(path: Path, names: list[str], header: Header, options: str) -> str:
    columns = ", ".join(f"'{name}': 'VARCHAR'" for name in names)
    delimiter = header.splitter.delimiter
    options += f", nullstr = {literal(header.null_marker)}"
    return (
        f"read_csv({as_pattern(path)}, columns = {{{columns}}}, delim = {literal(delimiter)}, quote = '\"', "
        f"escape = '\"', auto_detect = false, allow_quoted_nulls = false, hive_partitioning = false, {options})"
    )
