"""Parquet files: the user's own, and those in which the other readers keep their rows."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from governance.engine.contract import Table
from governance.engine.quality.database import Connection, execute, one
from governance.engine.quality.source import RAW, UNREPAIRED, Format, Source, match_columns
from governance.engine.quality.sql import NO_TEXT, TRUE, all_of, literal, when


def as_pattern(path: Path) -> str:
    """SQL for a path that DuckDB is to read. It would expand wildcards in a folder's name."""
    return literal(re.sub(r"[*?\[]", r"[\g<0>]", str(path)))


def scan_parquet(path: Path) -> str:
    return f"read_parquet({as_pattern(path)}, hive_partitioning = false)"


def stage(db: Connection, query: str, path: Path, aggregates: Sequence[str] = ()) -> tuple[str, int, list[Any]]:
    """Keep a query's rows as Parquet, which alone can be read in parallel with each row's position.

    Gives the relation, the number of rows, and the values of `aggregates` over them.
    """
    options = "FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0, ROW_GROUP_SIZE 32768"
    copy = f"COPY (FROM read) TO {literal(str(path))} ({options})"
    totals = f"SELECT {', '.join(['count(*)', *aggregates])} FROM read"
    [(rows, *found)] = execute(db, f"WITH read AS ({query}), output AS ({copy}) {totals}")
    return f"(SELECT *, file_row_number AS n FROM {scan_parquet(path)})", rows, found


def read_parquet(db: Connection, path: Path, table: Table) -> Source:
    scan = scan_parquet(path)
    names, types = zip(*(row[:2] for row in db.execute(f"DESCRIBE FROM {scan}").fetchall()), strict=True)
    columns, aliases = match_columns(names, types, table), ", ".join(f"c{at}" for at in range(len(names)))
    if "file_row_number" in map(str.lower, names):
        numbered = f"SELECT {aliases}, position - 1 AS n FROM {scan} WITH ORDINALITY t({aliases}, position)"
    else:
        numbered = f"SELECT {aliases}, file_row_number AS n FROM {scan} t({aliases})"
    raw = f"c{names.index(RAW)}::VARCHAR" if RAW in names else NO_TEXT
    problem = when(all_of([f"{raw} <> ''", *(f"{column.sql} IS NULL" for column in columns)]), literal(UNREPAIRED))
    marks = f"{problem if RAW in names else NO_TEXT} AS problem, {when('problem IS NOT NULL', raw)} AS raw"
    relation = f"(SELECT *, {marks} FROM ({numbered}))"
    rows = one(db, f"SELECT count(*) FROM {scan}")
    return Source(Format.PARQUET, relation, rows, columns, "problem IS NULL" if RAW in names else TRUE)
