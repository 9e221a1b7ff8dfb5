"""PostgreSQL's csvlog: no header, and 23 to 26 columns, by version."""

import re
from collections.abc import Iterator, Sequence
from operator import itemgetter

from governance.engine.tabular import BrokenRow, read_rows
from governance.engine.usage.logs import postgres
from governance.engine.usage.logs.base import Format, Ledger

_START = re.compile(
    r'"?\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d[^,;\t\n]*([,;\t])(?:[^\n]{0,300}?\1)"?[0-9a-f]+\.[0-9a-f]+"?\1"?\d+"?\1'
)
_ENTRY = itemgetter(0, 1, 2, 22, 5, 11, 13, 14, 19, 7)
_WIDTHS = range(23, 30)


def detect(head: Sequence[str]) -> Format | None:
    start = next(filter(None, map(_START.match, head)), None)
    if not start:
        return None
    return Format("postgres-csvlog", "postgres", lambda lines, ledger: _read(lines, start[1], ledger))


def _read(lines: Iterator[str], delimiter: str, ledger: Ledger) -> Iterator[postgres.Statement]:
    rows = read_rows(lines, delimiter, widths=_WIDTHS, starts_row=_START.match)
    return postgres.statements(_entries(rows), ledger)


def _entries(rows: Iterator[list[str]]) -> Iterator[postgres.Entry | None]:
    for row in rows:
        if type(row) is not BrokenRow:
            if row[0] != "log_time" and (row[0] or any(row)):  # A copy from a table has a header.
                yield _ENTRY(row)
        elif len(row) > 13:
            row += [""] * 10
            row[11] = postgres.CUT
            yield _ENTRY(row)
        elif "".join(row).strip():
            yield None
