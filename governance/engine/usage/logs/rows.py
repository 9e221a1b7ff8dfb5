"""The rows of an export in CSV or JSON, with each cell under the role of its column."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any

from governance.engine.files.moments import TimestampParser
from governance.engine.files.tabular import BrokenRow, Header, column_key, lines_of, read_rows
from governance.engine.usage.logs.jsonrows import BrokenObject, read_objects
from governance.engine.usage.logs.layouts import COLUMNS, roles_of

Row = dict[str, Any]  # by role; also "broken" where it is cut off or garbled, and "cells" for all that it holds
Rows = Callable[[Iterator[str]], Iterator[Row]]

NOTHING = ("", "null", "none", "{}", "[]", "false", "0", "\\n", "n/a")
_LOOKS_LIKE_TIME = re.compile(r"\d+[-/. ]\w+[-/., ]+\d+|\d{10}|\d{5}[.,]\d")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_STUMP = re.compile(r"\d*-\d\d?[-T ](?!\d{4})")
_HEAD = 50  # rows
_HEAD_SIZE = 1_000_000  # characters


def text_of(row: Row, role: str) -> str:
    value = row.get(role)
    if type(value) is str:
        return value.strip()
    return "" if value is None else str(value)


def json_rows(blocks: Iterator[str]) -> Iterator[Row]:
    for found in read_objects(blocks):
        row = by_role(found)
        if type(found) is BrokenObject or not row.keys() & {"query", "direct", "base", "tables", "user"}:
            row |= {"broken": True, "cells": list(map(str, found.values()))}
        yield row


def by_role(record: dict[str, Any]) -> Row:
    return {role: record[key] for role, key in _json_roles(tuple(record))}


@lru_cache(maxsize=256)
def _json_roles(keys: tuple[str, ...]) -> list[tuple[str, str]]:
    by_column = {column_key(key): key for key in keys}
    return [(role, by_column[column]) for role, column in roles_of(by_column).items()]


def csv_rows(header: Header, blocks: Iterator[str]) -> Iterator[Row]:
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
        if any(map(str.strip, cells)) and column_key(row.get("time", "")[:20]) not in COLUMNS["time"]:
            row["cells"], row["is_tabbed"] = cells, header.delimiter == "\t"
            yield row


def _starts_row(delimiter: str, time_column: int, line: str) -> bool:
    cells = next(read_rows([line[:100_000]], delimiter), [])
    return len(cells) > time_column and bool(_LOOKS_LIKE_TIME.match(cells[time_column].strip()))


def head_of(rows: Iterator[Row]) -> list[Row]:
    head, size = [], 0
    for row in islice(rows, _HEAD):
        head.append(row)
        size += len(text_of(row, "query"))
        if size > _HEAD_SIZE:
            break
    return head


def dated(head: list[Row], rest: Iterator[Row], moments: TimestampParser) -> Iterator[tuple[datetime | None, Row]]:
    """A query whose time is garbled still ran, at about the time of the row beside it."""
    is_iso = sum(bool(_ISO_DATE.match(text_of(row, "time"))) for row in head) * 2 > len(head)

    def moment(row: Row) -> datetime | None:
        text = text_of(row, "time")
        try:  # What is left of `2027-01-05` can look like another date.
            return None if is_iso and not _ISO_DATE.match(text) and _STUMP.match(text) else moments.parse(text)
        except ValueError:
            return None

    at = next(filter(None, map(moment, head)), None)
    for row in chain(head, rest):
        if not (own := moment(row)):
            row["broken"] = row["undated"] = True
        at = own or at
        yield at, row
