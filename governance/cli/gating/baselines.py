"""Pairing each contract with its earlier version, by id, so that a moved file is followed and a deleted one missed."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from governance.cli.gating.git import Repository
from governance.cli.gating.snapshots import Snapshot, holding
from governance.cli.gating.sources import Reader, Source, distinct, is_within, shown
from governance.engine.errors import InputError

GIT = "git:"


@dataclass(frozen=True, slots=True)
class Step:
    """A new contract has no `old`, and a deleted one no `new`."""

    old: Source | None
    new: Source | None


@dataclass(slots=True)
class Survey:
    """What lies at the paths given, and what lay there before."""

    present: list[Source] = field(default_factory=list)
    earlier: list[Source] = field(default_factory=list)
    passed_over: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    snapshot: Snapshot | None = None

    @property
    def steps(self) -> list[Step]:
        by_place = {os.path.realpath(old.path): old for old in reversed(self.earlier)}
        by_slug: dict[str, list[Source]] = {}
        for old in self.earlier:
            by_slug.setdefault(old.slug, []).append(old)
        steps = []
        for new in self.present:
            same_place = by_place.get(os.path.realpath(new.path))
            steps.append(Step(_forerunner(new, same_place, by_slug.get(new.slug, [])), new))
        continued = {id(step.old) for step in steps}
        return steps + [Step(old, None) for old in self.earlier if id(old) not in continued]

    @property
    def deleted(self) -> list[Source]:
        return [step.old for step in self.steps if step.old and not step.new]

    def warnings(self, schemas: Sequence[Path] = ()) -> list[str]:
        skipped = [str(each) for each in self.passed_over if not is_within(each, schemas)]
        names = ", ".join(skipped[:3]) + (f" and {len(skipped) - 3} more" if len(skipped) > 3 else "")
        note = f"Not checked, as bare schemas in a folder of contracts: {names}. Name each as a PATH or with --schema."
        return [*self.notes, note] if skipped else self.notes


def on_disk(paths: Sequence[Path], reader: Reader, had_contracts: Callable[[Path], bool] | None = None) -> Survey:
    survey = Survey()
    for path in paths:
        found, passed_over = reader.at(path) if os.path.lexists(path) or not had_contracts else ([], [])
        if not found and not (had_contracts and had_contracts(path)):
            cause = "No contract was found here" if path.exists() else "There is no such file or folder"
            raise InputError(f"{cause}, now or in the baseline." if had_contracts else f"{cause}.", file=str(path))
        survey.present += found
        survey.passed_over += passed_over
    survey.present = distinct(survey.present)
    return survey


def against_files(paths: Sequence[Path], baseline: Path, reader: Reader) -> Survey:
    earlier = on_disk([baseline], reader).present
    survey = on_disk(paths, reader)
    survey.earlier = earlier
    if not baseline.is_dir() and len(survey.present) > 1:
        raise InputError("One file cannot be the baseline of several contracts. Name a folder, or git:REF.")
    if len(earlier) == len(survey.present) == 1 and (earlier[0].is_schema or survey.present[0].is_schema):
        survey.earlier = [replace(earlier[0], path=survey.present[0].path)]
    elif baseline.is_dir() and not any(path.is_dir() for path in paths):  # the rest of it was not asked about
        renamed = {step.new.path.name for step in survey.steps if step.new and not step.old}
        survey.earlier = [step.old for step in survey.steps if step.old and (step.new or step.old.path.name in renamed)]
    return survey


def against_git(paths: Sequence[Path], ref: str, reader: Reader, *, from_fork: bool = False) -> Survey:
    """With `from_fork`, what `ref` gained after this branch left it does not count as deleted."""
    repository, ref = Repository.holding(paths[0]), ref.removeprefix(GIT)
    commit = repository.resolve(ref)
    fork = repository.fork_point(commit)
    snapshot = Snapshot(repository, (from_fork and fork) or commit, ref, reader)
    before = {path: snapshot.at(repository.name_of(path)) for path in paths}
    survey = on_disk(paths, reader, lambda path: bool(before[path]))
    survey.snapshot = snapshot
    survey.earlier = list({each.path: each for found in before.values() for each in found}.values())
    survey.earlier = [old for old in survey.earlier if not _is_passed_over(old, survey)]
    _follow_moves(survey, snapshot)
    if not from_fork:
        _require_tracked(survey, repository)
        if fork and fork != commit:
            survey.notes.append(f"{ref} has commits that this branch lacks. What they changed shows here as undone.")
    return survey


def add_deleted_neighbours(survey: Survey, paths: Sequence[Path]) -> None:
    """A shell's `contracts/*.yaml` never names the file that was deleted, so look beside the files that it does."""
    assert survey.snapshot
    snapshot, repository = survey.snapshot, survey.snapshot.repository
    folders = {repository.name_of(path.parent) for path in paths if path.is_file()}
    known = {(each.slug, each.major) for each in survey.earlier}
    changed = repository.changed(snapshot.commit) if folders else []
    gone = [name for name in changed if str(PurePosixPath(name).parent) in folders]
    gone = [name for name in gone if not (repository.root / name).exists()]
    survey.earlier += [each for each in snapshot.contracts(gone) if (each.slug, each.major) not in known]
    _follow_moves(survey, snapshot)


