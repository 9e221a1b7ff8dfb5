"""A small spreadsheet, CSV or .xlsx, as numbered rows under a header."""

import csv
import io
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from governance.engine.errors import InputError
from governance.engine.files import kinds
from governance.engine.files.tabular import HEADER_LINES, column_key, find_header
from governance.engine.files.text import check_size, clean, decode
from governance.engine.files.uploads.archives import is_zip, unzip

MAX_BYTES = 5_000_000
MAX_UNPACKED_BYTES = 30_000_000
MAX_ROWS = 10_000
MAX_COLUMNS = 100
_LAST_EXCEL_ROW = 1_048_576

Row = tuple[int, list[str]]  # the line that it starts on, and its cells
Accepts = Callable[[Sequence[str]], object]


@dataclass(frozen=True, slots=True)
class Sheet:
    header: list[str]
    rows: list[Row]
    notes: tuple[str, ...] = ()


def read_sheet(data: bytes, accepts: Accepts) -> Sheet | None:
    """The table whose column keys are accepted, if there is one. Title rows and blank rows are passed over."""
    check_size(len(data), limit=MAX_BYTES)
    if data.startswith(kinds.OLD_WORKBOOK):
        raise InputError("This is an old .xls workbook, or has a password. Save it as .xlsx or as CSV.")
    return _workbook(data, accepts) if is_zip(data) else _delimited(decode(data), accepts)


def _delimited(text: str, accepts: Accepts) -> Sheet | None:
    lines = [f"{line}\n" for line in text.split("\n")]
    if (header := find_header(lines, accepts)) is None:
        return None
    return _under_header(_records(lines, header.line, header.delimiter), accepts)


def _records(lines: list[str], first: int, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(lines[first - 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = first
    try:
        for cells in reader:
            yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        # An open quote swallows the rows below it, so nothing after this point can be trusted.
        message = 'A quote in this row is not closed, or has text after it. Write a quote inside a cell as "".'
        raise InputError(message, line=line) from error


def _under_header(rows: Iterable[Row], accepts: Accepts) -> Sheet | None:
    filled = ((line, [cell.strip() for cell in cells]) for line, cells in rows if "".join(cells).strip())
    header = next((cells for _, cells in islice(filled, HEADER_LINES) if accepts([*map(column_key, cells)])), None)
    if header is None:
        return None
    body = list(islice(filled, MAX_ROWS + 1))
    if len(body) > MAX_ROWS:
        raise InputError(f"There are too many rows: the limit is {MAX_ROWS:,}. Send them in parts.")
    return Sheet(header, [row for row in body if row[1] != header])


def _workbook(data: bytes, accepts: Accepts) -> Sheet | None:
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not matter here
            book = load_workbook(_repacked(data), read_only=True, data_only=True, keep_links=False)
            return _first_table(book.worksheets, accepts)
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error of its own for a file that it cannot follow
        raise InputError("This cannot be read as an Excel workbook. Save it as .xlsx or as CSV.") from error


def _repacked(data: bytes) -> io.BytesIO:
    """An uncompressed copy, so that openpyxl cannot be made to unpack more than the limit."""
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as archive:
        for name, content in dict(unzip(data, file="", limit=MAX_UNPACKED_BYTES)).items():
            archive.writestr(name, content or b"")
    return copy


def _first_table(tabs: Sequence[Any], accepts: Accepts) -> Sheet | None:
    visible = [tab for tab in tabs if tab.sheet_state == "visible"]
    for tab in visible[:20]:
        if sheet := _under_header(_cells(tab), accepts):
            note = f'Only the sheet "{tab.title}" was read, of {len(visible)}.'
            return Sheet(sheet.header, sheet.rows, (note,) if len(visible) > 1 else ())
    return None


def _cells(tab: Any) -> Iterator[Row]:
    tab.reset_dimensions()  # some programs declare too small a range, which would hide rows
    for line, values in enumerate(islice(tab.iter_rows(values_only=True), _LAST_EXCEL_ROW), 1):
        if any(value is not None for value in values[:MAX_COLUMNS]):
            yield line, [_as_text(value) for value in values[:MAX_COLUMNS]]


def _as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return f"{value:.0f}"
    return "" if value is None else clean(str(value))
