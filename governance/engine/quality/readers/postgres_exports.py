"""What PostgreSQL's COPY writes, and MySQL's exports too: \\N for a null, and the tab-separated text format."""

import re
from dataclasses import replace
from pathlib import Path

from governance.engine.quality.readers.content import Content, chunks

NULL = r"\N"

_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_END_OF_DATA = "\\."


def marks_nulls(content: Content, delimiter: str) -> bool:
    """Whether some cell is a bare \\N."""
    if not any(b"\\" in chunk for chunk in chunks(content.path)):
        return False
    edge = re.escape(delimiter)
    cell = re.compile(rf"(?:^|{edge})\\N(?:{edge}|\r?$)")
    return any(NULL in line and cell.search(line) for line in content.lines())


def text_format_as_csv(content: Content, path: Path) -> Content:
    """The text format has backslash escapes, and no quoting."""
    with path.open("w", encoding="utf-8", newline="") as file:
        for line in content.lines():
            record = line.rstrip("\r\n")
            if record != _END_OF_DATA:
                file.write("\t".join(map(_csv_cell, record.split("\t"))) + "\n")
    return replace(content, path=path, encoding="utf-8")


def _csv_cell(cell: str) -> str:
    if cell == NULL:
        return ""
    text = _ESCAPE.sub(lambda found: _ESCAPED.get(found[1], found[1]), cell)
    return '"' + text.replace('"', '""') + '"'
