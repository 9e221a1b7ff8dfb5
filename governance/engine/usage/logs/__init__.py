"""Log readers. Each module has a function that knows its format by a file's first lines."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, TextIO

from governance.engine.errors import InputError
from governance.engine.files.moments import TimestampParser
from governance.engine.files.tabular import MAX_CELL, is_cut, lines_of, open_text
from governance.engine.usage.logs import csvlog, exports, jsonlog, stderr
from governance.engine.usage.logs.base import Format, ScanStats, Statement
from governance.engine.usage.options import Options

_DETECTORS = (jsonlog.detect, exports.detect_json, csvlog.detect, exports.detect_csv, stderr.detect)
_EMPTY = Format("empty", "", lambda blocks, stats: iter(()))
_FIRST_BLOCK = 1 << 20  # characters; the format is told from this
_BLOCK = 1 << 16  # small enough to stay in the processor's cache


@dataclass(frozen=True, slots=True)
class LogFile:
    name: str  # for messages
    size: int  # in bytes, for progress
    open: Callable[[], IO[bytes]]  # gives a new, seekable stream each time

    @classmethod
    def at(cls, path: str | Path, name: str = "") -> LogFile:
        try:
            return cls(name or str(path), Path(path).stat().st_size, lambda: Path(path).open("rb"))
        except OSError as error:
            raise InputError(f"It cannot be read: {error.strerror}.", file=name or str(path)) from error

    @classmethod
    def of(cls, name: str, content: bytes) -> LogFile:
        return cls(name, len(content), lambda: io.BytesIO(content))


@dataclass(frozen=True, slots=True)
class OpenLog:
    format: Format
    stats: ScanStats
    statements: Iterator[Statement]
    first_line: str


@contextmanager
def open_log(file: LogFile, options: Options, on_read: Callable[[int], None] | None = None) -> Iterator[OpenLog]:
    """`on_read` is told now and then how many bytes of the file have been read."""
    try:
        with file.open() as stream:
            text = open_text(stream)
            blocks = _blocks(text, lambda: on_read(stream.tell()) if on_read else None)
            first = next(blocks, "")
            head = list(islice(lines_of([first]), 2_000))
            found = _detect(head)
            moments = TimestampParser(options.time_zone, options.date_order, partial(_times, file, found))
            stats = ScanStats(options, moments)
            statements = found.read(chain([first], blocks), stats)
            yield OpenLog(found, stats, statements, head[0].strip() if head else "")
            if is_cut(text):
                stats.counts.damaged += 1
                stats.warnings.append("The gzip data is cut off or corrupt, so only the part before that was read.")
    except InputError as error:
        error.file = error.file or file.name
        raise
    except OSError as error:
        raise InputError(f"It cannot be read: {error.strerror or error}.", file=file.name) from error


def _blocks(text: TextIO, on_block: Callable[[], None]) -> Iterator[str]:
    """Whole lines. A line with no end, such as a whole JSON array, comes in pieces."""
    size, number = _FIRST_BLOCK, 0
    while block := text.read(size):
        yield block + text.readline(MAX_CELL // 4)
        size, number = _BLOCK, number + 1
        if number % 16 == 1:
            on_block()


def _detect(head: Sequence[str]) -> Format:
    if not "".join(head).strip(" \t\n[]"):
        return _EMPTY
    for detect in _DETECTORS:
        if found := detect(head):
            return found
    raise InputError(
        "This is not a query log in a known format. Give a PostgreSQL log with English messages, an export of "
        "Snowflake's, BigQuery's, Databricks' or Redshift's query history, or CSV or JSON Lines with the columns "
        "time, user and query."
    )


def _times(file: LogFile, found: Format) -> Iterator[str]:
    with file.open() as stream:
        if found.times:
            yield from found.times(_blocks(open_text(stream), lambda: None))
