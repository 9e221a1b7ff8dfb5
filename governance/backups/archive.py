"""The backup file: gzipped JSON Lines. A header, then each table's heading and its rows, then the counts.

Headings are objects and rows are arrays. Gzip's own checksum and length show damage, and the counts show the end.
"""

import gzip
import json
import zlib
from base64 import b64encode
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import islice, takewhile
from typing import IO, Any
from uuid import UUID

from django.utils.duration import duration_iso_string

FORMAT = 1
MARK = b'{"forewarn_backup":'
Rows = Iterable[Iterable[Any]]


class BackupError(Exception):
    """Its text tells the operator the cause and what to do."""


@dataclass(frozen=True, slots=True)
class Header:
    migration: str  # the latest that had been applied, which decides the shape of every table
    created_at: str


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    columns: list[str]
    rows: Rows


def write(file: IO[bytes], header: Header, tables: Iterable[Table]) -> dict[str, int]:
    counts: dict[str, int] = {}
    with gzip.GzipFile(filename="", fileobj=file, mode="wb", compresslevel=6, mtime=0) as stream:
        stream.write(_lines([{"forewarn_backup": FORMAT, **asdict(header)}]))
        for table in tables:
            stream.write(_lines([{"table": table.name, "columns": table.columns}]))
            counts[table.name] = 0
            for batch in batches(table.rows):
                stream.write(_lines(batch))
                counts[table.name] += len(batch)
        stream.write(_lines([{"counts": counts}]))
    return counts


def is_backup(file: IO[bytes]) -> bool:
    try:
        return _opened(file).read(len(MARK)) == MARK
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return False


def verify(file: IO[bytes]) -> tuple[Header, dict[str, int]]:
    """Read the whole file, so that damage at its end is known before anything is changed."""
    if not is_backup(file):
        raise BackupError("This is not a Forewarn backup. Give a file as `forewarn manage backup` wrote it.")
    try:
        stream = _opened(file)
        return _header(json.loads(stream.readline())), _counted(stream)
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, KeyError, TypeError):
        raise BackupError("The backup is damaged or cut short. Use another copy.") from None


def tables(file: IO[bytes]) -> Iterator[Table]:
    """The tables of a verified file. Each one's rows must be read before the next is asked for."""
    stream = _opened(file)
    stream.readline()
    heading = json.loads(stream.readline())

    def is_row(entry: Any) -> bool:
        nonlocal heading
        heading = entry
        return isinstance(entry, list)

    while "table" in heading:
        yield Table(heading["table"], heading["columns"], takewhile(is_row, map(json.loads, stream)))


def batches(rows: Iterable[Any], size: int = 500) -> Iterator[list[Any]]:
    remaining = iter(rows)
    while batch := list(islice(remaining, size)):
        yield batch


def _opened(file: IO[bytes]) -> gzip.GzipFile:
    file.seek(0)
    return gzip.GzipFile(fileobj=file, mode="rb")


def _header(said: dict[str, Any]) -> Header:
    if said["forewarn_backup"] > FORMAT:
        raise BackupError("The backup comes from a later release of Forewarn. Upgrade, then restore it.")
    return Header(said["migration"], said["created_at"])


def _counted(lines: Iterable[bytes]) -> dict[str, int]:
    counts: dict[str, int] = {}
    heading: dict[str, Any] = {}
    for line in lines:
        if line.startswith(b"["):
            counts[heading["table"]] += 1
        elif "table" in (heading := json.loads(line)):
            counts[heading["table"]] = 0
    if heading["counts"] != counts:
        raise ValueError("rows are missing")
    return counts


def _as_text(value: Any) -> str:
    """In the spelling that each field's `to_python` reads. Django's own encoder drops microseconds."""
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes | memoryview):
        return b64encode(value).decode()
    if isinstance(value, timedelta):
        return duration_iso_string(value)
    if isinstance(value, UUID | Decimal):
        return str(value)
    raise TypeError(f"A backup cannot hold a {type(value).__name__}.")


_encode = json.JSONEncoder(separators=(",", ":"), default=_as_text).encode


def _lines(entries: Iterable[Any]) -> bytes:
    return "".join([f"{_encode(entry)}\n" for entry in entries]).encode()
