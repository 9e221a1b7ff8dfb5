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
from governance.engine.files.text import stream as text_stream

MAX_CELL = 20_000_000  # characters
DELIMITERS = ",;\t|"
HEADER_LINES = 50  # how far down a header is looked for
BAD_BYTE = "\ufffd"
_SMALL_BLOCK = 1 << 18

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
    """The text of a seekable file. A byte that is not in the encoding becomes `BAD_BYTE`."""
    is_packed = stream.read(2) == kinds.GZIP
    stream.seek(0)
    raw: Any = Unzipped(stream) if is_packed else stream
    source = io.BufferedReader(raw, 1 << 16)
    head = source.peek(512)
    if kind := kinds.other_than_text(head):
        raise InputError(f"This is {kind}. Save it as CSV or other plain text, which may be gzipped.")
    return text_stream(source, encoding, errors="replace")


def lines_of(blocks: Iterable[str]) -> Iterator[str]:
    """Only `\\n` ends a line. A line may go on through several blocks."""
    return chain.from_iterable(map(_lines, _ending_in_lines(blocks)))


def _ending_in_lines(blocks: Iterable[str]) -> Iterator[str]:
    pieces = []
    for block in blocks:
        pieces.append(block)
        if block.endswith("\n"):
            whole, pieces = "".join(pieces), []
            yield whole
    yield "".join(pieces)


def _lines(block: str) -> Iterator[str]:
    """A StringIO is quicker, but takes four bytes for each character."""
    if len(block) <= _SMALL_BLOCK:
        return io.StringIO(block, newline="\n")
    return (line[0] for line in re.finditer(r"[^\n]*+\n|[^\n]++", block))


def take(blocks: Iterator[str], size: int) -> str:
    """The next blocks as one: at least one, and as many as make `size` characters."""
    taken = []
    for block in blocks:
        taken.append(block)
        if (size := size - len(block)) <= 0:
            break
    return "".join(taken)


def is_cut(text: TextIO) -> bool:
    """Whether reading stopped early, at damage in a gzipped file."""
    return bool(getattr(getattr(text.buffer, "raw", None), "is_cut", False))


def column_key(heading: str) -> str:
    """`User Name`, `USER_NAME` and `userName` all give `username`."""
    return re.sub(r"[\W_]+", "", heading.lower())


@dataclass(frozen=True, slots=True)
class Header:
    line: int  # from 1, so also the number of lines to skip
    delimiter: str
    columns: tuple[str, ...]  # as `column_key` gives them


def possible_headers(lines: Sequence[str]) -> Iterator[Header]:
    """Each of the first lines, under each delimiter. Title rows may stand above the real one."""
    for number, line in enumerate(lines[:HEADER_LINES], 1):
        for delimiter in DELIMITERS:
            yield Header(number, delimiter, tuple(map(column_key, _loose_cells([line[:50_000]], delimiter))))


def find_header(lines: Sequence[str], accepts: Callable[[Sequence[str]], object]) -> Header | None:
    """The first whose column keys are accepted."""
    return next((header for header in possible_headers(lines) if accepts(header.columns)), None)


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
    """Only the start of a very long row."""
    try:
        return next(csv.reader([take(iter(lines), _SMALL_BLOCK)[:_SMALL_BLOCK]], delimiter=delimiter), [])
    except csv.Error:
        return next(csv.reader([lines[0][:_SMALL_BLOCK].rstrip("\n")], delimiter=delimiter), [])