def deleted_earlier(survey: Survey, paths: Sequence[Path]) -> list[Source]:
    """The contracts that were deleted at these paths before the baseline, each as it last was."""
    assert survey.snapshot
    snapshot, repository = survey.snapshot, survey.snapshot.repository
    found = {(each.slug, each.major): each for each in (*survey.present, *survey.earlier)}
    known = len(found)
    for commit, names in repository.deletions(snapshot.commit, [repository.name_of(path) for path in paths]):
        for source in replace(snapshot, commit=commit, label=commit[:8]).contracts(names):
            found.setdefault((source.slug, source.major), source)
    return list(found.values())[known:]


def _is_passed_over(old: Source, survey: Survey) -> bool:
    """A schema was not deleted just because a contract now lies beside it."""
    return old.is_schema and any(is_within(each, [old.path]) for each in survey.passed_over)


def _follow_moves(survey: Survey, snapshot: Snapshot) -> None:
    """Look outside the paths given: for where a new file came from, and for where a missing one went."""
    repository = snapshot.repository
    if arrived := {step.new.slug: step.new for step in survey.steps if step.new and not step.old}:
        known = {repository.name_of(each.path) for each in survey.earlier}
        names = [name for name in repository.files(snapshot.commit) if name not in known]
        found = snapshot.among(_likely(names, repository.changed(snapshot.commit), list(arrived.values())), arrived)
        kin = Survey(survey.present, [each for each in found if each.is_schema == arrived[each.slug].is_schema])
        survey.earlier += [step.old for step in kin.steps if step.old and step.new and step.new.slug in arrived]
    if gone := {(each.slug, each.is_schema): each for each in survey.deleted}:
        files = [Path(shown(repository.root / name)) for name in repository.changed(snapshot.commit)]
        files = [file for file in files if not is_within(file, [each.path for each in survey.present])]
        for source in holding({slug for slug, _ in gone}, files, snapshot.reader):
            if (old := gone.get((source.slug, source.is_schema))) and source.major >= old.major:
                survey.present = distinct([*survey.present, source])
                survey.notes.append(f"{source.slug} moved to {source.path}. Add that to the paths that are checked.")


def _likely(names: list[str], changed: list[str], arrived: list[Source]) -> list[str]:
    """A moved file has left its old place. A copied one, or the major before, usually lies beside the new one."""
    touched, folders = set(changed), {Path(os.path.realpath(each.path)).parent.name for each in arrived}
    return [name for name in names if name in touched or "/" not in name or Path(name).parent.name in folders]


def _require_tracked(survey: Survey, repository: Repository) -> None:
    for new in (step.new for step in survey.steps if step.new and not step.old):
        if repository.ignores(repository.name_of(new.path)):
            message = "Git ignores this file, so it has no earlier version there. Commit it, or use --against FILE."
            raise InputError(message, file=str(new.path))


def _forerunner(new: Source, same_place: Source | None, namesakes: list[Source]) -> Source | None:
    """The same major or the nearest one below, as on the server. A bare schema is known by its place too."""
    if same_place and (same_place.is_schema or new.is_schema):
        return same_place
    # A schema may grow into a contract, but the migration that is left behind does not stand in for a deleted one.
    kin = [old for old in namesakes if old.is_schema or not new.is_schema]
    kin.sort(key=lambda old: old.major)
    below = [old for old in kin if old.major <= new.major]
    return below[-1] if below else next(iter(kin), None)
