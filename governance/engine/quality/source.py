"""Rows ready to be checked, whatever they were read from."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from governance.engine.contract import Field, Table
from governance.engine.errors import InputError
from governance.engine.quality.sql import TRUE

# What a quarantine file adds to each row. Reading drops them, so that a repaired file validates again.
ROW, REASONS, RAW = BOOKKEEPING = ("_forewarn_row", "_forewarn_reasons", "_forewarn_raw")
UNREPAIRED = f"the row could not be read before, and has not been rewritten from {RAW}"
LONGEST_ROW = 4 * 2**20  # characters


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    PARQUET = "parquet"


_SUFFIXES = {
    **dict.fromkeys((".csv", ".tsv"), Format.CSV),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), Format.JSONL),
    **dict.fromkeys((".parquet", ".pq"), Format.PARQUET),
}


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def format_named_by(path: Path) -> Format | None:
    return _SUFFIXES.get(suffix_of(path))


@dataclass(frozen=True, slots=True)
class Column:
    name: str  # the contract's spelling, where it has this column
    sql: str
    type: str = "VARCHAR"
    field: str | None = None  # the name of the field that it holds
    lengths: tuple[int, int] = (0, 4 * LONGEST_ROW)  # of the shortest and the longest text, in bytes
    respelled: str = ""  # SQL for the text in its standard spelling, where the file has another

    @property
    def read(self) -> str:
        return self.respelled or self.sql

    def respelled_as(self, sql: str) -> "Column":
        return replace(self, respelled=sql, lengths=(0, self.lengths[1]))


@dataclass(frozen=True)
class Source:
    """`relation` has `n` (the position, from 0), and `problem` and `raw` for a row that cannot be read.

    Then come the columns or, for JSON, `doc`: the text of an object.
    """

    format: Format
    relation: str
    rows: int
    columns: tuple[Column, ...] = ()
    readable: str = TRUE
    warnings: tuple[str, ...] = ()
    delimiter: str = ""
    reasons: str = ""  # in a CSV quarantine file, SQL for what each row was told
    keeps_empty_text: bool = False  # in CSV, "" is text and not a null, as PostgreSQL has it
    null_marker: str = ""  # in CSV, the unquoted text that stands for a null

    @property
    def undeclared(self) -> list[Column]:
        return [column for column in self.columns if column.field is None]

    def column_of(self, field: Field) -> Column | None:
        return self._by_field.get(field.name)

    @cached_property
    def _by_field(self) -> dict[str | None, Column]:
        return {column.field: column for column in reversed(self.columns)}


def folded(name: str) -> str:
    """A header as people mean it: "Order ID " is order_id."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", name).strip("\ufeff \t\xa0").casefold())


def match_columns(names: Sequence[str], types: Sequence[str], table: Table) -> tuple[Column, ...]:
    """Pair a file's columns, which are c0, c1 and so on in SQL, with the table's fields."""
    owners = _owners(names, table)
    columns = [
        Column(owner.stored_name, f"c{at}", type_, owner.name)
        if owner
        else Column(name.strip() or f"column{at + 1}", f"c{at}", type_)
        for at, (name, type_, owner) in enumerate(zip(names, types, owners, strict=True))
        if name not in BOOKKEEPING
    ]
    seen: dict[str, Column] = {}
    for column in columns:
        twin = seen.setdefault(folded(column.name), column)
        if twin is not column and (twin.name == column.name or None in (twin.field, column.field)):
            raise InputError(f"Two columns are named {twin.name[:100]}. Rename or remove one.")
    return tuple(columns)


def _owners(names: Sequence[str], table: Table) -> list[Field | None]:
    exact = {field.name: field for field in table.fields} | {field.stored_name: field for field in table.fields}
    loose = {folded(name): field for name, field in exact.items()}
    return [exact.get(name) or loose.get(folded(name)) for name in names]
