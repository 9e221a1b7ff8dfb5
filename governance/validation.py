"""Check data against a contract inside your own process. It needs the "validate" extra, and no server or Django.

validator = Validator("orders.odcs.yaml")
batch = validator.validate(records)
batch.valid, batch.rejects, batch.result.as_report()
"""

from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

from governance.engine.contract import Contract
from governance.engine.errors import InputError
from governance.engine.formats import load_path
from governance.engine.quality import files
from governance.engine.quality.batches import Batch, BatchValidator, Reason, Reject
from governance.engine.quality.files import Location
from governance.engine.quality.result import Measurement, NotRun, Result, Summary, Verdict, Violation
from governance.engine.quality.sql_rules.sandbox import SECONDS

__all__ = [
    "Batch",
    "InputError",
    "Measurement",
    "NotRun",
    "Reason",
    "Reject",
    "Result",
    "Summary",
    "Validator",
    "Verdict",
    "Violation",
]


class Validator(BatchValidator):
    """One table of a contract, ready to check batches of records or whole files.

    `tolerate` is the share of bad rows that still passes, like 0.01 or "1%". Undeclared fields fail the result,
    unless `allow_undeclared` is given. With `strict`, their rows are rejected too, and missing optional fields fail.
    """

    def __init__(
        self,
        contract: Contract | Location,
        *,
        table: str | None = None,
        tolerate: str | float | Decimal = 0,
        strict: bool = False,
        allow_undeclared: bool = False,
        sql_seconds: float = SECONDS,
    ) -> None:
        loaded = contract if isinstance(contract, Contract) else load_path(Path(contract))
        super().__init__(
            loaded,
            table=table,
            tolerate=tolerate,
            strict=strict,
            allow_undeclared=allow_undeclared,
            sql_seconds=sql_seconds,
        )

    def _now(self) -> datetime:
        return datetime.now(UTC)

    def validate_file(
        self,
        data: Location,
        *,
        valid: Location | None = None,
        quarantine: Location | None = None,
        encoding: str | None = None,
        date_format: str | None = None,
        decimal_comma: bool = False,
        references: Mapping[str, Location] | None = None,
    ) -> Result:
        """Do what `forewarn validate` does."""
        plan = self._plan
        return files.validate_file(
            data,
            plan.contract,
            table=plan.table.name,
            valid=valid,
            quarantine=quarantine,
            tolerate=self._tolerance,
            strict=plan.strict,
            allow_undeclared=plan.allow_undeclared,
            encoding=encoding,
            date_format=date_format,
            decimal_comma=decimal_comma,
            references=references,
            sql_seconds=self._sql_seconds,
            now=self._now(),
        )
