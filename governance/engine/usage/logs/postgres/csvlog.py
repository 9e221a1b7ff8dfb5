"""PostgreSQL's csvlog: no header, and 23 to 26 columns, by version.

One pattern reads records exactly as the server writes them, in about half the time of the `csv` module. That module
reads all else: a damaged stretch, or a file that a spreadsheet has saved again.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter

from governance.engine.files.tabular import BrokenRow, lines_of, read_rows, take
from governance.engine.usage.logs.base import Format, ScanStats, Statement
from governance.engine.usage.logs.postgres import records
from governance.engine.usage.logs.postgres.records import Entry
from governance.engine.usage.logs.postgres.reports import as_context

_START = re.compile(
    r'"?\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d[^,;\t\n]*([,;\t])(?:[^\n]{0,300}?\1)"?[0-9a-f]+\.[0-9a-f]+"?\1"?\d+"?\1'
)
_CELLS = itemgetter(0, 1, 2, 5, 7, 11, 13, 14, 19, 22, 16, 18)
_WIDTHS = range(23, 30)
_MAX_UNFITTING = 1 << 21  # characters

_TEXT = r'[^"]*+(?:""[^"]*+)*+'
_NAME, _ANY = r'(?:"([^"]*+)"|)', rf'(?:"{_TEXT}"|)'
_DETAILS = rf"{_ANY},{_ANY},{_ANY},\d*+,{_ANY}"  # detail, hint, inner query, its position, context
_RECORD = re.compile(
    rf'([0-9]{{4}}-[-0-9:. +A-Z]++),{_NAME},{_NAME},[^,]*+,(?:"[^"]*+"|),([^,]*+),[^,]*+,(?:"(PARSE|BIND)"|"[^"]*+"|),'
    r"[^,]*+,[^,]*+,[^,]*+,"
    rf'(?:LOG,00000,"{records.STATEMENT}|([A-Z][A-Z0-9]*+),[0-9A-Z]{{5}},")({_TEXT})",'
    rf'(?:,,,,,,,,|(?:((?(7)|(?="prepare: )){_DETAILS})|{_DETAILS}),(?:"({_TEXT})"|),\d*+,{_ANY},)'
    rf'{_NAME}(?:,"[^"]*+"[-0-9,]*+|)\n'
)
# The last group takes all the text from the first record that does not fit.
_RECORDS = re.compile(rf"{_RECORD.pattern}|((?s:.+))")


def detect(head: Sequence[str]) -> Format | None:
    start = next(filter(None, map(_START.match, head)), None)
    if not start:
        return None
    is_untouched = start[1] == "," and any(map(_RECORD.match, head))

    def read(blocks: Iterator[str], stats: ScanStats) -> Iterator[Statement]:
        chunks = _quickly(blocks) if is_untouched else records.in_chunks(_carefully(blocks, start[1]))
        return records.statements(chunks, stats)

    return Format("postgres-csvlog", "postgres", read)


def _quickly(blocks: Iterator[str]) -> Iterator[list[Entry]]:
    rest = ""
    while block := take(blocks, len(rest) // 4):
        rows = _RECORDS.findall(rest + block)
        rest = rows.pop()[-1] if rows[-1][-1] else ""
        yield [_unquoted(row) if '"' in row[7] or row[8] or row[9] else row for row in rows]
        if not rows:  # More text did not complete the record.
            end = _last_start(rest)
            yield from records.in_chunks(_carefully([rest[:end]], ","))
            rest = rest[end:]
    yield from records.in_chunks(_carefully([rest], ","))


def _unquoted(row: Sequence[str]) -> Entry:
    time, user, database, session, command, duration, severity, message, detail, failed, application, context = row
    if detail:
        detail, _, inner_query, _, context = [*next(read_rows([detail])), "", "", "", ""][:5]
        context = as_context(inner_query) + context
    message, failed = message.replace('""', '"'), failed.replace('""', '"')
    return time, user, database, session, command, duration, severity, message, detail, failed, application, context


def _last_start(text: str) -> int:
    """Inside a quoted query, quotes are doubled, so a line of another log does not fit the strict pattern."""
    pattern, end = _RECORD if len(text) < _MAX_UNFITTING else _START, len(text)
    while (end := text.rfind("\n", 0, end)) > 0:
        if pattern.match(text, end + 1):
            return end + 1
    return 0


def _carefully(blocks: Iterable[str], delimiter: str) -> Iterator[Entry]:
    for row in read_rows(lines_of(blocks), delimiter, widths=_WIDTHS, starts_row=_START.match):
        if type(row) is not BrokenRow:
            if row[0] != "log_time" and (row[0] or any(row)):  # A copy from a table has a header.
                yield records.entry(*_CELLS(row))
        elif len(row) > 13:
            row += [""] * 10
            row[11] = records.CUT
            yield records.entry(*_CELLS(row))
        elif "".join(row).strip():
            yield records.undated(records.CUT, delimiter.join(row))
