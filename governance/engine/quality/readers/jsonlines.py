"""Reads JSON Lines as lines of text, so that a broken one is kept and a good one goes on unchanged."""

import re
from collections.abc import Iterator
from pathlib import Path

from governance.engine.errors import InputError
from governance.engine.quality.database import Connection
from governance.engine.quality.longnumbers import STRING
from governance.engine.quality.readers.content import Content
from governance.engine.quality.readers.parquet import as_pattern, stage
from governance.engine.quality.source import (
    BOOKKEEPING,
    LONGEST_ROW,
    RAW,
    REASONS,
    ROW,
    UNREPAIRED,
    Format,
    Source,
)
from governance.engine.quality.sql import literal, literals, when

FAULT = "\x02"  # starts a line that is known to be broken: the reason follows, then another FAULT and the text

_FORBIDDEN = re.compile("[\x00-\x08\x0b-\x1f]")
_OWN_PREFIX = rf'^\{{"{ROW}": ?\d+, ?"{REASONS}": ?\[(?:{STRING},? ?)*\](?:, ?)?'
# Comparing every pair is ten times as fast as the table that list_unique builds, while the keys are few.
_REPEATS_A_KEY = """CASE
    WHEN len(keys) > 40 THEN list_unique(keys) < len(keys)
    ELSE len(list_filter(keys, lambda key, place: list_position(keys, key) < place)) > 0
END"""


def read_jsonl(db: Connection, content: Content, scratch: Path) -> Source:
    lines = scratch / "lines.txt"
    with lines.open("w", encoding="utf-8", newline="") as file:
        file.writelines(_lines(content))
    scan = (
        f"read_csv({as_pattern(lines)}, columns = {{'line': 'VARCHAR'}}, delim = '\x01', quote = '', escape = '', "
        f"header = false, auto_detect = false, hive_partitioning = false, max_line_size = {5 * LONGEST_ROW})"
    )
    relation, rows, _ = stage(db, parsed(scan), scratch / "rows.parquet")
    lines.unlink()
    return json_source(relation, rows)


def json_source(relation: str, rows: int) -> Source:
    return Source(Format.JSONL, relation, rows, readable="problem IS NULL")


def _lines(content: Content) -> Iterator[str]:
    for position, line in enumerate(filter(None, (each.strip(" \t\n\ufeff") for each in content.lines()))):
        if position == 0 and re.match(r"\[\s*(\{|\]?$)|\{$", line):
            raise InputError("The file is one JSON document. JSON Lines has an object on each line: try jq -c '.[]'.")
        if _FORBIDDEN.search(line):
            shown = _FORBIDDEN.sub(lambda found: f"\\x{ord(found[0]):02x}", line)
            line = f"{FAULT}the line has control characters, which JSON does not allow{FAULT}{shown}"
        yield line + "\n"


def parsed(lines: str) -> str:
    """A query that turns a relation's `line` into `problem`, `raw` and `doc`, and keeps its other columns."""
    # DuckDB forgives a trailing comma and reads the first of two equal keys. Most other readers do neither.
    comma = r"',\s*[}\]]'"
    trailing = f"regexp_matches(line, {comma}) AND regexp_matches(regexp_replace(line, '{STRING}', '0', 'g'), {comma})"
    problem = f"""CASE
        WHEN starts_with(line, '{FAULT}') THEN split_part(line, '{FAULT}', 2)
        WHEN keys IS NULL OR ({trailing}) THEN 'the line is not valid JSON'
        WHEN NOT starts_with(line, '{{') THEN 'the record is not an object'
        WHEN {_REPEATS_A_KEY} THEN 'the record has the same key twice'
        WHEN list_contains(keys, '{RAW}') AND list_has_all({literals(BOOKKEEPING)}, keys) THEN {literal(UNREPAIRED)}
    END"""
    raw = f"""CASE
        WHEN starts_with(line, '{FAULT}') THEN split_part(line, '{FAULT}', 3)
        WHEN problem = {literal(UNREPAIRED)} THEN json_extract_string(line, '/{RAW}')
        WHEN problem IS NOT NULL THEN line
    END"""
    keyed = f"(SELECT *, try(json_keys(line)) AS keys FROM {lines})"
    columns = f"{raw} AS raw, {when('problem IS NULL', _without_bookkeeping())} AS doc"
    return f"SELECT * EXCLUDE (line, keys), {columns} FROM (SELECT *, {problem} AS problem FROM {keyed})"


def _without_bookkeeping() -> str:
    """Cutting our own prefix off keeps the rest as written. A merge would respell its numbers."""
    cut = f"regexp_replace(line, {literal(_OWN_PREFIX)}, '{{')"
    patch = literal("{" + ", ".join(f'"{name}": null' for name in BOOKKEEPING) + "}")
    return f"""CASE
        WHEN NOT contains(line, '"_forewarn_') THEN line
        WHEN NOT contains({cut}, '"_forewarn_') THEN {cut}
        ELSE json_merge_patch(line, {patch})::VARCHAR
    END"""
