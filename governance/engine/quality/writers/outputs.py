"""The statements that write valid and quarantined rows, in any of the formats, from any of them."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from governance.engine.errors import InputError
from governance.engine.quality.database import Connection
from governance.engine.quality.digits import Digits
from governance.engine.quality.longnumbers import marked, unmarked
from governance.engine.quality.nodes import BoundField
from governance.engine.quality.plan import Plan, undeclared_keys
from governance.engine.quality.run import JUDGED, bad, reasons
from governance.engine.quality.shapes import NESTED, NUMERIC, TEXTUAL, Kind
from governance.engine.quality.source import RAW, REASONS, ROW, Format, Source, format_named_by, suffix_of
from governance.engine.quality.sql import TRUE, identifier, literal, matches, when
from governance.engine.quality.values import is_nested, json_text
from governance.engine.quality.writers.parquet_types import typed_columns

_EMPTY_OBJECT = r"[{]\s*[}]"
_MOST_COLUMNS = 1000  # that undeclared JSON keys may become
_JSON_NUMBER = r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?"


@dataclass(frozen=True, slots=True)
class Cell:
    name: str
    sql: str  # the value as it came
    type: str = "VARCHAR"
    node: BoundField | None = None


@dataclass(frozen=True, slots=True)
class Writer:
    """`named` is the path that the user gave, which says the format. Rows are written to `path`."""

    db: Connection
    plan: Plan
    source: Source
    warnings: list[str] = field(default_factory=list)

    def valid(self, named: Path, path: Path) -> str:
        format_ = format_named_by(named) or self.source.format
        if format_ is Format.JSONL:
            columns = "doc" if self.source.format is Format.JSONL else self._object(typed=True)
        else:
            cells = {cell.name: _kept(cell, format_) for cell in self._cells()}
            if format_ is Format.PARQUET and self.source.format is not Format.PARQUET:
                cells |= self._typed()
            columns = ", ".join(f"{sql} AS {identifier(name)}" for name, sql in cells.items())
        return _copy(f"SELECT {columns} FROM {JUDGED} WHERE NOT {bad(self.plan)}", format_, named, path, self.source)

    def _typed(self) -> dict[str, str]:
        """Valid text on its way to Parquet takes the contract's type."""
        nodes = {cell.name: cell.node for cell in self._cells() if cell.node and cell.node.shape.kind not in TEXTUAL}
        columns, typed = typed_columns(self.db, self.plan, self.source, list(nodes.values())), {}
        for name, node in nodes.items():
            if sql := columns[node.field.name]:
                typed[name] = sql
            else:
                self.warnings.append(f"{name} is written as text, since no Parquet type holds its values exactly.")
        return typed

    def quarantine(self, named: Path, path: Path) -> str:
        format_ = format_named_by(named) or self.source.format
        columns = self._rejected_object() if format_ is Format.JSONL else self._rejected_columns(format_)
        return _copy(f"SELECT {columns} FROM {JUDGED} WHERE {bad(self.plan)}", format_, named, path, self.source)

    def _rejected_columns(self, format_: Format) -> str:
        shown = TRUE if format_ is Format.CSV else self.source.readable
        cells = {cell.name: when(shown, _kept(cell, format_)) for cell in self._cells(as_written=format_ is Format.CSV)}
        cells |= {ROW: "n + 1", REASONS: f"concat_ws('; ', {', '.join(reasons(self.plan)) or 'NULL'})", RAW: "raw"}
        return ", ".join(f"{sql} AS {identifier(name)}" for name, sql in cells.items())

    def _rejected_object(self) -> str:
        listed = f"list_filter([{', '.join(reasons(self.plan))}]::VARCHAR[], lambda x: x IS NOT NULL)"
        head = f"""'{{"{ROW}": ' || (n + 1) || ', "{REASONS}": ' || to_json({listed})"""
        record = "doc" if self.source.format is Format.JSONL else self._object(typed=False)
        return f"""{head} || CASE
            WHEN problem IS NOT NULL THEN ', "{RAW}": ' || to_json(coalesce(raw, '')) || '}}'
            WHEN {matches(record, _EMPTY_OBJECT)} THEN '}}'
            ELSE ', ' || substr({record}, 2)
        END"""

    def _object(self, *, typed: bool) -> str:
        """Joined by hand, because DuckDB's JSON would turn 12.50 into 12.5 and round a long decimal."""
        members = []
        for cell in self._cells():
            value = _text_as_json(cell, typed) if self.source.format is Format.CSV else _column_as_json(cell)
            members.append(f"{literal(json.dumps(cell.name, ensure_ascii=False) + ': ')} || coalesce({value}, 'null')")
        return f"'{{' || concat_ws(', ', {', '.join(members)}) || '}}'"

    def _cells(self, *, as_written: bool = False) -> list[Cell]:
        top = {node.field.name: node for node in self.plan.nodes if len(node.field.path) == 2}
        if self.source.format is not Format.JSONL:
            return [
                Cell(each.name, each.sql if as_written else each.read, each.type, top.get(each.field or ""))
                for each in self.source.columns
            ]
        cells = [Cell(node.field.stored_name, node.value.text, node=node) for node in top.values()]
        let = self.plan.bindings.let
        for key in self._undeclared_keys():
            pointer = literal("/" + key.replace("~", "~0").replace("/", "~1"))
            cells.append(Cell(key or "column", unmarked(let(f"json_extract_string({let(marked('doc'))}, {pointer})"))))
        return cells

    def _undeclared_keys(self) -> list[str]:
        keys = f"SELECT DISTINCT unnest({undeclared_keys(self.plan.table, 'doc')}) FROM {self.source.relation}"
        found = [key for (key,) in self.db.execute(f"{keys} ORDER BY 1 LIMIT {_MOST_COLUMNS + 1}").fetchall()]
        if len(found) > _MOST_COLUMNS:
            raise InputError(f"Over {_MOST_COLUMNS:,} undeclared keys cannot become columns. Write .jsonl instead.")
        return found


