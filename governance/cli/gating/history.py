"""With no server, git is the only witness of when a sunset was announced."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta, tzinfo
from functools import cached_property
from pathlib import Path

from governance.cli.gating.git import DEEPEN, Commit
from governance.cli.gating.snapshots import Snapshot
from governance.cli.gating.sources import Source
from governance.engine.changes.verdict import Announcement, Announcements
from governance.engine.errors import InputError
from governance.engine.gate import written_announcements
from governance.engine.paths import format_path
from governance.engine.timeline import written


@dataclass(frozen=True, slots=True)
class Origin:
    """The commit since which a contract has said, without a break, that something ends by its sunset."""

    commit: str
    day: date
    notice_days: int
    certain: bool  # a shallow clone shows only that it was said no later than this

    @property
    def earliest_sunset(self) -> date:
        return self.day + timedelta(days=min(self.notice_days, (date.max - self.day).days))


@dataclass(frozen=True)
class Revision:
    commit: Commit
    source: Source
    is_cut_off: bool  # the commit has parents that this clone lacks

    @cached_property
    def announced(self) -> Announcements:
        contract = self.source.contract
        return Announcements([] if contract.is_draft else written_announcements(contract, today=date.min))


@dataclass
class History:
    snapshot: Snapshot
    zone: tzinfo
    # Git is asked once for each file, however many announcements it holds.
    _revisions: dict[tuple[str, Path], Revision] = field(default_factory=dict)
    _found: dict[tuple[str, str, int, str], list[Revision]] = field(default_factory=dict)

    @cached_property
    def _head(self) -> str:
        return self.snapshot.repository.head()

    def verified(self, base: Source, announcement: Announcement) -> Announcement:
        """An announcement in the baseline, blocked if it was backdated."""
        origin = self._origin(self._revision(self.snapshot.commit, base), announcement)
        if announcement.sunset >= origin.earliest_sunset or (announcement.blockers and not origin.certain):
            return announcement
        _require_certain(origin, base, announcement)
        blocker = (
            f"its sunset, {written(announcement.sunset)}, is backdated: commit {origin.commit[:8]} set it on "
            f"{written(origin.day)}, which is less than {origin.notice_days} days' notice. Keep it for now, and "
            f"merge a sunset of {written(origin.earliest_sunset)} or later"
        )
        return replace(announcement, blockers=(blocker,))

    def set_in_time(self, new: Source, announcement: Announcement) -> bool:
        """Whether a sunset that the baseline lacks was committed with the whole notice period ahead of it."""
        revision = next((each for each in self._versions(self._head, new) if each.announced.cover(announcement)), None)
        if revision is None:
            return False
        origin = self._origin(revision, announcement)
        if announcement.sunset < origin.earliest_sunset:
            _require_certain(origin, new, announcement)
        return announcement.sunset >= origin.earliest_sunset

    def _origin(self, revision: Revision, announcement: Announcement) -> Origin:
        while True:
            parents = self._before(revision)
            earlier = next((each for each in parents if each.announced.cover(announcement)), None)
            if earlier is None:
                break
            revision = earlier
        # The policy that was in force judges it, or one commit could shorten the notice and use that at once.
        days = max(each.source.contract.policy.notice_days for each in parents or [revision])
        commit = revision.commit
        return Origin(commit.id, commit.at.astimezone(self.zone).date(), days, not revision.is_cut_off)

    def _before(self, revision: Revision) -> list[Revision]:
        commit = revision.commit
        return [each for parent in commit.parents for each in self._versions(parent, revision.source, commit.id)]

    def _versions(self, commit: str, source: Source, later: str = "") -> list[Revision]:
        """The contract at a commit: in the same file, or else in one that differs in `later` or the working tree."""
        key = (commit, source.slug, source.major, later)
        if key not in self._found:
            self._found[key] = self._find(commit, source, later) if commit else []
        return self._found[key]

    def _find(self, commit: str, source: Source, later: str) -> list[Revision]:
        repository = self.snapshot.repository
        snapshot = replace(self.snapshot, commit=commit, label=commit[:8])
        try:
            found = [each for each in snapshot.at(repository.name_of(source.path)) if each.slug == source.slug]
            found = found or snapshot.among(repository.changed(commit, later), [source.slug])
        except InputError:
            return []  # a version that cannot be read announced nothing
        return [self._revision(commit, each) for each in _same_line(found, source)]

    def _revision(self, commit: str, source: Source) -> Revision:
        if (commit, source.path) not in self._revisions:
            repository = self.snapshot.repository
            last = repository.last_change(commit, repository.name_of(source.path))
            self._revisions[commit, source.path] = Revision(last, source, repository.is_cut_off(last))
        return self._revisions[commit, source.path]


def _same_line(found: list[Source], source: Source) -> Iterator[Source]:
    return (each for each in found if each.is_schema == source.is_schema and each.major <= source.major)


def _require_certain(origin: Origin, source: Source, announcement: Announcement) -> None:
    if not origin.certain:
        subject = announcement.change_key or format_path(announcement.path) or source.slug
        message = f"This clone is too shallow to show when the sunset of {subject} was set. {DEEPEN}"
        raise InputError(message, file=source.contract.file)
