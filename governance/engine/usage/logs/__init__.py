"""Log readers. Each module has a function that knows its format by a file's first lines."""

from __future__ import annotations

import io
import re
import sys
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
from governance.engine.usage.logs import exports, text_logs
from governance.engine.usage.logs.base import Format, ScanStats, Statement
from governance.engine.usage.logs.postgres import csvlog, envelopes, jsonlog, stderr, syslog
from governance.engine.usage.options import Options
from governance.engine.usage.results import Counts

_OF_PLAIN_TEXT = (csvlog.detect, syslog.detect, text_logs.detect, stderr.detect)
_DETECTORS = (
    *(jsonlog.detect, envelopes.detect_json, exports.detect_json),
    *(csvlog.detect, envelopes.detect_csv, exports.detect_csv),
    *_OF_PLAIN_TEXT,
)
_EMPTY = Format("empty", "", lambda blocks, stats: iter(()))
_FIRST_BLOCK = 1 << 20  # characters; the format is told from this
_BLOCK = 1 << 16  # small enough to stay in the processor's cache
_PIECE = 1 << 20  # of a line that goes on
_MAX_UNREAD = MAX_CELL + MAX_CELL // 3  # characters that may pass with no record in them; readers look ahead
_TOO_LONG = (
    f"A record is over the limit of {MAX_CELL // 1_000_000} MB, or half that with emoji. Take it out of the log."
)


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
            text, counts = open_text(stream, options.encoding), Counts()
            blocks = _blocks(text, counts, lambda: on_read(stream.tell()) if on_read else None)
            first = next(blocks, "")
            head = list(islice(lines_of([first]), 2_000))
            found = _detect(head)
            moments = TimestampParser(options.time_zone, options.date_order, partial(_times, file, found, options))
            stats = ScanStats(options, moments, counts)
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


def _blocks(text: TextIO, counts: Counts, on_block: Callable[[], None]) -> Iterator[str]:
    """Whole lines. A line with no end, such as a whole JSON array, comes in pieces."""
    size, number, records, unread, emoji_at = _FIRST_BLOCK, 0, 0, 0, -1
    while block := text.read(size):
        block += text.readline(_PIECE)
        if records != counts.records:
            records, unread = counts.records, 0
            emoji_at = emoji_at if emoji_at == number - 1 else -1  # The next record may have begun in that block.
        unread += len(block)
        if sys.getsizeof(block) > 4 * len(block) > _BLOCK:  # One emoji makes Python store a whole text that wide.
            emoji_at = number
        if unread > (_MAX_UNREAD // 2 if emoji_at >= 0 else _MAX_UNREAD):
            raise InputError(_TOO_LONG)
        yield block
        size, number = _BLOCK, number + 1
        if number % 16 == 1:
            on_block()


def _detect(head: Sequence[str]) -> Format:
    if not "".join(head).strip(" \t\n[]"):
        return _EMPTY
    # A line of a logged query can look like a table's header, or like JSON.
    first = next(line for line in head if line.strip())
    is_plain_text = text_logs.starts_record(first) or (stderr.label_in(first) and not re.match(r'\W*[{"]', first))
    for detect in _OF_PLAIN_TEXT if is_plain_text else _DETECTORS:
        if found := detect(head):
            return found
    raise InputError(
        "This is not a query log in a known format. Give a log of PostgreSQL, MySQL or Redshift, an export of "
        "Snowflake's, BigQuery's, Databricks' or Redshift's query history, or CSV or JSON Lines with the columns "
        "time, user and query." + (" If it is UTF-16 text, state its encoding." if "\0" in head[0][:100] else "")
    )


def _times(file: LogFile, found: Format, options: Options) -> Iterator[str]:
    if not found.times:
        return
    read = Counts()
    with file.open() as stream:
        for time in found.times(_blocks(open_text(stream, options.encoding), read, lambda: None)):
            read.statements += 1
            yield time