def _kept(cell: Cell, format_: Format) -> str:
    if format_ is not Format.CSV:
        return cell.sql
    return json_text(cell.sql, cell.type) if is_nested(cell.type) else _decoded(cell)


def _decoded(cell: Cell) -> str:
    """Some writers of Parquet store text as bytes, and do not say that it is text."""
    if cell.type == "BLOB" and cell.node and cell.node.shape.kind is Kind.STRING:
        return cell.node.value.text
    return cell.sql


def _column_as_json(cell: Cell) -> str:
    if is_nested(cell.type):
        return _on_one_line(json_text(cell.sql, cell.type))
    if cell.type.startswith("DECIMAL"):
        return f"{cell.sql}::VARCHAR"
    if cell.type == "FLOAT":
        return f"to_json({cell.sql}::VARCHAR::DOUBLE)::VARCHAR"  # or 0.1 would be 0.10000000149
    return f"to_json({_decoded(cell)})::VARCHAR"


def _on_one_line(json: str) -> str:
    return f"regexp_replace({json}, '[\\r\\n]', ' ', 'g')"


def _text_as_json(cell: Cell, typed: bool) -> str:
    """CSV has only text. What reads as the contract's type is written as that type, or it would fail next time."""
    text = f"to_json({cell.sql})::VARCHAR"
    if cell.node is None or cell.node.shape.kind in TEXTUAL:
        return text if typed or cell.node is None else f"to_json({cell.node.value.text})::VARCHAR"
    kind, value = cell.node.shape.kind, cell.node.value
    if kind in NUMERIC:
        native = (
            f"CASE WHEN {matches(value.text, _JSON_NUMBER)} THEN {value.text} ELSE {Digits(value.text).as_json} END"
        )
    elif kind in (*NESTED, Kind.BOOLEAN):
        written = f"{value.typed}::VARCHAR" if kind is Kind.BOOLEAN else value.as_json
        native = _on_one_line(written)
    else:
        native = text
    return f"CASE WHEN {value.typed} IS NOT NULL THEN {native} WHEN {value.text} IS NOT NULL THEN {text} END"


def _copy(query: str, format_: Format, named: Path, path: Path, source: Source) -> str:
    """From CSV to CSV, a null keeps the file's own way of writing it."""
    delimiter = "\t" if suffix_of(named) == ".tsv" else ","
    options = {
        Format.CSV: f"FORMAT csv, HEADER true, DELIMITER '{delimiter}', NULLSTR {literal(source.null_marker)}",
        Format.JSONL: "FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER '\x01'",
        Format.PARQUET: "FORMAT parquet, DICTIONARY_SIZE_LIMIT 4096",  # a larger one is slow to give up on
    }[format_]
    packed = ", COMPRESSION gzip" if named.suffix.lower() == ".gz" else ""
    return f"COPY ({query}) TO {literal(str(path))} ({options}{packed}, USE_TMP_FILE false)"
