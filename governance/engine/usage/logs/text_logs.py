"""Logs of plain text that are read as an export is: MySQL's general log file, and Redshift's user activity log."""

import re
from collections.abc import Callable, Iterator, Sequence

from governance.engine.files.tabular import lines_of
from governance.engine.usage.logs import exports
from governance.engine.usage.logs.base import Format
from governance.engine.usage.logs.layouts import Layout
from governance.engine.usage.logs.rows import Row

_REDSHIFT = re.compile(
    r"'(?P<time>\d{4}-\d\d-\d\dT[\d:.]+Z) UTC \[ db=(?P<database>.*?) user=(?P<user>.*?) pid=(?P<session>\d+) "
    r"[^\]]*\]' LOG: ?"
)
# MariaDB, and MySQL before 5.7, write the time only when the second changes.
_MYSQL = re.compile(
    r"(?P<time>\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)|\d{6} [ \d]\d:\d\d:\d\d|\t)[\t ]+(?P<session>\d+) "
    r"(?P<command>[A-Z][a-z]+(?: [A-Za-z]+){0,2})(?:\t|$)"
)
_MYSQL_HEADER = re.compile(r".*, Version: .* started with:$|(?i:tcp port): \d+|Time\s+Id\s+Command\s+Argument$")
_MYSQL_LOGIN = re.compile(r"(.*)@\S*(?: as \S+)? on\b")
_MAX_THREADS = 100_000


def starts_record(line: str) -> bool:
    return any(pattern.match(line[:1_000]) for pattern in (_REDSHIFT, _MYSQL, _MYSQL_HEADER))


def detect(head: Sequence[str]) -> Format | None:
    if any(map(_REDSHIFT.match, head)):
        return exports.format_of(Layout("redshift-activity-log", "redshift", has_whole_texts=True), _redshift_rows)
    if any((found := _MYSQL.match(line)) and found["time"] != "\t" for line in head):
        found_format = exports.format_of(Layout("mysql-general-log-file", "mysql", has_whole_texts=True), _mysql_rows)
        return found_format._replace(no_user="It names a user only on connecting. Set log_output = 'TABLE'.")
    return None


def _records(lines: Iterator[str], starts: Callable[[str], re.Match[str] | None]) -> Iterator[Row]:
    """A query's later lines have no mark, so it goes on until the next record starts."""
    row: Row = {"broken": True}
    text: list[str] = []
    for line in lines:
        if found := starts(line):
            if "time" in row or "".join(text).strip():
                yield row | {"query": "".join(text)}
            row, text = found.groupdict(), [line[found.end() :]]
        else:
            text.append(line)
    if "time" in row or "".join(text).strip():
        yield row | {"query": "".join(text)}


def _redshift_rows(blocks: Iterator[str]) -> Iterator[Row]:
    return _records(lines_of(blocks), _REDSHIFT.match)


def _mysql_rows(blocks: Iterator[str]) -> Iterator[Row]:
    logins: dict[str, str] = {}
    time = ""
    lines = (line for line in lines_of(blocks) if len(line) > 1_000 or not _MYSQL_HEADER.match(line))
    for row in _records(lines, _MYSQL.match):
        thread, command = row.get("session", ""), row.get("command")
        if row.get("time", "\t") != "\t":
            time = _with_century(row["time"])
        if command in ("Connect", "Change user") and (login := _MYSQL_LOGIN.match(row["query"][:1_000])):
            if len(logins) >= _MAX_THREADS:
                del logins[next(iter(logins))]
            logins[thread] = login[1]
        yield row | {"time": time, "user": logins.pop(thread, "") if command == "Quit" else logins.get(thread, "")}


def _with_century(time: str) -> str:
    if "T" in time:
        return time
    return f"20{time[:2]}-{time[2:4]}-{time[4:6]} {time[7:].strip():0>8}"
