"""Exports of a warehouse's query history, and the generic log: CSV or JSON with one query to a row."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any

from governance.engine.errors import InputError
from governance.engine.files.moments import TimestampParser
from governance.engine.files.tabular import BrokenRow, Header, column_key, find_header, lines_of, read_rows
from governance.engine.usage.catalog import DIALECTS
from governance.engine.usage.logs.base import Details, Format, Outcome, ScanStats, Statement
from governance.engine.usage.logs.jsonrows import BrokenObject, first_objects, read_objects
from governance.engine.usage.logs.layouts import COLUMNS, Layout, layout_of, roles_of
from governance.engine.usage.sql.objects import Accessed
from governance.engine.usage.sql.sessions import AnySession, split_path
from governance.engine.usage.sql.sqltext import name_parts
from governance.engine.usage.tags import label_tags, merged, query_tag

Row = dict[str, Any]  # by role; with "broken" where it is cut off or garbled
Rows = Callable[[Iterator[str]], Iterator[Row]]

_TEXT_LIMITS = {"snowflake": 100_000, "redshift": 4_000}
_FAILED = ("fail", "incident", "cancel", "abort", "error")
_NOTHING = ("", "null", "none", "{}", "[]", "false", "0", "\\n", "n/a")
_LOOKS_LIKE_TIME = re.compile(r"\d+[-/. ]\w+[-/., ]+\d+|\d{10}")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_STUMP = re.compile(r"\d*-\d\d?[-T ](?!\d{4})")
_HEAD = 50  # rows
_ESCAPED = {"\\n": "\n", "\\r": "\r", "\\t": "\t"}


def detect_json(head: Sequence[str]) -> Format | None:
    columns = {column_key(key) for row in first_objects(head) for key in row}
    layout = layout_of(columns)
    return _format(layout, columns, _json_rows) if layout else None


def detect_csv(head: Sequence[str]) -> Format | None:
    header = find_header(head, lambda columns: layout_of(columns) and len(roles_of(columns)) > 1)
    layout = layout_of(header.columns) if header else None
    return _format(layout, header.columns, partial(_csv_rows, header)) if header and layout else None


def _format(layout: Layout, columns: Collection[str], rows: Rows) -> Format:
    for role in ("time", "user"):
        if role not in roles_of(columns):
            raise InputError(f"This log has no {role} column. Export it again with a column named {role!r}.")
    read = partial(_read, layout, rows)
    return Format(layout.name, layout.dialect, read, times=partial(_times, rows))


def _times(rows: Rows, blocks: Iterator[str]) -> Iterator[str]:
    return (_text(row, "time") for row in rows(blocks))


def _json_rows(blocks: Iterator[str]) -> Iterator[Row]:
    for found in read_objects(blocks):
        row = {role: found[key] for role, key in _json_roles(tuple(found))}
        yield row | {"broken": True} if type(found) is BrokenObject else row


@lru_cache(maxsize=256)
def _json_roles(keys: tuple[str, ...]) -> list[tuple[str, str]]:
    by_column = {column_key(key): key for key in keys}
    return [(role, by_column[column]) for role, column in roles_of(by_column).items()]


def _csv_rows(header: Header, blocks: Iterator[str]) -> Iterator[Row]:
    places = {role: header.columns.index(column) for role, column in roles_of(header.columns).items()}
    width = max(index for index, column in enumerate(header.columns) if column) + 1
    starts_row = partial(_starts_row, header.delimiter, places["time"])
    for cells in read_rows(islice(lines_of(blocks), header.line, None), header.delimiter, starts_row=starts_row):
        row: Row = {role: cells[index] for role, index in places.items() if index < len(cells)}
        spills = any(cells[width:])
        if spills and places.get("query") == width - 1:  # Its commas were not quoted.
            row["query"], spills = header.delimiter.join(cells[width - 1 :]), False
        if spills or type(cells) is BrokenRow or len(cells) <= places.get("query", 0):
            row["broken"] = True
        if "".join(cells).strip() and column_key(row.get("time", "")[:20]) not in COLUMNS["time"]:
            yield row


def _starts_row(delimiter: str, time_column: int, line: str) -> bool:
    cells = next(read_rows([line], delimiter), [])
    return len(cells) > time_column and bool(_LOOKS_LIKE_TIME.match(cells[time_column].strip()))


def _read(layout: Layout, rows: Rows, blocks: Iterator[str], stats: ScanStats) -> Iterator[Statement]:
    dialect, lost = stats.options.dialect or layout.dialect, Counter[str]()
    for at, row in _dated(rows(blocks), stats.moments):
        query, details = _query(row, layout), _details(row, dialect)
        outcome = _outcome(row, dialect)
        is_statement = bool(query or details.accessed or "direct" in row or "base" in row)
        lost[_loss(row, layout, outcome, is_statement)] += 1
        _count(stats, row, is_statement)
        if at and "broken" not in row:
            stats.saw(at)
        if at and is_statement:
            login, application, database = _login(row, layout), _text(row, "application"), _text(row, "database")
            session = _text(row, "session") or AnySession(login)
            yield at, login, application, query, session, database, outcome, details if any(details) else None
    _report(lost, stats)


def _dated(rows: Iterator[Row], moments: TimestampParser) -> Iterator[tuple[datetime | None, Row]]:
    """A query whose time is garbled still ran, at about the time of the row beside it."""
    head = list(islice(rows, _HEAD))
    is_iso = sum(bool(_ISO_DATE.match(_text(row, "time"))) for row in head) * 2 > len(head)

    def moment(row: Row) -> datetime | None:
        text = _text(row, "time")
        try:  # What is left of `2027-01-05` can look like another date.
            return None if is_iso and not _ISO_DATE.match(text) and _STUMP.match(text) else moments.parse(text)
        except ValueError:
            return None

    at = next(filter(None, map(moment, head)), None)
    for row in chain(head, rows):
        if not (own := moment(row)):
            row["broken"] = True
        at = own or at
        yield at, row


def _loss(row: Row, layout: Layout, outcome: Outcome, is_statement: bool) -> str:
    """What the source itself did to the text of a query that ran: "cut", "hidden", "empty" or nothing."""
    if outcome is Outcome.CUT and "broken" not in row:
        return "cut"
    if is_statement or outcome is not Outcome.DONE or "command" in row or _text(row, "kind") == "SCRIPT":
        return ""
    if layout.dialect == "databricks" or _text(row, "query").lower() == "<redacted>":
        return "hidden"
    is_other_job = layout.dialect == "bigquery" and _text(row, "kind").lower() in _NOTHING  # such as a load
    return "" if is_other_job else "empty"


def _report(lost: Counter[str], stats: ScanStats) -> None:
    stats.counts.unparsed += lost["cut"]
    if lost["cut"]:
        stats.warnings.append(f"Queries cut short by the source: {lost['cut']:,}. Reads past the cut are not seen.")
    # A warehouse's own housekeeping leaves a few rows with no text.
    if lost["hidden"] or lost["empty"] > stats.counts.records / 20:
        hidden = lost["hidden"] + lost["empty"]
        stats.doubts.append(f"The text of {hidden:,} queries is hidden. Export with a role that may see all of it.")
    elif lost["empty"]:
        stats.warnings.append(f"Queries with no text: {lost['empty']:,}.")


def _count(stats: ScanStats, row: Row, is_statement: bool) -> None:
    if "broken" in row:
        stats.counts.damaged += 1
    elif is_statement:
        stats.counts.statements += 1
    else:
        stats.counts.skipped += 1


def _text(row: Row, role: str) -> str:
    value = row.get(role)
    return value.strip() if type(value) is str else "" if value is None else str(value)


def _login(row: Row, layout: Layout) -> str:
    """MySQL writes `finance[finance] @ host [address]`."""
    user = _text(row, "user")
    if layout.dialect == "mysql" and (names := re.match(r"([^\[]*)\[([^\]]*)\]", user)):
        return names[1] or names[2]
    return user


def _query(row: Row, layout: Layout) -> str:
    query = _text(row, "query")
    # A BigQuery script's statements each have a job of their own.
    if query.lower() in ("<redacted>", "null") or _text(row, "kind") == "SCRIPT":
        return ""
    if layout.dialect == "mysql" and (command := _text(row, "command").lower()) not in ("", "query", "execute"):
        return f"USE `{query}`" if command == "init db" else ""
    if layout.dialect == "redshift":
        return re.sub(r"\\[nrt]", lambda match: _ESCAPED[match[0]], query)
    return query


def _outcome(row: Row, dialect: str) -> Outcome:
    limit, query = _TEXT_LIMITS.get(dialect), row.get("query")
    # The limit may count bytes, and a cut may have lost some spaces or part of a character.
    if limit and type(query) is str and len(query) <= limit and len(query.encode(errors="replace")) > limit - 10:
        return Outcome.CUT
    if "broken" in row:
        return Outcome.CUT
    failed = _text(row, "status").lower().startswith(_FAILED) or _text(row, "error").lower() not in _NOTHING
    return Outcome.FAILED_EARLY if failed else Outcome.DONE


def _details(row: Row, dialect: str) -> Details:
    own = _text(row, "dialect").lower()
    path = split_path(schema) if (schema := _text(row, "schema")).lower() not in _NOTHING else None
    if path and dialect == "snowflake":
        path = (*path, "public")
    tags = query_tag(tag[:2_000]) if (tag := _text(row, "tag")).lower() not in (*_NOTHING, "default") else ()
    if row.get("labels"):
        tags = merged(tags, label_tags(row["labels"]))
    return Details(own if own in DIALECTS else "", path, tags, tuple(_accessed(row)))


def _accessed(row: Row) -> Iterator[Accessed]:
    for each in (*_objects(row, "direct"), *_objects(row, "base")):
        columns = each.get("columns")
        names = (
            tuple(str(c.get("columnName")) for c in columns if isinstance(c, dict)) if type(columns) is list else None
        )
        if table := name_parts(str(each.get("objectName") or "")):
            yield Accessed(table, tuple(name.strip('"') for name in names) if names is not None else None)
    if "tables" in row and not _text(row, "query"):  # a BigQuery job that copies or extracts
        for each in _objects(row, "tables"):
            yield Accessed(tuple(str(each.get(key) or "") for key in ("project_id", "dataset_id", "table_id")), None)


def _objects(row: Row, role: str) -> list[dict[str, Any]]:
    value = row.get(role)
    if isinstance(value, str) and value.strip().lower() not in _NOTHING:
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            row["broken"] = True
            value = [{"objectName": name} for name in re.findall(r'"objectName"\s*:\s*"((?:[^"\\]|\\.)+)', value)]
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
