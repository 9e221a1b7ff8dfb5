"""The one gate. The CLI, the API and the browser all take their verdict from `judge`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date

from governance.engine.changes import Change, Diff, Grade, compare, deletion
from governance.engine.changes.pairing import Comparison, locate
from governance.engine.changes.shortfall import held_against
from governance.engine.changes.succession import Successors, goes_with_removal
from governance.engine.changes.sunsets import backdated, misspelt, too_distant, unreplaced, written_announcements
from governance.engine.changes.values import listed
from governance.engine.changes.verdict import Announcement, Announcements, Dependent, Reason, Verdict, nearest, strictly
from governance.engine.contract import Contract
from governance.engine.errors import Severity
from governance.engine.gate.majors import Major, clashes, served_beside
from governance.engine.lint import lint
from governance.engine.paths import FieldPath, enclosing, format_path

__all__ = ["Major", "held_against", "judge", "written_announcements"]

NOT_CHECKED = "Consumers were not checked: only a Forewarn server knows who reads this contract."
_NOBODY_TOLD = (
    "plannedChanges counts only in a check with no server, and tells nobody. Here, propose the change to announce it."
)


def judge(
    base: Contract | None,
    new: Contract | None,
    *,
    today: date,
    announcements: Sequence[Announcement] = (),
    dependents: Sequence[Dependent] | None = None,
    other_majors: Sequence[Major] = (),
    raised: Collection[str] = (),
    strict: bool = False,
    side_by_side: bool = False,
) -> Verdict:
    """Whether `new` may follow `base`. With no base the contract is new, and with no `new` it was deleted."""
    known = Announcements(announcements)
    diff = _diff(base, new, raised, checked=dependents is not None)
    affected = _affected(diff, dependents or ())
    reasons: list[Reason] = []
    if new:
        reasons += _of_document(base, new, diff, today, known)
    if base and not base.is_draft:
        if side_by_side and new:
            reasons += served_beside(base, new)
        else:
            reasons += _in_place(base, new, diff, known, affected)
        if strict:
            reasons += strictly(diff.changes)
    if new:
        reasons += clashes(base, new, other_majors, side_by_side=side_by_side)
    unannounced = tuple(reason.change for reason in reasons if reason.code == "unannounced" and reason.change)
    return Verdict(diff, tuple(reasons), affected, unannounced, consumers_checked=dependents is not None)


def _diff(base: Contract | None, new: Contract | None, raised: Collection[str], *, checked: bool) -> Diff:
    if base is None:
        return Diff(warnings=tuple(map(str, new.warnings)) if new else ())
    diff = compare(base, new, raised=raised) if new else deletion(base)
    notes = [] if checked else [NOT_CHECKED]
    if base.is_draft and diff.grade is Grade.BREAKING:
        notes.append(f"{base.slug} is a draft, so its changes are graded but not blocked.")
    if checked and new and new.planned_changes.keys() - base.planned_changes.keys():
        notes.append(_NOBODY_TOLD)
    if new and base.semver is None:
        notes.append(f"The version bump was not checked: the earlier version, {base.version!r}, is not like 1.2.0.")
    return replace(diff, warnings=(*diff.warnings, *notes))


def _affected(diff: Diff, dependents: Sequence[Dependent]) -> Mapping[str, tuple[str, ...]]:
    names: dict[str, set[str]] = {}
    for dependent in dependents:
        for change in dependent.reached_by(diff):
            names.setdefault(change.key, set()).add(dependent.name)
    return {key: tuple(sorted(those)) for key, those in names.items()}


def _of_document(
    base: Contract | None, new: Contract, diff: Diff, today: date, announcements: Announcements
) -> Iterator[Reason]:
    errors = [problem for problem in lint(new) if problem.severity is Severity.ERROR]
    yield from (Reason("lint", str(problem)) for problem in errors if new.semver or "version" not in problem.code)
    yield from _version(base, new, diff)
    yield from too_distant(base, new, today)
    if not (new.is_draft and (base is None or base.is_draft)):
        yield from backdated(base, new, today, announcements)
        yield from unreplaced(base, new, announcements)
        yield from misspelt(base, new)


def _version(base: Contract | None, new: Contract, diff: Diff) -> Iterator[Reason]:
    needed = base.semver.bumped(diff.bump) if base and base.semver else None
    if new.semver is None:
        yield Reason("version", f"The version {new.version!r} is not a semantic version. Use {needed or '1.0.0'}.")
    elif base and base.semver and needed:
        if new.semver < base.semver:
            yield Reason(
                "version", f"The version went back from {base.version} to {new.version}. Use {needed} or later."
            )
        elif new.semver < needed and not base.is_draft:
            yield Reason("version", f"These changes need a {diff.bump} version: use {needed}, not {new.version}.")


def _in_place(
    base: Contract, new: Contract | None, diff: Diff, known: Announcements, affected: Mapping[str, tuple[str, ...]]
) -> Iterator[Reason]:
    whole = Comparison(base, new) if new else None
    for change in _needing_notice(base, new, diff, known):
        announced = known.excusing(change)
        if not announced:
            yield _unannounced(change, affected.get(change.key, ()))
            continue
        announcement = nearest(announced)
        if announcement.blockers:
            advice = f"It was announced, but may not take effect yet: {announcement.why_not_yet}."
            yield Reason("not-ready", f"{change.message} {advice}", change, announcement.blockers, advice)
        if whole and change.removes and change.path and announcement.path == change.path:
            yield from _missing_replacements(change, announcement, base, whole.new)
            yield from _other_new_names(change, announcement, whole)
    if new:
        yield from _lost_replacements(diff, known, base)


def _needing_notice(base: Contract, new: Contract | None, diff: Diff, known: Announcements) -> list[Change]:
    breaks = [change for change in diff.changes if change.needs_notice]
    if new is None or not any(change.removes for change in diff.changes):
        return breaks
    whole = Comparison(base, new)
    successors = _successors(whole, breaks, known)
    return [change for change in breaks if not goes_with_removal(change, whole, successors)]


def _successors(whole: Comparison, breaks: list[Change], known: Announcements) -> Successors:
    """An announcement has the last word on what replaces a field. Without one the removal is blocked anyway."""
    heirs = {}
    for change in (each for each in breaks if each.removes):
        if announced := known.excusing(change):
            heirs[change.path] = tuple(p for each in announced if each.path == change.path for p in each.replacements)
        else:
            heirs[change.path] = _intended_heirs(whole, change.path)
    return Successors(heirs)


def _intended_heirs(whole: Comparison, path: FieldPath) -> tuple[FieldPath, ...]:
    old = whole.old.find(path)
    if old is None:
        return ()
    parent = whole.carried(path[:-1])
    claimants = [*whole.claims.get((parent, "name", old.name), ()), *whole.claims.get((parent, "id", old.id), ())]
    return (*claimants, *(locate(whole.new, name, path[:-1]) for name in old.replaced_by))


def _unannounced(change: Change, users: Sequence[str]) -> Reason:
    hurt = f"This hurts {listed(users)}. " if users else ""
    advice = f"{hurt}No notice was given: deprecate it first."
    return Reason("unannounced", f"{change.message} {advice}", change, advice=advice)


def _replacements_within(base: Contract, announcement: Announcement) -> list[FieldPath]:
    """A replacement in a table that the contract does not have lies in another dataset, and cannot be demanded."""
    return [path for path in announcement.replacements if len(path) == 1 or base.find(path[:1])]


def _missing_replacements(
    change: Change, announcement: Announcement, base: Contract, new: Contract
) -> Iterator[Reason]:
    for path in _replacements_within(base, announcement):
        if not new.find(path):
            message = f"{format_path(path)} was announced as the replacement for {format_path(change.path)}"
            yield Reason("replacement", f"{message}, but this version does not have it. Add it.", change)


def _other_new_names(change: Change, announcement: Announcement, whole: Comparison) -> Iterator[Reason]:
    """Consumers have moved to the announced replacement. If the field takes another name, that one is left empty."""
    announced = [whole.carried(path) for path in announcement.replacements]
    names = whole.renamed_to(change.path)
    if announced and names and not set(names) & {*announced, *announcement.replacements}:
        told = f"Consumers of {format_path(change.path)} were told to move to {format_path(announced[0])}"
        message = f"{told}, but this version renames it to {names[0][-1]}. Keep to the name that was announced."
        yield Reason("replacement", message, change)


def _lost_replacements(diff: Diff, known: Announcements, base: Contract) -> Iterator[Reason]:
    """Consumers who are on their way to a field do not read it yet, so its own notice never reached them."""
    gone = {change.path: change for change in diff.changes if change.removes and not change.new_path}
    for announcement in known:
        if any(path in gone for path in enclosing(announcement.path)):
            continue
        places = {path for each in _replacements_within(base, announcement) for path in enclosing(each) if path in gone}
        for path in sorted(places):
            message = f"{format_path(path)} was announced as the replacement for {format_path(announcement.path)}."
            yield Reason("replacement", f"{message} Name another in that deprecation first.", gone[path])
