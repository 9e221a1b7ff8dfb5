"""What validation found. It holds counts and measurements, never rows, so all of it may be sent to a server."""

from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from enum import StrEnum
from typing import Any

CLOCK_SKEW = timedelta(minutes=5)  # how far ahead data may be dated, and still count towards freshness


@dataclass(frozen=True, slots=True)
class Violation:
    field: str
    rule: str
    rows: int
    message: str
    quarantined: bool = True  # false for a rule about the data as a whole, which no tolerance excuses


class Unfinished(Violation):
    """A rule that applies to the data, and was stopped before it had an answer. So the data has not passed."""


@dataclass(frozen=True, slots=True)
class NotRun:
    field: str
    rule: str
    reason: str


Outcome = Violation | NotRun | str  # of a rule about the data as a whole. Text is a warning


class Verdict(StrEnum):
    PASSED = "passed"
    INCOMPLETE = "incomplete"  # nothing failed, but some rule was not run
    EMPTY = "empty"  # nothing failed, and there were no rows
    UNDECIDED = "undecided"  # nothing failed, but some rule was stopped
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Summary:
    min: float
    max: float
    mean: float | None
    stddev: float | None  # of the sample, so None for one value


@dataclass(frozen=True, slots=True)
class Measurement:
    field: str
    null_rate: float | None  # None where there was nothing to measure
    summary: Summary | None = None

    def as_dict(self) -> dict[str, float | None]:
        return {"null_rate": self.null_rate, **(asdict(self.summary) if self.summary else {})}


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    contract: str
    version: str
    table: str
    rows: int
    valid: int
    quarantined: int
    violations: tuple[Violation, ...]
    not_run: tuple[NotRun, ...]
    warnings: tuple[str, ...]
    measurements: tuple[Measurement, ...]
    newest: datetime | None  # the freshness element's latest value among valid rows, in UTC
    fingerprint: str  # of the content alone: the same data gives the same key
    tolerance: Decimal = Decimal(0)
    loaded: int | None = None  # of a whole table's valid rows, those of its latest load

    @property
    def verdict(self) -> Verdict:
        of_the_whole = [violation for violation in self.violations if not violation.quarantined]
        is_broken = any(not isinstance(violation, Unfinished) for violation in of_the_whole)
        if is_broken or self.quarantined > self.tolerance * self.rows:
            return Verdict.FAILED
        if of_the_whole:
            return Verdict.UNDECIDED
        if not self.rows:
            return Verdict.EMPTY
        return Verdict.INCOMPLETE if self.not_run else Verdict.PASSED

    @property
    def passed(self) -> bool:
        """Whether every rule that could be run has held. `verdict` also says whether that was all of them."""
        return self.verdict not in (Verdict.FAILED, Verdict.UNDECIDED)

    def as_report(self) -> dict[str, Any]:
        """Plain values, ready for `json.dumps`."""
        return {
            "contract": self.contract,
            "version": self.version,
            "table": self.table,
            "verdict": self.verdict.value,
            "passed": self.passed,
            "rows": self.rows,
            "valid": self.valid,
            "quarantined": self.quarantined,
            "violations": [asdict(violation) for violation in self.violations],
            "not_run": [asdict(rule) for rule in self.not_run],
            "warnings": list(self.warnings),
            "fields": {each.field: each.as_dict() for each in self.measurements},
            "newest": self.newest.isoformat().replace("+00:00", "Z") if self.newest else None,
            "fingerprint": self.fingerprint,
            **({} if self.loaded is None else {"loaded": self.loaded}),
        }
