"""What the gate is told, and what it answers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from governance.engine.changes.result import Change, Diff, Grade
from governance.engine.paths import FieldPath, enclosing, overlaps

_ENDINGS = ("contract-removed", "contract-retired")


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

    @property
    def why_not_yet(self) -> str:
        """The blockers, run together to end a sentence."""
        return "; ".join(blocker.removesuffix(".") for blocker in self.blockers)


class Announcements:
    """Announcements, found by their subject. A contract may have thousands."""

    def __init__(self, announcements: Iterable[Announcement]) -> None:
        self._by_subject: dict[FieldPath | str, list[Announcement]] = {}
        for each in announcements:
            self._by_subject.setdefault(each.change_key or each.path, []).append(each)

    def __iter__(self) -> Iterator[Announcement]:
        for same_subject in self._by_subject.values():
            yield from same_subject

    def about(self, subject: FieldPath | str) -> list[Announcement]:
        """Those that announce the removal of exactly this path, or the change with this key."""
        return self._by_subject.get(subject, [])

    def removing(self, path: FieldPath) -> list[Announcement]:
        """Those under which this path goes: by itself, with a parent, or with the whole contract."""
        return [each for place in enclosing(path) for each in self.about(place)]

    def excusing(self, change: Change) -> list[Announcement]:
        """Those that announced this very change."""
        found = list(self.about(change.key))
        if change.rule in _ENDINGS:
            found += self.about(())
        if change.removes:
            found += [each for each in self.removing(change.path) if each.path]
        return found

    def cover(self, other: Announcement) -> bool:
        return any(each.covers(other) for each in self.about(other.change_key or other.path))


def nearest(announcements: Iterable[Announcement]) -> Announcement:
    """One that is ready, or else the one with the first sunset."""
    return min(announcements, key=lambda each: (bool(each.blockers), each.sunset))


@dataclass(frozen=True, slots=True)
class Dependent:
    """A consumer, or an unregistered login, and the paths that it subscribes to or was seen reading."""

    name: str
    paths: tuple[FieldPath, ...]  # the empty path stands for the whole contract

    def uses(self, path: FieldPath) -> bool:
        return any(overlaps(path, own) for own in self.paths)

    def reached_by(self, diff: Diff, *, side_by_side: bool = False) -> list[Change]:
        """The risky and breaking changes that concern it. Side by side all do, since it must move to the new major."""
        return [change for change in diff.notable if side_by_side or self.uses(change.path)]


@dataclass(frozen=True, slots=True)
class Reason:
    """One thing that blocks, in a sentence that says how to get through."""

    code: str
    message: str
    change: Change | None = None
    blockers: tuple[str, ...] = ()  # those of its announcement, which the message runs together
    advice: str = ""  # for a break: what the message says after the change's own sentence

    def as_json(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, "change": self.change.key if self.change else None}


def strictly(changes: Iterable[Change]) -> Iterator[Reason]:
    """What `--strict` blocks."""
    for change in changes:
        if change.grade is Grade.RISKY:
            yield Reason("strict", f"{change.message} It is risky, and strict mode blocks risky changes.", change)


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

    def adding(
        self, *, changes: Sequence[Change] = (), reasons: Sequence[Reason] = (), warnings: Sequence[str] = ()
    ) -> "Verdict":
        diff = Diff((*self.diff.changes, *changes), tuple(dict.fromkeys([*self.diff.warnings, *warnings])))
        return replace(self, diff=diff, reasons=tuple(dict.fromkeys([*self.reasons, *reasons])))

    def as_json(self) -> dict[str, Any]:
        result = self.diff.as_json()
        for change in result["changes"]:
            change["consumers"] = list(self.affected.get(change["key"], ()))
        return {
            **result,
            "verdict": "pass" if self.passed else "blocked",
            "reasons": [reason.message for reason in self.reasons],
            "reason_details": [reason.as_json() for reason in self.reasons],
            "consumers_checked": self.consumers_checked,
        }
