"""PostgreSQL's csvlog: no header, and 23 to 26 columns, by version."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import itemgetter

from governance.engine.tabular import BrokenRow, read_rows
from governance.engine.usage.logs import postgres
from governance.engine.usage.logs.base import Format, Ledger

_START = re.compile(
    r'"?\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d[^,;\t\n]*([,;\t])(?:[^\n]{0,300}?\1)"?[0-9a-f]+\.[0-9a-f]+"?\1"?\d+"?\1'
)
_PLAIN = re.compile(
    r'([^,]{19,40}+),"([^"]*+)","([^"]*+)",[^,]*+,"[^"]*+",([^,]*+),[^,]*+,"[^"]*+",[^,]*+,[^,]*+,[^,]*+,LOG,00000,'
    r'"([^"]*+(?:""[^"]*+)*+)",(?:"([^"]*+)")?,,,,,,,,"([^"]*+)"[^\n]{0,80}+\n'
)
# Inside a quoted cell every quote is doubled, so a lone one shows that a record starts here.
_SURE_START = re.compile(r'\d{4}-\d\d-\d\d [^,"]*+,"[^",][^"]*+","')
_MAX_HELD = 20_000
_ENTRY = itemgetter(0, 1, 2, 22, 5, 11, 13, 14, 19, 7)
_WIDTHS = range(23, 30)


def detect(head: Sequence[str]) -> Format | None:
    start = next(filter(None, map(_START.match, head)), None)
    if not start:
        return None
    return Format("postgres-csvlog", "postgres", lambda lines, ledger: _read(lines, start[1], ledger))


def _read(lines: Iterator[str], delimiter: str, ledger: Ledger) -> Iterator[postgres.Statement]:
    return postgres.statements(_quick_entries(lines) if delimiter == "," else _entries(lines, delimiter), ledger)


def _quick_entries(lines: Iterator[str]) -> Iterator[postgres.Entry | None]:
    """Most records are plain statements, which one pattern reads faster than `csv` does. The rest go to `csv`."""
    held: list[str] = []
    for line in lines:
        match = _PLAIN.match(line)
        if held and (match or _SURE_START.match(line)):
            yield from _held_entries(held)
            held = []
        if match:
            time, user, database, session, message, detail, application = match.groups("")
            yield time, user, database, application, session, "LOG", message.replace('""', '"'), detail, "", ""
        elif len(held) < _MAX_HELD:
            held.append(line)
        else:  # The log was saved again with other quoting.
            yield from _entries(chain(held, [line], lines), ",")
            return
    yield from _held_entries(held)


def _held_entries(lines: list[str]) -> Iterable[postgres.Entry | None]:
    if match := _PLAIN.fullmatch("".join(lines)):
        time, user, database, session, message, detail, application = match.groups("")
        return [(time, user, database, application, session, "LOG", message.replace('""', '"'), detail, "", "")]
    return _entries(iter(lines), ",")


def _entries(lines: Iterator[str], delimiter: str) -> Iterator[postgres.Entry | None]:
    for row in read_rows(lines, delimiter, widths=_WIDTHS, starts_row=_START.match):
        if type(row) is not BrokenRow:
            if row[0] != "log_time" and (row[0] or any(row)):  # A copy from a table has a header.
                yield _ENTRY(row)
        elif len(row) > 13:
            row += [""] * 10
            row[11] = postgres.CUT
            yield _ENTRY(row)
        elif "".join(row).strip():
            yield None
