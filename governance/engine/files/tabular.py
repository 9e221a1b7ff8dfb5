"""Tables as people save them, read as a stream: gzipped or not, with any delimiter."""

import csv
import gzip
import io
import re
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any, TextIO

from governance.engine.errors import InputError
from governance.engine.files import kinds
from governance.engine.files.text import UTF_8, encoding_of
from governance.engine.files.text import stream as text_stream

MAX_CELL = 16 * 1024 * 1024  # characters
HEADER_LINES = 50  # how far down a header is looked for
_BAD_BYTES = re.compile("[\udc80-\udcff]+")

csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))


class Unzipped(io.RawIOBase):
    """A gzip stream that ends, and says so, where it is cut off or corrupt."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._file = gzip.GzipFile(fileobj=stream)
        self.is_cut = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = b"" if self.is_cut else self._file.read1(len(buffer))
        except (EOFError, zlib.error, gzip.BadGzipFile):
            self.is_cut, data = True, b""
        buffer[: len(data)] = data
        return len(data)


def open_text(stream: IO[bytes], encoding: str | None = None) -> TextIO:
    """The text of a seekable file. A byte that is not in the encoding becomes a lone surrogate, or U+FFFD."""
    is_packed = stream.read(2) == kinds.GZIP
    stream.seek(0)
    raw: Any = Unzipped(stream) if is_packed else stream
    source = io.BufferedReader(raw, 1 << 16)
    head = source.peek(512)
    if kind := kinds.other_than_text(head):
        raise InputError(f"This is {kind}. Save it as CSV or other plain text, which may be gzipped.")
    is_utf8 = encoding_of(head, encoding or UTF_8) == UTF_8
    return text_stream(source, encoding, errors="surrogateescape" if is_utf8 else "replace")


def lines_of(blocks: Iterable[str]) -> Iterator[str]:
    """Only `\\n` ends a line."""
    return chain.from_iterable(io.StringIO(block, newline="\n") for block in blocks)


def is_cut(text: TextIO) -> bool:
    """Whether reading stopped early, at damage in a gzipped file."""
    return bool(getattr(getattr(text.buffer, "raw", None), "is_cut", False))


def has_bad_bytes(text: str) -> bool:
    return not text.isascii() and bool(_BAD_BYTES.search(text))


def repair(text: str) -> str:
    """Read bytes that were not UTF-8 as Windows-1252, which is what spreadsheets write."""
    return _BAD_BYTES.sub(lambda bad: bad[0].encode("ascii", "surrogateescape").decode("cp1252", "replace"), text)


def column_key(heading: str) -> str:
    """`User Name`, `USER_NAME` and `userName` all give `username`."""
    return re.sub(r"[\W_]+", "", repair(heading).lower())


@dataclass(frozen=True, slots=True)
class Header:
    line: int  # from 1, so also the number of lines to skip
    delimiter: str
    columns: tuple[str, ...]  # as `column_key` gives them


def find_header(lines: Sequence[str], accepts: Callable[[Sequence[str]], object]) -> Header | None:
    """The first line whose column keys are accepted, under whichever delimiter. Title rows above it are passed."""
    for number, line in enumerate(lines[:HEADER_LINES], 1):
        for delimiter in ",;\t|":
            columns = tuple(map(column_key, _loose_cells([line[:50_000]], delimiter)))
            if accepts(columns):
                return Header(number, delimiter, columns)
    return None


class BrokenRow(list[str]):
    """What could be read of a row that is cut off or garbled."""


def read_rows(
    lines: Iterable[str],
    delimiter: str = ",",
    *,
    widths: range = range(1 << 16),
    starts_row: Callable[[str], object] = bool,
) -> Iterator[list[str]]:
    """CSV rows, less empty lines. A row with bad quotes, or a width outside `widths`, comes as a `BrokenRow`.

    A row cut off inside quotes runs on into the rows below it. Those are found with `starts_row` and read again.
    """
    source, again, taken = iter(lines), deque[str](), list[str]()

    def feed() -> Iterator[str]:
        while again:
            taken.append(again.popleft())
            yield taken[-1]
        for line in source:
            taken.append(line)
            yield line

    while True:
        try:
            for row in csv.reader(feed(), delimiter=delimiter, strict=True):
                if len(row) in widths:
                    yield row
                elif row:
                    break
                taken.clear()
            else:
                return
        except csv.Error:
            pass
        end = next((index for index in range(1, len(taken)) if starts_row(taken[index])), len(taken))
        again.extendleft(reversed(taken[end:]))
        yield BrokenRow(_loose_cells(taken[:end], delimiter))
        taken.clear()


def _loose_cells(lines: Sequence[str], delimiter: str) -> list[str]:
    try:
        return next(csv.reader(["".join(lines)[: MAX_CELL - 1]], delimiter=delimiter), [])
    except csv.Error:
        return next(csv.reader([lines[0][: MAX_CELL - 1].rstrip("\n")], delimiter=delimiter), [])
