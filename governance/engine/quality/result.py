"""What validation found. It holds counts and measurements, never rows, so all of it may be sent to a server."""

from dataclasses import asdict, dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any


@dataclass(frozen=True, slots=True)
class Violation:
    field: str
    rule: str
    rows: int
    message: str
    quarantined: bool = True  # false for a rule about the data as a whole, which no tolerance excuses


@dataclass(frozen=True, slots=True)
class NotRun:
    field: str
    rule: str
    reason: str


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

    @property
    def passed(self) -> bool:
        whole = all(violation.quarantined for violation in self.violations)
        return whole and self.quarantined <= self.tolerance * self.rows

    def as_report(self) -> dict[str, Any]:
        """Plain values, ready for `json.dumps`."""
        return {
            "contract": self.contract,
            "version": self.version,
            "table": self.table,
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
        }
