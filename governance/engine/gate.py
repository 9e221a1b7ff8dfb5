"""The one gate. The CLI, the API and the browser all take their verdict from `judge`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date

from governance.engine.changes import Change, Diff, Grade, compare, deletion
from governance.engine.changes.pairing import Comparison, locate
from governance.engine.changes.shortfall import held_against
from governance.engine.changes.succession import Successors, goes_with_removal
from governance.engine.changes.sunsets import backdated, unreplaced, written_announcements
from governance.engine.changes.values import listed
from governance.engine.changes.verdict import Announcement, Dependent, Reason, Verdict
from governance.engine.contract import Contract, Server, Table
from governance.engine.errors import Severity
from governance.engine.lint import lint
from governance.engine.paths import FieldPath, contains, format_path

__all__ = ["excuses", "held_against", "judge", "shared_places", "written_announcements"]

NOT_CHECKED = "Consumers were not checked: only a Forewarn server knows who reads this contract."
_NOBODY_TOLD = (
    "plannedChanges counts only in a check with no server, and tells nobody. Here, propose the change to announce it."
)
_ENDINGS = ("contract-removed", "contract-retired")


def judge(
    base: Contract | None,
    new: Contract | None,
    *,
    today: date,
    announcements: Sequence[Announcement] = (),
    dependents: Sequence[Dependent] | None = None,
    raised: Collection[str] = (),
    strict: bool = False,
    side_by_side: bool = False,
) -> Verdict:
    """Whether `new` may follow `base`. With no base the contract is new, and with no `new` it was deleted."""
    diff = _diff(base, new, raised, checked=dependents is not None)
    affected = _affected(diff, dependents or ())
    reasons = list(_of_document(base, new, diff, today, announcements)) if new else []
    breaks: list[Change] = []
    if base and not base.is_draft:
        if side_by_side and new:
            reasons += _side_by_side(base, new)
        else:
            breaks = _needing_notice(base, new, diff, announcements)
        for change in breaks:
            reasons += _of_break(change, new, announcements, affected.get(change.key, ()))
        reasons += _strictly(diff) if strict else ()
    unannounced = tuple(reason.change for reason in reasons if reason.code == "unannounced" and reason.change)
    return Verdict(diff, tuple(reasons), affected, unannounced, consumers_checked=dependents is not None)


def excuses(announcement: Announcement, change: Change) -> bool:
    """Whether this change is the one that was announced."""
    if announcement.change_key:
        return announcement.change_key == change.key
    if not announcement.path:
        return change.rule in _ENDINGS
    return change.removes and contains(announcement.path, change.path)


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
    hurtful = (change for change in diff.changes if change.grade.rank > Grade.SAFE.rank)
    users = {change.key: sorted({each.name for each in dependents if each.uses(change.path)}) for change in hurtful}
    return {key: tuple(names) for key, names in users.items() if names}


def _of_document(
    base: Contract | None, new: Contract, diff: Diff, today: date, announcements: Sequence[Announcement]
) -> Iterator[Reason]:
    errors = [problem for problem in lint(new) if problem.severity is Severity.ERROR]
    yield from (Reason("lint", str(problem)) for problem in errors if new.semver or "version" not in problem.code)
    yield from _version(base, new, diff)
    if not (new.is_draft and (base is None or base.is_draft)):
        yield from backdated(base, new, today, announcements)
        yield from unreplaced(base, new, announcements)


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


def _needing_notice(base: Contract, new: Contract | None, diff: Diff, known: Sequence[Announcement]) -> list[Change]:
    breaks = [change for change in diff.changes if change.needs_notice]
    if new is None or not any(change.removes for change in diff.changes):
        return breaks
    whole = Comparison(base, new)
    successors = _successors(whole, breaks, known)
    return [change for change in breaks if not goes_with_removal(change, whole, successors)]


def _successors(whole: Comparison, breaks: list[Change], announcements: Sequence[Announcement]) -> Successors:
    """An announcement has the last word on what replaces a field. Without one the removal is blocked anyway."""
    successors = {}
    for change in (each for each in breaks if each.removes):
        if announced := [each for each in announcements if excuses(each, change)]:
            successors[change.path] = tuple(
                p for each in announced if each.path == change.path for p in each.replacements
            )
        else:
            successors[change.path] = _intended_heirs(whole, change.path)
    return successors


def _intended_heirs(whole: Comparison, path: FieldPath) -> tuple[FieldPath, ...]:
    old, parent = whole.old.find(path), whole.new.find(whole.carried(path[:-1]))
    if old is None:
        return ()
    claimants = [
        each.path
        for each in (parent.fields if parent else ())
        if old.name in each.renamed_from or (old.id and old.id == each.id)
    ]
    return (*claimants, *(locate(whole.new, name, path[:-1]) for name in old.replaced_by))


def _of_break(
    change: Change, new: Contract | None, announcements: Sequence[Announcement], users: Sequence[str]
) -> Iterator[Reason]:
    announced = [each for each in announcements if excuses(each, change)]
    if not announced:
        hurt = f" This hurts {listed(users)}." if users else ""
        yield Reason("unannounced", f"{change.message}{hurt} No notice was given: deprecate it first.", change)
        return
    nearest = min(announced, key=lambda each: (bool(each.blockers), each.sunset))
    if nearest.blockers:
        blockers = "; ".join(blocker.removesuffix(".") for blocker in nearest.blockers)
        message = f"{change.message} It was announced, but may not take effect yet: {blockers}."
        yield Reason("not-ready", message, change, nearest.blockers)
    if new and change.removes and change.path and nearest.path == change.path:
        for path in (each for each in nearest.replacements if not new.find(each)):
            message = f"{format_path(path)} was announced as the replacement for {format_path(change.path)}"
            yield Reason("replacement", f"{message}, but this version does not have it. Add it.", change)


def _strictly(diff: Diff) -> Iterator[Reason]:
    for change in diff.changes:
        if change.grade is Grade.RISKY:
            yield Reason("strict", f"{change.message} It is risky, and strict mode blocks risky changes.", change)


def _side_by_side(base: Contract, new: Contract) -> Iterator[Reason]:
    if base.semver and new.semver and new.semver.major <= base.semver.major:
        message = f"A version that is served side by side must be a new major one: use {base.semver.bumped('major')}."
        yield Reason("side-by-side", message)
    yield from shared_places(base, new)


def shared_places(base: Contract, new: Contract) -> Iterator[Reason]:
    """Why two majors could not be served at once."""
    for table in new.tables:
        if any(_shares_place(old, base, table, new) for old in base.tables):
            message = f"{table.stored_name} is still where version {base.version} keeps it, so both cannot be served."
            yield Reason("side-by-side", f"{message} Give it its own physicalName, schema, topic or path.")
    if not new.tables and all(_same_server(ours, theirs) for ours in _servers(base) for theirs in _servers(new)):
        yield Reason("side-by-side", "The new version names no table, schema, topic or path of its own.")


def _shares_place(old: Table, base: Contract, table: Table, new: Contract) -> bool:
    same_name = old.stored_name.lower().split(".")[-1] == table.stored_name.lower().split(".")[-1]
    if same_name and "." in table.stored_name:
        schemas = (
            [old.stored_name.split(".")[-2]] if "." in old.stored_name else [each.schema for each in _servers(base)]
        )
        same_name = any(schema.lower() in ("", table.stored_name.lower().split(".")[-2]) for schema in schemas)
    shared = [(ours, theirs) for ours in _servers(base) for theirs in _servers(new) if _same_server(ours, theirs)]
    return any(same_name or (ours.settings.get("topic") and theirs.settings.get("topic")) for ours, theirs in shared)


def _servers(contract: Contract) -> tuple[Server, ...]:
    return contract.servers or (Server(""),)


def _same_server(one: Server, other: Server) -> bool:
    """Two places differ only where both say so: leaving a schema out moves nothing."""
    parts: list[tuple[object, object]] = [(one.database, other.database), (one.schema, other.schema)]
    parts += [(one.settings.get(key), other.settings.get(key)) for key in ("topic", "stream", "path", "location")]
    return all(str(ours).lower() == str(theirs).lower() for ours, theirs in parts if ours and theirs)
