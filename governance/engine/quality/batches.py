"""Validates records held in memory. They go through the same SQL as JSON Lines, so the verdicts are the same."""

import base64
import dataclasses
import hashlib
import json
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from typing import Any, Generic, TypeVar
from uuid import UUID

from governance.engine.contract import Contract
from governance.engine.quality.database import Connection, connect, skip_costly_optimizer
from governance.engine.quality.longnumbers import MARK
from governance.engine.quality.plan import choose_table, make_plan
from governance.engine.quality.readers.jsonlines import FAULT, json_source, parsed
from governance.engine.quality.result import NotRun, Result
from governance.engine.quality.run import Extras, parse_share, reasons, run
from governance.engine.quality.sql_rules.sandbox import SECONDS, Sandbox
from governance.engine.quality.verdict import conclude

Record = TypeVar("Record")

_TABLE = "_forewarn_batch"
SOURCE = json_source(_TABLE, 0)
_LINES = "(SELECT line, n - 1 AS n FROM unnest(string_split($1, chr(10))) WITH ORDINALITY AS lines(line, n))"


@dataclass(frozen=True, slots=True)
class Reason:
    field: str
    rule: str
    message: str

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True, slots=True)
class Reject(Generic[Record]):
    record: Record
    index: int  # in the batch, from 0
    reasons: tuple[Reason, ...]


@dataclass(frozen=True, slots=True)
class Batch(Generic[Record]):
    valid: list[Record]
    rejects: list[Reject[Record]]
    result: Result


class BatchValidator:
    """Made once for a contract, and then safe to share between threads."""

    def __init__(
        self,
        contract: Contract,
        *,
        table: str | None = None,
        tolerate: str | float | Decimal = 0,
        strict: bool = False,
        allow_undeclared: bool = False,
        sql_seconds: float = SECONDS,
    ) -> None:
        self._sql_seconds = sql_seconds
        self._tolerance, self._db = parse_share(tolerate), connect()
        self._plan = make_plan(
            self._db, contract, choose_table(contract, table), SOURCE, strict=strict, allow_undeclared=allow_undeclared
        )
        listed = f"list({{'n': n, 'reasons': [{', '.join(reasons(self._plan))}]}} ORDER BY n)"
        self._extras = Extras(over_rejects={"rejects": listed})
        self.validate([])  # names every expression now, so that later calls only read the plan

    @property
    def not_run(self) -> tuple[NotRun, ...]:
        return self._plan.not_run

    def validate(self, records: Iterable[Record]) -> Batch[Record]:
        """Split the records, which come back as the same objects in the same order. Keys are unique per batch."""
        held = list(records)
        text, source = "\n".join(map(as_line, held)), replace(SOURCE, rows=len(held))
        with closing(self._db.cursor()) as db:
            skip_costly_optimizer(db, columns=len(self._plan.nodes), rows=len(held))
            found = run(holding(db, text, len(held)), self._plan, source, self._extras, self._now())
        tables = [self._plan.rows(source)]
        sandbox = Sandbox(self._plan.contract, tables, lambda: holding(connect(), text, len(held)), self._sql_seconds)
        answers = sandbox.run(self._plan.queries)
        rejects = [Reject(held[row["n"]], row["n"], self._reasons(row["reasons"])) for row in found["rejects"] or ()]
        rejected = {reject.index for reject in rejects}
        fingerprint = hashlib.sha256(text.encode()).hexdigest()
        result = conclude(self._plan, source, found, answers, fingerprint=fingerprint, tolerance=self._tolerance)
        return Batch([record for index, record in enumerate(held) if index not in rejected], rejects, result)

    def _now(self) -> datetime | None:
        """The engine has no clock. With one, a row from the future does not count as the newest."""
        return None

    def _reasons(self, messages: list[str | None]) -> tuple[Reason, ...]:
        paired = zip(self._plan.checks, messages, strict=True)
        return tuple(Reason(check.field, check.rule, message) for check, message in paired if message)


def holding(db: Connection, text: str, count: int) -> Connection:
    db.execute(f"CREATE TEMP TABLE {_TABLE} AS {parsed(_LINES)} WHERE n < {count}", [text])
    return db


def as_line(record: Any) -> str:
    try:
        return _ENCODER.encode(record)
    except (TypeError, ValueError, RecursionError) as error:
        return broken_line(f"the record cannot be read as JSON: {error}")


def scalars_as_json(values: list[Any]) -> list[str]:
    """What `as_line` gives for each, in one call. None of them may be a list or an object."""
    return _ONE_A_LINE.encode(values)[1:-1].splitlines()


def broken_line(reason: str) -> str:
    """A line that is rejected for this reason."""
    return f"{FAULT}{reason[:300].encode('unicode_escape').decode()}{FAULT}"


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal):
        whole = value.is_finite() and value.adjusted() < 40 and value == value.to_integral_value()
        return int(value) if whole else f"{MARK}{value}" if value.is_finite() else float(value)
    for kind, convert in _CONVERSIONS:
        if isinstance(value, kind):
            return convert(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return value.tolist()
    raise TypeError(f"it holds a value of the type {type(value).__name__}")


_CONVERSIONS: list[tuple[Any, Any]] = [
    (date | time, lambda value: value.isoformat()),
    (UUID, str),
    (Enum, lambda value: value.value),
    (bytes | bytearray, lambda value: base64.b64encode(value).decode()),
    (Mapping, dict),
    (set | frozenset, list),
]
_ENCODER = json.JSONEncoder(default=_plain, separators=(",", ":"))
_ONE_A_LINE = json.JSONEncoder(default=_plain, separators=("\n", ":"))
