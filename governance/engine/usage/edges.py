"""Column lineage as data, with its JSON. Names are in lower case, and nothing here depends on a contract.

Stored lineage must stay readable: add keys to the JSON, and change none.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from governance.engine.errors import InputError
from governance.engine.usage.catalog import Location
from governance.engine.usage.evidence import Evidence
from governance.engine.usage.names import Names

NOBODY = Names("")
IN_DOUBT = "?"  # ends the key of a job whose run may not have taken effect
GENERATED = "generated"  # the job of a generated column
_YEARS = range(1970, 9000)


class EdgeKind(StrEnum):
    VALUE = "value"  # the column is computed from the source
    ROWS = "rows"  # the source filters, joins, groups or orders
    POSSIBLE = "possible"


def composed(one: EdgeKind, other: EdgeKind) -> EdgeKind:
    """The kind of a path over two edges."""
    if EdgeKind.POSSIBLE in (one, other):
        return EdgeKind.POSSIBLE
    return EdgeKind.ROWS if EdgeKind.ROWS in (one, other) else EdgeKind.VALUE


class Edge(NamedTuple):
    """From a column of one table into the table that is being built."""

    table: Location  # as written, so parts may be empty
    column: tuple[str, ...]  # with any nested fields; ("*",) for each of the table's, and () for only its rows
    target: str  # "*" for the column of the source's own name; empty for rows, and where it cannot be told
    kind: EdgeKind
    left_out: tuple[str, ...] = ()  # the columns that its "*" does not stand for


@dataclass(frozen=True, slots=True, kw_only=True)
class Build:
    """What one run of one job wrote to a table. To drop or empty a table is to replace its edges with none."""

    table: Location
    at: datetime
    edges: frozenset[Edge] = frozenset()
    replaces: bool = True  # all of the table's earlier edges. Otherwise only those of the same job
    job: str = ""  # the same for each of its runs
    since: datetime | None = None  # the first run of this very statement, if it has run before
    reader: Names = NOBODY  # who ran it
    made_by: str = ""  # such as `the trigger audit on orders`, where the database does it by itself
    is_view: bool = False
    columns: tuple[str, ...] = ()  # all of the table's, in order, where they are known


class TableRead(NamedTuple):
    """One reader's reads of a column of a view, or of a table that may be derived."""

    table: Location  # as written, so parts may be empty
    column: str  # "*" for every column; empty for only the rows
    reader: Names
    evidence: Evidence
    count: int  # type: ignore[assignment]
    first_at: datetime
    last_at: datetime
    longest_gap: int = 0  # in days, between two of them


@dataclass(frozen=True, slots=True)
class Lineage:
    """What a scan or an event shows of derived tables."""

    builds: Sequence[Build] = ()  # in the order of their times
    reads: Sequence[TableRead] = ()


def write_lineage(lineage: Lineage) -> dict[str, Any]:
    return {"builds": list(map(_write_build, lineage.builds)), "reads": list(map(_write_read, lineage.reads))}


def read_lineage(data: Any) -> Lineage:
    with _reading():
        return Lineage(list(map(_build, data["builds"])), list(map(_read, data["reads"])))


def write_edges(edges: frozenset[Edge]) -> list[Any]:
    return [
        [list(edge.table), list(edge.column), edge.target, edge.kind.value, *edge.left_out] for edge in sorted(edges)
    ]


def read_edges(data: Any) -> frozenset[Edge]:
    with _reading():
        return frozenset(
            Edge(Location(*_texts(table)), _texts(column), _text(target), EdgeKind(kind), _texts(left_out))
            for table, column, target, kind, *left_out in data
        )


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError) as error:
        raise InputError("The lineage cannot be read. Use the server's version of Forewarn.") from error


def _write_build(build: Build) -> dict[str, Any]:
    return {
        "table": list(build.table),
        "at": build.at.isoformat(),
        "edges": write_edges(build.edges),
        "replaces": build.replaces,
        "job": build.job,
        "since": build.since and build.since.isoformat(),
        "made_by": build.made_by,
        "reader": _write_names(build.reader),
        "is_view": build.is_view,
        "columns": list(build.columns),
    }


def _build(data: Any) -> Build:
    return Build(
        table=Location(*_texts(data["table"])),
        at=_time(data["at"]),
        edges=read_edges(data["edges"]),
        replaces=bool(data["replaces"]),
        job=_text(data["job"]),
        since=_time(data["since"]) if data.get("since") else None,
        made_by=_text(data.get("made_by", "")),
        reader=_names(data["reader"]),
        is_view=bool(data["is_view"]),
        columns=_texts(data["columns"]),
    )


def _write_read(read: TableRead) -> list[Any]:
    about = [list(read.table), read.column, _write_names(read.reader), read.evidence.value]
    return [*about, read.count, read.first_at.isoformat(), read.last_at.isoformat(), read.longest_gap]


def _read(data: Any) -> TableRead:
    table, column, reader, evidence, count, first_at, last_at, gap = data
    about = (Location(*_texts(table)), _text(column), _names(reader), Evidence(evidence))
    return TableRead(*about, _number(count, 2**62), _time(first_at), _time(last_at), _number(gap, 10**6))


def _number(data: Any, limit: int) -> int:
    if not isinstance(data, int) or not 0 <= data < limit:
        raise ValueError(data)
    return data


def _write_names(names: Names) -> list[Any]:
    return [names.login, names.application, list(names.tags)]


def _names(data: Any) -> Names:
    login, application, tags = data
    return Names(_text(login), _text(application), _texts(tags)).clipped()


def _texts(data: Any) -> tuple[str, ...]:
    if isinstance(data, str):
        raise TypeError(data)
    return tuple(map(_text, data))


def _text(data: Any) -> str:
    """Without what databases refuse to store: NUL, and half of a surrogate pair."""
    if not isinstance(data, str):
        raise TypeError(data)
    return data if data.isprintable() else "".join(filter(str.isprintable, data))


def _time(data: Any) -> datetime:
    moment = datetime.fromisoformat(data)
    if moment.tzinfo is None or moment.year not in _YEARS:
        raise ValueError(data)
    return moment
