"""What an import did, or would do, row by row."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, Self


class Result(StrEnum):
    ERROR = "error"
    NEW = "new"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True, kw_only=True)
class Row:
    file: str
    line: int | None = None
    result: str
    slug: str = ""
    team: str = ""  # its name, since it may not exist yet
    message: str = ""
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Report:
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    missing_teams: list[str] = field(default_factory=list)

    @property
    def counts(self) -> dict[str, int]:
        counted = Counter(row.result for row in self.rows)
        return {result.value: counted[result] for result in Result}

    @property
    def warned(self) -> int:
        """How many rows go in with a warning."""
        return sum(bool(row.warnings) for row in self.rows)

    @property
    def changes(self) -> int:
        return self.counts[Result.NEW] + self.counts[Result.UPDATED]

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**{**stored, "rows": [Row(**row) for row in stored["rows"]]})
