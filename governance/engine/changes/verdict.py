"""What the gate is told, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from governance.engine.changes.result import Change, Diff
from governance.engine.paths import FieldPath, overlaps


@dataclass(frozen=True, slots=True, kw_only=True)
class Announcement:
    """An open deprecation. With a `change_key` it excuses that change alone; without, the removal of `path`."""

    path: FieldPath
    sunset: date
    change_key: str = ""
    replacements: tuple[FieldPath, ...] = ()
    blockers: tuple[str, ...] = ()  # sentences that say why it may not take effect yet; none means ready

    def covers(self, other: "Announcement") -> bool:
        """Whether this announces the same thing, for the same day or an earlier one."""
        return (self.path, self.change_key) == (other.path, other.change_key) and self.sunset <= other.sunset


@dataclass(frozen=True, slots=True)
class Dependent:
    """A consumer, or an unregistered login, and the paths that it subscribes to or was seen reading."""

    name: str
    paths: tuple[FieldPath, ...]  # the empty path stands for the whole contract

    def uses(self, path: FieldPath) -> bool:
        return any(overlaps(path, own) for own in self.paths)


@dataclass(frozen=True, slots=True)
class Reason:
    """One thing that blocks, in a sentence that says how to get through."""

    code: str
    message: str
    change: Change | None = None
    blockers: tuple[str, ...] = ()  # those of its announcement, which the message runs together


@dataclass(frozen=True, slots=True)
class Verdict:
    diff: Diff
    reasons: tuple[Reason, ...] = ()
    affected: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # Change.key -> names of dependents
    unannounced: tuple[Change, ...] = ()  # breaks that need a deprecation and have none
    consumers_checked: bool = False

    @property
    def passed(self) -> bool:
        return not self.reasons

    def as_json(self) -> dict[str, Any]:
        result = self.diff.as_json()
        for change in result["changes"]:
            change["consumers"] = list(self.affected.get(change["key"], ()))
        return {
            **result,
            "verdict": "pass" if self.passed else "blocked",
            "reasons": [reason.message for reason in self.reasons],
            "consumers_checked": self.consumers_checked,
        }
