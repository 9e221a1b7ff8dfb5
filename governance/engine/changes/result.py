"""What a comparison of two contracts finds."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from governance.engine.paths import FieldPath, format_path


class Grade(StrEnum):
    NONE = "none"
    SAFE = "safe"
    RISKY = "risky"
    BREAKING = "breaking"

    @property
    def rank(self) -> int:
        return _GRADE_RANKS[self]


_GRADE_RANKS = {grade: rank for rank, grade in enumerate(Grade)}


class Bump(StrEnum):
    NONE = "none"
    PATCH = "patch"
    MINOR = "minor"
    MAJOR = "major"

    @property
    def rank(self) -> int:
        return list(Bump).index(self)


class Side(StrEnum):
    READERS = "readers"
    WRITERS = "writers"


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    rule: str
    path: FieldPath  # in the old contract, unless the element is new; empty for the contract as a whole
    grade: Grade
    bump: Bump
    hurts: tuple[Side, ...]
    message: str
    remedy: str = ""
    detail: str = ""  # what it becomes, in one spelling: tells two changes of one rule and path apart
    removes: bool = False  # nothing answers to `path` afterwards: a removal or a rename
    new_path: FieldPath | None = None  # for a rename
    needs_notice: bool = False  # breaking, and someone may depend on it today
    likely_new_path: FieldPath | None = None  # for a removal: the added element that looks like the one removed
    file: str = ""  # where it was made, if not in the new document: a migration, say
    line: int | None = None  # in that file, or else in the new document
    goes_with: tuple[FieldPath, ...] = ()  # removed elements that this change follows from, as a key does its columns
    moves_to: tuple[FieldPath, ...] = ()  # the fields that take their places in it

    @property
    def key(self) -> str:
        """The identity that approvals and deprecations bind to. It is stored, so its form must not change."""
        return f"{self.rule}|{format_path(self.path)}|{self.detail}"

    @property
    def hint(self) -> str:
        if not self.likely_new_path:
            return ""
        return f"Was it renamed? If it became {self.likely_new_path[-1]}, say so with renamedFrom."

    def as_json(self) -> dict[str, Any]:
        return {
            "rule": self.rule,
            "path": format_path(self.path),
            "grade": self.grade.value,
            "bump": self.bump.value,
            "hurts": [side.value for side in self.hurts],
            "message": self.message,
            "remedy": self.remedy,
            "hint": self.hint,
            "likely_new_path": format_path(self.likely_new_path) if self.likely_new_path else None,
            "key": self.key,
            "line": self.line,
        }


@dataclass(frozen=True, slots=True)
class Diff:
    changes: tuple[Change, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def grade(self) -> Grade:
        return max((change.grade for change in self.changes), key=lambda grade: grade.rank, default=Grade.NONE)

    @property
    def notable(self) -> list[Change]:
        """The risky and breaking changes: those that consumers hear of."""
        return [change for change in self.changes if change.grade.rank >= Grade.RISKY.rank]

    @property
    def bump(self) -> Bump:
        return max((change.bump for change in self.changes), key=lambda bump: bump.rank, default=Bump.NONE)

    def as_json(self) -> dict[str, Any]:
        return {
            "grade": self.grade.value,
            "bump": self.bump.value,
            "changes": [change.as_json() for change in self.changes],
            "warnings": list(self.warnings),
        }
