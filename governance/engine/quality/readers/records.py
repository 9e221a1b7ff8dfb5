"""Splits CSV text into records and cells, for files that DuckDB would refuse or lose rows of.

The standard `csv` module will not do: it cannot give a record's own text, or recover from a stray quote.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator

from governance.engine.quality.source import LONGEST_ROW


class Splitter:
    def __init__(self, delimiter: str) -> None:
        self.delimiter = delimiter
        mark = re.escape(delimiter)
        # DuckDB allows one space before a quoted cell and any number after it.
        cell = rf'(?: ?"(?:[^"]++|"")*+" *+|(?! ?")[^{mark}\r\n]*+)'
        self._cell = re.compile(rf"({cell}){mark}")
        self._whole = re.compile(rf"(?:{cell}{mark})*+{cell}")
        self._open = re.compile(rf'(?:{cell}{mark})*+ ?"(?:[^"]++|"")*+')

    def records(self, lines: Iterable[str]) -> Iterator[str]:
        """Each record without its line ending. A quote that never closes properly spoils only its own line."""
        rest, ahead = iter(lines), deque[str]()
        while line := (ahead.popleft() if ahead else next(rest, "")):
            if '"' in line and self._open.fullmatch(line):
                line += self._continuation(line, ahead, rest)
            yield line.rstrip("\r\n")

    def _continuation(self, first: str, ahead: deque[str], rest: Iterator[str]) -> str:
        taken, size = [], len(first)
        while size <= LONGEST_ROW and (line := ahead.popleft() if ahead else next(rest, "")):
            taken.append(line)
            size += len(line)
            if not self._open.fullmatch('"' + line):
                if self._whole.fullmatch('"' + line.rstrip("\r\n")):
                    return "".join(taken)
                break
        ahead.extendleft(reversed(taken))
        return ""

    def cells(self, record: str) -> list[str] | None:
        """The cells as written, quotes and all, or None where the quoting is broken."""
        if '"' not in record:
            return record.split(self.delimiter)
        return self._cell.findall(record + self.delimiter) if self._whole.fullmatch(record) else None

    def values(self, record: str) -> list[str]:
        cells = self.cells(record)
        return record.split(self.delimiter) if cells is None else [unquoted(cell) for cell in cells]


def unquoted(cell: str) -> str:
    return cell.strip(" ")[1:-1].replace('""', '"') if cell.startswith(('"', ' "')) else cell


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if text else ""
